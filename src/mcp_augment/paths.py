"""Paths as strings. `pathlib` is too slow to import for a process that lives for one verdict."""

import os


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


def resolve_parent(path: str) -> str:
    """Follow symlinks in all but the last name: the entry that removing or renaming `path` acts on."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)
