"""Read-only questions about the user's repository."""
