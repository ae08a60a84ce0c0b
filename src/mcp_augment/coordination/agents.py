"""Who is at work in a repository."""

import os
import sqlite3
import time
from typing import NamedTuple

from mcp_augment.clients.caller import Caller
from mcp_augment.coordination.store import SharedStore
from mcp_augment.core import encodable, one_line
from mcp_augment.system import process_identity

_FORGET_SECONDS = 7 * 86400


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
    started_by = "" if caller.is_over_http else process_identity.client_of(caller.parent_pid)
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
