"""Gemini CLI. It ignores Claude Code's `permissionDecision`, and hangs on `ask`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_augment.clients import claude, permissions, tools, trust, wiring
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
from mcp_augment.clients.gemini_extension import EXTENSION, settings_files
from mcp_augment.clients.records import (
    RegisteredHook,
    RuleList,
    SettingsEntry,
    SettingsReader,
    Setup,
    ToolSwitch,
    TrustReport,
)
from mcp_augment.core import Call, Json, Project
from mcp_augment.system.settings import list_at, read_settings, value_at

_EVENTS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": PROMPT,
    "BeforeTool": BEFORE,
    "AfterTool": AFTER,
    "AfterAgent": "Stop",
    "SessionEnd": "SessionEnd",
}
_GREP = ("Grep", {"path": "dir_path", "glob": "include_pattern include"})
_TOOLS: tools.Table = {
    "run_shell_command": ("Bash", {"cwd": "dir_path"}),
    "read_file": ("Read", {"file_path": "file_path absolute_path"}),
    "write_file": ("Write", {}),
    "replace": ("Edit", {"replace_all": "allow_multiple"}),
    "grep_search": _GREP,
    "search_file_content": _GREP,
}
_OWN_TOOLS = ("run_shell_command", "write_file", "replace", "read_file")


def _decode(payload: Json, registered_for: str) -> Event:
    name = _EVENTS.get(payload["hook_event_name"], NOTHING) if "hook_event_name" in payload else registered_for
    event = Event(name, payload.get("session_id", ""), payload=payload)
    if name not in (BEFORE, AFTER):
        return event._replace(fields={key: value for key, value in payload.items() if key != "hook_event_name"})
    tool, given, cwd = payload["tool_name"], payload["tool_input"], payload.get("cwd") or "."
    # The tool `bash` of a server named `mcp-augment_safe` has the same full name as our `safe_bash`.
    server_name = value_at(payload, "mcp_context", "server_name") or wiring.SERVER_NAME
    if tools.is_ours(tool, "mcp_mcp-augment_") and server_name == wiring.SERVER_NAME:
        return Event(name, is_ours=True)
    if server := payload.get("mcp_context"):
        calls: tuple[Call, ...] = (Call("mcp__{server_name}__{tool_name}".format(**server), given, cwd),)
    elif tool == "read_many_files":
        globs = [*given.get("include", []), *given.get("paths", [])]
        calls = tuple(Call("Grep", {"glob": glob}, cwd) for glob in globs)
    else:
        calls = tools.calls_of(_TOOLS, tool, given, cwd)
    fields = {"transcript_path": payload.get("transcript_path", "")}
    event = event._replace(tool=tool, given=given, calls=calls, fields=fields)
    if name == BEFORE:
        return event
    response = payload.get("tool_response") or {}
    text = tools.flattened(response.get("llmContent"))
    status = re.search(r"(?m)^Exit Code: (\d+)$", text[-300:]) if tool == "run_shell_command" else None
    error = text if response.get("error") else ""
    return tools.with_output(event, text, exit_code=int(status[1]) if status else 0, error=error)


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    answer: Json = {"systemMessage": outcome.message}
    if outcome.new_output:
        text = tools.as_block_reason(outcome.new_output, outcome.context)
        return ClientReply.of_json(answer | {"decision": "block", "reason": text})
    if outcome.action == "deny":
        answer |= {"decision": "deny" if event.name == BEFORE else "block", "reason": outcome.reason}
    if outcome.stop_reason is not None:
        answer |= {"continue": False, "stopReason": outcome.stop_reason}
    named = event._replace(name=next((theirs for theirs, ours in _EVENTS.items() if ours == event.name), ""))
    fields = claude.specific(named, tool_input=outcome.new_input, additionalContext=outcome.context)
    return ClientReply.of_json(answer | {"hookSpecificOutput": fields})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    moved = setup.project.env.get(CLIENT.home_variable) if setup.is_user else ""
    path = f"{moved or wiring.base_folder(setup)}/.gemini/settings.json"
    server = wiring.http_server(setup, "${%s}", "http") if setup.url else wiring.stdio_server(setup)
    yield wiring.server_entry(path, server | {"timeout": wiring.CALL_TIMEOUT_SECONDS * 1000})
    yield from wiring.exclusive_entries(CLIENT, setup, path)

    def handler(event: str) -> Json:
        command = wiring.hook_command("gemini", event, setup, wiring.EXIT_2)
        # Gemini CLI 0.72 takes any status above 1 for a block. If we cannot be run, that would swallow every prompt.
        command += " || exit $(($? == 2 ? 2 : 1))" * (event == PROMPT and not setup.is_old_form)
        return {"name": wiring.SERVER_NAME, "command": command, "timeout": CLIENT.timeout_seconds * 1000}

    yield from wiring.nested_hooks(CLIENT, setup, path, handler)


def _read_rules(project: Project, read: SettingsReader) -> list[RuleList]:
    user, _, system = paths = settings_files(project)
    # 0.72 takes no policies from a project. The system's outrank the user's.
    tiers = [sorted(Path(path).with_name("policies").glob("*.toml")) for path in (system, user)]
    policies = [{str(path): read(str(path)) for path in tier} for tier in tiers]
    names = {theirs: ours for theirs, (ours, _) in _TOOLS.items()}
    return permissions.of_gemini({path: read(path) for path in paths}, policies, names)


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    user, *_ = paths = settings_files(project)
    folder, files = os.path.dirname(user), {path: read_settings(path) for path in paths}
    path, is_on = trust.winning_value(files, "hooksConfig", "enabled")
    if is_on is False:
        text = f"{project.show(path)} sets hooksConfig.enabled to false, so no hook runs."
        yield trust.switched_off(text, "Take that out.")
    for path, data in files.items():
        if all((h.handler.get("name") or h.command) in list_at(data, "hooksConfig", "disabled") for h in hooks):
            text = f"{project.show(path)} lists our hook under hooksConfig.disabled."
            yield trust.switched_off(text, "Take it off that list.")
    if not any(hook.is_user for hook in hooks):
        yield TrustReport("note", "Started in a subfolder, it reads no project settings. `init --user` covers that.")
        yield from _check_folder_trust(project, folder, files[user])


def _check_folder_trust(project: Project, user_folder: str, user_settings: Json) -> Iterator[TrustReport]:
    env = project.env
    rules = read_settings(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{user_folder}/trustedFolders.json")
    levels = {os.path.dirname(path) if rule == "TRUST_PARENT" else path: rule for path, rule in rules.items()}
    level = trust.for_nearest_folder(project, levels)
    if env.get("GEMINI_RESTRICTED_MODE") == "true" or env.get("GEMINI_CLI_TRUST_WORKSPACE") == "false":
        text = "The environment makes every folder untrusted, so Gemini skips the project's hooks."
        yield trust.switched_off(text, "Unset GEMINI_RESTRICTED_MODE and GEMINI_CLI_TRUST_WORKSPACE.")
    elif not (
        env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
        or value_at(user_settings, "security", "folderTrust", "enabled") is False
        or level in ("TRUST_FOLDER", "TRUST_PARENT")
    ):
        fix = "Start `gemini` here and trust the folder, or use /permissions."
        yield trust.untrusted_folder(level, "Gemini skips its hooks", fix)


_SEARCH_ARGUMENTS = """pattern dir_path include include_pattern exclude_pattern names_only case_sensitive fixed_strings
    context after before no_ignore max_matches_per_file total_max_matches"""
_ARGUMENTS = {
    "run_shell_command": "command description dir_path is_background delay_ms",
    "read_file": "file_path absolute_path start_line end_line",
    "write_file": "file_path content",
    "replace": "file_path instruction old_string new_string allow_multiple",
    **dict.fromkeys(("grep_search", "search_file_content"), _SEARCH_ARGUMENTS),
}
_SHAPE = PayloadShape(
    keys=("session_id", "cwd"),
    arguments={tool: f"{names} wait_for_previous" for tool, names in _ARGUMENTS.items()},
    output=lambda payload: value_at(payload, "tool_response", "llmContent"),
)
_BLIND_SPOTS = ("It does not tell us whether a person is there, so our questions never appear on its screen.",)

CLIENT = Client(
    "gemini",
    "Gemini CLI",
    "0.72.0",
    checked_with="client",
    blind_spots=_BLIND_SPOTS,
    shape=_SHAPE,
    programs=("gemini",),
    folders=(".gemini/settings.json",),
    settings_endings=(".gemini/settings.json",),
    settings_folders=(".gemini",),
    events={ours: (theirs,) for theirs, ours in _EVENTS.items()},
    context_events=("SessionStart", PROMPT, AFTER),
    blocked_events=(PROMPT, BEFORE, "Stop"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=lambda command, cwd: (
        claude.shell_event(command, cwd, "run_shell_command") | {"hook_event_name": "BeforeTool"}
    ),
    rewrite=lambda event, calls: None if event.tool == "read_many_files" else tools.rewritten(_TOOLS, event, calls),
    shows_messages=True,
    replaces_output=True,
    steps=(
        "Trust the folder when Gemini asks; in an untrusted one it loads neither hooks nor servers.",
        "Started in a subfolder, Gemini reads no project settings. `init --user` covers that.",
    ),
    after_upgrade="Gemini may warn of them as new project hooks at its next start. It runs them all the same.",
    check_trust=_check_trust,
    added_to_prompts=r"(?s)^<hook_context>.*?</hook_context>",
    json_comments="accepted",
    off_switches=(
        r'"hooksConfig":\{[^{}]*"enabled":false',
        wiring.listing_us("excluded"),
        wiring.listing_us("disabled"),
    ),
    tool_switches=tuple(ToolSwitch("item", ("tools", "exclude"), tool) for tool in _OWN_TOOLS),
    work_folders=(".gemini/tmp",),
    home_variable="GEMINI_CLI_HOME",
    project_variables=("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    workspace_variable="GEMINI_PROJECT_DIR",
    hook_shell="bash",
    tool_names={
        "web_fetch": "WebFetch",
        "google_web_search": "WebSearch",
        "glob": "Glob",
        "invoke_agent": "Agent",
        "activate_skill": "Skill",
        "write_todos": "TodoWrite",
    },
    read_rules=_read_rules,
    plugin=EXTENSION,
)
