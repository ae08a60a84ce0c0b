"""Copies a file at no cost, where the file system can let two files share their blocks (Btrfs, XFS, APFS)."""

import ctypes
import fcntl
import os
import sys

from mcp_augment.system.storage import remove_file

_FICLONE = 0x40049409


def clone(source: str, target: str) -> bool:
    """Create `target`, which must not exist. False, with nothing created, if that cannot be done by cloning."""
    if sys.platform == "darwin":
        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    try:
        with open(source, "rb") as original, open(target, "xb") as copy:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
    except OSError:
        remove_file(target)
        return False
    return True
