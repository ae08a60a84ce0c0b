"""Grok, from its documentation and third parties' measurements. Its hooks have Claude Code's format, in camel case."""

import json
from collections.abc import Iterator, Sequence

from mcp_augment.clients import claude, tools, trust, wiring
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup, TrustReport
from mcp_augment.core import Call, CallError, Json, Project
from mcp_augment.system.settings import object_at, read_settings, value_at

_PATH = {"file_path": "file_path filePath target_file path"}
_TOOLS: tools.Table = {
    **dict.fromkeys(("run_terminal_command", "run_terminal_cmd", "monitor"), ("Bash", {})),
    "bash": ("Bash", {"cwd": "workdir"}),
    **dict.fromkeys(("read_file", "read", "hashline_read"), ("Read", _PATH)),
    "write": ("Write", _PATH),
    **dict.fromkeys(
        ("search_replace", "edit"), ("Edit", _PATH | {"old_string": "oldString", "new_string": "newString"})
    ),
    "hashline_edit": ("MultiEdit", _PATH),
    **dict.fromkeys(("grep", "hashline_grep", "grep_files"), ("Grep", {"glob": "glob include"})),
}
_EVENTS = ("SessionStart", PROMPT, BEFORE, AFTER, "Stop")
_CAMEL_CASE = {
    "session_id": "sessionId",
    "tool_name": "toolName",
    "tool_input": "toolInput",
    "tool_use_id": "toolUseId",
    "tool_response": "toolResult",
    "stop_hook_active": "stopHookActive",
}


def _is_wrapped(tool: object, given: object) -> bool:
    """An MCP tool is called through `use_tool`, whose input holds the tool's name and its own input."""
    return isinstance(given, dict) and given.get("tool_name") == tool and "__" in str(tool) and "tool_input" in given


def _decode(payload: Json, registered_for: str) -> Event:
    spelt = str(payload.get("hook_event_name") or payload.get("hookEventName") or registered_for)
    name = next((event for event in _EVENTS if event.lower() == spelt.replace("_", "").lower()), "none")
    if payload.get("toolInputTruncated") and name == BEFORE:
        raise CallError("Grok cut the tool's input short; send it in smaller parts, or through the safe_* tools")
    named = {ours: payload[theirs] for ours, theirs in _CAMEL_CASE.items() if theirs in payload} | payload
    if _is_wrapped(named.get("tool_name"), named.get("tool_input")):
        named["tool_input"] = named["tool_input"]["tool_input"]
    event = claude.decode_with(_TOOLS, "mcp-augment__", named | {"hook_event_name": name}, registered_for)
    result = named.get("tool_response")
    if event.results and isinstance(result, dict) and (text := tools.flattened(result.get("output_for_prompt"))):
        event = tools.with_output(event, text, exit_code=result.get("exit_code") or 0)
    return event._replace(payload=payload)


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    reply = claude.encode(event, outcome)
    if event.name != BEFORE or outcome.action != "deny":
        return reply
    # Early versions read only this, and run the call without it.
    return ClientReply.of_json({"decision": "deny", "reason": outcome.reason} | json.loads(reply.stdout))


def _rewrite(event: Event, calls: list[Call]) -> Json | None:
    """Early versions, which send no `hook_event_name`, may ignore a rewrite and run what was never judged."""
    if "hook_event_name" not in event.payload or _is_wrapped(event.tool, event.payload.get("toolInput")):
        return None
    return tools.rewritten(_TOOLS, event, calls)


def _shell_event(command: str, folder: str) -> Json:
    call = {"toolName": "run_terminal_command", "toolInput": {"command": command}}
    return {"hookEventName": "pre_tool_use", "hook_event_name": BEFORE, "sessionId": "doctor", "cwd": folder, **call}


def _sent(payload: Json) -> bool:
    """VS Code has had `hookEventName` too, but never `toolName`, and it spells events as Claude Code does."""
    return "hookEventName" in payload and ("toolName" in payload or str(payload["hookEventName"]).islower())


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{wiring.base_folder(setup)}/.grok"
    server = wiring.http_server(setup, "${%s}") if setup.url else wiring.stdio_server(setup)
    yield wiring.server_entry(f"{folder}/config.toml", server, "mcp_servers")

    def handler(event: str) -> Json:
        command = wiring.hook_command("grok", event, setup, wiring.EXIT_2, has_switch=False)
        return {"command": wiring.in_sh(command), "timeout": CLIENT.timeout_seconds}

    hooks = {entry.keys[-1]: [entry.value] for entry in wiring.nested_hooks(CLIENT, setup, "", handler)}
    yield SettingsEntry(f"{folder}/hooks/mcp-augment.json", "file", (), json.dumps({"hooks": hooks}, indent=2) + "\n")


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    folders = object_at(read_settings(f"{project.home}/.grok/trusted_folders.toml"), "folders")
    if not (any(hook.is_user for hook in hooks) or value_at(trust.for_nearest_folder(project, folders), "trusted")):
        text = "The folder is not trusted, so Grok skips its hooks."
        yield trust.awaiting_approval(text, "Run /hooks-trust in Grok.")


CLIENT = Client(
    "grok",
    "Grok",
    "",
    programs=("grok",),
    folders=(".grok",),
    settings_endings=(".grok/config.toml", "hooks/mcp-augment.json"),
    settings_folders=(".grok",),
    events={event: (event,) for event in _EVENTS},
    context_events=(BEFORE, AFTER, "Stop"),
    blocked_events=(BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=_rewrite,
    shows_messages=True,
    runs_claude_hooks=True,
    steps=("Run /hooks-trust in Grok; until then it skips the project's hooks.",),
    check_trust=_check_trust,
    session_key="session_*[iI]d",
    mcp_spelling="SERVER__TOOL",
    tool_names={"web_fetch": "WebFetch", "web_search": "WebSearch", "task": "Agent", "spawn_subagent": "Agent"},
    also_runs_hooks_of=("claude", "cursor"),
    sent=_sent,
)
