"""Reads past calls from the clients' transcripts and from our log, and judges them again. It writes nothing."""
