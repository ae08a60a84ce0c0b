"""Lists each agent as live while it makes calls, and removes it when its session ends (`sessions.registry`)."""

from mcp_augment.coordination.agents import forget
from mcp_augment.coordination.control import Control


class Registry(Control):
    name = "sessions.registry"
    also_on_with = ("sessions", "git.shared_checkout", "git.worktrees.sync")

    def notice(self, event: str, tool: str) -> None:
        agent, caller = self.context.agent, self.context.caller
        # If the client's hook reports this session, it goes on after our MCP server exits.
        if event == "SessionEnd" and agent.is_native == caller.is_native:
            with self.context.store.transaction() as database:
                forget(database, [agent.id])
