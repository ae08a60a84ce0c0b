"""What one call gathers on its way: notes for the agent and the user, and facts for the audit log."""

import os

from mcp_augment.core.call import Json


def worded(kind: str, text: str) -> str:
    """One of a trace's notes, as the agent reads it."""
    prefix = {"context": "", "messages": "Message for the user: ", "warnings": "Warning: "}[kind]
    return f"[mcp-augment] {prefix}{text}"


def stop_request(reason: str) -> str:
    return f"A hook asks you to stop now and hand back to the user. {reason}".strip()


class Trace:
    """What one call gathers on its way, for the result and the audit log."""

    def __init__(self) -> None:
        self.call_id = os.urandom(8).hex()
        self.context: list[str] = []
        """For the model."""
        self.messages: list[str] = []
        """For the user."""
        self.warnings: list[str] = []
        """Anything that went wrong without stopping the call."""
        self.guard_ms: dict[str, float] = {}
        self.hooks: list[Json] = []
        self.rewrites: list[Json] = []
        self.answers: list[Json] = []
        self.stop_reason: str | None = None

    def note(self, kind: str, text: str) -> None:
        """Add to `context`, `messages` or `warnings`, once."""
        texts = {"context": self.context, "messages": self.messages, "warnings": self.warnings}[kind]
        if text not in texts:
            texts.append(text)

    def notes(self) -> list[tuple[str, str]]:
        """All that was noted, each under its kind."""
        lists = (("context", self.context), ("messages", self.messages), ("warnings", self.warnings))
        return [(kind, text) for kind, texts in lists for text in texts]
