"""Defines the records in which an adapter describes its client's settings: what to write, and what was found."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, NamedTuple

from mcp_augment.config.rules import Pattern
from mcp_augment.core import Json, Project, Verdict


class Setup(NamedTuple):
    """How a client is to be wired."""

    project: Project
    events: Collection[str] = ("PreToolUse",)
    """From `wiring.events_in_use`."""
    is_user: bool = False
    is_exclusive: bool = False
    url: str = ""
    """Of the HTTP server. Without one, the client starts a stdio server."""
    token: str = ""
    """It goes only into files in the home folder."""
    is_old_form: bool = False
    """As the first release wrote it, with commands that run even an empty launcher. `sync` upgrades it."""
    is_required: bool = False
    """Whether the hook refuses even on a machine where we were never set up. The old form always does."""
    is_local: bool = False
    """For one clone. Where a client has a choice of files, it takes one that a team is unlikely to commit."""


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
    """Other tools may need it too, like a `version` key. It does not show that we are wired, and is not overwritten."""
    is_later: bool = False
    """The first release did not write it, so its wiring is whole without it. `sync` adds it."""


class ToolSwitch(NamedTuple):
    """A setting that turns one of a client's own tools off. The fields are those of a `SettingsEntry`."""

    kind: Literal["member", "item"]
    keys: tuple[str, ...]
    value: Any
    is_later: bool = False


SettingsReader = Callable[[str], Json]
"""Gives a file's data as the user wrote it, without what `init --exclusive` has put in. Raises ConfigError."""


class ClientRule(NamedTuple):
    """One of the user's permission rules in a client's settings."""

    verdict: Verdict
    pattern: Pattern
    """Its `text` is the rule as the user wrote it."""
    path: str
    """The file that holds it."""


class RuleList(NamedTuple):
    """For each step of a command and each file, the first of these rules that matches decides."""

    rules: Sequence[ClientRule]
    covers_commands: bool = False
    """Its rules for files also hold for the files that a command names."""
    is_for_outside: bool = False
    """It holds only for files outside the project."""
    unread: Sequence[str] = ()
    """The rules that we cannot follow, each with its file."""


class RegisteredHook(NamedTuple):
    """Our before-tool hook, as found in one of a client's files."""

    path: str
    is_user: bool
    kind: Literal["command", "script", "plugin"]
    command: str
    """For a script, its text. For a plugin, the command inside it."""
    is_edited: bool
    handler: Json = {}  # noqa: RUF012
    matcher: str | None = None
    position: tuple[int, int] = (0, 0)
    """The index of its group in the file, and its own index in that group."""
    is_in_plugin: bool = False
    """It is in our Claude Code plugin or Gemini extension, and `init` did not write it."""


class TrustReport(NamedTuple):
    """One thing for `doctor` to say about a client's settings or its trust in the project."""

    status: Literal["note", "warn", "fail"]
    text: str
    fix: str = ""
    is_skipping: bool = False
    """The client does not run our hook because of it."""
