"""Cursor, from its documentation."""

import json
from collections.abc import Iterator

from mcp_augment.clients import facts, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Json

# These fire for the same calls as `preToolUse`, so we read them but never register them.
_SPECIFIC = {"beforeShellExecution": "Shell", "beforeReadFile": "Read"}


def _decode(payload: Json, registered_for: str) -> Event:
    theirs = payload.get("hook_event_name", registered_for)
    as_ours = theirs if theirs in CLIENT.events else NOTHING
    name = BEFORE if theirs in _SPECIFIC else CLIENT.events_by_own_name.get(theirs, as_ours)
    workspace = (payload.get("workspace_roots") or [""])[0]
    event = Event(name, payload.get("conversation_id", ""), workspace=workspace)
    if name not in (BEFORE, AFTER):
        fields = {"prompt": payload.get("prompt", ""), "stop_hook_active": bool(payload.get("loop_count"))}
        return event._replace(fields=fields)
    tool, given = (_SPECIFIC[theirs], payload) if theirs in _SPECIFIC else (payload["tool_name"], payload["tool_input"])
    if tools.is_ours(tool, "MCP:"):
        return Event(name, is_ours=True)
    calls = tools.calls_of(CLIENT.tools, tool, given, payload.get("cwd") or workspace or ".")
    event = event._replace(tool=tool, given=given, calls=calls, fields={"tool_use_id": payload.get("tool_use_id", "")})
    return event if name == BEFORE else tools.with_output(event, tools.flattened(payload.get("tool_output")))


def _refusal(reason: str) -> Json:
    # Either of the two may be the one that reaches the model.
    return {"permission": "deny", "user_message": reason, "agent_message": reason}


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    is_refusal = outcome.action == "deny"
    if event.name == BEFORE:
        # With `failClosed`, silence blocks. Cursor's own approval still follows an `allow`.
        allowance = {"permission": "allow", "updated_input": outcome.new_input}
        return ClientReply.of_json(_refusal(outcome.reason) if is_refusal else allowance)
    if event.name == PROMPT:
        return ClientReply.of_json({"continue": not is_refusal, "user_message": outcome.reason})
    return ClientReply.of_json({"followup_message": outcome.reason, "additional_context": outcome.context})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{wiring.base_folder(setup)}/.cursor"
    over_http: Json = {"url": setup.url, **wiring.bearer("${env:%s}")}
    server = over_http if setup.url else wiring.stdio_server(setup, "--project", "${workspaceFolder}")
    yield wiring.server_entry(f"{folder}/mcp.json", server)
    yield SettingsEntry(f"{folder}/hooks.json", "member", ("version",), 1, is_shared=True)
    for event in setup.events:
        refusal = wiring.print_json(json.dumps(_refusal(wiring.REPAIR)))
        command = wiring.in_sh(wiring.hook_command("cursor", event, setup, refusal, has_switch=False))
        hook = {"command": command, "timeout": CLIENT.timeout_seconds}
        hook |= {"failClosed": True} if event == BEFORE else {}
        yield SettingsEntry(f"{folder}/hooks.json", "item", ("hooks", CLIENT.events[event][0]), hook)


CLIENT: Client = Client(
    **facts.load("cursor"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    rewrite=lambda event, calls: tools.rewritten(CLIENT.tools, event, calls),
    sent=lambda payload: "cursor_version" in payload and "hookEventName" not in payload,
)
