"""Cursor, from its documentation."""

import json
from collections.abc import Iterator
from functools import partial

from mcp_augment.clients import absence, claude, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Json

_EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": PROMPT,
    "preToolUse": BEFORE,
    "postToolUse": AFTER,
    "stop": "Stop",
}
# These fire for the same calls as `preToolUse`, so we read them but never register them.
_SPECIFIC = {"beforeShellExecution": "Shell", "beforeReadFile": "Read"}
_PATH = {"file_path": "file_path path target_file"}
_TOOLS: tools.Table = {
    "Shell": ("Bash", {"cwd": "working_directory cwd"}),
    "Read": ("Read", _PATH),
    "Write": ("Write", _PATH | {"content": "content contents"}),
    **dict.fromkeys(("Edit", "StrReplace"), ("Edit", _PATH)),
    "Delete": ("delete_file", _PATH),
    "Grep": ("Grep", {"path": "path file_path"}),
}


def _decode(payload: Json, registered_for: str) -> Event:
    theirs = payload.get("hook_event_name", registered_for)
    name = BEFORE if theirs in _SPECIFIC else _EVENTS.get(theirs, theirs if theirs in CLIENT.events else NOTHING)
    workspace = (payload.get("workspace_roots") or [""])[0]
    event = Event(name, payload.get("conversation_id", ""), workspace=workspace)
    if name not in (BEFORE, AFTER):
        fields = {"prompt": payload.get("prompt", ""), "stop_hook_active": bool(payload.get("loop_count"))}
        return event._replace(fields=fields)
    tool, given = (_SPECIFIC[theirs], payload) if theirs in _SPECIFIC else (payload["tool_name"], payload["tool_input"])
    # Cursor names no server, and anyone's may have a `doctor` or a `jq`.
    if tools.is_ours(tool, "MCP:") and tool.startswith("MCP:safe_"):
        return Event(name, is_ours=True)
    calls = tools.calls_of(_TOOLS, tool, given, payload.get("cwd") or workspace or ".")
    event = event._replace(tool=tool, given=given, calls=calls, fields={"tool_use_id": payload.get("tool_use_id", "")})
    return event if name == BEFORE else tools.with_output(event, tools.flattened(payload.get("tool_output")))


def _refusal(reason: str) -> Json:
    # Either of the two may be the one that reaches the model.
    return {"permission": "deny", "user_message": reason, "agent_message": reason}


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    is_refusal = outcome.action == "deny"
    if event.name == BEFORE:
        # With `failClosed`, silence blocks. Cursor's own approval still follows an `allow`.
        approval = {"permission": "allow", "updated_input": outcome.new_input}
        return ClientReply.of_json(_refusal(outcome.reason) if is_refusal else approval)
    if event.name == PROMPT:
        return ClientReply.of_json({"continue": not is_refusal, "user_message": outcome.reason})
    return ClientReply.of_json({"followup_message": outcome.reason, "additional_context": outcome.context})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{wiring.base_folder(setup)}/.cursor"
    local = wiring.stdio_server(setup, "--project", "${workspaceFolder}")
    yield wiring.server_entry(f"{folder}/mcp.json", wiring.http_server(setup, "${env:%s}") if setup.url else local)
    yield SettingsEntry(f"{folder}/hooks.json", "member", ("version",), 1, is_shared=True)
    for event in setup.events:
        refusal = absence.print_json(json.dumps(_refusal(absence.REPAIR)))
        command = wiring.in_sh(wiring.hook_command("cursor", event, setup, refusal, has_switch=False))
        hook = {"command": command, "timeout": CLIENT.timeout_seconds}
        hook |= {"failClosed": True} if event == BEFORE else {}
        yield SettingsEntry(f"{folder}/hooks.json", "item", ("hooks", CLIENT.events[event][0]), hook)


def _shell_event(command: str, folder: str) -> Json:
    payload = claude.shell_event(command, folder, "Shell") | {"hook_event_name": "preToolUse"}
    return payload | {"conversation_id": "doctor", "cursor_version": "", "workspace_roots": [folder]}


CLIENT = Client(
    "cursor",
    "Cursor",
    "",
    programs=("cursor", "cursor-agent"),
    folders=(".cursor",),
    settings_endings=(".cursor/mcp.json", ".cursor/hooks.json"),
    settings_folders=(".cursor",),
    events={ours: (theirs,) for theirs, ours in _EVENTS.items()},
    context_events=("SessionStart", AFTER),
    blocked_events=(PROMPT, BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=partial(tools.rewritten, _TOOLS),
    steps=("Trust the workspace, and switch the mcp-augment server on in Cursor's settings.",),
    work_folders=(".cursor/plans", ".cursor/projects"),
    project_variables=("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    session_key="conversation_id",
    mcp_spelling="MCP:TOOL",
    tool_names={"Task": "Agent"},
    also_runs_hooks_of=("claude",),
    sent=lambda payload: "cursor_version" in payload and "hookEventName" not in payload,
)
