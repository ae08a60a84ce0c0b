"""Answers the events of clients' native hooks: in the long-lived resident process, or in the relay's own."""
