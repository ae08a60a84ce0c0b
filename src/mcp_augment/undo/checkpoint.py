"""The stored picture of one folder tree: an entry for each path, and a journal of how the entries have changed.

An entry is a path's state, or `!` and the reason why it is left out. Names here are from the tree's root, whose own
name is empty. A step notes its place in the journal, and so can ask later what has changed since.
"""

import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from mcp_augment.core import StateError, checksum_of_text
from mcp_augment.system.storage import make_private_folder, remove_file
from mcp_augment.undo.states import ABSENT, Changes
from mcp_augment.undo.store import FORMAT, UndoStore, names_in

LEFT_OUT = "!"
LATE = "!late"
UNWATCHED, BY_STAMP, BY_GIT, PENDING = range(4)
"""How a change to a path is noticed: only by its folder's listing; by our `lstat`; by git's; or not read yet."""
_ENDING = ".sqlite3"
_NAME = "CAST(folder || last AS BLOB)"
_SCHEMA = f"""
CREATE TABLE entries (
    folder BLOB, last BLOB, entry TEXT, watch INT, stamp INT, identity INT, copied_bytes INT, packed BLOB,
    PRIMARY KEY (folder, last)
) WITHOUT ROWID;
CREATE INDEX stamped ON entries (folder, last, stamp, watch) WHERE watch = {BY_STAMP};
CREATE INDEX pending ON entries (folder, last, watch) WHERE watch = {PENDING};
CREATE TABLE journal (place INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB, old TEXT);
CREATE TABLE facts (json TEXT, copied_bytes INT);
CREATE TRIGGER added AFTER INSERT ON entries BEGIN
    INSERT INTO journal (name, old) VALUES (CAST(new.folder || new.last AS BLOB), '');
    UPDATE facts SET copied_bytes = copied_bytes + new.copied_bytes WHERE new.copied_bytes;
END;
CREATE TRIGGER changed AFTER UPDATE OF entry ON entries BEGIN
    INSERT INTO journal (name, old) SELECT CAST(old.folder || old.last AS BLOB), old.entry WHERE old.entry != new.entry;
    UPDATE facts SET copied_bytes = copied_bytes + new.copied_bytes - old.copied_bytes;
END;
CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
    INSERT INTO journal (name, old) VALUES (CAST(old.folder || old.last AS BLOB), old.entry);
    UPDATE facts SET copied_bytes = copied_bytes - old.copied_bytes WHERE old.copied_bytes;
END;
"""


class Row(NamedTuple):
    name: str
    entry: str
    watch: int = BY_STAMP
    stamp: int = 0
    identity: int = 0
    copied_bytes: int = 0
    """What its copy adds to the store. Nothing, if a mirror holds it."""


def reason_of(entry: str) -> str:
    """Why an entry is left out, or nothing. After the reason may come a number that changes when the file does."""
    return entry[1:].partition(" ")[0] if entry.startswith(LEFT_OUT) else ""


def _key(name: str) -> tuple[bytes, bytes]:
    """A path's folder, with its closing slash, and its last part. A name need not be valid text, so they are bytes."""
    folder, slash, last = os.fsencode(name).rpartition(b"/")
    return folder + slash, last


def _inside(name: str) -> tuple[bytes, bytes]:
    """The range of `folder` for all that is under a path."""
    return (os.fsencode(name) + b"/", os.fsencode(name) + b"0") if name else (b"", b"\xff" * 256)


def path_for(store: UndoStore, root: str) -> str:
    return f"{store.checkpoints_folder}/{checksum_of_text(root)}{_ENDING}"


def all_paths(store: UndoStore) -> list[str]:
    return [
        f"{store.checkpoints_folder}/{name}" for name in names_in(store.checkpoints_folder) if name.endswith(_ENDING)
    ]


def remove(path: str) -> None:
    """Remove a checkpoint and the files beside it. The next scan starts afresh."""
    folder, start = os.path.split(path)
    for name in names_in(folder):
        if name.startswith(start):
            remove_file(f"{folder}/{name}")


@contextmanager
def opened(path: str, root: str = "") -> Iterator["Checkpoint"]:
    """One transaction. With a root, a missing or damaged checkpoint is made anew. The caller holds the checkpoint lock.

    Raises StateError and OSError.
    """
    try:
        if root and not _is_usable(path):
            _create(path, root)
        with closing(_connect(path)) as database:
            checkpoint = Checkpoint(database, path)
            yield checkpoint
            checkpoint.commit()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            raise OSError(errno.EIO, str(error), path) from error
        raise StateError(f"{path} cannot be used ({error})") from error
    except (sqlite3.Error, json.JSONDecodeError) as error:
        remove(path)
        raise StateError(f"{path} was damaged, and the next call makes it anew") from error


def _is_usable(path: str) -> bool:
    try:
        with open(path, "rb", 0) as file:
            header = file.read(64)
    except FileNotFoundError:
        return False
    return header.startswith(b"SQLite format 3") and int.from_bytes(header[60:]) == FORMAT


def _create(path: str, root: str) -> None:
    make_private_folder(os.path.dirname(path))
    remove(path)
    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    with closing(_connect(path)) as database:
        database.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {FORMAT};")
        facts = {"root": root, "token": os.urandom(8).hex()}
        database.execute("INSERT INTO facts VALUES (?, 0)", (json.dumps(facts),))
        database.execute("COMMIT")


def _connect(path: str) -> sqlite3.Connection:
    if not os.path.exists(path):
        raise StateError("its checkpoint is missing")
    database = sqlite3.connect(path, isolation_level=None)
    # A kill cannot damage the file. A power cut can, so the first scan after a restart checks it.
    database.execute("PRAGMA synchronous = OFF")
    return database


class Checkpoint:
    def __init__(self, database: sqlite3.Connection, path: str) -> None:
        self._execute, self._execute_many = database.execute, database.executemany
        self.path = path
        self._execute("BEGIN")
        self._stored_facts = self._value("SELECT json FROM facts") or ""
        self.facts: dict[str, Any] = json.loads(self._stored_facts)
        """Small things that are stored with it. `token` tells it from one that was made anew."""
        self.root: str = self.facts["root"]

    def commit(self) -> None:
        if (facts := json.dumps(self.facts)) != self._stored_facts:
            self._execute("UPDATE facts SET json = ?", (facts,))
        self._execute("COMMIT")

    def _value(self, query: str, *values: object) -> Any:
        return (self._execute(query, values).fetchone() or [None])[0]

    def _rows(self, condition: str, *values: object) -> list[Row]:
        query = f"SELECT {_NAME}, entry, watch, stamp, identity, copied_bytes FROM entries WHERE {condition}"
        return [Row(os.fsdecode(name), *rest) for name, *rest in self._execute(query, values)]

    def entry(self, name: str) -> str:
        return self._value("SELECT entry FROM entries WHERE folder = ? AND last = ?", *_key(name)) or ABSENT

    def row(self, name: str) -> Row | None:
        return next(iter(self._rows("folder = ? AND last = ?", *_key(name))), None)

    def children(self, name: str) -> set[str]:
        found = self._execute("SELECT last FROM entries WHERE folder = ?", _inside(name)[:1])
        return {os.fsdecode(last) for (last,) in found} - {""}

    def stamps(self) -> list[tuple[bytes, int]]:
        """The name and stamp of each path that we watch ourselves."""
        return self._execute(
            f"SELECT {_NAME}, stamp FROM entries INDEXED BY stamped WHERE watch = {BY_STAMP}"
        ).fetchall()

    def pending(self) -> list[str]:
        found = self._execute(f"SELECT {_NAME} FROM entries INDEXED BY pending WHERE watch = {PENDING}")
        return [os.fsdecode(name) for (name,) in found]

    def left_out(self, under: str = "") -> list[Row]:
        own = self._rows("folder = ? AND last = ? AND entry GLOB '!*'", *_key(under))
        return own + self._rows("folder >= ? AND folder < ? AND entry GLOB '!*'", *_inside(under))

    def files(self, condition: str = "1") -> list[Row]:
        """The files and symlinks that are covered, and that meet a condition in SQL."""
        return self._rows(f"entry GLOB '1*' AND {condition}")

    def copied_bytes(self) -> int:
        return int(self._value("SELECT copied_bytes FROM facts"))

    def put(self, rows: Iterable[Row]) -> None:
        self._execute_many(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET entry = excluded.entry, "
            "watch = excluded.watch, stamp = excluded.stamp, identity = excluded.identity, "
            "copied_bytes = excluded.copied_bytes, packed = NULL",
            ((*_key(row.name), *row[1:]) for row in rows),
        )

    def remove_inside(self, name: str) -> None:
        self._execute("DELETE FROM entries WHERE folder >= ? AND folder < ? AND last != x''", _inside(name))

    def remove(self, name: str) -> None:
        self.remove_inside(name)
        self._execute("DELETE FROM entries WHERE folder = ? AND last = ?", _key(name))

    def read_again(self, names: Iterable[str]) -> None:
        """Make the next scan look at these paths, whatever their stamps say."""
        query = f"UPDATE entries SET watch = {BY_STAMP}, stamp = 0, packed = NULL WHERE folder = ? AND last = ?"
        self._execute_many(query, map(_key, names))

    def check_after_restart(self) -> None:
        """Make the next scan list each folder again, in case a row was lost. Raises DatabaseError for damage."""
        if self._value("PRAGMA quick_check") != "ok":
            raise sqlite3.DatabaseError("a power cut has damaged it")
        self._execute(f"UPDATE entries SET stamp = 0 WHERE watch = {BY_STAMP} AND entry GLOB '4*'")

    def hand_to_git(self, packed: Iterable[tuple[str, bytes]]) -> list[tuple[bytes, bytes]]:
        """Store these files' records for git's index, and give the name and record of every file that git watches."""
        query = f"UPDATE entries SET watch = {BY_GIT}, packed = ? WHERE folder = ? AND last = ?"
        self._execute_many(query, ((record, *_key(name)) for name, record in packed))
        return self._execute(f"SELECT {_NAME}, packed FROM entries WHERE watch = {BY_GIT}").fetchall()

    def take_back_from_git(self) -> None:
        query = f"UPDATE entries SET watch = {BY_STAMP}, packed = NULL WHERE watch = {BY_GIT}"
        self.count_unindexed(self._execute(query).rowcount)

    def count_unindexed(self, more: int = 0) -> int:
        """About how many files we watch ourselves that git could."""
        count = self.facts["unindexed"] = self.facts.get("unindexed", 0) + more
        return int(count)

    def place(self) -> int:
        """The end of the journal."""
        return int(self._value("SELECT seq FROM sqlite_sequence") or 0)

    def old_entries(self, place: int) -> dict[str, str]:
        """What each entry that has been written since a place in the journal was at that place."""
        found = self._execute("SELECT name, old FROM journal WHERE place > ? ORDER BY place DESC", (place,))
        return {os.fsdecode(name): old for name, old in found}

    def journal(self) -> list[tuple[str, str]]:
        """Each name in the journal, with each entry that it has had."""
        return [(os.fsdecode(name), old) for name, old in self._execute("SELECT name, old FROM journal")]

    def changes_since(self, place: int) -> Changes:
        pairs = ((name, old, self.entry(name)) for name, old in self.old_entries(place).items())
        return {name: [old, new] for name, old, new in pairs if old != new}

    def trim_journal(self, place: int) -> None:
        if self._value("SELECT 1 FROM journal WHERE place <= ? LIMIT 1", place):
            self._execute("DELETE FROM journal WHERE place <= ?", (place,))

    def blank_in_journal(self, names: Iterable[str], entry: str) -> None:
        query = "UPDATE journal SET old = ? WHERE name = ? AND old GLOB '1*'"
        self._execute_many(query, ((entry, os.fsencode(name)) for name in names))
