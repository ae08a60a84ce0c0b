"""SQLite files that several processes share."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from mcp_augment.errors import StateError, describe
from mcp_augment.storage import make_private_folder

_WAIT_SECONDS = 10


class DamagedError(StateError):
    """The file is not a database, or no longer a whole one."""


@contextmanager
def transaction(path: str, version: int, schema: Sequence[str], if_damaged: str) -> Iterator[sqlite3.Connection]:
    """The only writer until it ends. A process that is killed leaves no trace of its transaction. Raises StateError."""
    try:
        make_private_folder(os.path.dirname(path))
        # Closing any descriptor of the file would drop this process's locks on it, so one is opened only to make it.
        if not os.path.exists(path):
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            # A row may hold a file's text, which must not linger.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > version:
                raise StateError(f"{path} was written by a newer mcp-augment")
            if not found:
                for statement in schema:
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {version}")
            yield database
            database.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        cause = str(error) if isinstance(error, sqlite3.Error) else describe(error)
        if type(error) is sqlite3.DatabaseError:
            raise DamagedError(f"cannot use {path}: {cause}; {if_damaged}") from error
        raise StateError(f"cannot use {path}: {cause}") from error
