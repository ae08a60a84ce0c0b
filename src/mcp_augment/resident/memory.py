"""Stores what a session must remember from one event to the next, since the resident may end in between."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from mcp_augment.clients.caller import Caller
from mcp_augment.core import Json, Project, StateError, checksum_of_text
from mcp_augment.system.storage import locked, make_private_folder, read_record, write_record

_FORMAT = 1
_KEEP_SECONDS = 7 * 86400
_MAX_HELD = 100
_KINDS = {"told": list, "warned_of": list, "last_checked": dict, "held": list}
Note = tuple[str, str]
"""A text, under the name of the `Trace` list that it belongs in."""


def prune(folder: str, keep_seconds: float) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - keep_seconds:
                os.unlink(entry.path)


class SessionMemory:
    """A session with nothing to remember has no file, and costs one failed `open`."""

    def __init__(self, project: Project, caller: Caller) -> None:
        self._folder = os.path.join(project.own_state_folder, "hook-sessions")
        self._path = os.path.join(self._folder, f"{caller.runtime}-{checksum_of_text(caller.session_id)}.json")
        self._caller = caller
        stored = self._read()
        caller.told, caller.warned_of = set(stored.get("told", ())), set(stored.get("warned_of", ()))
        caller.last_checked = dict(stored.get("last_checked", {}))
        self._recalled, self._has_held = self._facts(), bool(stored.get("held"))

    def _read(self) -> Json:
        with suppress(StateError):
            stored = read_record(self._path, _FORMAT) or {}
            if all(isinstance(stored.get(key, kind()), kind) for key, kind in _KINDS.items()):
                return stored
        return {}

    def _facts(self) -> Json:
        caller = self._caller
        return {
            "told": sorted(caller.told),
            "warned_of": sorted(caller.warned_of),
            "last_checked": dict(caller.last_checked),
        }

    def exchange(self, to_hold: Sequence[Note], *, takes_held: bool) -> list[Note]:
        """Store the session, and take out what was held for it. Raises StateError and OSError."""
        if not to_hold and self._facts() == self._recalled and not (takes_held and self._has_held):
            return []
        make_private_folder(self._folder)
        with locked(self._folder, timeout_seconds=2):
            stored = self._read()
            if not stored:
                prune(self._folder, _KEEP_SECONDS)
            held: list[Note] = [(kind, text) for kind, text in stored.get("held", ())]
            kept = list(dict.fromkeys([*([] if takes_held else held), *to_hold]))[-_MAX_HELD:]
            changed = {key: value for key, value in self._facts().items() if value != self._recalled[key]}
            write_record(self._path, _FORMAT, stored | changed | {"held": kept}, is_durable=False)
        self._recalled = self._facts()
        return held if takes_held else []
