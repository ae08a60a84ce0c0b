"""Warns an agent that works in the main checkout, or changes a file after another agent (`git.shared_checkout`)."""

import os
import time

from mcp_augment.config.models.agents import SharedCheckoutConfig
from mcp_augment.coordination.control import Control
from mcp_augment.coordination.store import all_agents, is_news
from mcp_augment.core import Call, Finding, is_within, name_some, resolve_parent
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.git.repository import checkout_of
from mcp_augment.shell.effects import CHANGES, effects_of
from mcp_augment.shell.step import Steps
from mcp_augment.shell.unknowns import is_known

_MAX_PATHS = 200
_OVERLAP_ADVICE = "It is still at work. Keep its changes, and tell the user that your work overlaps."


class SharedCheckout(Control):
    name = "git.shared_checkout"
    table: SharedCheckoutConfig

    def _warn(self, reason: str, instead: str) -> None:
        self.context.trace.note("warnings", Finding(self.name, "warn", reason, instead=instead).explain())

    def notice(self, event: str) -> None:
        agent, project = self.context.agent, self.context.project
        if event not in ("SessionStart", "PreToolUse") or not self.table.warn_on_session:
            return
        checkout = checkout_of(project)
        if not checkout.is_linked and (linked := checkout.linked_tops()):
            with self.context.store.transaction() as database:
                is_first = is_news(database, agent.id, "main checkout")
            if is_first:
                reason = f"This is the main checkout, and there are worktrees: {name_some(map(project.show, linked))}."
                self._warn(reason, "Unless the user sent you here, work in a worktree of your own.")

    def claim(self, call: Call, command: Steps, *, takes: bool) -> None:
        if not takes:
            return
        top = checkout_of(self.context.project).top
        paths = [call.input["file_path"]] if call.tool in EDITING_TOOLS else []
        for step in (step for step in command.all if not step.remote):
            paths += [e.path for e in effects_of(step, command.unknowns) if e.action in CHANGES and is_known(e.path)]
        names = [os.path.relpath(path, top) for path in map(resolve_parent, paths[:_MAX_PATHS]) if is_within(path, top)]
        if names and self.table.track_edits:
            self._record_edits(names)

    def _record_edits(self, names: list[str]) -> None:
        """Note that this agent changes these files, and warn of each that another live agent has changed."""
        me, store, now = self.context.agent, self.context.store, time.time()
        with store.transaction() as database:
            others = {each.id: each for each in all_agents(database) if each.id != me.id}
            for name in dict.fromkeys(names):
                edits = database.execute("SELECT agent, at FROM edits WHERE path = ?", (os.fsencode(name),)).fetchall()
                for other, at in ((others[each], at) for each, at in edits if each in others):
                    # The key has the time in it, so that each of the other agent's changes is reported once.
                    key = f"{name!a} {other.id} {at}"
                    if other.state(store.stale_seconds) == "live" and is_news(database, me.id, key):
                        where = "in this same checkout" if other.checkout == me.checkout else f"in {other.checkout}"
                        reason = f"Another agent, {other.label}, changed {name} {where} {now - at:.0f} s ago."
                        self._warn(reason, _OVERLAP_ADVICE)
                database.execute("INSERT OR REPLACE INTO edits VALUES (?, ?, ?)", (os.fsencode(name), me.id, now))
