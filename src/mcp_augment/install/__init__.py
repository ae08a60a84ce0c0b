"""Setting things up on the user's machine, and taking them away again."""
