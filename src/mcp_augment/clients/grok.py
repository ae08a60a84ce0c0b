"""Grok, from a third party's measurements. It takes Claude Code's format, and also runs its and Cursor's hook files."""

import json
from collections.abc import Iterator

from mcp_augment.clients import claude, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, Client, Event, SettingsEntry, Setup
from mcp_augment.core import Json
from mcp_augment.core.errors import CallError

_PATH = {"file_path": "file_path target_file path"}
_TOOLS: tools.Table = {
    "run_terminal_command": ("Bash", {}),
    "read_file": ("Read", _PATH),
    "write": ("Write", _PATH),
    "search_replace": ("Edit", _PATH),
    "grep": ("Grep", {}),
}
_EVENTS = ("SessionStart", PROMPT, BEFORE, AFTER, "Stop")


def _decode(payload: Json, registered_for: str) -> Event:
    spelt = (
        str(payload.get("hook_event_name") or payload.get("hookEventName") or registered_for).replace("_", "").lower()
    )
    name = next((event for event in _EVENTS if event.lower() == spelt), "none")
    if payload.get("toolInputTruncated") and name == BEFORE:
        raise CallError("Grok cut the tool's input short; send it in smaller parts, or through the safe_* tools")
    twins = {"session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolInput"}
    named = {ours: payload[theirs] for ours, theirs in twins.items() if theirs in payload}
    return claude.decode_with(_TOOLS, "mcp-augment__", named | payload | {"hook_event_name": name}, registered_for)


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{wiring.base_folder(setup)}/.grok"
    server = {"url": setup.url, **wiring.bearer("${%s}")} if setup.url else wiring.stdio_server(setup)
    yield SettingsEntry(f"{folder}/config.toml", "member", ("mcp_servers", wiring.SERVER_NAME), server)

    def handler(event: str) -> Json:
        command = wiring.hook_command("grok", event, setup, wiring.EXIT_2, has_switch=False)
        return {"command": wiring.in_sh(command), "timeout": CLIENT.timeout_seconds}

    hooks = {entry.keys[-1]: [entry.value] for entry in wiring.nested_hooks(CLIENT, setup, "", handler)}
    yield SettingsEntry(f"{folder}/hooks/mcp-augment.json", "file", (), json.dumps({"hooks": hooks}, indent=2) + "\n")


CLIENT = Client(
    "grok",
    "Grok",
    "",
    programs=("grok",),
    folders=(".grok",),
    events={event: (event,) for event in _EVENTS},
    context_events=(BEFORE, AFTER, "Stop"),
    blocked_events=(BEFORE, "Stop"),
    decode=_decode,
    encode=claude.encode,
    entries=_entries,
    shell_event=lambda command, cwd: (
        claude.shell_event(command, cwd, "run_terminal_command") | {"hookEventName": BEFORE}
    ),
    shows_messages=True,
    runs_claude_hooks=True,
    steps=("Run /hooks-trust in Grok; until then it skips the project's hooks.",),
)
