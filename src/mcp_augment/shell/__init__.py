"""Reads a bash command and works out what it would run. Nothing in this package runs anything."""
