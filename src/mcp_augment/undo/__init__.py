"""Keeps what calls change, and puts it back. `store.py` describes the store."""
