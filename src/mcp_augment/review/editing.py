"""Editing a field's text in a real editor."""

import os
import tempfile
from collections.abc import Callable


def edit_in_file(name: str, text: str, run_editor: Callable[[str], bool]) -> str | None:
    """The text after `run_editor(path)`, which says whether it went well. None if it did not."""
    with tempfile.TemporaryDirectory(prefix="mcp-augment-") as folder:
        path = os.path.join(folder, "".join(filter(str.isalnum, name))[:40] + ".txt")
        try:
            with open(path, "w", encoding="utf-8", newline="") as file:
                file.write(text)
            if not run_editor(path):
                return None
            with open(path, encoding="utf-8", newline="") as file:
                edited = file.read()
        except (OSError, UnicodeError):
            return None
    # Most editors end a file with a newline that nobody typed.
    return edited if text.endswith("\n") else edited.removesuffix("\n")
