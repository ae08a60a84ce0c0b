"""The user's hooks, custom guards and checks."""
