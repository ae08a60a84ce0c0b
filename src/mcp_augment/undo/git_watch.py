"""Lets one git process find the changed files among very many, by writing it an index of our own.

We compare a file's stamp ourselves until it has been unchanged for a while. Only then does it go into the index, since
git checks faster but may compare times only to the second.
"""

import hashlib
import os
import stat
import struct
import time
from contextlib import suppress

from mcp_augment.core import GitError
from mcp_augment.system.process import ChildProcess
from mcp_augment.undo.checkpoint import BY_STAMP, Checkpoint
from mcp_augment.undo.private_git import PrivateGit, items_of
from mcp_augment.undo.states import blob_of, identity_of, stamp_of, status_at
from mcp_augment.undo.store import UndoStore

STILL_NANOSECONDS = 2_000_000_000
WORTH_A_PROCESS = 200
_QUERY = ("diff-files", "--name-only", "-z", "--no-renames")
_LOW_BITS = 0xFFFFFFFF


class GitWatch:
    """Git starts to look when this is made, so that it works while we check the other paths."""

    def __init__(self, store: UndoStore, git: PrivateGit, checkpoint: Checkpoint) -> None:
        self._store, self._git, self._checkpoint = store, git, checkpoint
        self._child: ChildProcess | None = None
        index = f"{checkpoint.path}.index"
        if checkpoint.facts.get("index"):
            with suppress(GitError):
                if identity_of(status_at(index)) == checkpoint.facts["index"] and os.path.isdir(checkpoint.root):
                    env = git.own_folder(GIT_WORK_TREE=checkpoint.root, GIT_INDEX_FILE=index)
                    self._child = git.start(_QUERY, env, cwd=checkpoint.root)

    def changed(self) -> list[str] | None:
        """The files that differ from the index. None if it was unusable: its files are then watched by stamp again.

        Unlike `git status`, this names a file whose ctime alone has moved, as after `chmod 600`.
        """
        if self._child:
            with suppress(GitError):
                return items_of(self._git.output_of(self._child))
            self._store.repair_git_folder()
        if not self._checkpoint.facts.pop("index", None):
            return []
        self._checkpoint.take_back_from_git()
        return None


def _packed(name: str, status: os.stat_result, blob: str) -> bytes:
    """One entry of an index, in version 2 of git's format."""
    path, is_link = os.fsencode(name), stat.S_ISLNK(status.st_mode)
    mode = stat.S_IFLNK if is_link else 0o100755 if status.st_mode & stat.S_IXUSR else 0o100644
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    numbers = (*times, status.st_dev, status.st_ino, mode, status.st_uid, status.st_gid, status.st_size)
    head = struct.pack(">10I20sH", *[each & _LOW_BITS for each in numbers], bytes.fromhex(blob), min(len(path), 0xFFF))
    return head + path + b"\0" * (8 - (len(head) + len(path)) % 8)


def write_index(store: UndoStore, checkpoint: Checkpoint, stale_count: int) -> None:
    """Hand git the files that have stopped changing, if that is worth it. `stale_count` are those it reports in vain.

    Raises OSError.
    """
    still, packed = time.time_ns() - STILL_NANOSECONDS, []
    rows = checkpoint.files(f"watch = {BY_STAMP}")
    checkpoint.facts["unindexed"] = len(rows)
    for row in rows:
        status = status_at(f"{checkpoint.root}/{row.name}")
        if status and stamp_of(status) == row.stamp and status.st_ctime_ns < still:
            packed.append((row.name, _packed(row.name, status, blob_of(row.entry))))
    if len(packed) + stale_count >= WORTH_A_PROCESS and store.project.find_program("git"):
        entries = sorted(checkpoint.hand_to_git(packed))
        data = struct.pack(">4sII", b"DIRC", 2, len(entries)) + b"".join(record for _, record in entries)
        checkpoint.count_unindexed(-len(packed))
        store.write(f"{checkpoint.path}.index", data + hashlib.sha1(data).digest())
        checkpoint.facts |= {"index": identity_of(status_at(f"{checkpoint.path}.index")), "indexed": len(entries)}
