"""GitHub Copilot CLI, from its documentation. Its revisions differ on exit statuses, so it is answered in JSON."""

import json
from collections.abc import Iterator

from mcp_augment.clients import absence, tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Json

_PATH = {"file_path": "path filePath"}
_WRITE = ("Write", _PATH | {"content": "file_text"})
_EDIT = ("Edit", _PATH | {"old_string": "old_str oldString", "new_string": "new_str newString"})
_TOOLS: tools.Table = {
    # The names with an underscore are VS Code's.
    **dict.fromkeys(("bash", "run_in_terminal"), ("Bash", {})),
    "powershell": ("PowerShell", {}),
    **dict.fromkeys(("view", "Read", "read_file"), ("Read", _PATH)),
    **dict.fromkeys(("create", "Write", "create_file"), _WRITE),
    **dict.fromkeys(("edit", "Edit", "str_replace", "replace_string_in_file"), _EDIT),
    **dict.fromkeys(("insert_edit_into_file", "edit_notebook_file"), ("MultiEdit", _PATH)),
    **dict.fromkeys(("grep", "rg"), ("Grep", {})),
    "grep_search": ("Grep", {"pattern": "query", "glob": "includePattern"}),
}


def _table(given: object) -> tools.Table:
    """`str_replace_editor` is several tools in one, and its `command` says which."""
    verb = given.get("command") if isinstance(given, dict) else None
    return {**_TOOLS, "str_replace_editor": _TOOLS[str(verb)] if verb in ("view", "create") else _EDIT}


def _decode(payload: Json, registered_for: str) -> Event:
    # It sends snake_case to a hook that is registered under Claude Code's name for the event.
    name = payload.get("hook_event_name") or (AFTER if "toolResult" in payload else registered_for)
    event = Event(name if name in CLIENT.events else NOTHING, payload.get("sessionId") or payload.get("session_id", ""))
    if name not in (BEFORE, AFTER):
        fields: Json = {key: payload[key] for key in ("prompt", "source", "stop_hook_active") if key in payload}
        return event._replace(fields=fields)
    tool_key, input_key = ("toolName", "toolArgs") if "toolName" in payload else ("tool_name", "tool_input")
    tool, given = payload[tool_key], payload[input_key]
    if tools.is_ours(tool, "mcp-augment-"):
        return Event(name, is_ours=True)
    given = json.loads(given) if isinstance(given, str) and given.lstrip().startswith("{") else given
    calls = tools.calls_of(_table(given), tool, given, payload.get("cwd") or ".")
    event = event._replace(tool=tool, given=given, calls=calls)
    return event if name == BEFORE else tools.with_output(event, tools.flattened(payload.get("toolResult")))


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    decision = {"permissionDecision": outcome.action, "permissionDecisionReason": outcome.reason}
    answer = {"modifiedArgs": outcome.new_input, "additionalContext": outcome.context}
    return ClientReply.of_json(answer | (decision if outcome.action in ("deny", "ask") else {}))


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    project = setup.project
    folder = f"{project.home}/.copilot" if setup.is_user else f"{project.root}/.github"
    local = {"type": "local", **wiring.stdio_server(setup)}
    server = wiring.http_server(setup, "${%s}", "http") if setup.url else local
    servers = f"{folder}/{'mcp-config' if setup.is_user else 'mcp'}.json"
    yield wiring.server_entry(servers, server | {"tools": ["*"]})
    refusal = absence.print_json(_encode(Event(BEFORE), EventOutcome("deny", absence.REPAIR)).stdout.strip())
    hooks = {}
    for event in setup.events:
        command = wiring.hook_command("copilot", event, setup, refusal, has_switch=False)
        hooks[CLIENT.events[event][0]] = [{"type": "command", "bash": command, "timeoutSec": CLIENT.timeout_seconds}]
    text = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
    yield SettingsEntry(f"{folder}/hooks/mcp-augment.json", "file", (), text)


def _shell_event(command: str, folder: str) -> Json:
    return {"sessionId": "doctor", "cwd": folder, "toolName": "bash", "toolArgs": json.dumps({"command": command})}


def _sent(payload: Json) -> bool:
    """Copilot's payloads have no key that is theirs alone. They lack those that mark Grok's and Cursor's."""
    has_its_shape = "toolName" in payload or ("timestamp" in payload and "permission_mode" not in payload)
    return has_its_shape and payload.keys().isdisjoint({"hookEventName", "cursor_version"})


CLIENT = Client(
    "copilot",
    "Copilot CLI",
    "",
    programs=("copilot",),
    folders=(".copilot",),
    settings_endings=(".github/mcp.json", ".copilot/mcp-config.json", "hooks/mcp-augment.json"),
    settings_folders=(".copilot", ".github/hooks"),
    events={
        "SessionStart": ("sessionStart",),
        PROMPT: ("userPromptSubmitted",),
        BEFORE: ("preToolUse",),
        AFTER: ("postToolUse",),
        "Stop": ("agentStop",),
    },
    context_events=("SessionStart", AFTER),
    blocked_events=(BEFORE,),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=lambda event, calls: tools.rewritten(_table(event.given), event, calls),
    can_ask=True,
    steps=("Trust the folder when Copilot asks.",),
    work_folders=(".copilot/session-state",),
    hook_shell="bash",
    mcp_spelling="SERVER-TOOL",
    tool_names={"web_fetch": "WebFetch", "fetch_webpage": "WebFetch", "web_search": "WebSearch", "glob": "Glob"}
    | {"task": "Agent", "skill": "Skill"},
    also_runs_hooks_of=("claude",),
    sent=_sent,
    session_key="sessionId",
)
