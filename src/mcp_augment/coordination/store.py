"""The state that a repository's agents share, in all its worktrees."""

import os
import sqlite3
from contextlib import AbstractContextManager

from mcp_augment.config.models.agents import RegistryConfig
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project
from mcp_augment.git.repository import shared_state_folder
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


class SharedStore:
    def __init__(self, project: Project, policy: Policy) -> None:
        self.project = project
        self.path = os.path.join(shared_state_folder(project), "sessions.sqlite3")
        sessions = policy.features.sessions
        registry = (sessions.registry if sessions else None) or RegistryConfig.model_construct()
        self.stale_seconds = registry.stale_minutes * 60

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Raises StateError."""
        return transaction(
            self.path, FORMAT_VERSION, _SCHEMA, "the user can start afresh with `mcp-augment sessions sweep`"
        )


def is_news(database: sqlite3.Connection, agent: str, what: str, now: float) -> bool:
    """True the first time that this is asked for an agent."""
    return database.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?)", (agent, what, now)).rowcount > 0
