"""The person's pause, of one repository's agents or of all. It needs no config."""

import os
import time
from typing import NamedTuple

from mcp_augment.coordination.store import SharedStore
from mcp_augment.core import Project, StateError
from mcp_augment.git.repository import checkout_of
from mcp_augment.system.storage import read_record, remove_file, write_record

FORMAT_VERSION = 1


class PauseState(NamedTuple):
    since: float
    reason: str
    repository: str = ""
    """Its main folder. Empty for a pause of all of the user's projects."""

    @property
    def where(self) -> str:
        return f"in {self.repository}" if self.repository else "in every project"


class Pauses:
    """Each method raises StateError if a pause may be set and cannot be read."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store
        self._path = f"{store.project.state_folder}/pause.json"

    def may_be_set(self) -> bool:
        """Every call asks this, so it opens nothing."""
        return os.access(self._path, os.F_OK) or os.access(self._store.path, os.F_OK)

    def current(self) -> PauseState | None:
        return self.of_all() or self.of_repository()

    def of_all(self) -> PauseState | None:
        try:
            record = read_record(self._path, FORMAT_VERSION)
            return None if record is None else PauseState(float(record["since"]), str(record["reason"]))
        except (StateError, LookupError, TypeError, ValueError) as error:
            raise StateError(f"{self._path} cannot be read; `mcp-augment sessions resume --user` removes it") from error

    def of_repository(self) -> PauseState | None:
        if not os.path.exists(self._store.path):
            return None
        with self._store.transaction() as database:
            row = database.execute("SELECT since, reason FROM pause").fetchone()
        return PauseState(row[0], row[1], repository_of(self._store.project)) if row else None

    def set(self, reason: str, *, is_for_all: bool) -> PauseState:
        pause = PauseState(time.time(), reason, "" if is_for_all else repository_of(self._store.project))
        if is_for_all:
            write_record(self._path, FORMAT_VERSION, {"since": pause.since, "reason": reason})
        else:
            with self._store.transaction() as database:
                database.execute("INSERT OR REPLACE INTO pause VALUES (1, ?, ?)", pause[:2])
        return pause

    def lift(self, *, is_for_all: bool) -> bool:
        """Whether there was one. Also raises OSError."""
        if is_for_all:
            was_set = os.path.lexists(self._path)
            remove_file(self._path)
            return was_set
        if not os.path.exists(self._store.path):
            return False
        with self._store.transaction() as database:
            return database.execute("DELETE FROM pause").rowcount > 0


def repository_of(project: Project) -> str:
    """What a project's pause reaches: all of its repository, with the worktrees."""
    checkout = checkout_of(project)
    return checkout.main_top or checkout.top
