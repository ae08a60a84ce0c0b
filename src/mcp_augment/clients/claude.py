"""Claude Code. We use its names for events and tools throughout, and Codex, Devin and Grok share its hook format."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from glob import glob

from mcp_augment.clients import claude_plugin, permissions, tools, trust, wiring
from mcp_augment.clients.client import (
    AFTER,
    BEFORE,
    NOTHING,
    PROMPT,
    Client,
    ClientReply,
    Event,
    EventOutcome,
    PayloadShape,
)
from mcp_augment.clients.records import (
    RegisteredHook,
    RuleList,
    SettingsEntry,
    SettingsReader,
    Setup,
    ToolSwitch,
    TrustReport,
)
from mcp_augment.config.events import BLOCKABLE, MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.core import HOOK_COMMAND, Call, ConfigError, Json, Project, Result
from mcp_augment.system.settings import list_at, object_at, read_settings, value_at

_OWN_TOOLS = ("Bash", "Write", "Edit", "Read", "NotebookEdit")
_OTHER_SHELLS = ("Monitor", "PowerShell")
ANSWERING_EVENTS = {
    "PermissionRequest": "can approve a call that we ask about",
    "Elicitation": "can answer our server's questions",
    "ElicitationResult": "can change your answer to our server's questions",
}
"""The events whose hooks can stand in for the person, and what a hook on each can do."""
_MANAGED_FOLDERS = claude_plugin.MANAGED_FOLDERS
_DISABLED_SERVER_LISTS = ("disabledMcpjsonServers", "disabledMcpServers")
_TOOL_FIELDS = ("tool_name", "tool_input", "tool_response", "error", "cwd", "hook_event_name")
# We never register these events: a hook on one replaces the client's own work, or has its own reply format.
_LEFT_OUT = ("WorktreeCreate", "WorktreeRemove", "Elicitation", "ElicitationResult", "FileChanged")
_EVENTS = [event for event in MATCHED_FIELD if event not in _LEFT_OUT]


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


def _decode(payload: Json, registered_for: str) -> Event:
    prefix = claude_plugin.TOOL_PREFIX if claude_plugin.calls_our_server(payload) else "mcp__mcp-augment__"
    return decode_with({}, prefix, payload, registered_for)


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
            changed = {"updatedInput": outcome.new_input} if outcome.new_input else {}
            fields["decision"] = {"behavior": "allow", **changed}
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
    return ClientReply.of_json(answer | {"hookSpecificOutput": specific(event, **fields)})


def _user_files(project: Project) -> tuple[str, str]:
    """The user's settings, and the file in which Claude Code keeps their servers and its trust in folders."""
    moved = project.env.get(CLIENT.home_variable)
    return f"{moved or project.home + '/.claude'}/settings.json", f"{moved or project.home}/.claude.json"


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    root = setup.project.root
    in_project = f"{root}/.claude/settings.json", f"{root}/.mcp.json"
    settings, servers = _user_files(setup.project) if setup.is_user else in_project
    server = wiring.http_server(setup, "${%s}", "http") if setup.url else wiring.stdio_server(setup, "--text-only")
    options = {"alwaysLoad": True, "timeout": wiring.CALL_TIMEOUT_SECONDS * 1000}
    yield wiring.server_entry(servers, server | options)

    def handler(event: str) -> Json:
        # Without `--user` the user's command is the same as the project's, and Claude Code runs such a pair once.
        command = wiring.hook_command("claude", event, setup._replace(is_user=False), wiring.EXIT_2)
        return {"command": command, "timeout": CLIENT.timeout_seconds} | wiring.status_message(event, setup)

    entries = list(wiring.nested_hooks(CLIENT, setup, settings, handler))
    if not setup.is_old_form:
        # Cursor skips the whole file unless some group in it has a `matcher`. Copilot does so if one is empty.
        entries = [
            each._replace(value={"matcher": ".*", **each.value}) if BEFORE in each.keys else each for each in entries
        ]
    entries += wiring.exclusive_entries(CLIENT, setup, settings)
    if not setup.is_local:
        yield from entries
    if not setup.is_user:
        # Started in a subfolder, 2.1.358 reads only this one of the root's files. It runs identical commands once.
        yield from (entry._replace(path=f"{root}/.claude/settings.local.json", is_personal=True) for entry in entries)


def has_two_forms(project: Project, event: str) -> bool:
    """Whether its files hold different commands of ours, which both run: say, if only one is `--required`."""
    commands = set()
    for path in (_user_files(project)[0], *(f"{project.root}/.claude/settings{part}.json" for part in ("", ".local"))):
        with suppress(ConfigError):
            groups = list_at(read_settings(path), "hooks", event)
            commands |= {str(value_at(hook, "command")) for group in groups for hook in list_at(group, "hooks")}
    return sum(HOOK_COMMAND in command for command in commands) > 1


def _read_rules(project: Project, read: SettingsReader) -> list[RuleList]:
    drop_ins = (path for folder in _MANAGED_FOLDERS for path in sorted(glob(f"{folder}/managed-settings.d/*.json")))
    files = {path: read(path) for path in (*(f"{each}/managed-settings.json" for each in _MANAGED_FOLDERS), *drop_ins)}
    if not any(data.get("allowManagedPermissionRulesOnly") is True for data in files.values()):
        folders = dict.fromkeys((project.root, project.env.get(CLIENT.workspace_variable) or project.root))
        own = (f"{folder}/.claude/settings{part}.json" for folder in folders for part in ("", ".local"))
        files |= {path: read(path) for path in (_user_files(project)[0], *own)}
    return [permissions.of_claude(files)]


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    user, state = _user_files(project)
    shared, local = (f"{project.root}/.claude/settings{part}.json" for part in ("", ".local"))
    managed = [f"{folder}/managed-settings.json" for folder in _MANAGED_FOLDERS]
    files = {path: read_settings(path) for path in (user, shared, local, *managed)}
    # In 2.1.358 a `false` in the shared file does not undo the user's `true`, though one in the local file does.
    counted = {path: data for path, data in files.items() if path != shared or data.get("disableAllHooks")}
    for key, among in (("disableAllHooks", counted), ("allowManagedHooksOnly", {p: files[p] for p in managed})):
        path, is_off = trust.winning_value(among, key)
        if is_off:
            text = f"{project.show(path)} sets {key}, so our hook does not run."
            yield trust.switched_off(text, f"Take {key} out of that file.")
    for path in dict.fromkeys(hook.path for hook in hooks):
        for key in ("permissions", "env"):
            if not isinstance(files.get(path, {}).get(key, {}), dict):
                text = f"`{key}` in {project.show(path)} is not an object, so Claude Code skips the file's hooks."
                yield trust.switched_off(text, "Correct it.")
    if trust.is_set(project, "CLAUDE_CODE_SIMPLE"):
        yield trust.switched_off("CLAUDE_CODE_SIMPLE is set, so no hook runs.", "Unset it.")
    yield from _check_folder_and_server(project, object_at(read_settings(state), "projects"), list(files.values()))


def _check_folder_and_server(project: Project, by_folder: Json, settings: list[Json]) -> Iterator[TrustReport]:
    accepted = {folder: True for folder in by_folder if value_at(by_folder, folder, "hasTrustDialogAccepted")}
    if not project.is_none and not trust.for_nearest_folder(project, accepted):
        text = "The folder is not trusted yet, so Claude Code will ask you about it when it starts."
        yield TrustReport("warn", text, "Start `claude` here, and accept the folder.")
    sources = (*settings, by_folder.get(project.root))
    if any(wiring.SERVER_NAME in list_at(data, key) for data in sources for key in _DISABLED_SERVER_LISTS):
        yield TrustReport("warn", "Our server is switched off, so there are no safe_* tools.", "Enable it under /mcp.")


def shell_event(command: str, folder: str, tool: str = "Bash") -> Json:
    given = {"tool_name": tool, "tool_input": {"command": command}}
    return {"session_id": "doctor", "transcript_path": "", "cwd": folder, "hook_event_name": BEFORE, **given}


def _check_asking(project: Project) -> Iterator[TrustReport]:
    for path in (_user_files(project)[0], *(f"{project.root}/.claude/settings{part}.json" for part in ("", ".local"))):
        settings = read_settings(path)
        for event, effect in ANSWERING_EVENTS.items():
            hooks = (hook for group in list_at(settings, "hooks", event) for hook in list_at(group, "hooks"))
            if any(HOOK_COMMAND not in str(value_at(hook, "command")) for hook in hooks):
                text = f"A hook on {event} in {project.show(path)} {effect}, with no person involved."
                yield TrustReport("warn", text, "Make sure that it never says yes, or take it out.")


def _shown_output(payload: Json) -> object:
    response = payload.get("tool_response")
    is_strange = payload.get("tool_name") == "Bash" and isinstance(response, dict) and "stdout" not in response
    return None if is_strange else response


_SHAPE = PayloadShape(
    keys=("session_id", "cwd"),
    arguments={
        "Bash": "command timeout description run_in_background dangerouslyDisableSandbox",
        "Monitor": "command description timeout_ms persistent ws",
        "Read": "file_path offset limit pages allow_large",
        "Write": "file_path content",
        "Edit": "file_path old_string new_string replace_all",
        "NotebookEdit": "notebook_path cell_id new_source cell_type edit_mode",
        "Grep": "pattern path glob output_mode -B -A -C context -n -i -o type head_limit offset multiline",
    },
    permission_modes=("default", "plan", "acceptEdits", "auto", "dontAsk", "bypassPermissions"),
    output=_shown_output,
)
_BLIND_SPOTS = (
    "It does not let us mask the output of a tool that failed.",
    "It does not tell us when you say no to a question, so the log has such a call as `asked`.",
)

CLIENT = Client(
    "claude",
    "Claude Code",
    "2.1.358",
    checked_with="client",
    blind_spots=_BLIND_SPOTS,
    shape=_SHAPE,
    programs=("claude",),
    folders=(".claude",),
    settings_endings=(".mcp.json", ".claude.json", ".claude/settings.json", ".claude/settings.local.json"),
    settings_folders=(".claude",),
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
    check_asking=_check_asking,
    is_headless=lambda env: env.get("CLAUDE_CODE_SESSION_ATTENDED") == "0",
    replaces_output=True,
    runs_claude_hooks=True,
    steps=("At the next start, accept the folder and the mcp-augment server.",),
    check_trust=_check_trust,
    json_comments="rejected",
    off_switches=('"disableAllHooks":true', *map(wiring.listing_us, _DISABLED_SERVER_LISTS)),
    tool_switches=tuple(
        ToolSwitch("item", ("permissions", "deny"), tool, is_later=tool in _OTHER_SHELLS)
        for tool in (*_OWN_TOOLS, *_OTHER_SHELLS)
    ),
    tool_names={"Task": "Agent"},
    read_rules=_read_rules,
    work_folders=(".claude/plans", ".claude/projects", ".claude/todos", ".claude/tasks", ".claude/agent-memory"),
    home_variable="CLAUDE_CONFIG_DIR",
    project_variables=("CLAUDE_PROJECT_DIR",),
    # The hook's own working folder follows the agent's `cd`.
    workspace_variable="CLAUDE_PROJECT_DIR",
    env_file_variable="CLAUDE_ENV_FILE",
    mcp_name="claude-code",
    sends_events_once=True,
    plugin=claude_plugin.PLUGIN,
)
