"""What an agent asked for, what came of it, and the notes that the call gathered on its way."""

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]


class Call(NamedTuple):
    """What the agent asked for, in Claude Code's vocabulary and with absolute paths."""

    tool: str
    input: Json
    cwd: str


class Result(NamedTuple):
    """What an operation produced. The text that the agent reads is made from `data` after hooks have shaped it."""

    data: Json
    image: tuple[str, bytes] | None = None
    """A media type and its bytes."""
    previous: str | None = None
    """The file's text before a write or an edit, for hooks."""


def worded(kind: str, text: str) -> str:
    """One of a trace's notes, as the agent reads it."""
    prefix = {"context": "", "messages": "Message for the user: ", "warnings": "Warning: "}[kind]
    return f"[mcp-augment] {prefix}{text}"


def stop_request(reason: str) -> str:
    return f"A hook asks you to stop now and hand back to the user. {reason}".strip()


@dataclass(eq=False)
class Trace:
    """What one call gathers on its way, for the result and the audit log."""

    call_id: str = field(default_factory=lambda: os.urandom(8).hex())
    context: list[str] = field(default_factory=list)
    """For the model."""
    messages: list[str] = field(default_factory=list)
    """For the user."""
    warnings: list[str] = field(default_factory=list)
    """Anything that went wrong without stopping the call."""
    guard_ms: dict[str, float] = field(default_factory=dict)
    hooks: list[Json] = field(default_factory=list)
    rewrites: list[Json] = field(default_factory=list)
    answers: list[Json] = field(default_factory=list)
    stop_reason: str | None = None

    def note(self, kind: str, text: str) -> None:
        """Add to `context`, `messages` or `warnings`, once."""
        texts = {"context": self.context, "messages": self.messages, "warnings": self.warnings}[kind]
        if text not in texts:
            texts.append(text)

    def notes(self) -> list[tuple[str, str]]:
        """All that was noted, each under its kind."""
        lists = (("context", self.context), ("messages", self.messages), ("warnings", self.warnings))
        return [(kind, text) for kind, texts in lists for text in texts]
