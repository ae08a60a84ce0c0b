"""Works out, from a session's steps, which contents are wholly that session's own work.

Each version of a file that the session wrote points to the version that it replaced. A version is the session's own if
that chain leads back to a new file, or to committed contents. Anyone else's edit leaves a gap in the chain.
"""

import os
import stat
import threading
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from mcp_augment.core.loss import Loss
from mcp_augment.undo import files, history
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.states import ABSENT, NotCovered, blob_of, size_of, status_at
from mcp_augment.undo.store import UndoStore

_NamedVersion = tuple[str, str]
"""A file's name in the store, and its blob."""
_UNKNOWN_SOURCE = ("", "?")
# A file's time can lag the clock by one tick.
_TICK_SECONDS = 0.02


class _Authorship:
    def __init__(self, session: str) -> None:
        self._session = session
        self.lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._position: list[int] = []
        self._sources: dict[_NamedVersion, _NamedVersion | None] = {}
        self._others_blobs: set[str] = set()
        """What the session found and did not write. It stays someone else's, wherever the session puts it."""
        self._git_times: list[tuple[float, float]] = []

    def catch_up(self, store: UndoStore) -> None:
        """Read the steps that were added since the last time. Raises OSError."""
        with store.history_lock():
            now = history.position(store)
            if now[:1] != self._position[:1] or now < self._position:
                self._forget()
            steps = history.read(store, sum(self._position[1:])).steps if now != self._position else []
        self._position = now
        for step in steps:
            if step.session == self._session:
                self._add(step)

    def _add(self, step: UndoStep) -> None:
        before = {name: blob_of(old) for name, (old, _) in step.changes.items() if blob_of(old)}
        found = (version for version in before.items() if version not in self._sources)
        self._others_blobs.update(blob for name, blob in found if size_of(step.changes[name][0]))
        if not step.is_unfinished and not step.reverts:
            self._git_times += [(step.started - _TICK_SECONDS, step.ended)] * bool(step.git)
            self._add_sources(step, before)

    def _add_sources(self, step: UndoStep, before: dict[str, str]) -> None:
        """`before` has the blob of each file that the step found."""
        by_blob = {blob: (name, blob) for name, blob in before.items()}
        gone = {os.path.basename(name): (name, blob) for name, blob in before.items() if not step.changes[name][1]}
        # After `mv a b && sed -i ... b`, neither the name nor the contents show where b came from.
        moved = next(iter(gone.values()), None) if "mv " in step.subject else None
        is_doubtful, unsure = self._takes_others_stash(step), set(step.unsure)
        for name, (old, new) in step.changes.items():
            if (blob := blob_of(new)) and blob not in self._others_blobs and name not in unsure:
                source = by_blob.get(blob) if old == ABSENT else (name, before.get(name, "?"))
                source = source or gone.get(os.path.basename(name)) or moved
                self._sources.setdefault((name, blob), _UNKNOWN_SOURCE if is_doubtful else source)

    @staticmethod
    def _takes_others_stash(step: UndoStep) -> bool:
        """What `git stash pop` writes may be anyone's. What the session itself stashed is known by its contents."""
        pairs = (pair for key, pair in step.git.items() if key.endswith("//stash"))
        return any(len(new) < len(old) for old, new in pairs)

    def wrote(self, version: _NamedVersion, saved_blobs: Collection[str]) -> bool:
        source: _NamedVersion | None = version
        for _ in range(len(self._sources) + 1):
            if source is None or source[1] in saved_blobs:
                return True
            if source not in self._sources:
                return False
            source = self._sources[source]
        return source is None

    def has_seen(self, version: _NamedVersion) -> bool:
        return version in self._sources or version[1] in self._others_blobs

    def made_commit(self, objects: str, commit: str) -> bool:
        """The date in a commit can be anything, so the time of its file is used. A packed commit has none."""
        status = status_at(f"{objects}/{commit[:2]}/{commit[2:]}")
        return status is not None and any(start <= status.st_mtime <= end for start, end in self._git_times)


@lru_cache(32)
def _authorship_of(history_path: str, session: str) -> _Authorship:
    return _Authorship(session)


def is_own(store: UndoStore, session: str, loss: Loss) -> bool:
    """Whether a session made every unsaved byte of a loss. Raises AugmentError and OSError."""
    if not history.position(store):
        return False
    store.prepare()
    known = _authorship_of(store.history_path, session)
    with known.lock:
        known.catch_up(store)
        if not all(known.made_commit(*each) for each in loss.commits):
            return False
        for name, blob in ((store.name_of(path), blob) for path, blob in loss.versions):
            # One command can write a file, commit it and leave the branch. No checkpoint then sees those contents.
            is_fleeting = loss.commits and not known.has_seen((name, blob)) and blob != _present_blob(store, name)
            if not is_fleeting and not known.wrote((name, blob), loss.saved_blobs):
                return False
        names = map(store.name_of, loss.files)
        return all(known.wrote((name, _present_blob(store, name)), loss.saved_blobs) for name in names)


def created_by_its_session(store: UndoStore, step: UndoStep) -> set[str]:
    """The files that a step found, which its session had made and nobody else had changed. Raises OSError."""
    known = _authorship_of(store.history_path, step.session)
    with known.lock:
        known.catch_up(store)
        return {name for name, (old, _) in step.changes.items() if known.wrote((name, blob_of(old)), ())}


def _present_blob(store: UndoStore, name: str) -> str:
    status = status_at(store.path_of(name))
    with suppress(NotCovered):
        if status and not stat.S_ISDIR(status.st_mode):
            return blob_of(files.file_state(store, name, status, keeps=False, is_named=True))
    return "?"
