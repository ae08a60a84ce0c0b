"""Reads what a command runs from files: scripts, package scripts, and the targets of Make, just and Task."""
