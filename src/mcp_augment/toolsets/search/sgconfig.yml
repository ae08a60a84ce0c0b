ruleDirs: []
