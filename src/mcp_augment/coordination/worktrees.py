"""Brings a linked worktree up to the mainline when an agent starts in it (`git.worktrees.sync`)."""

from mcp_augment.config.models.agents import SyncConfig
from mcp_augment.coordination.control import Control
from mcp_augment.coordination.fast_forward import fast_forward
from mcp_augment.git.repository import checkout_of


class Worktrees(Control):
    name = "git.worktrees.sync"
    table: SyncConfig

    def notice(self, event: str, tool: str) -> None:
        context = self.context
        checkout = checkout_of(context.project)
        if not checkout.is_linked:
            return
        # Reading `context.agent` marks this agent as live, so the next one to start here leaves the worktree alone.
        agent = context.agent
        is_start = event == "SessionStart" and context.caller.event_fields.get("source") in (None, "startup")
        if is_start and (line := fast_forward(context, agent, checkout.top, fetches=self.table.fetch)):
            context.trace.note("context", line)
