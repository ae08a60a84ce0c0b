"""Makes the files of a client's plugin from the entries that `init` would put into that client's settings."""

import json
import os
from collections.abc import Iterator

from mcp_augment import __version__
from mcp_augment.clients import absence, load_all, wiring
from mcp_augment.clients.client import BEFORE, Client
from mcp_augment.clients.plugins import HOOKS_FILE, PLUGIN_EVENTS, PLUGIN_NAME, PluginFormat
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import FROM_PLUGIN_VARIABLE, HOOK_COMMAND, Json, Project

_DESCRIPTION = "Guards the agent's tool calls, and lets you undo them. Needs the mcp-augment program."


def _hook_command(client: Client, form: PluginFormat, event: str) -> str:
    """Unlike `init`'s command, this never refuses because the program is gone: a plugin often outlasts its program.

    A call is refused only if the program starts, and then fails to judge it.
    """
    remedy = f"The user can find the cause with mcp-augment doctor, or disable the {form.noun}."
    # Gemini takes any status above 1 for a block, at every event.
    fails = f'echo "{absence.REPAIR} {remedy}" >&2; exit 2' if event == BEFORE else "exit 1"
    # Gemini would show the shell's "not found" at every event.
    run = f"command -v mcp-augment >/dev/null && {HOOK_COMMAND} {client.name} --event {event}"
    otherwise = f"if {absence.STARTS}; then {fails}; else {absence.run_unguarded(client, event)}; fi"
    return f"{{ export {FROM_PLUGIN_VARIABLE}={client.name}; {wiring.ON_PATH_IF_SOUND} {run} || {otherwise}; }}"


def plugin_entries(client: Client, form: PluginFormat, folder: str) -> Iterator[SettingsEntry]:
    """The server and the hooks of the plugin in a folder."""
    setup = Setup(Project("/project", "/home", {}), [event for event in client.events if event in PLUGIN_EVENTS])
    events = {theirs: ours for ours, names in client.events.items() for theirs in names}
    for entry in (each for each in client.entries(setup) if not each.is_personal):
        if entry.keys[0] == "hooks":
            (handler,) = entry.value["hooks"]
            handler = handler | {"command": _hook_command(client, form, events[entry.keys[1]])}
            yield entry._replace(path=f"{folder}/{HOOKS_FILE}", value={"hooks": [handler]})
        else:
            server = entry.value | {"env": {FROM_PLUGIN_VARIABLE: client.name}}
            yield entry._replace(path=f"{folder}/{form.manifest}", value=server)


def shipped_files() -> dict[str, str]:
    """The text of each plugin's files, by their paths in the repository."""
    files: dict[str, Json] = {}
    for client in load_all():
        if form := client.plugin:
            about = {"name": PLUGIN_NAME, "version": __version__, "description": _DESCRIPTION}
            files |= form.other_files | {f"{form.folder}/{form.manifest}": about | form.manifest_fields}
            for entry in plugin_entries(client, form, form.folder):
                section, name = entry.keys
                value = [entry.value] if entry.kind == "item" else entry.value
                files.setdefault(entry.path, {}).setdefault(section, {})[name] = value
    return {os.path.normpath(path): json.dumps(data, indent=2) + "\n" for path, data in files.items()}
