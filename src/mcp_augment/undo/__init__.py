"""Keeps what calls change, and puts it back. `docs/undo.md` describes the store."""
