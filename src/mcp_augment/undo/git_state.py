"""Finds the user's git folder, and tells from its reflogs whether HEAD or the stash moved. No process is started."""

import os
from contextlib import suppress

from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import pointed_at
from mcp_augment.undo.states import status_at

_LAST_LINE_BYTES = 1 << 16


def git_folder(top: str) -> str:
    return pointed_at(f"{top}/.git") or f"{top}/.git"


def common_folder(top: str) -> str:
    """The git folder that linked worktrees share."""
    own = git_folder(top)
    return pointed_at(f"{own}/commondir") or own


def has_moved(root: str, since: float) -> bool:
    """Whether HEAD or the stash has moved since a time, by the reflogs."""
    if not (top := find_top(root)):
        return False
    refs, head = f"{common_folder(top)}/logs/refs", f"{git_folder(top)}/logs/HEAD"
    # Git deletes the stash's log when the last stash is dropped. That shows only in the time of the log's folder.
    if _is_newer(f"{refs}/stash", since) or _is_newer(refs, since):
        return True
    with suppress(OSError, LookupError, ValueError), open(head, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _LAST_LINE_BYTES, 0))
        # A plain `git reset --hard` is logged too, from a commit to the same one.
        old, new = file.read().splitlines()[-1].split()[:2]
        return old != new and _is_newer(head, since)
    return False


def _is_newer(path: str, since: float) -> bool:
    return (status := status_at(path)) is not None and status.st_mtime >= since
