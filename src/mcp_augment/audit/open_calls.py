"""Calls that have begun and not ended, each in a file of its own.

A call's record goes into the log once, when it ends. Until then it is stored here, where readers of the log find it and
show it as unfinished. So a call is never missing from the log, even if its process is killed. The file of a call that
can no longer end is moved into the log as it is.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.audit.records import is_sound
from mcp_augment.audit.writing import append, log_path
from mcp_augment.config.models.file import LoggingConfig
from mcp_augment.core import Json, Project, StateError, describe
from mcp_augment.system.storage import make_private_folder, read_record, try_lock, write_all

FORMAT_VERSION = 1
# A client may wait overnight for a person's approval, and sends its hook no event if the person declines.
_NATIVE_WAIT_SECONDS = 24 * 3600
_SWEEP_EVERY_SECONDS = 60
_RECENT_BYTES = 1 << 16


def folder_of(project: Project) -> str:
    return f"{project.state_folder}/open-calls"


class OpenCall:
    """One stored call. Whoever has this object holds the file's lock, so nobody else will log it."""

    def __init__(self, path: str, descriptor: int, stored: Json) -> None:
        self._path, self._descriptor = path, descriptor
        self.records = _records_in(stored)
        self.facts: Json = stored["facts"] if isinstance(stored.get("facts"), dict) else {}
        """What the native hook's next event needs. Empty for a call of the server's."""

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)
        self.release()

    def release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1

    __del__ = release


def store_locked(
    project: Project, key: str, records: Sequence[Json], limits: LoggingConfig, facts: Json | None = None
) -> OpenCall:
    """Store a call that this process will finish. Raises StateError."""
    path = f"{folder_of(project)}/{key}.json"
    stored = {"version": FORMAT_VERSION, "records": [each | {"unfinished": True} for each in records], "facts": facts}
    try:
        make_private_folder(folder_of(project))
        _sweep_if_due(project, limits)
        call = OpenCall(path, descriptor := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), {})
        try_lock(descriptor)
        write_all(descriptor, json.dumps(stored).encode())
    except OSError as error:
        raise StateError(f"cannot write {path}: {describe(error)}") from error
    return call


def store_for_next_event(
    project: Project, key: str, records: Sequence[Json], facts: Json, limits: LoggingConfig
) -> None:
    """Store a call that a later event will `take`. An earlier one with that key is logged. Raises StateError."""
    if earlier := take(project, key):
        _move_to_log(project, earlier, limits)
    if records or any(facts.values()):
        store_locked(project, key, records, limits, facts).release()


def take(project: Project, key: str) -> OpenCall | None:
    """None if there is no such call, or another process has it. A damaged file gives a call with no records."""
    path = f"{folder_of(project)}/{key}.json"
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return None
    if try_lock(descriptor) and os.fstat(descriptor).st_nlink:
        return OpenCall(path, descriptor, _read(path))
    os.close(descriptor)
    return None


def sweep(project: Project, limits: LoggingConfig, ended_prefix: str | None = None) -> None:
    """Log the calls that can no longer end: a dead server's, old ones, and those of a session that has ended."""
    for key in keys(project):
        with suppress(OSError, StateError):
            age_seconds = time.time() - os.stat(f"{folder_of(project)}/{key}.json").st_mtime
            # Only a native call's key has a hyphen. A server's file is unlocked just after it is made, so wait 1 s.
            is_due = age_seconds > (_NATIVE_WAIT_SECONDS if "-" in key else 1)
            if (is_due or (ended_prefix and key.startswith(ended_prefix))) and (call := take(project, key)):
                _move_to_log(project, call, limits)


def unfinished_records(project: Project) -> list[Json]:
    """The records of all open calls, oldest first."""
    stored = (_read(f"{folder_of(project)}/{key}.json") for key in keys(project))
    return sorted(_not_logged(project, [r for each in stored for r in _records_in(each)]), key=lambda r: r["time"])


def _sweep_if_due(project: Project, limits: LoggingConfig) -> None:
    marker = f"{folder_of(project)}/swept"
    with suppress(FileNotFoundError):
        if 0 <= time.time() - os.stat(marker).st_mtime < _SWEEP_EVERY_SECONDS:
            return
    os.close(os.open(marker, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(marker)
    sweep(project, limits)


def _move_to_log(project: Project, call: OpenCall, limits: LoggingConfig) -> None:
    for record in _not_logged(project, call.records):
        append(project, record, limits)
    call.remove()


def _not_logged(project: Project, records: list[Json]) -> list[Json]:
    """The records that are not at the log's end. A process may be killed after logging one, and leave its file."""
    recent = b""
    with suppress(OSError), open(log_path(project), "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _RECENT_BYTES, 0))
        recent = file.read() if records else b""
    return [record for record in records if f'"id":"{record.get("id")}"'.encode() not in recent]


def keys(project: Project) -> Iterator[str]:
    with suppress(OSError):
        yield from (name.removesuffix(".json") for name in os.listdir(folder_of(project)) if name.endswith(".json"))


def _read(path: str) -> Json:
    with suppress(StateError):
        return read_record(path, FORMAT_VERSION) or {}
    return {}


def _records_in(stored: Json) -> list[Json]:
    records = stored.get("records")
    return list(filter(is_sound, records)) if isinstance(records, list) else []
