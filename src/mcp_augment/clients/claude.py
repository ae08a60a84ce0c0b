"""Claude Code. Its format is ours, and Codex and Grok borrow it."""

import os
from collections.abc import Iterator
from functools import partial

from mcp_augment.clients import tools, wiring
from mcp_augment.clients.client import (
    AFTER,
    BEFORE,
    NOTHING,
    PROMPT,
    Client,
    ClientReply,
    Event,
    EventOutcome,
    SettingsEntry,
    Setup,
    json_reply,
)
from mcp_augment.config.events import BLOCKABLE, MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.core import Call, Json, Result

_OWN_TOOLS = ("Bash", "Write", "Edit", "Read", "NotebookEdit")
_TOOL_FIELDS = ("tool_name", "tool_input", "tool_response", "error", "cwd", "hook_event_name")
# A hook on one of the others does the client's work in its place, or answers in a form of its own.
_EVENTS = [
    event
    for event in MATCHED_FIELD
    if event not in ("WorktreeCreate", "WorktreeRemove", "Elicitation", "ElicitationResult", "FileChanged")
]


def decode_with(table: tools.Table, our_prefix: str, payload: Json, registered_for: str) -> Event:
    name, session = payload.get("hook_event_name") or registered_for, payload.get("session_id", "")
    if name not in TOOL_EVENTS:
        return Event(name if name in MATCHED_FIELD else NOTHING, session, fields=payload, payload=payload)
    tool, given = payload["tool_name"], payload["tool_input"]
    if tools.is_ours(tool, our_prefix):
        if name != BEFORE or not payload.get("agent_type"):
            return Event(name, is_ours=True)
        call = tools.servers_call(tool.removeprefix(our_prefix), given, payload.get("cwd") or ".")
        return Event(name, session, tool, given, (call,), fields={"agent_type": payload["agent_type"]}, is_ours=True)
    calls = tools.calls_of(table, tool, given, payload.get("cwd") or ".")
    fields = {key: value for key, value in payload.items() if key not in _TOOL_FIELDS}
    event = Event(name, session, tool, given, calls, fields=fields, payload=payload)
    if name == "PostToolUseFailure":
        return tools.with_output(event, "", error=str(payload.get("error") or "The tool failed"))._replace(name=name)
    if name == AFTER:
        return event._replace(results=tuple(_result(call, payload.get("tool_response")) for call in calls))
    return event


def _result(call: Call, response: object) -> Result:
    if not isinstance(response, dict):
        return tools.result_of(call, tools.flattened(response))
    if call.tool == "Bash":
        return Result({"stdout": response.get("stdout", ""), "stderr": response.get("stderr", ""), "exit_code": 0})
    if call.tool == "Read" and response.get("type") == "text":
        file = response["file"]
        paging = {"start_line": file.get("startLine", 1), "total_lines": file.get("totalLines", 0)}
        return Result({"content": file["content"], **paging})
    return Result(response)


def _decode(payload: Json, registered_for: str) -> Event:
    event = decode_with({}, "mcp__mcp-augment__", payload, registered_for)
    # The hook's working folder follows the agent's `cd`.
    return event._replace(workspace=os.environ.get("CLAUDE_PROJECT_DIR", ""))


def _response(event: Event, result: Result) -> object:
    """Claude Code ignores a replacement that lacks the shape of the tool's own response."""
    response, tool, text = event.payload.get("tool_response"), event.calls[0].tool, tools.text_of(result)
    if not isinstance(response, dict):
        return text
    if tool == "Bash":
        streams = {name: result.data.get(name, "") for name in ("stdout", "stderr")}
        return response | ({"stdout": text, "stderr": ""} if "withheld" in result.data else streams)
    if tool == "Read":
        lines = {"numLines": text.count("\n") + 1, "startLine": 1, "totalLines": text.count("\n") + 1}
        file = response["file"] if response.get("type") == "text" else {"filePath": event.given["file_path"], **lines}
        return {"type": "text", "file": file | {"content": text}}
    if response.keys() <= result.data.keys():
        return {key: result.data[key] for key in response}
    blanks = {key: type(value)() for key, value in response.items() if isinstance(value, list)}
    return response | blanks | {key: text for key in ("content", "result") if isinstance(response.get(key), str)}


def specific(event: Event, **fields: object) -> Json | None:
    kept = {key: value for key, value in fields.items() if value not in (None, "")}
    return {"hookEventName": event.name, **kept} if kept else None


def encode(event: Event, outcome: EventOutcome) -> ClientReply:
    answer: Json = {"systemMessage": outcome.message}
    fields: Json = {"additionalContext": outcome.context}
    if event.name == "PermissionRequest":
        if outcome.action == "deny":
            fields["decision"] = {"behavior": "deny", "message": outcome.reason}
        elif outcome.action == "approve":
            fields["decision"] = {"behavior": "allow"} | (
                {"updatedInput": outcome.new_input} if outcome.new_input else {}
            )
    elif event.name == BEFORE:
        fields["updatedInput"] = outcome.new_input
        if outcome.action in ("deny", "ask"):
            fields |= {"permissionDecision": outcome.action, "permissionDecisionReason": outcome.reason}
    elif outcome.action == "deny":
        answer |= {"decision": "block", "reason": outcome.reason}
    if outcome.new_output:
        fields["updatedToolOutput"] = _response(event, outcome.new_output)
    if outcome.stop_reason is not None:
        answer |= {"continue": False, "stopReason": outcome.stop_reason}
    return json_reply(answer | {"hookSpecificOutput": specific(event, **fields)})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    project = setup.project
    moved = project.env.get("CLAUDE_CONFIG_DIR", "") if setup.is_user else ""
    folder = moved or f"{wiring.base_folder(setup)}/.claude"
    servers = f"{moved or project.home}/.claude.json" if setup.is_user else f"{project.root}/.mcp.json"
    server = (
        {"type": "http", "url": setup.url, **wiring.bearer("${%s}")}
        if setup.url
        else wiring.stdio_server(setup, "--text-only")
    )
    options = {"alwaysLoad": True, "timeout": wiring.CALL_TIMEOUT_SECONDS * 1000}
    yield SettingsEntry(servers, "member", ("mcpServers", wiring.SERVER_NAME), server | options)

    def handler(event: str) -> Json:
        command = wiring.hook_command("claude", event, setup, wiring.EXIT_2)
        return {"command": command, "timeout": CLIENT.timeout_seconds}

    entries = list(wiring.nested_hooks(CLIENT, setup, f"{folder}/settings.json", handler))
    entries += [
        SettingsEntry(f"{folder}/settings.json", "item", ("permissions", "deny"), tool)
        for tool in _OWN_TOOLS
        if setup.is_exclusive
    ]
    yield from entries
    if not setup.is_user:
        # Started in a subfolder, 2.1.358 reads only this one of the root's files. It runs identical commands once.
        yield from (entry._replace(path=f"{folder}/settings.local.json", is_personal=True) for entry in entries)


def shell_event(command: str, folder: str, tool: str = "Bash") -> Json:
    given = {"tool_name": tool, "tool_input": {"command": command}}
    return {"session_id": "doctor", "transcript_path": "", "cwd": folder, "hook_event_name": BEFORE, **given}


CLIENT = Client(
    "claude",
    "Claude Code",
    "2.1.358",
    programs=("claude",),
    folders=(".claude",),
    events={event: (event,) for event in _EVENTS},
    context_events=("SessionStart", PROMPT, BEFORE, AFTER, "PostToolUseFailure", "Stop"),
    blocked_events=tuple(BLOCKABLE),
    decode=_decode,
    encode=encode,
    entries=_entries,
    shell_event=shell_event,
    rewrite=partial(tools.rewritten, {}),
    shows_messages=True,
    can_ask=True,
    replaces_output=True,
    runs_claude_hooks=True,
    steps=("At the next start, accept the folder and the mcp-augment server.",),
)
