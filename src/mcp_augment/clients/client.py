"""What an adapter is, and the records that pass through one."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from mcp_augment.core import Call, Json, Result
from mcp_augment.core.project import Project

BEFORE, AFTER = "PreToolUse", "PostToolUse"
PROMPT = "UserPromptSubmit"
NOTHING = ""
"""The name of an event that the adapter does not know."""


class Event(NamedTuple):
    """A client's event, in Claude Code's vocabulary."""

    name: str
    session: str = ""
    tool: str = ""
    """The client's own name for the tool."""
    given: Any = None
    """The tool's input, as the client spelt it."""
    calls: tuple[Call, ...] = ()
    """All that the tool would do. Paths and folders may still be relative."""
    results: tuple[Result, ...] = ()
    """After a tool: one for each call."""
    fields: Json = {}  # noqa: RUF012
    """The rest of what the user's hooks are told."""
    workspace: str = ""
    """Where the client was started, if that may differ from the hook's working folder."""
    payload: Json = {}  # noqa: RUF012
    is_ours: bool = False
    """About a call that our server judges, or that we put in a refused one's place. Only a subagent's has `calls`."""


class EventOutcome:
    """What the client is to be told. It holds only what that client can take at that event."""

    def __init__(self, action: Literal["pass", "deny", "ask", "approve"] = "pass", reason: str = "") -> None:
        self.action = action
        self.reason = reason
        self.new_input: Json | None = None
        """In the client's own spelling."""
        self.new_output: Result | None = None
        self.context = ""
        """For the model."""
        self.message = ""
        """For the user."""
        self.stop_reason: str | None = None


class ClientReply(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0


def json_reply(answer: Json) -> ClientReply:
    """The keys that have a value; or no output at all, which leaves the client's own approval in place."""
    kept = {key: value for key, value in answer.items() if value not in (None, "")}
    return ClientReply(json.dumps(kept) + "\n" if kept else "")


class Setup(NamedTuple):
    """How a client is to be wired."""

    project: Project
    events: Collection[str] = (BEFORE,)
    """From `wiring.events_in_use`."""
    is_user: bool = False
    is_exclusive: bool = False
    url: str = ""
    """Of the HTTP server. Without one, the client starts a stdio server."""
    token: str = ""
    """It goes only into files in the home folder."""


class SettingsEntry(NamedTuple):
    """One thing of ours in a client's settings. The file's ending says whether it is JSON or TOML."""

    path: str
    kind: Literal["member", "item", "file", "script"]
    """`value` is the member at `keys`, one item of the list at `keys`, or the whole text of a file or an executable."""
    keys: tuple[str, ...]
    value: Any
    is_personal: bool = False
    """In the project, but in a file that people keep out of git."""
    is_shared: bool = False
    """Others may need it too, like a `version` key, so it is no sign of us and a different value is left as it is."""


class Client(NamedTuple):
    name: str
    title: str
    tested_version: str
    """The version that the tests run. Empty for a client that only follows its documentation."""
    programs: tuple[str, ...]
    folders: tuple[str, ...]
    """In the home folder or the project. Either these or its programs show that it is installed."""
    events: Mapping[str, tuple[str, ...]]
    """Its own names for each of Claude Code's events that it has."""
    context_events: tuple[str, ...]
    """Where text reaches the model."""
    blocked_events: tuple[str, ...]
    """Where a refusal is honoured."""
    decode: Callable[[Json, str], Event]
    """Is given the payload, and the event for which the command was registered. Raises on what it cannot read."""
    encode: Callable[[Event, EventOutcome], ClientReply]
    entries: Callable[[Setup], Iterable[SettingsEntry]]
    shell_event: Callable[[str, str], Json]
    """The payload that it sends before it runs a command in a folder."""
    rewrite: Callable[[Event, list[Call]], Json | None] | None = None
    """The tool's input for changed calls, or None if that tool cannot express them."""
    can_ask: bool = False
    replaces_output: bool = False
    shows_messages: bool = False
    """It shows the user a hook's message. Otherwise the model is asked to pass that on."""
    runs_claude_hooks: bool = False
    """It runs the hooks in Claude Code's settings by itself."""
    timeout_seconds: int = 600
    """How long it waits for a hook, as we register it."""
    steps: tuple[str, ...] = ()
    """What only the person can do, or must know, after `init`."""
