"""Antigravity, from its documentation and third parties' measurements. Its payloads name no event."""

import json
from collections.abc import Iterator

from mcp_augment.clients import absence, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Json

_TARGET = {"file_path": "TargetFile"}
_TOOLS: tools.Table = {
    "run_command": ("Bash", {"command": "CommandLine", "cwd": "Cwd"}),
    "view_file": ("Read", {"file_path": "AbsolutePath"}),
    "write_to_file": ("Write", _TARGET | {"content": "CodeContent"}),
    "replace_file_content": ("Edit", _TARGET | {"old_string": "TargetContent", "new_string": "ReplacementContent"}),
    "multi_replace_file_content": ("MultiEdit", _TARGET),
    "grep_search": ("Grep", {"pattern": "Query", "path": "SearchPath", "glob": "Includes"}),
}
# This event comes before each model call after a turn's first, and can only carry context.
_BETWEEN = "PreInvocation"


def _decode(payload: Json, registered_for: str) -> Event:
    workspace = (payload.get("workspacePaths") or [""])[0]
    event = Event(registered_for, payload.get("conversationId", ""), workspace=workspace)
    if registered_for == PROMPT:
        return event._replace(name=_BETWEEN if payload.get("invocationNum") else PROMPT, fields={"prompt": ""})
    if registered_for == "Stop":
        return event._replace(fields={"stop_hook_active": bool(payload.get("executionNum"))})
    tool, given = payload["toolCall"]["name"], payload["toolCall"]["args"]
    if tool == "call_mcp_tool":
        tool, given = "mcp__{ServerName}__{ToolName}".format(**given), given.get("Arguments") or {}
    if tools.is_ours(tool, "mcp__mcp-augment__") or tools.is_ours(tool, "mcp_mcp-augment_"):
        return Event(registered_for, is_ours=True)
    event = event._replace(tool=tool, given=given, calls=tools.calls_of(_TOOLS, tool, given, workspace or "."))
    return event if registered_for == BEFORE else tools.with_output(event, "", error=str(payload.get("error") or ""))


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if event.name == BEFORE:
        # Only silence leaves the decision to the client: `{}` denies, and in some versions `allow` approves.
        # Third parties have measured that silence works. Its documentation does not describe it.
        # A plain `ask` would yield to "Always Allow".
        decision = {"deny": "deny", "ask": "force_ask"}.get(outcome.action)
        return ClientReply.of_json({"decision": decision, "reason": outcome.reason} if decision else {})
    if outcome.action == "deny":
        return ClientReply.of_json({"decision": "continue", "reason": outcome.reason})
    answer = {"injectSteps": [{"ephemeralMessage": outcome.context}]} if outcome.context else {}
    return ClientReply(json.dumps(answer) + "\n")


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{setup.project.home}/.gemini/config" if setup.is_user else f"{setup.project.root}/.agents"
    if setup.url:
        # It expands no variables, so the token goes into the user's own file.
        server = wiring.http_server(setup, setup.token, url_key="serverUrl")
        yield wiring.server_entry(f"{setup.project.home}/.gemini/config/mcp_config.json", server)
    else:
        yield wiring.server_entry(f"{folder}/mcp_config.json", wiring.stdio_server(setup))
    refusal = absence.print_json(json.dumps({"decision": "deny", "reason": absence.REPAIR}))
    hooks = {}
    for event in setup.events:
        command = wiring.in_sh(wiring.hook_command("antigravity", event, setup, refusal, has_switch=False))
        hook = {"type": "command", "command": command, "timeout": CLIENT.timeout_seconds}
        hooks[CLIENT.events[event][0]] = [{"matcher": ".*", "hooks": [hook]} if event in (BEFORE, AFTER) else hook]
    yield SettingsEntry(f"{folder}/hooks.json", "member", (wiring.SERVER_NAME,), hooks)


def _shell_event(command: str, folder: str) -> Json:
    call = {"name": "run_command", "args": {"CommandLine": command, "Cwd": folder}}
    return {"conversationId": "doctor", "workspacePaths": [folder], "toolCall": call}


CLIENT = Client(
    "antigravity",
    "Antigravity",
    "",
    programs=("agy", "antigravity"),
    folders=(".gemini/antigravity", ".gemini/config"),
    settings_endings=("mcp_config.json", ".agents/hooks.json", ".gemini/config/hooks.json"),
    settings_folders=(".agents",),
    events={PROMPT: ("PreInvocation",), BEFORE: (BEFORE,), AFTER: (AFTER,), "Stop": ("Stop",)},
    context_events=(PROMPT, _BETWEEN),
    blocked_events=(BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    blind_spots=(
        "Its hook is not shown a tool's output, so secrets in it are not masked.",
        "Whether it puts our question to you under --dangerously-skip-permissions is not known.",
    ),
    can_ask=True,
    work_folders=tuple(f".gemini/antigravity{form}/brain" for form in ("", "-cli", "-ide")),
    session_key="conversationId",
    mcp_spelling="mcp_SERVER_TOOL",
    tool_names={"read_url_content": "WebFetch", "search_web": "WebSearch", "find_by_name": "Glob"},
)
