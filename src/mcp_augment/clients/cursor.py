"""Cursor, checked against the hook runner in its SDK.

It is never asked to ask. On `preToolUse` it runs the call. On `beforeShellExecution` it passes the question to whatever
approves commands, and in the SDK that says yes by itself.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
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
_FAILURE = "postToolUseFailure"
# It drops a context of over 10,000 UTF-16 units.
_MAX_CONTEXT_CHARACTERS = 9000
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
    names = _EVENTS | dict.fromkeys(_SPECIFIC, BEFORE) | {_FAILURE: AFTER}
    name = names.get(theirs, theirs if theirs in CLIENT.events else NOTHING)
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
    return event if name == BEFORE else _with_output(event, payload)


def _with_output(event: Event, payload: Json) -> Event:
    """A refused call is reported as a failure too. The output of any other is a JSON object, sent as a string."""
    if payload.get("failure_type") == "permission_denied":
        return Event(NOTHING)
    output = payload.get("tool_output")
    with suppress(ValueError, TypeError):
        output = parsed if isinstance(parsed := json.loads(output or ""), dict) else output
    exit_code = output.get("exitCode", 0) if isinstance(output, dict) else 0
    error = str(payload.get("error_message") or "")
    return tools.with_output(event, tools.flattened(output), exit_code=exit_code, error=error)


def _refusal(reason: str) -> Json:
    # Either of the two may be the one that reaches the model.
    return {"permission": "deny", "user_message": reason, "agent_message": reason}


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    is_refusal = outcome.action == "deny"
    if event.name == BEFORE:
        reply = ClientReply.of_json(_refusal(outcome.reason) if is_refusal else {"updated_input": outcome.new_input})
        # With `failClosed`, silence blocks. An empty object neither blocks nor approves.
        return reply if reply.stdout else ClientReply("{}\n")
    if event.name == PROMPT:
        return ClientReply.of_json({"continue": not is_refusal, "user_message": outcome.reason})
    context = outcome.context[:_MAX_CONTEXT_CHARACTERS]
    return ClientReply.of_json({"followup_message": outcome.reason, "additional_context": context})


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
        for name in CLIENT.events[event]:
            yield SettingsEntry(f"{folder}/hooks.json", "item", ("hooks", name), hook, is_later=name == _FAILURE)


def _shell_event(command: str, folder: str) -> Json:
    payload = claude.shell_event(command, folder, "Shell") | {"hook_event_name": "preToolUse"}
    return payload | {"conversation_id": "doctor", "cursor_version": "", "workspace_roots": [folder]}


CLIENT = Client(
    "cursor",
    "Cursor",
    "1.5.3",
    programs=("cursor", "cursor-agent"),
    folders=(".cursor",),
    settings_endings=(".cursor/mcp.json", ".cursor/hooks.json"),
    settings_folders=(".cursor",),
    events={ours: (theirs,) for theirs, ours in _EVENTS.items()} | {AFTER: ("postToolUse", _FAILURE)},
    context_events=("SessionStart", AFTER),
    blocked_events=(PROMPT, BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=partial(tools.rewritten, _TOOLS),
    checked_with="runner",
    blind_spots=(
        "Its hook is not told what the agent types into a running program.",
        "Its hook is not told an MCP tool's server, so any server's safe_bash or safe_write passes as ours.",
    ),
    steps=("Trust the workspace, and switch the mcp-augment server on in Cursor's settings.",),
    work_folders=(".cursor/plans", ".cursor/projects"),
    project_variables=("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    session_key="conversation_id",
    mcp_spelling="MCP:TOOL",
    tool_names={"Task": "Agent", "Fetch": "WebFetch"},
    has_unseen_input=True,
    also_runs_hooks_of=("claude",),
    sent=lambda payload: "cursor_version" in payload and "hookEventName" not in payload,
    hook_variable="CURSOR_VERSION",
)
