"""Reads the plain destructive forms of PowerShell, as the tree of a shell command that does the same."""
