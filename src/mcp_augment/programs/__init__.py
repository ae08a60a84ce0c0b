"""What the guards know of each program."""
