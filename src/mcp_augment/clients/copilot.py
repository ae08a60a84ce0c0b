"""GitHub Copilot: its CLI, its cloud agent and VS Code, which all read the same hook files.

The CLI sends camel case to our own file, and Claude Code's names to that client's. VS Code always sends snake case.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from mcp_augment.clients import absence, claude, grok, tools, trust, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup, TrustReport
from mcp_augment.core import Call, Json, Project
from mcp_augment.system.settings import list_at, read_settings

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
_CLAUDES_NAMES = {
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "glob": "Glob",
    "task": "Agent",
    "ask_user": "AskUserQuestion",
    "update_todo": "TodoWrite",
}
_OWN_NAMES = {claudes: own for own, claudes in _CLAUDES_NAMES.items()}
_FAILURE = "postToolUseFailure"
_PROJECT_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
# The CLI ends a command's output with a line such as `<shellId: 0 completed with exit code 3>`.
_EXIT_CODE = r"exit code (\d+)>\s*$"


def _table(given: object) -> tools.Table:
    """`str_replace_editor` is several tools in one. Under Claude Code's names, it and a patch both arrive as `Edit`."""
    verb = given.get("command") if isinstance(given, dict) else "patch"
    rows = {"view": _TOOLS["view"], "create": _WRITE, "insert": ("MultiEdit", _PATH), "patch": (tools.PATCH, {})}
    return {**_TOOLS, **dict.fromkeys(("str_replace_editor", "Edit"), rows.get(str(verb), _EDIT))}


def _calls(tool: str, given: object, cwd: str) -> tuple[Call, ...]:
    """A search may be aimed at several paths."""
    if tool in ("grep", "rg", "Grep") and isinstance(given, dict) and given.get("paths"):
        paths = given["paths"] if isinstance(given["paths"], list) else [given["paths"]]
        rest = {key: value for key, value in given.items() if key != "paths"}
        return tuple(call for path in paths for call in tools.calls_of(_TOOLS, tool, rest | {"path": path}, cwd))
    return tools.calls_of(_table(given), _OWN_NAMES.get(tool, tool), given, cwd)


def _sent_at(timestamp: object) -> float:
    """In milliseconds, from either form."""
    if isinstance(timestamp, str):
        with suppress(ValueError):
            return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
    return timestamp if isinstance(timestamp, int) else 0


def _decode(payload: Json, registered_for: str) -> Event:
    name = payload.get("hook_event_name") or (AFTER if "toolResult" in payload else registered_for)
    name = AFTER if name == "PostToolUseFailure" else name if name in CLIENT.events else NOTHING
    session, sent_at = payload.get("sessionId") or payload.get("session_id", ""), _sent_at(payload.get("timestamp"))
    passed_on = ("prompt", "source", "stop_hook_active", "tool_use_id")
    fields: Json = {key: payload[key] for key in passed_on if key in payload}
    fields |= {"source": "startup"} if fields.get("source") == "new" else {}
    event = Event(name, session, fields=fields, payload=payload, sent_at=sent_at)
    if name not in (BEFORE, AFTER):
        return event
    tool_key, input_key = ("toolName", "toolArgs") if "toolName" in payload else ("tool_name", "tool_input")
    tool, given = payload[tool_key], payload[input_key]
    if any(tools.is_ours(tool, prefix) for prefix in ("mcp-augment-", "mcp_mcp-augment_")):
        return Event(name, is_ours=True)
    given = json.loads(given) if isinstance(given, str) and given.lstrip().startswith("{") else given
    event = event._replace(tool=tool, given=given, calls=_calls(tool, given, payload.get("cwd") or "."))
    return event if name == BEFORE else _with_output(event, payload)


def _with_output(event: Event, payload: Json) -> Event:
    text = tools.flattened([payload.get(key) for key in ("toolResult", "tool_result", "tool_response")])
    status = re.search(_EXIT_CODE, text[-100:])
    return tools.with_output(event, text, exit_code=int(status[1]) if status else 0, error=payload.get("error") or "")


def _rewrite(event: Event, calls: list[Call]) -> Json | None:
    is_search_of_many = isinstance(event.given, dict) and "paths" in event.given
    return None if is_search_of_many else tools.rewritten(_table(event.given), event, calls)


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    """The CLI reads the keys at the top, and VS Code those inside `hookSpecificOutput`."""
    shared: Json = {"additionalContext": outcome.context}
    if event.name == BEFORE and outcome.action in ("deny", "ask"):
        shared |= {"permissionDecision": outcome.action, "permissionDecisionReason": outcome.reason}
    elif outcome.action == "deny":
        shared |= {"decision": "block", "reason": outcome.reason}
    answer = shared | {"modifiedArgs": outcome.new_input}
    if outcome.new_output:
        answer["modifiedResult"] = {"resultType": "success", "textResultForLlm": tools.text_of(outcome.new_output)}
    for_vs_code = claude.specific(event, updatedInput=outcome.new_input, **shared)
    return ClientReply.of_json(answer | {"hookSpecificOutput": for_vs_code})


def _as_next_hook_sees(payload: Json, reply: ClientReply) -> Json:
    answer, is_camel_case = json.loads(reply.stdout), "toolName" in payload
    keys = ("toolArgs", "toolResult") if is_camel_case else ("tool_input", "tool_result")
    changes = zip(keys, (answer.get("modifiedArgs"), answer.get("modifiedResult")), strict=True)
    return payload | {key: value for key, value in changes if value}


def _user_folder(project: Project) -> str:
    return project.env.get(CLIENT.home_variable) or f"{project.home}/.copilot"


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = _user_folder(setup.project) if setup.is_user else f"{setup.project.root}/.github"
    local = {"type": "local", **wiring.stdio_server(setup)}
    server = wiring.http_server(setup, "${%s}", "http") if setup.url else local
    servers = f"{folder}/{'mcp-config' if setup.is_user else 'mcp'}.json"
    yield wiring.server_entry(servers, server | {"tools": ["*"]})
    refusal = json.loads(_encode(Event(BEFORE), EventOutcome("deny", absence.REPAIR)).stdout)
    if setup.is_old_form:
        del refusal["hookSpecificOutput"]
    hooks = {}
    for event in setup.events:
        command = wiring.hook_command(
            "copilot", event, setup, absence.print_json(json.dumps(refusal)), has_switch=False
        )
        for name in CLIENT.events[event][: 1 if setup.is_old_form else None]:
            hooks[name] = [{"type": "command", "bash": command, "timeoutSec": CLIENT.timeout_seconds}]
    text = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
    yield SettingsEntry(f"{folder}/hooks/mcp-augment.json", "file", (), text)


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    folder = _user_folder(project)
    paths = (f"{folder}/settings.json", *(f"{project.root}/{name}" for name in _PROJECT_SETTINGS))
    path, is_off = trust.winning_value({path: read_settings(path) for path in paths}, "disableAllHooks")
    if is_off:
        text = f"{project.show(path)} sets disableAllHooks, so our hook does not run."
        yield trust.switched_off(text, "Take disableAllHooks out of that file.")
    trusted = dict.fromkeys(map(str, list_at(read_settings(f"{folder}/config.json"), "trustedFolders")), True)
    if not (any(hook.is_user for hook in hooks) or trust.for_nearest_folder(project, trusted)):
        yield trust.untrusted_folder(None, "the CLI skips its hooks", "Start `copilot` here, and trust the folder.")


def _shell_event(command: str, folder: str) -> Json:
    return {"sessionId": "doctor", "cwd": folder, "toolName": "bash", "toolArgs": json.dumps({"command": command})}


def _sent(payload: Json) -> bool:
    """Copilot's payloads have no key that is theirs alone. They lack those that mark Grok's and Cursor's."""
    has_its_shape = "toolName" in payload or ("timestamp" in payload and "permission_mode" not in payload)
    return has_its_shape and not grok.CLIENT.sent(payload) and "cursor_version" not in payload


def _variant(payload: Json) -> Client | None:
    """VS Code, which alone sends `tool_response`, takes no other output. Nor does the CLI after a failure."""
    return (
        CLIENT._replace(title="Copilot", replaces_output=False) if payload.keys() & {"tool_response", "error"} else None
    )


CLIENT = Client(
    "copilot",
    "Copilot CLI",
    "1.0.102",
    programs=("copilot",),
    folders=(".copilot",),
    settings_endings=(
        ".github/mcp.json",
        "hooks/mcp-augment.json",
        *_PROJECT_SETTINGS,
        *(f".copilot/{name}.json" for name in ("mcp-config", "settings", "config")),
        ".vscode/settings.json",
    ),
    settings_folders=(".copilot", ".github/hooks", ".github/copilot"),
    events={
        "SessionStart": ("sessionStart",),
        PROMPT: ("userPromptSubmitted",),
        BEFORE: ("preToolUse",),
        AFTER: ("postToolUse", _FAILURE),
        "Stop": ("agentStop",),
    },
    context_events=("SessionStart", AFTER),
    blocked_events=(BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=_rewrite,
    checked_with="client",
    blind_spots=("In VS Code, which was never run, a tool's output cannot be masked.",),
    can_ask=True,
    replaces_output=True,
    steps=("Trust the folder when Copilot asks.",),
    check_trust=_check_trust,
    off_switches=(
        '"disableAllHooks":true',
        r'"chat\.use(Claude)?Hooks":false',
        r'"chat\.hookFilesLocations":\{[^}]*:false',
    ),
    work_folders=(".copilot/session-state",),
    home_variable="COPILOT_HOME",
    hook_shell="bash",
    mcp_spelling="SERVER-TOOL",
    tool_names=_CLAUDES_NAMES | {"fetch_webpage": "WebFetch", "skill": "Skill", "sql": "SessionDatabase"},
    also_runs_hooks_of=("claude",),
    sent=_sent,
    variant=_variant,
    as_next_hook_sees=_as_next_hook_sees,
    session_key="session_*[iI]d",
)
