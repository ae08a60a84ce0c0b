"""The questions of all the user's servers, where `mcp-augment review` and the local page answer them.

A question is *waiting* while its call keeps renewing it. Once the call has been refused, cancelled or killed, the
question stays for a while, and a yes then is kept for one retry of the identical call.
"""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mcp_augment.core import Answer, Json, Project
from mcp_augment.review.grants import REACH, grant_for
from mcp_augment.system.database import transaction
from mcp_augment.system.storage import is_locked, make_private_folder

FORMAT_VERSION = 1
LEASE_SECONDS = 10
TOO_LATE = "Too late: it had been answered already, or had expired. This answer changed nothing."
_MAX_KEPT = 100
_UNAWAITED = "waits_until <= ? AND answer IS NULL"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS questions (
    id TEXT PRIMARY KEY,
    call_key TEXT,  -- What a retry must match. Null when there can be no retry.
    asked REAL NOT NULL,
    waits_until REAL NOT NULL,
    kept_seconds REAL NOT NULL,
    expires REAL NOT NULL,
    answer TEXT,
    card TEXT NOT NULL
)"""


class InboxEntry(NamedTuple):
    id: str
    asked: float
    is_waiting: bool
    card: Json


class Inbox:
    """Each method raises StateError if the inbox cannot be used."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.state_folder
        self._path = os.path.join(self._folder, "inbox.sqlite3")
        self._watchers = os.path.join(self._folder, "inbox.watchers")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if_damaged = "it holds only unanswered questions, so it can be deleted"
        with transaction(self._path, FORMAT_VERSION, [_SCHEMA], if_damaged) as database:
            database.execute("DELETE FROM questions WHERE expires < ?", (time.time(),))
            yield database

    def post(self, card: Json, call_key: str | None, kept_seconds: float, *, waits: bool) -> str:
        """Add a question and give its id. It replaces an earlier question about that call that is not waiting."""
        now = time.time()
        waits_until, kept_seconds = now + LEASE_SECONDS * waits, kept_seconds if call_key else 0
        with self._transaction() as database:
            query = f"SELECT id, card FROM questions WHERE {_UNAWAITED} AND call_key = ?"
            copy, text = database.execute(query, (now, call_key)).fetchone(), json.dumps(card)
            # An id stands for what the person was shown, so a card that differs gets a new one.
            question_id = copy[0] if copy and copy[1] == text else os.urandom(8).hex()
            oldest = f"SELECT id FROM questions WHERE {_UNAWAITED} ORDER BY asked DESC LIMIT -1 OFFSET {_MAX_KEPT - 1}"
            database.execute(f"DELETE FROM questions WHERE id = ? OR id IN ({oldest})", (copy and copy[0], now))
            row = (question_id, call_key, now, waits_until, kept_seconds, waits_until + kept_seconds, text)
            database.execute("INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, NULL, ?)", row)
        return str(question_id)

    def withdraw(self, call_key: str) -> None:
        if os.path.exists(self._path):
            with self._transaction() as database:
                database.execute(f"DELETE FROM questions WHERE {_UNAWAITED} AND call_key = ?", (time.time(), call_key))

    def collect(self, question_id: str, *, keeps_waiting: bool) -> Answer | None:
        """The answer to a call's own question, if there is one. Otherwise the question's lease is renewed, or ended."""
        now = time.time()
        with self._transaction() as database:
            query = "SELECT id, answer, waits_until FROM questions WHERE id = ?"
            row = database.execute(query, (question_id,)).fetchone()
            if row is None:
                return Answer("nobody")
            if row[1]:
                return _take(database, row[0], row[1])
            if not keeps_waiting or row[2] < now + LEASE_SECONDS / 2:
                update = "UPDATE questions SET waits_until = :until, expires = :until + kept_seconds WHERE id = :id"
                database.execute(update, {"until": now + LEASE_SECONDS if keeps_waiting else now, "id": question_id})
        return None

    def take_approval(self, call_key: str) -> Answer | None:
        """The yes that a person gave to an earlier, refused try of this call. Only one caller gets it."""
        if not os.path.exists(self._path):
            return None
        with self._transaction() as database:
            query = "SELECT id, answer FROM questions WHERE call_key = ? AND answer IS NOT NULL AND waits_until <= ?"
            row = database.execute(query, (call_key, time.time())).fetchone()
            return _take(database, *row) if row else None

    def entries(self) -> list[InboxEntry]:
        """The unanswered questions: those that a call waits on first, then oldest first."""
        with self._transaction() as database:
            query = "SELECT id, asked, waits_until > ?, card FROM questions WHERE answer IS NULL ORDER BY 3 DESC, asked"
            rows = database.execute(query, (time.time(),)).fetchall()
        return [InboxEntry(key, asked, bool(waits), json.loads(card)) for key, asked, waits, card in rows]

    def states(self) -> list[tuple[str, bool]]:
        """The id of each unanswered question, and whether it is waiting. Cheap enough to poll."""
        with self._transaction() as database:
            query = "SELECT id, waits_until > ? FROM questions WHERE answer IS NULL ORDER BY asked"
            return [(question_id, bool(waits)) for question_id, waits in database.execute(query, (time.time(),))]

    def answer(self, question_id: str, answer: Answer, by: str = "inbox") -> str:
        """Answer a question, and make the grant if the yes is to last. Gives what came of it, for the person."""
        now = time.time()
        with self._transaction() as database:
            query = "SELECT waits_until > ?, kept_seconds, card FROM questions WHERE id = ? AND answer IS NULL"
            row = database.execute(query, (now, question_id)).fetchone()
            if row is None:
                return TOO_LATE
            is_waiting, kept_seconds, card = row
            grants = grant_for(json.loads(card), answer, self._project, by)
            if (grants or answer.action == "decline") and not is_waiting:
                database.execute("DELETE FROM questions WHERE id = ?", (question_id,))
            else:
                update = "UPDATE questions SET answer = ?, expires = max(expires, ?) WHERE id = ?"
                database.execute(update, (json.dumps(answer[:3]), now + kept_seconds, question_id))
        if answer.action == "decline":
            return "Declined."
        if grants:
            return f"Allowed {REACH[answer.scope]}." + " Tell the agent to try again." * (not is_waiting)
        if is_waiting:
            return "Accepted." if answer.action == "accept" else "Sent with your changes, which are judged again."
        return f"Allowed once: tell the agent to try the identical call again within {kept_seconds / 60:g} minutes."

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Hold the lock that tells calls that a person is watching. It is released even if this process is killed."""
        make_private_folder(self._folder)
        with open(os.open(self._watchers, os.O_RDONLY | os.O_CREAT, 0o600), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    def is_watched(self) -> bool:
        with suppress(OSError):
            return is_locked(self._watchers)
        return False


def _take(database: sqlite3.Connection, question_id: str, stored: str) -> Answer:
    database.execute("DELETE FROM questions WHERE id = ?", (question_id,))
    return Answer(*json.loads(stored))
