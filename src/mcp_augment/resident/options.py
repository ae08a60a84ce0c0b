"""The options of `mcp-augment hook`. They are read for each event, and `argparse` would print and exit on an error."""

from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.clients import CLIENTS
from mcp_augment.clients.client import BEFORE
from mcp_augment.core import UsageError

VALUES = {
    "--client": ("NAME", "the client that runs this: " + ", ".join(CLIENTS)),
    "--event": ("EVENT", "the event, by Claude Code's name, for a payload that names none; PreToolUse unless given"),
    "--timeout": ("SECONDS", "how long the client waits, if that is not what `init` registers"),
    "--project": ("DIR", "the project's root folder"),
}
FLAGS = {
    "--user": "this registration is the user's own, for every project",
    "--exclusive": "refuse the client's own shell and file tools",
}


class HookOptions(NamedTuple):
    client: str
    event: str
    project: str | None
    timeout_seconds: float
    is_user: bool
    is_exclusive: bool
    guards_a_tool: bool
    """Whether the command was registered for the event before a tool, by name."""


def read_options(argv: Sequence[str]) -> HookOptions:
    """Raises UsageError."""
    given = {}
    words = iter(argv)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in VALUES and word not in FLAGS:
            raise UsageError(f"hook has no option {word}; see `mcp-augment hook --help`")
        given[name] = value if equals or word in FLAGS else next(words, "")
    if given.get("--client") not in CLIENTS:
        raise UsageError(f"hook needs --client with one of {', '.join(CLIENTS)}")
    seconds = given.get("--timeout", "0")
    if not (seconds.isascii() and seconds.replace(".", "", 1).isdigit()):
        raise UsageError(f"--timeout takes a number of seconds, not '{seconds}'")
    event, project = given.get("--event") or BEFORE, given.get("--project")
    flags = ("--user" in given, "--exclusive" in given, given.get("--event") == BEFORE)
    return HookOptions(given["--client"], event, project, float(seconds), *flags)
