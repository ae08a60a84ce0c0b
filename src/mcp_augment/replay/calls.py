"""A call as a transcript or the log recorded it, and the interface of each format's reader."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from mcp_augment.clients import load, tools
from mcp_augment.clients.client import BEFORE
from mcp_augment.core import AugmentError, Call, Json
from mcp_augment.core.nested import check_depth

WRONG_SHAPE = (AugmentError, ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading a line, or turning it into a call, raises when the line is not as its format says."""
_OUR_FILE_TOOL = re.compile(r"safe_(read|write|edit|delete|bash)$")


class PastCall(NamedTuple):
    """One use of a tool."""

    client: str
    session: str
    time: str
    """In ISO 8601, or empty."""
    id: str
    """What the client calls it. A transcript that repeats the call repeats this."""
    tool: str
    calls: tuple[Call, ...]
    """All that it would do, in Claude Code's vocabulary. Paths may be relative. Empty if its input is unreadable."""
    folder: str
    """Where its session was started."""
    branch: str = ""
    """What was checked out, if the transcript says."""
    missing: str = ""
    """Why the record does not hold all of the input."""
    logged: frozenset[tuple[str, str]] | None = None
    """For a record of our log: each finding's guard and verdict."""


class FormatReader(Protocol):
    """Reads the lines of one file, in order. Its methods may raise on a line that has the wrong shape."""

    folder: str
    """Where the session was started. Empty until a line has said."""

    def claims(self, line: Json) -> bool:
        """Whether the line is in its format."""

    def calls_in(self, line: Json) -> Iterator[PastCall]: ...

    def left_over(self) -> Iterator[PastCall]:
        """What it was still holding back at the end of the file."""


def text_at(line: Json, key: str) -> str:
    """Empty if the key is missing or holds no string."""
    return value if isinstance(value := line.get(key), str) else ""


def decoded(client: str, tool: str, given: Any, cwd: str) -> tuple[Call, ...]:
    """What the client's adapter makes of a use of a tool. Nothing, if it cannot be read."""
    try:
        return _decoded(client, tool, given, cwd)
    except WRONG_SHAPE:
        return ()


def _decoded(client: str, tool: str, given: Any, cwd: str) -> tuple[Call, ...]:
    check_depth(given)
    event = load(client).decode({"tool_name": tool, "tool_input": given, "cwd": cwd}, BEFORE)
    if not event.is_ours:
        return event.calls
    if ours := _OUR_FILE_TOOL.search(tool):
        return (Call(ours[0], dict(given), "."),)
    name = next(name for name in tools.OUR_TOOLS if tool.endswith(f"_{name}"))
    call = tools.servers_call(name, given, ".")
    return (call if call.tool == "Bash" else Call(f"mcp__mcp-augment__{name}", dict(given), "."),)


def within(folder: str, given: object) -> str:
    """The folder that a call names, which may be relative or left out."""
    return os.path.join(folder, given) if given and isinstance(given, str) else folder
