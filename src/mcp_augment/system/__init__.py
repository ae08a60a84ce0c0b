"""Processes, files, locks, the state directory and the desktop."""
