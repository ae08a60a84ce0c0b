"""The controls that judge no call: one lists agents until their sessions end, and one gives each a broadcast once."""

import time

from mcp_augment.coordination.control import Control
from mcp_augment.coordination.store import forget, is_news


class Registry(Control):
    name = "sessions.registry"
    also_on_with = ("sessions", "git.shared_checkout", "git.worktrees.sync")

    def notice(self, event: str) -> None:
        agent, caller = self.context.agent, self.context.caller
        # If the client's hook reports this session, it goes on after our MCP server exits.
        if event == "SessionEnd" and agent.is_native == caller.is_native:
            with self.context.store.transaction() as database:
                forget(database, [agent.id])


class Broadcast(Control):
    name = "sessions.broadcast"

    def notice(self, event: str) -> None:
        # Text added when the agent stops would make the client start another turn.
        if event not in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"):
            return
        agent = self.context.agent
        with self.context.store.transaction() as database:
            rows = database.execute("SELECT id, sent, text FROM broadcasts ORDER BY id").fetchall()
            news = [row for row in rows if is_news(database, agent.id, f"broadcast {row[0]}")]
        for _, sent, text in news:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(sent))
            self.context.trace.note("context", f"Broadcast to all agents in this repository ({when}): {text}")
