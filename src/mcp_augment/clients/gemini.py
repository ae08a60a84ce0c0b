"""Gemini CLI. It ignores Claude Code's `permissionDecision`, and hangs on `ask`."""

import os
import re
from collections.abc import Iterator, Sequence

from mcp_augment.clients import claude, facts, tools, trust, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup, TrustReport
from mcp_augment.core import Call, Json, Project
from mcp_augment.system.settings import list_at, read_settings, value_at


def _decode(payload: Json, registered_for: str) -> Event:
    ours = CLIENT.events_by_own_name
    name = ours.get(payload["hook_event_name"], NOTHING) if "hook_event_name" in payload else registered_for
    event = Event(name, payload.get("session_id", ""), payload=payload)
    if name not in (BEFORE, AFTER):
        return event._replace(fields={key: value for key, value in payload.items() if key != "hook_event_name"})
    tool, given, cwd = payload["tool_name"], payload["tool_input"], payload.get("cwd") or "."
    if tools.is_ours(tool, "mcp_mcp-augment_"):
        return Event(name, is_ours=True)
    if server := payload.get("mcp_context"):
        calls: tuple[Call, ...] = (Call("mcp__{server_name}__{tool_name}".format(**server), given, cwd),)
    elif tool == "read_many_files":
        calls = tuple(Call("Grep", {"glob": glob}, cwd) for key in ("include", "paths") for glob in given.get(key, []))
    else:
        calls = tools.calls_of(CLIENT.tools, tool, given, cwd)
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
    named = event._replace(name=CLIENT.events.get(event.name, [""])[0])
    fields = claude.specific(named, tool_input=outcome.new_input, additionalContext=outcome.context)
    return ClientReply.of_json(answer | {"hookSpecificOutput": fields})


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    moved = setup.project.env.get(CLIENT.home_variable) if setup.is_user else ""
    path = f"{moved or wiring.base_folder(setup)}/.gemini/settings.json"
    server = {"type": "http", "url": setup.url, **wiring.bearer("${%s}")} if setup.url else wiring.stdio_server(setup)
    yield wiring.server_entry(path, server | {"timeout": wiring.CALL_TIMEOUT_SECONDS * 1000})
    yield from wiring.exclusive_entries(CLIENT, setup, path)

    def handler(event: str) -> Json:
        command = wiring.hook_command("gemini", event, setup, wiring.EXIT_2)
        return {"name": wiring.SERVER_NAME, "command": command, "timeout": CLIENT.timeout_seconds * 1000}

    yield from wiring.nested_hooks(CLIENT, setup, path, handler)


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    folder = f"{project.env.get(CLIENT.home_variable) or project.home}/.gemini"
    system = project.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
    user = f"{folder}/settings.json"
    files = {path: read_settings(path) for path in (user, f"{project.root}/.gemini/settings.json", system)}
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


CLIENT: Client = Client(
    **facts.load("gemini"),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    rewrite=lambda event, calls: (
        None if event.tool == "read_many_files" else tools.rewritten(CLIENT.tools, event, calls)
    ),
    check_trust=_check_trust,
)
