"""`sessions.leases`: one agent at a time may run certain commands."""

import json
import os
import sqlite3
import time
from collections.abc import Mapping
from typing import NamedTuple

from mcp_augment.config.models.agents import LeaseConfig
from mcp_augment.coordination.control import Control, fits
from mcp_augment.core import Call, Finding, encodable
from mcp_augment.shell.step import Steps
from mcp_augment.system import process_identity


class Lease(NamedTuple):
    name: str
    agent: str
    subagent: str
    call: str
    holder: str
    process: str
    since: float
    expires: float
    is_native: bool


def held_leases(database: sqlite3.Connection) -> list[Lease]:
    """Those that are held. The others are dropped."""
    held = []
    for row_id, *row in database.execute("SELECT rowid, * FROM leases").fetchall():
        lease = Lease(*row)
        is_alive = process_identity.is_alive(lease.process)
        # A live server always gives a lease back. A client may never tell its hook that the command has ended.
        is_sure = is_alive and not lease.is_native
        if is_alive is False or (not is_sure and time.time() > lease.expires):
            database.execute("DELETE FROM leases WHERE rowid = ?", (row_id,))
        else:
            held.append(lease)
    return held


class Leases(Control):
    name = "sessions.leases"
    table: Mapping[str, LeaseConfig]

    def _call_key(self, call: Call) -> str:
        caller = self.context.caller
        if not caller.is_native:
            return self.context.trace.call_id
        return json.dumps(caller.event_fields.get("tool_use_id") or str(call.input.get("command"))[:500])

    def _subagent(self) -> str:
        return str(encodable(self.context.caller.event_fields.get("agent_id") or ""))

    def check_claim(self, call: Call, command: Steps) -> Finding | None:
        return self.claim(call, command, takes=False)

    def claim(self, call: Call, command: Steps, *, takes: bool = True) -> Finding | None:
        steps = {name: step for name, lease in self.table.items() for step in command.all if fits(step, lease.commands)}
        if not steps:
            return None
        agent, is_native, now = self.context.agent, self.context.caller.is_native, time.time()
        process = agent.process if is_native else process_identity.identify(os.getpid())
        holder = f"{agent.label} in {agent.checkout}"
        with self.context.store.transaction() as database:
            for held in held_leases(database):
                if held.name in steps and (held.agent, held.subagent) != (agent.id, self._subagent()):
                    reason = f"This needs lease '{held.name}', taken {now - held.since:.0f} s ago by {held.holder}."
                    instead = "Do other work, and try again when their command has ended."
                    return Finding(self.name, "deny", reason, command.describe(steps[held.name]), instead, final=True)
            for name in steps if takes else ():
                expires = now + self.table[name].max_minutes * 60
                row = Lease(
                    name, agent.id, self._subagent(), self._call_key(call), holder, process, now, expires, is_native
                )
                database.execute("INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return None

    def release(self, call: Call) -> None:
        if call.tool == "Bash":
            agent = self.context.agent
            with self.context.store.transaction() as database:
                database.execute("DELETE FROM leases WHERE agent = ? AND call = ?", (agent.id, self._call_key(call)))

    def notice(self, event: str, tool: str) -> None:
        """The end of a turn frees the leases of commands whose end the client did not report."""
        if event in ("Stop", "SessionEnd") and self.context.caller.is_native:
            agent = self.context.agent
            with self.context.store.transaction() as database:
                # A subagent may still be at work in the background.
                query = "DELETE FROM leases WHERE agent = ? AND is_native AND (subagent = '' OR ?)"
                database.execute(query, (agent.id, event == "SessionEnd"))
