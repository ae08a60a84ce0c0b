"""sessions.registry"""

from mcp_augment.coordination.agents import forget
from mcp_augment.coordination.control import Control


class Registry(Control):
    name = "sessions.registry"

    def notice(self, event: str, tool: str) -> None:
        agent, caller = self.context.agent, self.context.caller
        # A server that leaves does not end the session that its client's hook reports.
        if event == "SessionEnd" and agent.is_native == caller.is_native:
            with self.context.store.transaction() as database:
                forget(database, [agent.id])


CONTROL = Registry
