"""Builds the commands and entries that make a client run us.

They name no path of one machine, so that the files that hold them can be committed.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mcp_augment.clients import load
from mcp_augment.clients.absence import IS_EXPECTED, REPAIR, repair_message, run_unguarded
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, Client
from mcp_augment.clients.plugins import HOOKS_FILE, PLUGIN_EVENTS
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.config.policy import Policy, events_needed
from mcp_augment.core import (
    FROM_PLUGIN_VARIABLE,
    HOOK_COMMAND,
    LAUNCHER,
    TOKEN_VARIABLE,
    ConfigError,
    Json,
    Project,
    decode_text,
    is_within,
)

SERVER_NAME = "mcp-augment"
CALL_TIMEOUT_SECONDS = 1800
"""Long enough for a build, or for a person to answer.

Left alone, Codex gives up on a call after 300 s, and OpenCode, Kilo and Cline after 60 s.
"""
ON_PATH = f'PATH="$HOME/{os.path.dirname(LAUNCHER)}:$PATH"'
# A shell runs a file that a crash left empty, and takes that for success. `read` fails unless it gets a whole line.
# A launcher that was cut off after its first line is not detected.
ON_PATH_IF_SOUND = f'if read -r _ <"$HOME/{LAUNCHER}"; then {ON_PATH}; fi 2>/dev/null;'
SCRIPT_HEAD = "#!/bin/sh\n# Written by `mcp-augment init`. To change it, edit the config and run `mcp-augment sync`.\n"
EXIT_2 = f'{{ echo "{REPAIR}" >&2; exit 2; }}'
# For a client that we refuse by exit status 2: that status is then our own answer, and needs no repair message.
KEEP_EXIT_2 = f'{{ [ $? = 2 ] || echo "{REPAIR}" >&2; exit 2; }}'


def events_in_use(client: Client, policy: Policy) -> list[str]:
    """The events that the client must send us for this policy."""
    hooks = (hook for hook in policy.hooks if not (hook.is_imported and client.runs_claude_hooks))
    wanted = {BEFORE, *(hook.event for hook in hooks), *events_needed(policy)}
    wanted |= policy.custom_events
    if policy.features.undo:
        wanted |= {AFTER, "PostToolUseFailure"}
    if policy.features.masking and client.replaces_output:
        wanted.add(AFTER)
    if "PostToolUseFailure" in wanted and "PostToolUseFailure" not in client.events:
        wanted.add(AFTER)
    wanted.add(client.event_for_warnings)
    return [event for event in client.events if event in wanted]


def events_for_rewind(client: Client, policy: Policy) -> list[str]:
    """The events that give `rewind` its prompts, and undo an early checkpoint. All else works without them."""
    return [event for event in ("SessionStart", PROMPT) if event in client.events and policy.features.undo]


def hook_command(name: str, event: str, setup: Setup, refusal: str, *, has_switch: bool = True) -> str:
    """A command for `sh`. Before a tool, `refusal` runs if we cannot, since most clients would let the call through.

    The `REPAIR` in it is given the remedy that fits the setup. Unless we are required, a machine that was never set up
    lets the call through instead. `has_switch` says that the client's own settings can switch its tools off.
    """
    words = [HOOK_COMMAND, name, "--event", event]
    # This tells the user's registration from the project's when one event reaches both.
    words += ["--user"] * setup.is_user
    words += ["--exclusive"] * (setup.is_exclusive and not has_switch and event == BEFORE)
    run = " ".join(words + ["||", refusal.replace(REPAIR, repair_message(setup))] * (event == BEFORE))
    if setup.is_old_form:
        return f"{ON_PATH} {run}"
    if not setup.is_required:
        run = f"if {IS_EXPECTED}; then {run}; else {run_unguarded(load(name), event)}; fi"
    # Cursor appends a here-document with the event. Without the braces, only the last command would get it.
    return f"{{ {ON_PATH_IF_SOUND} {run}; }}"


def status_message(event: str, setup: Setup) -> Json:
    """The key with which Claude Code and Codex say what they are waiting for while the hook runs."""
    doing = {BEFORE: "checking the call", AFTER: "checking the result"}.get(event, "keeping track")
    return {} if setup.is_old_form else {"statusMessage": f"mcp-augment: {doing}"}


def in_sh(command: str) -> str:
    """For a client that may use the person's login shell, which could be fish."""
    return "sh -c '{}'".format(command.replace("'", "'\\''"))


def server_command(setup: Setup, *options: str) -> list[str]:
    anywhere = ["--anywhere"] * (setup.is_user and "--anywhere" not in options)
    find_launcher = ON_PATH if setup.is_old_form else ON_PATH_IF_SOUND
    return ["sh", "-c", f'{find_launcher} exec mcp-augment "$@"', "sh", "serve", *options, *anywhere]


def stdio_server(setup: Setup, *options: str) -> Json:
    command, *arguments = server_command(setup, *options)
    return {"command": command, "args": arguments}


def bearer(reference: str) -> Json:
    """The header for the HTTP server. `%s` in the reference stands for the name of the token's variable."""
    return {"headers": {"Authorization": "Bearer " + reference.replace("%s", TOKEN_VARIABLE)}}


def http_server(setup: Setup, token_reference: str, kind: str = "", url_key: str = "url") -> Json:
    """`kind` is the client's word for this transport, if it needs one."""
    return ({"type": kind} if kind else {}) | {url_key: setup.url} | bearer(token_reference)


def listing_us(key: str) -> str:
    """A pattern for `Client.off_switches`: a JSON list under this key that holds our name."""
    return rf'"{key}":\[[^]]*mcp[-_]augment'


def exclusive_entries(client: Client, setup: Setup, path: str) -> list[SettingsEntry]:
    """The entries that turn a client's own tools off, if the setup asks for that."""
    switches = client.tool_switches if setup.is_exclusive else ()
    return [SettingsEntry(path, kind, keys, value, is_later=is_later) for kind, keys, value, is_later in switches]


def server_entry(path: str, server: Json, key: str = "mcpServers") -> SettingsEntry:
    return SettingsEntry(path, "member", (key, SERVER_NAME), server)


def base_folder(setup: Setup) -> str:
    return setup.project.home if setup.is_user else setup.project.root


def nested_hooks(client: Client, setup: Setup, path: str, handler: Callable[[str], Json]) -> Iterator[SettingsEntry]:
    """Entries in the shape of Claude Code's settings. With no matcher, a tool that is new to us reaches hooks too."""
    for event in setup.events:
        for name in client.events[event]:
            yield SettingsEntry(path, "item", ("hooks", name), {"hooks": [{"type": "command", **handler(event)}]})


def file_names_us(path: str, mark: str = "mcp-augment") -> bool:
    with suppress(OSError):
        return os.path.isfile(path) and mark in decode_text(Path(path).read_bytes())
    return False


def has_plugin(client: Client, project: Project) -> bool:
    """Whether the client loads our plugin in this project. If its records are damaged, that is left to `doctor`."""
    if project.env.get(FROM_PLUGIN_VARIABLE) == client.name:
        return True
    with suppress(ConfigError):
        return bool(client.plugin and (plugin := client.plugin.find(project)) and not plugin.obstacle)
    return False


def registrations(client: Client, project: Project, event: str) -> list[str]:
    """The client's own files, of the project, the user and our plugin, that register our hook for an event."""
    if event not in client.events:
        return []
    setups = (Setup(project, [event], is_user) for is_user in (False, True))
    mark = f"{HOOK_COMMAND} {client.name} --event {event}"
    paths = {entry.path for setup in setups for entry in client.entries(setup) if mark in str(entry.value)}
    in_plugin = [HOOKS_FILE] * (event in PLUGIN_EVENTS and has_plugin(client, project))
    return sorted(path for path in paths if file_names_us(path, mark)) + in_plugin


def reaches_us(client: Client, project: Project, event: str) -> bool:
    """Whether the client sends us an event: by a file of its own, or by one of another client's in the project."""
    borrowed = (path for name in client.also_runs_hooks_of for path in registrations(load(name), project, event))
    is_registered = registrations(client, project, event) or any(is_within(path, project.root) for path in borrowed)
    return event in client.events and bool(is_registered)
