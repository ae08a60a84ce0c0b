"""Cline's CLI. Its own way to block ends the whole run and shows no reason, so a refused call is rewritten to fail.

Cline's VS Code extension is wired with it, and `cline_extension` has what differs there.
"""

import json
import os
import shlex
from collections.abc import Iterator
from typing import Any

from mcp_augment.clients import absence, cline_extension, tools, wiring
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
from mcp_augment.clients.records import SettingsEntry, Setup, ToolSwitch
from mcp_augment.core import Call, CallError, Json

_EVENTS = {
    "agent_start": ("SessionStart", "TaskStart"),
    "prompt_submit": (PROMPT, "UserPromptSubmit"),
    "tool_call": (BEFORE, "PreToolUse"),
    "tool_result": (AFTER, "PostToolUse"),
    "agent_end": ("Stop", "TaskComplete"),
    "session_shutdown": ("SessionEnd", "SessionShutdown"),
}
_WRITE: tools.Table = {"editor": ("Write", {"file_path": "path", "content": "new_text"})}
_EDIT: tools.Table = {"editor": ("Edit", {"file_path": "path", "old_string": "old_text", "new_string": "new_text"})}
# 3.0.76 takes each list in many shapes, under any of these keys.
_LISTS = {
    "run_commands": ("Bash", "command", ("commands", "command", "cmd")),
    "read_files": ("Read", "file_path", ("files", "path", "file_path", "filePath", "file_paths", "paths")),
}
_OWN_TOOLS = ("run_commands", "editor", "apply_patch", "read_files")
_SCRIPT_ENDINGS = ("", ".sh", ".bash")
# A refused call is pointed at this path, at which no file can be read or made.
_NOWHERE = "/dev/null/blocked-by-mcp-augment"


def _texts(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _texts(item, keys))
    elif isinstance(value, dict):
        whole = [value.get(key) for key in keys if key != "command" or "args" not in value]
        yield from _texts(whole, keys)
        if "command" in keys and "args" in value and "command" in value:
            # With no arguments, the command may be a whole line.
            yield shlex.join([value["command"], *value["args"]]) if value["args"] else value["command"]


def _table(given: Any) -> tools.Table:
    is_edit = isinstance(given, dict) and (given.get("old_text") or given.get("insert_line") is not None)
    return {**(_EDIT if is_edit else _WRITE), **cline_extension.OLDER_TOOLS}


def _calls(tool: str, given: Any, cwd: str) -> tuple[Call, ...]:
    if tool not in _LISTS:
        return tools.calls_of(_table(given), f"mcp__{tool}" if "__" in tool else tool, given, cwd)
    ours, field, keys = _LISTS[tool]
    if calls := tuple(Call(ours, {field: text}, cwd) for text in _texts(given, keys)):
        return calls
    raise CallError(f"the input of {tool} has no {keys[0]}")


def _decode(payload: Json, registered_for: str) -> Event:
    name = _EVENTS.get(payload["hookName"], (NOTHING,))[0] if "hookName" in payload else registered_for
    workspace = (payload.get("workspaceRoots") or [""])[0]
    event = Event(name, payload.get("taskId", ""), workspace=workspace)
    if name not in (BEFORE, AFTER):
        prompt = {"prompt": payload.get("userPromptSubmit", {}).get("prompt", "")}
        return event._replace(fields={PROMPT: prompt, "SessionStart": {"source": "startup"}}.get(name, {}))
    call = payload["tool_call" if name == BEFORE else "tool_result"]
    tool, given = call["name"], call["input"]
    if tools.is_ours(tool, "mcp-augment__") or (name == AFTER and _NOWHERE in json.dumps(given)):
        return Event(name, is_ours=True)
    calls = _calls(tool, given, ".")
    event = event._replace(tool=tool, given=given, calls=calls, fields={"tool_use_id": call.get("id", "")})
    if name == BEFORE:
        return event
    outputs = call.get("output")
    if not (isinstance(outputs, list) and len(outputs) == len(calls)):
        outputs = [outputs] * len(calls)
    errors = [str(each.get("error") or "") if isinstance(each, dict) else "" for each in outputs]
    results = (tools.result_of(c, tools.flattened(o), error=e) for c, o, e in zip(calls, outputs, errors, strict=True))
    return event._replace(results=tuple(results))


def _rewrite(event: Event, calls: list[Call]) -> Json | None:
    if event.tool == "run_commands":
        is_moved = any(new.cwd != old.cwd for new, old in zip(calls, event.calls, strict=True))
        return None if is_moved else {"commands": [call.input["command"] for call in calls]}
    if event.tool == "read_files":
        return {"files": [{"path": call.input["file_path"]} for call in calls]}
    return tools.rewritten(_table(event.given), event, calls)


def _failing_input(reason: str) -> Json:
    """One input with which each of Cline's own shell and file tools fails and changes nothing."""
    return {
        "commands": [f"printf '%s\\n' {shlex.quote(reason)} >&2; exit 1 # {_NOWHERE}"],
        "files": [{"path": _NOWHERE}],
        "path": _NOWHERE,
        "new_text": "",
        "input": _NOWHERE,
    }


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.action != "deny":
        return ClientReply.of_json({"overrideInput": outcome.new_input, "contextModification": outcome.context})
    # An event that could not be read has only its payload.
    call = event.payload.get("tool_call")
    tool = event.tool or (str(call.get("name")) if isinstance(call, dict) else "")
    if tool not in _OWN_TOOLS:
        return ClientReply.of_json({"cancel": True, "errorMessage": outcome.reason})
    keys = {"run_commands": ["commands"], "read_files": ["files"], "editor": ["path", "new_text"]}.get(tool, ["input"])
    failing = {key: _failing_input(outcome.reason)[key] for key in keys}
    context = "" if "commands" in keys else outcome.reason
    return ClientReply.of_json({"overrideInput": failing, "contextModification": context})


def _script(event: str, setup: Setup) -> str:
    head, command = wiring.SCRIPT_HEAD, wiring.hook_command("cline", event, setup, "refuse")
    if event != BEFORE:
        return f"{head}{command}\n"
    repair = absence.repair_message(setup)
    fail = json.dumps({"overrideInput": _failing_input(repair), "contextModification": repair})
    cancel = json.dumps({"cancel": True, "errorMessage": repair})
    own_tool = "|".join(f'*\'"toolName":"{tool}"\'*' for tool in _OWN_TOOLS)
    return (
        f"{head}event=$(cat)\nrefuse() {{\n  case $event in\n    {own_tool})\n      {absence.print_json(fail)} ;;\n"
        f'    *) {absence.print_json(cancel)} ;;\n  esac\n}}\nprintf %s "$event" | {command}\n'
    )


def _variant(payload: Json) -> Client | None:
    if not cline_extension.sent(payload):
        return None
    return CLIENT._replace(
        title="Cline",
        decode=lambda payload, event: _decode(cline_extension.as_from_cli(payload), event),
        encode=cline_extension.encode,
        rewrite=None,
        timeout_seconds=cline_extension.TIMEOUT_SECONDS,
    )


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    # Cline has no project file for servers, so this one serves every project.
    settings = f"{setup.project.home}/.cline/data/settings"
    local = wiring.stdio_server(setup, "--text-only", "--anywhere")
    server = wiring.http_server(setup, setup.token, "streamableHttp") if setup.url else local
    server |= {"timeout": wiring.CALL_TIMEOUT_SECONDS}
    yield wiring.server_entry(f"{settings}/cline_mcp_settings.json", server)
    yield from wiring.exclusive_entries(CLIENT, setup, f"{settings}/{CLIENT.tool_switches_file}")
    for event in setup.events:
        # Cline runs the event's script under each ending, so if somebody else's has one name, ours takes the next.
        paths = [f"{wiring.base_folder(setup)}/.cline/hooks/{CLIENT.events[event][0]}{end}" for end in _SCRIPT_ENDINGS]
        usable = [*filter(wiring.file_names_us, paths), *(path for path in paths if not os.path.lexists(path))]
        yield SettingsEntry((usable or paths)[0], "script", (), _script(event, setup))
    yield from cline_extension.entries(setup)


def _shell_event(command: str, folder: str) -> Json:
    call = {"id": "doctor", "name": "run_commands", "input": {"commands": [command]}}
    return {"hookName": "tool_call", "taskId": "doctor", "workspaceRoots": [folder], "tool_call": call}


_SHAPE = PayloadShape(
    arguments={
        "run_commands": "commands command cmd args",
        "read_files": " ".join((*_LISTS["read_files"][2], "start_line", "end_line")),
        "editor": "path old_text new_text insert_line",
        "apply_patch": "input",
    },
)
_BLIND_SPOTS = ("It does not let us change a tool's output, so secrets in it are reported and not masked.",)

CLIENT = Client(
    "cline",
    "Cline CLI",
    "3.0.76",
    checked_with="client",
    blind_spots=_BLIND_SPOTS,
    shape=_SHAPE,
    programs=("cline",),
    folders=(".cline",),
    settings_endings=(
        "cline_mcp_settings.json",
        ".cline/data/settings/global-settings.json",
        *(f".cline/hooks/{script}{ending}" for _, script in _EVENTS.values() for ending in _SCRIPT_ENDINGS),
        *cline_extension.SETTINGS_ENDINGS,
    ),
    settings_folders=(".cline", cline_extension.PROJECT_FOLDER),
    events={ours: (script,) for ours, script in _EVENTS.values()},
    context_events=(BEFORE, AFTER),
    blocked_events=(BEFORE,),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    rewrite=_rewrite,
    # Cline's own limit, which no setting changes.
    timeout_seconds=120,
    steps=(
        "Cline keeps servers and disabled tools in your home folder, so those hold for every project.",
        "In its VS Code extension, see that hooks are enabled in the settings.",
    ),
    check_trust=cline_extension.check_wired,
    variant=_variant,
    tool_switches=tuple(ToolSwitch("item", ("disabledTools",), tool) for tool in _OWN_TOOLS),
    tool_switches_file="global-settings.json",
    works_only_in_workspace=True,
    session_key="taskId",
    tool_names={"fetch_web_content": "WebFetch", "web_search": "WebSearch", "skills": "Skill", "spawn_agent": "Agent"},
    added_to_prompts=r"(?s)^\[SYSTEM\].*",
)
