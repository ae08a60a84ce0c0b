"""Takes a change back out of a file, or out of the stash, that has been changed again since."""

import os
import tempfile
from contextlib import suppress

from mcp_augment.core import GitError, StateError
from mcp_augment.undo import copies, files
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.states import NotCovered, blob_of, describe_file, is_plain_file, mode_of, size_of
from mcp_augment.undo.store import UndoStore

_MAX_MERGED_BYTES = 10_000_000


def merged_file(store: UndoStore, name: str, now: str, old: str, new: str) -> str | None:
    """The state of `now` without the change from `old` to `new`. None if that does not merge. Raises OSError."""
    if not all(is_plain_file(each) and size_of(each) <= _MAX_MERGED_BYTES for each in (now, old, new)):
        return None
    mode = mode_of(old) if mode_of(now) == mode_of(new) else mode_of(now)
    if blob_of(now) in (blob_of(old), blob_of(new)) or blob_of(old) == blob_of(new):
        source = now if blob_of(old) == blob_of(new) else old
        return describe_file(mode, size_of(source), blob_of(source))
    is_secret = files.is_secret_file(store, name, now, old, new)
    # Git ends with the number of conflicts, and refuses binary files.
    with suppress(GitError, StateError, NotCovered), tempfile.TemporaryDirectory(dir=store.staging_folder) as folder:
        copies.fetch(store, {blob_of(each): is_secret for each in (now, old, new)})
        for side, state in (("now", now), ("new", new), ("old", old)):
            with open(os.path.join(folder, side), "xb") as file:
                copies.write_to(store, blob_of(state), file)
        git = PrivateGit(store)
        data = git.output_of(git.start(("merge-file", "-p", "now", "new", "old"), git.own_folder(), cwd=folder))
        return describe_file(mode, len(data), copies.keep(store, data, is_secret=is_secret))
    return None


def merged_stash(now: str, old: str, new: str) -> str:
    """Without the entries that the change added, and with those that it dropped. Each line starts with its commit."""
    present, were, are = (
        {line.partition(" ")[0]: line for line in text.split("\n") if line} for text in (now, old, new)
    )
    added, gone_since = are.keys() - were.keys(), are.keys() - present.keys()
    kept = {commit: line for commit, line in (were | present | were).items() if commit not in added | gone_since}
    return "\n".join(kept.values())
