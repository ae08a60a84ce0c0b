"""Reads a bash or zsh command and works out what it would run. Nothing in this package runs anything.

It follows lists, pipelines, compound commands, functions, redirections, here-documents and substitutions; the folder
of each shell; variables and arrays; and text that is run as code, including a file that the same command writes and
then runs. The parser is more lenient than bash in places, such as the operators inside `[[ ]]`.

It does not know that `readonly` makes a later assignment fail, which variable `read $name` sets when the name is
unknown, or the arguments of a function that another shell gets through `export -f`.
"""
