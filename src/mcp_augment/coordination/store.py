"""The state that a repository's agents share, in all its worktrees, and who is at work there."""

import os
import sqlite3
import time
from contextlib import AbstractContextManager
from typing import NamedTuple

from mcp_augment.clients.caller import Caller
from mcp_augment.config.models.agents import RegistryConfig
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, encodable, one_line
from mcp_augment.git.repository import shared_state_folder
from mcp_augment.system import process_identity
from mcp_augment.system.database import transaction

FORMAT_VERSION = 1
# A process is named by `process_identity.identify`. Times are seconds since the epoch.
_SCHEMA = (
    """CREATE TABLE agents (
        id TEXT PRIMARY KEY, client TEXT NOT NULL, checkout TEXT NOT NULL, process TEXT NOT NULL,
        is_native INTEGER NOT NULL, started REAL NOT NULL, seen REAL NOT NULL, tool TEXT NOT NULL DEFAULT ''
    )""",
    "CREATE TABLE told (agent TEXT NOT NULL, what TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, what))",
    "CREATE TABLE pause (only INTEGER PRIMARY KEY CHECK (only = 1), since REAL NOT NULL, reason TEXT NOT NULL)",
    "CREATE TABLE broadcasts (id INTEGER PRIMARY KEY AUTOINCREMENT, sent REAL NOT NULL, text TEXT NOT NULL)",
    """CREATE TABLE leases (
        name TEXT NOT NULL, agent TEXT NOT NULL, subagent TEXT NOT NULL, call TEXT NOT NULL, holder TEXT NOT NULL,
        process TEXT NOT NULL, since REAL NOT NULL, expires REAL NOT NULL, is_native INTEGER NOT NULL
    )""",
    "CREATE TABLE buckets (name TEXT PRIMARY KEY, tokens REAL NOT NULL, at REAL NOT NULL)",
    "CREATE TABLE edits (path BLOB NOT NULL, agent TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (path, agent))",
)
_FORGET_SECONDS = 7 * 86400


class SharedStore:
    def __init__(self, project: Project, policy: Policy) -> None:
        self.project = project
        self.path = os.path.join(shared_state_folder(project), "sessions.sqlite3")
        sessions = policy.features.sessions
        registry = (sessions.registry if sessions else None) or RegistryConfig.model_construct()
        self.stale_seconds = registry.stale_minutes * 60

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Raises StateError."""
        remedy = "the user can start afresh with `mcp-augment sessions sweep`"
        return transaction(self.path, FORMAT_VERSION, _SCHEMA, remedy)


def is_news(database: sqlite3.Connection, agent: str, what: str) -> bool:
    """True the first time that this is asked for an agent."""
    return database.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", (agent, what, time.time())).rowcount > 0


class Agent(NamedTuple):
    id: str
    client: str
    checkout: str
    process: str
    is_native: bool
    started: float
    seen: float
    tool: str

    def state(self, stale_seconds: float) -> str:
        """`live`, `stale` after a long silence, or `dead`."""
        if process_identity.is_alive(self.process) is False:
            return "dead"
        return "stale" if time.time() - self.seen > stale_seconds else "live"

    @property
    def label(self) -> str:
        return f"{self.client} (session {self.id[-8:]})"


def all_agents(database: sqlite3.Connection) -> list[Agent]:
    return [Agent(*row) for row in database.execute("SELECT * FROM agents ORDER BY seen DESC")]


def check_in(store: SharedStore, caller: Caller) -> Agent:
    """Record that a caller is alive. A stdio server and the native hook of one client are one agent."""
    now, client = time.time(), encodable(one_line(caller.runtime, 60))
    started_by = caller.client_process
    process = started_by if caller.is_native else process_identity.identify(os.getpid())
    with store.transaction() as database:
        query = "SELECT id FROM agents WHERE is_native AND client = ? AND process = ? ORDER BY seen DESC"
        hooked = None if caller.is_native else database.execute(query, (client, started_by)).fetchone()
        agent_id = hooked[0] if hooked else encodable(caller.session_id[:200])
        row = (agent_id, client, encodable(store.project.root), process, caller.is_native, now, now)
        if database.execute("INSERT OR IGNORE INTO agents VALUES (?, ?, ?, ?, ?, ?, ?, '')", row).rowcount:
            forget(database, [each.id for each in all_agents(database) if now - each.seen > _FORGET_SECONDS])
        # A resumed session comes back in a new process.
        update = "UPDATE agents SET seen = ?, process = coalesce(?, process), tool = coalesce(?, tool) WHERE id = ?"
        database.execute(update, (now, None if hooked else process, encodable(caller.last_tool) or None, agent_id))
        return Agent(*database.execute("SELECT * FROM agents WHERE id = ?", (agent_id,)).fetchone())


def forget(database: sqlite3.Connection, agent_ids: list[str]) -> None:
    """What an agent was told is kept for a while, since a session can be resumed."""
    for agent_id in agent_ids:
        database.execute("DELETE FROM agents WHERE id = ?", (agent_id,))
        database.execute("DELETE FROM edits WHERE agent = ?", (agent_id,))
    query = "DELETE FROM told WHERE at < ? AND agent NOT IN (SELECT id FROM agents)"
    database.execute(query, (time.time() - _FORGET_SECONDS,))
