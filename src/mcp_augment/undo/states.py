"""What is at a path, as one short text that compares equal exactly when nothing needs restoring.

A file or a symlink is `MODE SIZE BLOB`, and a folder is `MODE`. A mode is `st_mode` in octal. A repository's folder of
objects is `objects N`, where N counts the times that it has lost some.

A path is known by its *name*: from the project's root if it is inside, `.` for that root, and otherwise absolute.
"""

import os
import stat
import time
from collections.abc import Iterable, Mapping

ABSENT = ""
UNKNOWN = "?"
"""Something is there that could not be kept."""
OBJECTS = "objects"
PATTERN = r"|\?|objects \d+|4[0-7]{4}|1[02][0-7]{4} \d+ [0-9a-f]{40}"
ROOT = "."
REASONS = {
    "secret": "a secret file, and undo.secrets is off",
    "rebuilt": "dependencies, a cache or build output",
    "crowded": "ignored by git, and over 10,000 files",
    "ignored": "ignored by git",
    "excluded": "named by undo.exclude",
    "large": "larger than undo.max_file_mb",
    "log": "a long log",
    "full": "no room within undo.max_store_mb",
    "disk": "the disk is below undo.min_free_mb",
    "outside": "outside the project",
    "worktree": "another worktree",
    "git": "git's own data",
    "ours": "mcp-augment's own data",
    "journal": "part of its database",
    "busy": "a database that changed too fast to copy",
    "special": "not a file, folder or symlink",
    "unreadable": "unreadable",
    "moved": "moved from a place that is not covered",
    "late": "the checkpoint did not reach it",
    "linked": "its other hard links",
    "damaged": "its kept copy is damaged",
    "forgotten": "forgotten on request",
}
# A file's times may stay the same if it changes twice within one tick of the file system's clock.
_TICK_NANOSECONDS, _COARSE_TICK_NANOSECONDS = 20_000_000, 2_000_000_000

Changes = dict[str, list[str]]
"""For each name, its state before and after."""


class NotCovered(Exception):
    """Undo does not keep this path. The argument is the reason, as a key of `REASONS`."""


def mode_of(state: str) -> int:
    return int(state.partition(" ")[0], 8) if state[:1].isdigit() else 0


def is_folder(state: str) -> bool:
    return state.startswith("4")


def is_link(state: str) -> bool:
    return state.startswith("12")


def is_plain_file(state: str) -> bool:
    return state.startswith("10")


def is_objects(state: str) -> bool:
    return state.startswith(OBJECTS)


def blob_of(state: str) -> str:
    return state[-40:] if state.startswith("1") else ""


def size_of(state: str) -> int:
    return int(state.split(" ")[1]) if state.startswith("1") else 0


def describe_file(mode: int, size: int, blob: str) -> str:
    # A symlink's own permissions mean nothing, and cannot be set on Linux.
    return f"{stat.S_IFLNK if stat.S_ISLNK(mode) else mode:o} {size} {blob}"


def status_at(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def stamp_of(status: os.stat_result | None) -> int:
    """A number that changes whenever the file does."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)) if status else 0


def trusted_stamp(status: os.stat_result) -> int:
    """The stamp to store. If the file changed within the last tick it is 0, so that the file is read again."""
    tick = _TICK_NANOSECONDS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NANOSECONDS
    return stamp_of(status) if abs(time.time_ns() - status.st_ctime_ns) > tick else 0


def identity_of(status: os.stat_result | None) -> int:
    """A number that changes when the file does, but not when it is renamed."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns)) if status else 0


def parents_of(name: str) -> list[str]:
    """The folders above a name, outermost first. Neither `/` nor the project's root is among them."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(1 + name.startswith("/"), len(parts))]


def child_of(folder: str, last: str) -> str:
    return last if folder == ROOT else f"{folder}/{last}"


def is_under(name: str, folders: Iterable[str]) -> bool:
    """Whether a name is one of these, or lies inside one."""
    return any(name == each or name.startswith(f"{each}/") or (each == ROOT and name[0] != "/") for each in folders)


def in_git_folder(name: str) -> bool:
    return "/.git/" in f"/{name.lower()}/"


def is_log(name: str) -> bool:
    """Programs append to a log all day. So a long one is not kept, and a change to one is never a conflict."""
    return name.endswith(".log")


def describe_uncovered(uncovered: Mapping[str, str]) -> list[str]:
    return [f"{name} ({REASONS.get(reason, reason)})" for name, reason in uncovered.items()]
