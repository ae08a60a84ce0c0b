"""Cline's VS Code extension, from its source. It has its own hook folders and payloads, and cannot rewrite."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.clients import absence, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup, TrustReport
from mcp_augment.core import Json, Project

PROJECT_FOLDER, _USER_FOLDER = ".clinerules/hooks", "Documents/Cline/Hooks"
TIMEOUT_SECONDS = 30
"""Its own limit, which no setting changes."""
# For each of our events: the name of its script, which is also its `hookName`, and the CLI's `hookName`.
_EVENTS = {
    "SessionStart": ("TaskStart", "agent_start"),
    PROMPT: ("UserPromptSubmit", "prompt_submit"),
    BEFORE: ("PreToolUse", "tool_call"),
    AFTER: ("PostToolUse", "tool_result"),
    "Stop": ("TaskComplete", "agent_end"),
}
_CLI_NAMES = dict(_EVENTS.values())
SETTINGS_ENDINGS = tuple(f"{folder}/{script}" for folder in (PROJECT_FOLDER, _USER_FOLDER) for script in _CLI_NAMES)
_PATH = {"file_path": "path absolutePath"}
OLDER_TOOLS: tools.Table = {
    "execute_command": ("Bash", {}),
    "read_file": ("Read", _PATH),
    **dict.fromkeys(("write_to_file", "new_rule"), ("Write", _PATH)),
    "replace_in_file": ("MultiEdit", _PATH),
    "search_files": ("Grep", {"pattern": "regex", "glob": "file_pattern"}),
}
"""Those of the versions from before it shared the CLI's."""
# Every parameter arrives as a string. These hold text, even if that looks like JSON.
_TEXTS = ("content", "diff", "old_text", "new_text", "regex")


def sent(payload: Json) -> bool:
    return str(payload.get("hookName")) in _CLI_NAMES


def _restored(key: str, value: object) -> object:
    with suppress(ValueError):
        if key not in _TEXTS and isinstance(value, str) and value.startswith(("[", "{")):
            return json.loads(value)
    return value


def as_from_cli(payload: Json) -> Json:
    """The same event as the CLI would send it."""
    name = _CLI_NAMES[payload["hookName"]]
    if name not in ("tool_call", "tool_result"):
        return payload | {"hookName": name}
    use = payload["preToolUse" if name == "tool_call" else "postToolUse"]
    tool = use["toolName"]
    given = {key: _restored(key, value) for key, value in use.get("parameters", {}).items()}
    call: Json = {"name": tool, "input": given}
    if tool == "use_mcp_tool":
        call = {"name": "{server_name}__{tool_name}".format(**given), "input": given.get("arguments") or {}}
    # `success` is left out when it is false.
    output = {"result" if use.get("success") else "error": use.get("result", "")}
    return payload | {"hookName": name, name: call | {"output": output}}


def encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.action == "deny":
        return ClientReply.of_json({"cancel": True, "errorMessage": outcome.reason})
    return ClientReply.of_json({"contextModification": outcome.context})


def _script(event: str, setup: Setup) -> str:
    """The CLI runs these scripts too, beside its own. `doctor` tests them with the CLI's event."""
    own_name, cli_name = _EVENTS[event]
    refusal = absence.print_json(encode(Event(event), EventOutcome("deny", absence.REPAIR)).stdout.strip())
    return (
        f"{wiring.SCRIPT_HEAD}# This one is for Cline's VS Code extension. The CLI has its own, in .cline/hooks.\n"
        f'event=$(cat)\ncase $event in\n  *\'"hookName":"{own_name}"\'*) ;;\n'
        f'  *\'"hookName":"{cli_name}"\'*) [ -n "$MCP_AUGMENT_DOCTOR" ] || exit 0 ;;\nesac\n'
        f'printf %s "$event" | {wiring.hook_command("cline", event, setup, refusal)}\n'
    )


def _path(setup: Setup, event: str) -> str:
    return f"{wiring.base_folder(setup)}/{_USER_FOLDER if setup.is_user else PROJECT_FOLDER}/{_EVENTS[event][0]}"


def _obstacle(path: str) -> str:
    """Somebody else's file that is in the way. An event has only one script, and `.clinerules` may be a file."""
    rules = os.path.dirname(os.path.dirname(path))
    if os.path.isfile(rules):
        return rules
    return path if os.path.lexists(path) and not wiring.file_names_us(path) else ""


def entries(setup: Setup) -> Iterator[SettingsEntry]:
    for event in setup.events:
        if event in _EVENTS and not _obstacle(path := _path(setup, event)):
            yield SettingsEntry(path, "script", (), _script(event, setup), is_later=True)


def check_wired(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    paths = [_path(Setup(project, is_user=hook.is_user), BEFORE) for hook in hooks]
    if not any(map(wiring.file_names_us, paths)):
        obstacle = _obstacle(paths[0])
        fix = f"Move {project.show(obstacle)} out of the way, then run" if obstacle else "Run"
        yield TrustReport("note", "Its VS Code extension is not guarded.", f"{fix} `mcp-augment sync`.")
