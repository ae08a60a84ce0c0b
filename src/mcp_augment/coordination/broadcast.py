"""Gives each agent the person's broadcast messages, once each (`sessions.broadcast`)."""

import time

from mcp_augment.coordination.control import Control
from mcp_augment.coordination.store import is_news


class Broadcast(Control):
    name = "sessions.broadcast"

    def notice(self, event: str, tool: str) -> None:
        # Text added when the agent stops would make the client start another turn.
        if event not in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"):
            return
        agent = self.context.agent
        with self.context.store.transaction() as database:
            rows = database.execute("SELECT id, sent, text FROM broadcasts ORDER BY id").fetchall()
            news = [row for row in rows if is_news(database, agent.id, f"broadcast {row[0]}", time.time())]
        for _, sent, text in news:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(sent))
            self.context.trace.note("context", f"Broadcast to all agents in this repository ({when}): {text}")
