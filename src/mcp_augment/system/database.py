"""SQLite files that several processes share."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from mcp_augment.core import StateError, describe
from mcp_augment.system.storage import locked, make_private_folder, remove_file

_WAIT_SECONDS = 10


class DamagedError(StateError):
    """The file is not a database, or no longer a whole one."""


@contextmanager
def transaction(path: str, version: int, schema: Sequence[str], if_damaged: str) -> Iterator[sqlite3.Connection]:
    """An exclusive write transaction, which is rolled back if the process is killed. Raises StateError."""
    try:
        make_private_folder(os.path.dirname(path))
        if not os.path.exists(path):
            _create(path, version, schema)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            # A row may hold a file's text, which must not linger.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > version:
                raise StateError(f"{path} was written by a newer mcp-augment")
            if not found:
                raise sqlite3.DatabaseError("it has been emptied")
            yield database
            database.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        cause = str(error) if isinstance(error, sqlite3.Error) else describe(error)
        if type(error) is sqlite3.DatabaseError:
            raise DamagedError(f"cannot use {path}: {cause}; {if_damaged}") from error
        raise StateError(f"cannot use {path}: {cause}") from error


def _create(path: str, version: int, schema: Sequence[str]) -> None:
    """Build the database aside and rename it, so that an empty file at `path` always means damage."""
    staged = f"{path}.new"
    with locked(os.path.dirname(path)):
        if os.path.exists(path):
            return
        for leftover in (staged, f"{staged}-journal", f"{path}-journal"):
            remove_file(leftover)
        os.close(os.open(staged, os.O_CREAT | os.O_EXCL, 0o600))
        with closing(sqlite3.connect(staged, isolation_level=None)) as database:
            for statement in ("BEGIN", *schema, f"PRAGMA user_version = {version}", "COMMIT"):
                database.execute(statement)
        os.replace(staged, path)
