"""Paths as strings, since those of a command may hold wildcards and unknowns that `pathlib` would not keep.

A disk may ignore case, and whether an accent is part of its letter or follows it, as a Mac's does. So `real`,
`resolve_parent` and `spelled` give each name as its folder lists it, and their results can be compared as text. A name
that does not exist yet has no such spelling, and `is_within_on_disk` is for those. Nothing is written to find out.
"""

import os
import sys
import time
from contextlib import suppress
from functools import lru_cache
from unicodedata import normalize

# A folder's times may stay the same if it changes twice within one tick of the file system's clock.
_TICK_NANOSECONDS, _COARSE_TICK_NANOSECONDS = 20_000_000, 2_000_000_000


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
    """The path with its symlinks followed, in the disk's spelling."""
    return spelled(_without_links(path))


def _without_links(path: str) -> str:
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
                return f"{_without_links(folder).rstrip('/')}/{name}"
    return os.path.realpath(path)


def resolve_parent(path: str) -> str:
    """Follow symlinks in all but the last name: the entry that removing or renaming `path` acts on."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return real(path)
    return spelled(os.path.join(_without_links(folder), name))


def after_move(path: str, old_folder: str, new_folder: str) -> str:
    """Where a path lies once a folder has been moved. A path outside that folder stays as it is."""
    return new_folder + path.removeprefix(old_folder) if is_within(path, old_folder) else path


def composed(text: str) -> str:
    """With each accent as part of its letter (NFC), which is how people type and how git on a Mac reports names."""
    return normalize("NFC", text)


def folded(text: str) -> str:
    """The same for all the spellings that some disk takes for one name."""
    return text.lower() if text.isascii() else composed(normalize("NFD", text).casefold())


def spelled(path: str) -> str:
    """A normalised absolute path, with each name that exists as its folder lists it. Symlinks are left alone."""
    folder, _, name = path.rpartition("/")
    if not name or path[0] != "/":
        return path
    found = _start_with_one_spelling(folder, int(time.monotonic()))
    between = folder[len(found) :].split("/")[1:]
    for at, each in enumerate(between):
        if not os.path.lexists(f"{found}/{each}"):
            return "/".join((found, *between[at:], name))
        found = f"{found}/{_as_listed(found, each)}"
    return f"{found}/{_as_listed(found, name)}"


@lru_cache(1024)
def _start_with_one_spelling(folder: str, second: int) -> str:
    """As much of a folder's path as exists and has no other spelling: on most Linux disks, all that exists.

    The answer is kept only for a second, since another disk may be mounted there.
    """
    start = ""
    for name in folder.split("/")[1:]:
        if _answers_to_another_spelling(start, name) or not os.path.lexists(f"{start}/{name}"):
            break
        start = f"{start}/{name}"
    return start


def _in_other_case(name: str) -> set[str]:
    """Some disks ignore the case of ASCII letters alone."""
    return {name.swapcase(), "".join(each.swapcase() if each.isascii() else each for each in name)} - {name}


def _answers_to_another_spelling(folder: str, name: str) -> bool:
    if name.isascii():
        return (other := name.swapcase()) != name and os.path.lexists(f"{folder}/{other}")
    others = _in_other_case(name) | {composed(name), normalize("NFD", name)} - {name}
    return any(os.path.lexists(f"{folder}/{other}") for other in others)


def _as_listed(folder: str, name: str) -> str:
    """The entry that a name leads to. Only a disk that answers to a second spelling has its folder listed."""
    if not _answers_to_another_spelling(folder, name) or not os.path.lexists(f"{folder}/{name}"):
        return name
    alike = _names_in(folder or "/").get(folded(name), [name])
    return min(alike, key=lambda each: (each != name, composed(each) != composed(name)))


def _names_in(folder: str) -> dict[str, list[str]]:
    """A folder's names by their folded form. Empty if it cannot be listed."""
    with suppress(OSError):
        status = os.stat(folder)
        tick = _TICK_NANOSECONDS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NANOSECONDS
        is_settled = abs(time.time_ns() - status.st_ctime_ns) > tick
        stamp = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return (_listing if is_settled else _listing.__wrapped__)(folder, stamp)
    return {}


@lru_cache(64)
def _listing(folder: str, stamp: tuple[int, ...]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names


def ignores_case(path: str) -> bool:
    """Whether the disk ignores case in a folder. For a file, or an empty or missing folder, the one above answers."""
    while True:
        with suppress(OSError, ValueError), os.scandir(path) as entries:
            for name, others in ((entry.name, _in_other_case(entry.name)) for entry in entries):
                if others:
                    found = [other for other in others if os.path.lexists(f"{path}/{other}")]
                    return bool(found) and found[0] not in _names_in(path).get(folded(name), ())
        if path == (path := os.path.dirname(path)):
            return False


def is_within_on_disk(path: str, folder: str) -> bool:
    """Like `is_within`, but also true if the path would lead there by another spelling, once the folder is made."""
    if is_within(path, folder):
        return True
    if not is_within(folded(path), folded(folder)):
        return False
    pairs = zip(path.split("/"), names := folder.split("/"), strict=False)
    return all(ours == theirs or ignores_case("/".join(names[:at]) or "/") for at, (ours, theirs) in enumerate(pairs))


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def link_target(path: str) -> str:
    """What a symlink points to. Empty if the path is no symlink, or cannot be read."""
    with suppress(OSError):
        return os.readlink(path)
    return ""
