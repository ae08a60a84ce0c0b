"""Copies a SQLite database that is in use, together with its log, as one consistent file.

The user's own files are only read: opening them with SQLite would take locks, and could write to them.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mcp_augment.system.cloning import clone
from mcp_augment.system.storage import remove_file
from mcp_augment.undo.states import NotCovered, stamp_of, status_at
from mcp_augment.undo.store import UndoStore

LOGS = ("-wal", "-journal")
COMPANIONS = (*LOGS, "-shm")
_MARK = b"SQLite format 3\0"
_LOG_HEADER_BYTES = 32
_ATTEMPTS = 5


def _start_of(path: str, count: int) -> bytes:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        return file.read(count) or b""
    return b""


def is_database(path: str) -> bool:
    return _start_of(path, len(_MARK)) == _MARK


def database_of(path: str) -> str:
    """The database to which a file such as `dev.db-wal` belongs. Empty for any other file."""
    main = path.rpartition("-")[0]
    return main if path.endswith(COMPANIONS) and is_database(main) else ""


def has_log(path: str) -> bool:
    return any((status := status_at(path + ending)) and status.st_size for ending in LOGS)


def _version_of(path: str) -> tuple[int, list[bytes]]:
    """A copy is consistent if this is the same before and after it. A log may grow meanwhile, but not start again."""
    return stamp_of(status_at(path)), [_start_of(path + ending, _LOG_HEADER_BYTES) for ending in LOGS]


@contextmanager
def consistent_copy(store: UndoStore, path: str) -> Iterator[str]:
    """The path of a copy that holds all that was committed. Raises NotCovered and OSError."""
    with store.staging() as staged:
        try:
            if not any(_copy_unchanged(path, staged) for _ in range(_ATTEMPTS)):
                raise NotCovered("busy")
            # Reading applies or rolls back the log, and closing folds it into the file. A damaged file stays as it is.
            with suppress(sqlite3.Error), closing(sqlite3.connect(staged)) as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if has_log(staged) and _start_of(staged + "-journal", 8).strip(b"\0") + _start_of(staged + "-wal", 8):
                raise NotCovered("busy")
            yield staged
        finally:
            for ending in COMPANIONS:
                remove_file(staged + ending)


def _copy_unchanged(path: str, staged: str) -> bool:
    version = _version_of(path)
    for ending in ("", *LOGS):
        remove_file(staged + ending)
        with suppress(FileNotFoundError):
            if not clone(path + ending, staged + ending):
                shutil.copyfile(path + ending, staged + ending)
    return version == _version_of(path)
