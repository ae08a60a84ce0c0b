"""What is at a path, as one short text that compares equal exactly when nothing needs restoring.

A file or a symlink is `MODE SIZE BLOB`, and a folder is `MODE`. A mode is `st_mode` in octal.
"""

import os
import stat
from collections.abc import Mapping

ABSENT = ""
UNKNOWN = "?"
"""Something is there that could not be kept."""
PATTERN = r"|\?|4[0-7]{4}|1[02][0-7]{4} \d+ [0-9a-f]{40}"
REASONS = {
    "secret": "a secret file",
    "ignored": "ignored by git",
    "large": "larger than undo.max_file_mb",
    "full": "no room within undo.max_store_mb",
    "outside": "outside the project",
    "git": "git's own data",
    "ours": "mcp-augment's own data",
    "special": "not a file, folder or symlink",
    "unreadable": "unreadable",
    "moved": "moved from a place that is not covered",
    "late": "the checkpoint did not reach it",
    "linked": "its other hard links",
}

Stamp = list[int]
"""Inode, size, mtime and ctime. The first three survive a rename."""


class NotCovered(Exception):
    """Undo does not keep this path. The argument is the reason, as a key of `REASONS`."""


def mode_of(state: str) -> int:
    return int(state.partition(" ")[0], 8) if state not in (ABSENT, UNKNOWN) else 0


def is_folder(state: str) -> bool:
    return state.startswith("4")


def is_link(state: str) -> bool:
    return state.startswith("12")


def blob_of(state: str) -> str:
    return state[-40:] if state.startswith("1") else ""


def size_of(state: str) -> int:
    return int(state.split(" ")[1]) if state.startswith("1") else 0


def describe_file(status: os.stat_result, size: int, blob: str) -> str:
    # A symlink's own permissions mean nothing, and cannot be set on Linux.
    return f"{stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else status.st_mode:o} {size} {blob}"


def status_at(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def stamp_of(status: os.stat_result | None) -> Stamp:
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else []


def parents_of(name: str) -> list[str]:
    """The folders above a path from the project root, outermost first."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def describe_uncovered(uncovered: Mapping[str, str]) -> list[str]:
    return [f"{name} ({REASONS.get(reason, reason)})" for name, reason in uncovered.items()]
