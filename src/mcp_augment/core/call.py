"""What an agent asked for, and what came of it."""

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
