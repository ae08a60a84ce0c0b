"""Paths as strings, since those of a command may hold wildcards and unknowns that `pathlib` would not keep."""

import os
import sys
from contextlib import suppress


def is_within(path: str, folder: str) -> bool:
    """Whether a normalised path is `folder` or lies under it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def normalise(path: str) -> str:
    """Remove `.`, `..` and repeated slashes without looking at the disk."""
    path = os.path.normpath(path)
    return path[1:] if path.startswith("//") else path


def absolute(path: str, cwd: str, home: str) -> str:
    """Expand `~` and resolve against `cwd`. Symlinks are left alone."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    return normalise(os.path.join(cwd, path))


def real(path: str) -> str:
    """`os.path.realpath`, which looks at each name in turn. Linux can give the answer at once."""
    if sys.platform == "linux" and path.startswith("/") and not path.startswith(("/proc", "/dev")):
        try:
            descriptor = os.open(path, os.O_PATH)
            try:
                found = os.readlink(f"/proc/self/fd/{descriptor}")
            finally:
                os.close(descriptor)
            if found.startswith("/") and not found.endswith(" (deleted)"):
                return found
        except (OSError, ValueError):
            folder, _, name = path.rpartition("/")
            # A file may be missing, and a broken link must still be followed.
            if folder and normalise(path) == path and path.count("/") < 64 and not os.path.islink(path):
                return f"{real(folder).rstrip('/')}/{name}"
    return os.path.realpath(path)


def resolve_parent(path: str) -> str:
    """Follow symlinks in all but the last name: the entry that removing or renaming `path` acts on."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return real(path)
    return os.path.join(real(folder), name)


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def link_target(path: str) -> str:
    """What a symlink points to. Empty if the path is no symlink, or cannot be read."""
    with suppress(OSError):
        return os.readlink(path)
    return ""
