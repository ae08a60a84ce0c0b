"""Defines `Client`, the record of all that is particular to one coding client, and its events and replies."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcp_augment.clients.plugins import PluginFormat
from mcp_augment.clients.records import (
    RegisteredHook,
    RuleList,
    SettingsEntry,
    SettingsReader,
    Setup,
    ToolSwitch,
    TrustReport,
)
from mcp_augment.core import Call, Json, Project, Result

BEFORE, AFTER = "PreToolUse", "PostToolUse"
PROMPT = "UserPromptSubmit"
NOTHING = ""
"""The name of an event that the adapter does not know, or has nothing to do for."""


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
    """The event's other fields, which are passed on to the user's hooks."""
    workspace: str = ""
    """Where the client was started, if that may differ from the hook's working folder."""
    payload: Json = {}  # noqa: RUF012
    sent_at: float = 0
    """The client's own time for the event, if it gives the same to each hook. It tells a twin from a repeated call."""
    is_ours: bool = False
    """The call is to our own server, which judges it, or is our stand-in for a refused call.

    Such an event has `calls` only if a subagent made it.
    """


@dataclass
class EventOutcome:
    """What the client is to be told. It holds only what that client can take at that event."""

    action: Literal["pass", "deny", "ask", "approve"] = "pass"
    reason: str = ""
    new_input: Json | None = None
    """In the client's own spelling."""
    new_output: Result | None = None
    context: str = ""
    """For the model."""
    message: str = ""
    """For the user."""
    stop_reason: str | None = None


class ClientReply(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0

    @classmethod
    def of_json(cls, answer: Json) -> "ClientReply":
        """A reply of the keys that have a value. With none it is empty, which leaves the client's approval in place."""
        kept = {key: value for key, value in answer.items() if value not in (None, "")}
        return cls(json.dumps(kept) + "\n" if kept else "")


class PayloadShape(NamedTuple):
    """What a client's payloads are known to hold. Anything else is reported. A part that is left out is not checked."""

    keys: tuple[str, ...] = ()
    """Those that the event before a tool always has."""
    arguments: Mapping[str, str] = {}
    """For each of its shell and file tools, by its own name: all of that tool's arguments, parted by spaces."""
    permission_modes: tuple[str, ...] = ()
    """The values of `permission_mode`. In any other mode the client is not trusted to ask."""
    output: Callable[[Json], object] | None = None
    """After a tool: the part of the payload that the model is shown, or None if that is not where it should be."""


class Client(NamedTuple):
    name: str
    title: str
    tested_version: str
    """The version that the tests run, of the client or of its hook runner. Empty if only its docs were read."""
    programs: tuple[str, ...]
    folders: tuple[str, ...]
    """In the home folder or the project. Either these or its programs show that it is installed."""
    settings_endings: tuple[str, ...]
    """How the paths of the files in which it finds hooks and servers end. Agents may not take our entries out."""
    settings_folders: tuple[str, ...]
    """The folders of those files, in a project or the home folder, which the sandbox protects."""
    events: Mapping[str, tuple[str, ...]]
    """Its own names for each of Claude Code's events that it has."""
    context_events: tuple[str, ...]
    """Where text reaches the model."""
    blocked_events: tuple[str, ...]
    """Where a refusal is honoured."""
    decode: Callable[[Json, str], Event]
    """Takes the payload, and the event for which the command was registered. Raises on what it cannot read.

    One process may decode for many clients, so it must not look at that process's environment or working folder.
    """
    encode: Callable[[Event, EventOutcome], ClientReply]
    entries: Callable[[Setup], Iterable[SettingsEntry]]
    """What `init` puts into its settings."""
    shell_event: Callable[[str, str], Json]
    """The payload that it sends before it runs a command in a folder."""
    rewrite: Callable[[Event, list[Call]], Json | None] | None = None
    """The tool's input for changed calls, or None if that tool cannot express them."""
    checked_with: Literal["client", "runner", "docs"] = "docs"
    """What the adapter was checked against: the client itself, its maker's hook runner, or only its documentation."""
    blind_spots: tuple[str, ...] = ()
    """What its agent can do or see without our hook knowing, a sentence each. `doctor` prints them."""
    shape: PayloadShape = PayloadShape()
    can_ask: bool = False
    is_headless: Callable[[Mapping[str, str]], bool] = lambda env: False
    """For a client that can ask: whether the hook's environment shows that it has no screen to ask on."""
    check_asking: Callable[[Project], Iterable[TrustReport]] | None = None
    """Finds the settings with which it answers our questions by itself. Raises ConfigError."""
    replaces_output: bool = False
    shows_messages: bool = False
    """It shows the user a hook's message. Otherwise the model is asked to pass that on."""
    runs_claude_hooks: bool = False
    """It runs the hooks in Claude Code's settings by itself."""
    timeout_seconds: int = 600
    """How long it waits for a hook, as we register it."""
    steps: tuple[str, ...] = ()
    """What only the person can do, or must know, after `init`."""
    after_upgrade: str = ""
    """What the person must do or know once the command of a hook that they approved has changed."""
    skips_changed_hooks: bool = False
    """It does not run such a hook until the person approves it again."""
    check_trust: Callable[[Project, Sequence[RegisteredHook]], Iterable[TrustReport]] | None = None
    """Reads from its stored state whether it will run these hooks. Raises ConfigError."""
    json_comments: Literal["accepted", "rejected", "unknown"] = "unknown"
    """Whether it can read settings with comments. One that rejects them runs none of such a file's hooks."""
    off_switches: tuple[str, ...] = ()
    """Regular expressions for settings that turn our hook or server off, in text without comments or white space."""
    tool_switches: tuple[ToolSwitch, ...] = ()
    """What `init --exclusive` sets."""
    tool_switches_file: str = ""
    """The name of the file that holds them, if that has no other entry by which to tell that we wrote them."""
    work_folders: tuple[str, ...] = ()
    """Where its agent keeps plans, memory and scratch work, relative to the home folder. Writes there pass."""
    home_variable: str = ""
    """The environment variable that moves the user's settings."""
    project_variables: tuple[str, ...] = ()
    """The variables that it sets to the project's folder for the programs that it starts."""
    workspace_variable: str = ""
    """The one that gives `Event.workspace`, if its payloads do not."""
    works_only_in_workspace: bool = False
    """Its payloads name no working folder: that is the hook's own if inside the workspace, and else the workspace."""
    env_file_variable: str = ""
    """Names a file in which a `SessionStart` hook can export variables to the client's own shell."""
    hook_shell: str = "/bin/sh"
    """The shell in which it runs a hook's command, or `$NAME` for the one that a variable names."""
    mcp_name: str = ""
    """The name that it gives to an MCP server, if it runs Claude Code's hooks around that server's tools too."""
    added_to_prompts: str = ""
    """A regular expression for the text in a prompt that is the client's own, and that no person typed."""
    mcp_spelling: str = ""
    """How it spells an MCP server's tool, if `decode` leaves that unlike Claude Code's: `mcp_SERVER_TOOL`."""
    tool_names: Mapping[str, str] = {}
    """For its own tools that `decode` leaves as they are: the name in Claude Code, or in `other_tools/clients.toml`.

    A tool that could be taken for a server's is listed too.
    """
    read_rules: Callable[[Project, SettingsReader], Iterable[RuleList]] | None = None
    """The user's own permission rules, which our tools obey. Raises ConfigError."""
    has_unseen_input: bool = False
    """It can type into a program that it has started, and tells no hook."""
    also_runs_hooks_of: tuple[str, ...] = ()
    """The other clients whose hook files it reads as well."""
    sent: Callable[[Json], bool] = lambda payload: False
    """Whether a payload that came through one of those files is its own. No two clients may claim the same one."""
    hook_variable: str = ""
    """A variable that it sets for hooks, by which we know it where its payload is unreadable or has no mark."""
    variant: "Callable[[Json], Client | None]" = lambda payload: None
    """The adapter for a payload from another form of the client, such as its editor extension."""
    as_next_hook_sees: Callable[[Json, ClientReply], Json] | None = None
    """If it runs hooks in turn, each on what the last has left: the payload once our reply has been applied."""
    sends_events_once: bool = False
    """An event reaches us only once, even if both the project and the user have registered our hook.

    A plugin's hook is run as well.
    """
    plugin: PluginFormat | None = None
    """If we ship a plugin for it."""
    session_key: str = "session_id"
    """A `grep` pattern for the key of the session's id, for a registered command that finds us not installed."""

    @property
    def event_for_warnings(self) -> str:
        """Warnings reach the model only through an event that carries context, so this one is always registered."""
        return next((event for event in (BEFORE, AFTER, PROMPT) if event in self.context_events), BEFORE)
