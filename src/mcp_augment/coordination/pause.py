"""While the person has paused all agents, refuses each call that could change something (`sessions.pause`)."""

import sqlite3
import time
from collections.abc import Iterator

from mcp_augment.config.models.agents import PauseConfig
from mcp_augment.coordination.control import Control, fits
from mcp_augment.core import Call, Finding
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step, Steps

_QUERIES = ("mcp-augment sessions status", "mcp-augment log", "pip list", "pip show ", "npm ls", "npm list")
_INSTEAD = "Reading tools and plain commands such as `cat` still work. Tell the user where you are, and wait."


def current_pause(database: sqlite3.Connection) -> tuple[float, str] | None:
    """When the pause began and the reason given for it, or None if agents are not paused."""
    row: tuple[float, str] | None = database.execute("SELECT since, reason FROM pause").fetchone()
    return row


def _changes_nothing(step: Step) -> bool:
    is_plain = "/" not in "".join(step.argv[:1]) and not step.redirects and not step.env
    is_query = step.arguments == ("--version",) or " ".join((step.program, *step.arguments[:2])).startswith(_QUERIES)
    return is_read_only(step) or (is_plain and is_query)


class Pause(Control):
    name = "sessions.pause"
    table: PauseConfig

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        allowed = self.table.allow_commands
        changing = [step for step in command.all if not _changes_nothing(step) and not fits(step, allowed)]
        if call.tool not in EDITING_TOOLS and not changing and not command.problem:
            return
        with self.context.store.transaction() as database:
            pause = current_pause(database)
        if pause:
            since = time.strftime("%H:%M", time.localtime(pause[0]))
            reason = f"The user paused all agents in this repository at {since}. {pause[1]}".strip()
            yield Finding(
                self.name, "deny", reason, command.describe(changing[0]) if changing else "", _INSTEAD, final=True
            )
