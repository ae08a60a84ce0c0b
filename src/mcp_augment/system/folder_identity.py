"""Recognises a checkout wherever it lies, so that one which was moved can be told from a new one at the same path."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


class FolderIdentity(NamedTuple):
    """Either mark is enough, and a new clone has neither. One that cannot be had is empty."""

    folder: str = ""
    """The folder's inode and its time of birth, since an inode's number is used again. A rename keeps both."""
    repository: str = ""
    """When git made the repository. That survives a move to another disk."""

    def is_same_as(self, other: "FolderIdentity") -> bool:
        return any(mine and mine == theirs for mine, theirs in zip(self, other, strict=True))


def identity_of(folder: str, top: str | None) -> FolderIdentity:
    """`top` is that of the checkout which holds the folder."""
    own = repository = ""
    with suppress(OSError):
        own = f"{os.stat(folder).st_ino} {born}" if (born := _birth_time(folder)) else ""
    with suppress(OSError):
        # Git writes this file once, when it makes the repository, and never again.
        made_ns = os.stat(f"{top}/.git/description").st_mtime_ns if top else 0
        # A whole second is a time that an archive or a coarse file system gave, and two repositories can share it.
        repository = f"{made_ns} {os.path.relpath(folder, top)}" if made_ns % 1_000_000_000 else ""
    return FolderIdentity(own, repository)


def _birth_time(path: str) -> str:
    """Empty where the system does not record it. On Linux, Python has no call for it."""
    if sys.platform != "linux":
        return str(getattr(os.stat(path), "st_birthtime", ""))
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer):
        return ""
    is_given = struct.unpack_from("I", answer)[0] & _STATX_BTIME
    return "{}.{:09}".format(*struct.unpack_from("qI", answer, _BTIME_OFFSET)) if is_given else ""
