"""Devin's CLI and Devin Desktop, which Windsurf became, from their documentation and third parties' records.

Its hooks have Claude Code's shape, with its own names for tools and no working folder.
"""

import re
from collections.abc import Iterator

from mcp_augment.clients import claude, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Json

_NOTEBOOK = {"file_path": "notebook_path"}
_TOOLS: tools.Table = {
    "exec": ("Bash", {"cwd": "workdir"}),
    **{name.lower(): (name, {}) for name in ("Read", "Write", "Edit")},
    "grep": ("Grep", {"glob": "glob_pattern"}),
    "notebook_read": ("Read", _NOTEBOOK),
    "notebook_edit": ("NotebookEdit", _NOTEBOOK),
}
_EVENTS = ("SessionStart", PROMPT, BEFORE, AFTER, "Stop", "SessionEnd")
_SERVER_CALL, _TYPING = "mcp_call_tool", "write_to_process"


def _tool_and_input(payload: Json) -> tuple[str, object]:
    tool, given = payload["tool_name"], payload["tool_input"]
    if tool == _SERVER_CALL:
        return "mcp__{server_name}__{tool_name}".format(**given), given.get("arguments") or {}
    if tool == _TYPING and isinstance(keys := given.get("bytes_input"), str):
        return tool, given | {"bytes_input": re.sub("<(CR|LF|C-m|C-j)>", "\n", keys)}
    return tool, given


def _decode(payload: Json, registered_for: str) -> Event:
    name = payload.get("hook_event_name") or registered_for
    if name not in (BEFORE, AFTER):
        return Event(name if name in _EVENTS else NOTHING, payload.get("session_id", ""), fields=payload)
    tool, given = _tool_and_input(payload)
    named = payload | {"tool_name": tool, "tool_input": given}
    event = claude.decode_with(_TOOLS, "mcp__mcp-augment__", named, registered_for)
    if event.results and isinstance(response := payload.get("tool_response"), dict):
        return tools.with_output(event, tools.flattened(response), error=str(response.get("error") or ""))
    return event


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.action == "deny":
        return ClientReply.of_json({"decision": "block", "reason": outcome.reason})
    return ClientReply.of_json({"hookSpecificOutput": claude.specific(event, additionalContext=outcome.context)})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    own_folder = f"{setup.project.home}/.config/devin"
    folder = own_folder if setup.is_user else f"{setup.project.root}/.devin"
    if setup.url:
        # We know of no way to name a variable, so the token goes into the user's own file.
        yield wiring.server_entry(f"{own_folder}/mcp_config.json", wiring.http_server(setup, setup.token))
    else:
        yield wiring.server_entry(f"{folder}/mcp_config.json", wiring.stdio_server(setup))

    def handler(event: str) -> Json:
        command = wiring.hook_command("devin", event, setup, wiring.EXIT_2, has_switch=False)
        return {"command": wiring.in_sh(command), "timeout": CLIENT.timeout_seconds}

    path = f"{folder}/config.json" if setup.is_user else f"{folder}/hooks.v1.json"
    for entry in wiring.nested_hooks(CLIENT, setup, path, handler):
        # The project's file is the table of events itself, with no `hooks` around it.
        yield entry if setup.is_user else entry._replace(keys=entry.keys[1:])


def _shell_event(command: str, folder: str) -> Json:
    call = {"tool_name": "exec", "tool_input": {"command": command, "workdir": folder}}
    return {"hook_event_name": BEFORE, "session_id": "doctor", **call}


def _sent(payload: Json) -> bool:
    """Its tools' names are its only mark. Copilot's, Cursor's and Grok's payloads have these other keys."""
    is_its_tool = str(payload.get("tool_name")) in (*_TOOLS, _SERVER_CALL, _TYPING)
    return is_its_tool and payload.keys().isdisjoint({"timestamp", "toolName", "cursor_version", "hookEventName"})


CLIENT = Client(
    "devin",
    "Devin",
    "",
    programs=("devin", "devin-desktop"),
    folders=(".devin", ".config/devin"),
    settings_endings=(
        "mcp_config.json",
        ".config/devin/config.json",
        *(f".devin/{name}.json" for name in ("hooks.v1", "config", "config.local", "mcp_config.local")),
    ),
    settings_folders=(".devin",),
    events={event: (event,) for event in _EVENTS},
    context_events=("SessionStart", PROMPT, AFTER),
    blocked_events=(PROMPT, BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    blind_spots=("Its hook is not told the folder of a shell that an earlier command has moved.",),
    runs_claude_hooks=True,
    steps=("Start a new conversation, since Devin reads its hooks at the start of one.",),
    # This stops it running the hooks in Claude Code's settings.
    off_switches=(r'"read_config_from":\{[^}]*"claude":false',),
    project_variables=("DEVIN_PROJECT_DIR",),
    workspace_variable="DEVIN_PROJECT_DIR",
    works_only_in_workspace=True,
    tool_names={"webfetch": "WebFetch", "web_search": "WebSearch", "glob": "Glob", "run_subagent": "Agent"}
    | {"skill": "Skill"},
    also_runs_hooks_of=("claude",),
    sent=_sent,
    hook_variable="DEVIN_PROJECT_DIR",
)
