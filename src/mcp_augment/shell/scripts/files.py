"""Reads the files that a command runs, within limits, and remembers what it has read."""

import os
from contextlib import suppress

from mcp_augment.core import decode_text
from mcp_augment.shell.unknowns import blank_out, is_known

MAX_FILE_BYTES = 200_000
MAX_FILES = 60


def text_of(path: str) -> str | None:
    """None for what is missing, binary or too large."""
    if is_known(path) and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
            if len(data) <= MAX_FILE_BYTES and "\0" not in (text := decode_text(data)):
                # The file may hold the characters that we use for unknowns.
                return blank_out(text.replace("\r\n", "\n"), "?")
    return None


class ScriptFiles:
    def __init__(self) -> None:
        self.seen: dict[str, str | None] = {}
        self.named: list[str] = []
        """The scripts that the typed command names, whether or not they exist."""
        self.asked_git = False

    def read(self, path: str) -> str | None:
        if path not in self.seen and sum(text is not None for text in self.seen.values()) < MAX_FILES:
            self.seen[path] = text_of(path)
        return self.seen.get(path)

    def find(self, folder: str, names: str, *, upwards: bool = False) -> str:
        """The first of the space-separated names that can be read in a folder, or else in those above it."""
        while True:
            for path in (os.path.join(folder, name) for name in names.split()):
                if self.read(path) is not None:
                    return path
            if not upwards or folder == os.path.dirname(folder):
                return ""
            folder = os.path.dirname(folder)

    def are_unchanged(self) -> bool:
        return not self.asked_git and all(text_of(path) == text for path, text in self.seen.items())
