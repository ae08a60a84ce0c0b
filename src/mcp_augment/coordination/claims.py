"""What a call must take before it runs: a lease on its command, and a token from each rate limit that agents share."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.config.models.agents import LeaseConfig, RateLimit
from mcp_augment.config.rules import matcher_fits
from mcp_augment.coordination.control import Control, fits
from mcp_augment.core import Call, Finding, encodable
from mcp_augment.shell.step import Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.system import process_identity

IF_RUNNING = 2
"""Marks the lease of a command that the client has asked about. We are not told the answer, so it counts only while
the client is seen to be running one of the lease's commands."""


class Lease(NamedTuple):
    name: str
    agent: str
    subagent: str
    call: str
    holder: str
    process: str
    since: float
    expires: float
    is_native: int
    """0, 1 or `IF_RUNNING`."""


def held_leases(database: sqlite3.Connection, is_running: Callable[[Lease], bool] = lambda lease: False) -> list[Lease]:
    """Those that are held. Those that have ended are dropped."""
    held = []
    for row_id, *row in database.execute("SELECT rowid, * FROM leases").fetchall():
        lease = Lease(*row)
        is_alive = process_identity.is_alive(lease.process)
        # A live server always gives a lease back. A client may never tell its hook that the command has ended.
        is_sure = is_alive and not lease.is_native
        if is_alive is False or (not is_sure and time.time() > lease.expires):
            database.execute("DELETE FROM leases WHERE rowid = ?", (row_id,))
        elif lease.is_native != IF_RUNNING or (is_alive and is_running(lease)):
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

    def _is_running(self, lease: Lease) -> bool:
        env = {"HOME": self.context.project.home}
        with suppress(OSError):
            commands = (find_steps(text, "/", env) for text in process_identity.commands_under(lease.process))
            return any(fits(step, self.table[lease.name].commands) for command in commands for step in command.all)
        return False

    def claim(self, call: Call, command: Steps, *, takes: bool) -> Finding | None:
        steps = {name: step for name, lease in self.table.items() for step in command.all if fits(step, lease.commands)}
        if not steps:
            return None
        agent, is_native, now = self.context.agent, self.context.caller.is_native, time.time()
        process = agent.process if is_native else process_identity.identify(os.getpid())
        subagent = str(encodable(self.context.caller.event_fields.get("agent_id") or ""))
        holder = f"{agent.label} in {agent.checkout}"
        with self.context.store.transaction() as database:
            for held in held_leases(database, lambda lease: lease.name in steps and self._is_running(lease)):
                if held.name in steps and (held.agent, held.subagent) != (agent.id, subagent):
                    reason = f"This needs lease '{held.name}', taken {now - held.since:.0f} s ago by {held.holder}."
                    instead = "Do other work, and try again when their command has ended."
                    return self.refusal(reason, instead, command.describe(steps[held.name]))
            kind = is_native if takes else IF_RUNNING
            for name in steps:
                expires = now + self.table[name].max_minutes * 60
                row = Lease(name, agent.id, subagent, self._call_key(call), holder, process, now, expires, kind)
                database.execute("INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return None

    def release(self, call: Call) -> None:
        if call.tool == "Bash":
            agent = self.context.agent
            with self.context.store.transaction() as database:
                database.execute("DELETE FROM leases WHERE agent = ? AND call = ?", (agent.id, self._call_key(call)))

    def notice(self, event: str) -> None:
        """The end of a turn frees the leases of commands whose end the client did not report."""
        if event in ("Stop", "SessionEnd") and self.context.caller.is_native:
            agent = self.context.agent
            with self.context.store.transaction() as database:
                # A subagent may still be at work in the background.
                query = "DELETE FROM leases WHERE agent = ? AND is_native AND (subagent = '' OR ?)"
                database.execute(query, (agent.id, event == "SessionEnd"))


class Limits(Control):
    name = "limits"
    table: tuple[RateLimit, ...]

    def claim(self, call: Call, command: Steps, *, takes: bool) -> Finding | None:
        """Take a token from each bucket that the call matches, or from none."""
        matched = {
            (limit.matcher, limit.per_minute, limit.burst or max(limit.per_minute, 1))
            for limit in self.table
            if matcher_fits(limit.matcher, call.tool)
        }
        if not matched:
            return None
        with self.context.store.transaction() as database:
            now, levels = time.time(), {}
            for limit in matched:
                _, per_minute, burst = limit
                row = database.execute("SELECT tokens, at FROM buckets WHERE name = ?", (json.dumps(limit),)).fetchone()
                tokens, at = row or (burst, now)
                # A clock that was set back must not empty the bucket, or stop it filling.
                levels[limit] = min(burst, tokens + max(now - at, 0) * per_minute / 60)
            wait_seconds, (matcher, per_minute, _) = max(
                ((1 - level) * 60 / limit[1], limit) for limit, level in levels.items()
            )
            rows = [(json.dumps(limit), level - (takes and wait_seconds <= 0), now) for limit, level in levels.items()]
            database.executemany("INSERT OR REPLACE INTO buckets VALUES (?, ?, ?)", rows)
        if wait_seconds <= 0:
            return None
        what = "calls" if matcher in ("", "*") else f"{matcher} calls"
        reason = f"The shared limit of {per_minute:g} {what} a minute is reached. Retry in {math.ceil(wait_seconds)} s."
        return self.refusal(reason, "Wait that long, and do more in each call.")
