"""Where a shell command runs: here, in a sandbox, or behind a program such as `ssh`."""
