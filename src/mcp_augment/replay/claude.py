"""Claude Code's transcripts, as of 2.1.358. A subagent has a file of its own, in a folder named after the session."""

from collections.abc import Iterator
from pathlib import Path

from mcp_augment.clients.claude import CLIENT
from mcp_augment.core import Json, Project
from mcp_augment.replay.calls import PastCall, decoded, text_at

_WITHOUT_A_SESSION = ("summary", "file-history-snapshot", "user", "assistant", "system")


def transcripts(project: Project) -> Iterator[Path]:
    """Of all projects. A folder's name does not show whose it is, since `a_b`, `a-b` and `a/b` get the same one."""
    return Path(project.env.get(CLIENT.home_variable) or f"{project.home}/.claude", "projects").rglob("*.jsonl")


class ClaudeReader:
    def __init__(self) -> None:
        self.folder = ""

    def claims(self, line: Json) -> bool:
        return "type" in line and ("sessionId" in line or line["type"] in _WITHOUT_A_SESSION)

    def calls_in(self, line: Json) -> Iterator[PastCall]:
        cwd = text_at(line, "cwd")
        self.folder = self.folder or cwd
        content = line["message"]["content"] if line["type"] == "assistant" else ""
        session, time, branch = (text_at(line, key) for key in ("sessionId", "timestamp", "gitBranch"))
        for block in [] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                tool = text_at(block, "name")
                calls = decoded("claude", tool, block.get("input"), cwd or self.folder)
                yield PastCall("claude", session, time, text_at(block, "id"), tool, calls, self.folder, branch)

    def left_over(self) -> Iterator[PastCall]:
        return iter(())
