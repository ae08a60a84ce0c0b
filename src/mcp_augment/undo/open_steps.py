"""The files of the steps whose calls have not ended. Such a file is locked for as long as someone is at work on it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mcp_augment.core import Json, StateError
from mcp_augment.system.storage import is_locked, read_record
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.named import NamedPaths
from mcp_augment.undo.store import FORMAT, UndoStore, names_in
from mcp_augment.undo.trees import Marks

OPEN, SETTLED = ".json", ".settled"
"""A settled step has been recorded as unfinished, and is kept in case its end still comes."""
VERSION_1_CHECKPOINT = ".checkpoint"


class OpenStep(NamedTuple):
    step: UndoStep
    is_native: bool = False
    is_command: bool = False
    before: dict[str, str] = {}  # noqa: RUF012
    others: dict[str, list[Any]] = {}  # noqa: RUF012
    """This and `before` are as in `NamedPaths`."""
    history: list[int] = []  # noqa: RUF012
    """Where the history ended when the call began."""
    claims: dict[str, str] = {}  # noqa: RUF012
    """As in `Reach`, but by name."""
    is_confined: bool = False
    marks: Marks = {}  # noqa: RUF012
    git_folders: Sequence[str] = ()
    git_before: dict[str, str] = {}  # noqa: RUF012
    """For an undo: the facts of git's that it is about to change."""
    reports_its_end: bool = False
    """The client is set up to do that, so a call whose end does not come may never have run."""

    @property
    def named(self) -> NamedPaths:
        return NamedPaths(self.before, self.others, [])

    def as_record(self) -> Json:
        return {"version": FORMAT, **self._asdict(), "step": self.step._asdict()}


def load(store: UndoStore, path: str) -> OpenStep | None:
    """Raises StateError."""
    if not (record := read_record(path, FORMAT)):
        return None
    try:
        if record.pop("version") == 1:
            record = _from_version_1(store, record, os.path.splitext(path)[0] + VERSION_1_CHECKPOINT)
        return OpenStep(UndoStep(**record.pop("step")), **record)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise StateError(f"{path} is damaged") from error


def _from_version_1(store: UndoStore, record: Json, checkpoint_path: str) -> Json:
    """A command's step had a whole checkpoint beside it. Its entries become paths that were kept one by one."""
    before = dict(record["before"])
    for folder, listing in (read_record(checkpoint_path, 1) or {"folders": {}})["folders"].items():
        before |= {folder[:-1]: listing["state"]} if folder else {}
        before |= {folder + last: entry for last, entry in listing["entries"].items() if entry.startswith("1")}
    others = {
        store.name_of(path): [why, hash(tuple(stamp)) if stamp else 0]
        for path, (why, stamp) in record["others"].items()
    }
    return record | {"before": before, "others": others}


def has_files(store: UndoStore, key: str) -> bool:
    """Whether a step was opened under a key that starts so, and is not closed yet."""
    return any(name.startswith(key) for name in names_in(store.open_folder))


def open_keys(store: UndoStore) -> Iterator[str]:
    return (name.removesuffix(OPEN) for name in names_in(store.open_folder) if name.endswith(OPEN))


def all_open(store: UndoStore) -> Iterator[tuple[str, OpenStep]]:
    """Each step that can be read, settled or not, after its file's path."""
    for name in names_in(store.open_folder):
        with suppress(StateError):
            if name.endswith((OPEN, SETTLED)) and (found := load(store, f"{store.open_folder}/{name}")):
                yield f"{store.open_folder}/{name}", found


def running(store: UndoStore) -> Iterator[OpenStep]:
    """The steps whose calls may be at work now. Of a client's own call we know only that its end has not come."""
    for path, found in all_open(store):
        with suppress(OSError):
            if path.endswith(OPEN) and (found.is_native or is_locked(path)):
                yield found
