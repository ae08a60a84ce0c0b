"""What we know of each program, as one TOML entry in this folder. docs/reference/programs.md says how to add one."""
