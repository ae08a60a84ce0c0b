"""git.worktrees.sync"""

from mcp_augment.coordination.control import Control
from mcp_augment.git.repository import checkout_of


class Worktrees(Control):
    name = "git.worktrees.sync"

    def notice(self, event: str, tool: str) -> None:
        context = self.context
        checkout = checkout_of(context.project)
        if not checkout.is_linked:
            return
        # At every event, so that the next agent to start here knows that this one is at work.
        agent = context.agent
        if event == "SessionStart" and context.caller.event_fields.get("source") in (None, "startup"):
            from mcp_augment.coordination.catching_up import catch_up

            if line := catch_up(context, agent, checkout.top, fetches=self.table.get("fetch", True)):
                context.trace.note("context", line)


CONTROL = Worktrees
