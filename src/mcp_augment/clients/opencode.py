"""OpenCode, whose hooks are a JavaScript plugin. Ours hands each handler's arguments to the native hook."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from mcp_augment.clients import permissions, tools, trust, wiring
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
from mcp_augment.core import Json, Project, decode_text
from mcp_augment.system.settings import parse_settings

_PATH = {"file_path": "filePath"}
_TOOLS: tools.Table = {
    # The other two shells are Kilo's, as are the notebooks.
    **dict.fromkeys(("bash", "background_process", "interactive_terminal"), ("Bash", {"cwd": "workdir"})),
    "notebook_read": ("Read", {"file_path": "path"}),
    "notebook_edit": ("NotebookEdit", {"file_path": "path"}),
    "read": ("Read", _PATH),
    "write": ("Write", _PATH),
    "edit": ("Edit", _PATH | {"old_string": "oldString", "new_string": "newString", "replace_all": "replaceAll"}),
    "multiedit": ("MultiEdit", _PATH),
    "grep": ("Grep", {"glob": "include"}),
}
_NAMES = {"webfetch": "WebFetch", "websearch": "WebSearch", "codesearch": "WebSearch", "glob": "Glob", "task": "Agent"}
_NAMES |= {"skill": "Skill", "todowrite": "TodoWrite", "send_file": "SendUserFile"}
# Its own and Kilo's, which are spelt like a server's.
_WITH_UNDERSCORE = """plan_enter plan_exit open_plan repo_clone repo_overview background_process interactive_terminal
    board_post board_read schedule_wakeup cancel_wakeup kilo_local_recall kilo_memory_recall kilo_memory_save
    agent_manager agent_manager_models browser_open generate_image notebook_execute notify_user""".split()
_SESSION_EVENTS = {"session.created": "SessionStart", "session.idle": "Stop"}
_COMMANDS = "{/* commands */}"
_OLD_PLUGIN_SHA256 = "be0a4aab62a1459ae00f9ff08451e52057889bfc16adb87fc189f405ad99eb55"


def _decode(payload: Json, registered_for: str) -> Event:
    if "type" in payload:
        name = _SESSION_EVENTS.get(payload["type"], NOTHING)
        fields: Json = {"source": "startup"} if name == "SessionStart" else {"stop_hook_active": False}
        return Event(name, payload["properties"].get("sessionID", ""), fields=fields)
    given, output = payload["input"], payload["output"]
    session = given.get("sessionID", "")
    if "parts" in output:
        return Event(PROMPT, session, fields={"prompt": tools.flattened(output["parts"])})
    tool, is_after = given["tool"], "args" in given
    if tools.is_ours(tool, "mcp-augment_"):
        return Event(AFTER if is_after else BEFORE, is_ours=True)
    arguments = given["args"] if is_after else output["args"]
    calls = tools.calls_of(_TOOLS, tool, arguments, ".")
    fields = {"tool_use_id": given.get("callID", "")}
    event = Event(BEFORE, session, tool, arguments, calls, fields=fields, payload=payload)
    if not is_after:
        return event
    status = (output.get("metadata") or {}).get("exit")
    return tools.with_output(event, tools.flattened(output), exit_code=status if isinstance(status, int) else 0)


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.action == "deny":
        return ClientReply(stderr=outcome.reason + "\n", exit_code=2)
    output = outcome.new_output and tools.text_of(outcome.new_output)
    answer = {"args": outcome.new_input, "output": output, "context": outcome.context}
    return ClientReply.of_json(answer | {"toast": outcome.message})


def user_folder(name: str, project: Project) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(project.user_config)), name)


def entries(name: str, setup: Setup, *, prefers_root: bool = True) -> Iterator[SettingsEntry]:
    """For OpenCode or a fork, with the server first. A project's file is in its root or in the client's folder."""
    root = setup.project.root
    folder = user_folder(name, setup.project) if setup.is_user else f"{root}/.{name}"
    places = [folder] if setup.is_user else [root, folder] if prefers_root else [folder, root]
    places = [folder] if setup.is_local else places
    candidates = [f"{place}/{name}.{ending}" for place in places for ending in ("json", "jsonc")]
    path = next((each for each in candidates if os.path.exists(each)), candidates[0])
    local: Json = {"type": "local", "command": wiring.server_command(setup)}
    server = wiring.http_server(setup, "{env:%s}", "remote") if setup.url else local
    yield wiring.server_entry(path, server | {"timeout": wiring.CALL_TIMEOUT_SECONDS * 1000}, "mcp")
    yield from wiring.exclusive_entries(CLIENT, setup, path)
    commands = {event: wiring.hook_command(name, event, setup, wiring.KEEP_EXIT_2) for event in setup.events}
    path = f"{folder}/plugins/mcp-augment.js"
    yield SettingsEntry(path, "file", (), _plugin(path, setup).replace(_COMMANDS, json.dumps(commands, indent=2)))


def _plugin(path: str, setup: Setup) -> str:
    """The plugin without its commands. We keep only a hash of the old form, so its text is taken from `path`."""
    if setup.is_old_form and wiring.file_names_us(path):
        text = decode_text(Path(path).read_bytes()).replace("\r\n", "\n")
        text = re.sub(r"(?s)(?<=const COMMANDS = )\{.*?\n\}", _COMMANDS, text, count=1)
        if hashlib.sha256(text.encode()).hexdigest() == _OLD_PLUGIN_SHA256:
            return text
    return Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")


def check_trust(prefix: str, project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    """`prefix` starts the names of the client's environment variables."""
    is_project_only = not any(hook.is_user for hook in hooks)
    for ending in ["PURE"] + ["DISABLE_PROJECT_CONFIG"] * is_project_only:
        if trust.is_set(project, variable := f"{prefix}_{ending}"):
            yield trust.switched_off(f"{variable} is set, so our plugin is not loaded.", "Unset it.")


def config_paths(names: Sequence[str], project: Project) -> list[str]:
    """Where it may have config, in the order in which it reads them.

    `names` are those under which the client looks for its files. The last is its own.
    """
    variable, env = names[-1].upper(), project.env
    in_user_folder = [user_folder(names[-1], project)]
    in_project = [project.root, *(f"{project.root}/.{name}" for name in names), env.get(f"{variable}_CONFIG_DIR")]

    def files_in(folders: Sequence[str | None]) -> list[str]:
        return [f"{each}/{name}.{end}" for each in folders if each for name in names for end in ("json", "jsonc")]

    paths = [f"{in_user_folder[0]}/config.json", *files_in(in_user_folder), env.get(f"{variable}_CONFIG")]
    return [path for path in (*paths, *files_in(in_project)) if path]


def read_rules(names: Sequence[str], project: Project, read: SettingsReader) -> list[RuleList]:
    variable, env = names[-1].upper(), project.env
    files = {path: read(path) for path in config_paths(names, project)}
    files[f"${variable}_CONFIG_CONTENT"] = parse_settings(env.get(f"{variable}_CONFIG_CONTENT", ""), "the config")
    files[f"${variable}_PERMISSION"] = {
        "permission": parse_settings(env.get(f"{variable}_PERMISSION", ""), "the rules")
    }
    return permissions.of_opencode(files, project)


def _shell_event(command: str, folder: str) -> Json:
    return {"input": {"tool": "bash", "sessionID": "doctor"}, "output": {"args": {"command": command}}}


_SHAPE = PayloadShape(
    # Some of these are Kilo's.
    arguments={
        "bash": "command timeout workdir description",
        "background_process": "action command id workdir description ready inherit persistent",
        "read": "filePath offset limit",
        "write": "filePath content",
        "edit": "filePath oldString newString replaceAll",
        "apply_patch": "patchText",
        "grep": "pattern path include context limit literal ignoreCase",
    },
    output=lambda payload: payload["output"].get("output", payload["output"].get("content")),
)
_BLIND_SPOTS = ("It tells our plugin nothing after a tool that failed, so that error is not masked.",)

CLIENT = Client(
    "opencode",
    "OpenCode",
    "1.19.5",
    checked_with="client",
    blind_spots=_BLIND_SPOTS,
    shape=_SHAPE,
    programs=("opencode",),
    folders=(".opencode", ".config/opencode"),
    settings_endings=("opencode.json", "opencode.jsonc", "plugins/mcp-augment.js"),
    settings_folders=(".opencode",),
    events={
        "SessionStart": ("session.created",),
        PROMPT: ("chat.message",),
        BEFORE: ("tool.execute.before",),
        AFTER: ("tool.execute.after",),
        "Stop": ("session.idle",),
    },
    context_events=("SessionStart", PROMPT, BEFORE, AFTER),
    blocked_events=(PROMPT, BEFORE),
    decode=_decode,
    encode=_encode,
    entries=partial(entries, "opencode"),
    shell_event=_shell_event,
    rewrite=partial(tools.rewritten, _TOOLS),
    replaces_output=True,
    check_trust=partial(check_trust, "OPENCODE"),
    json_comments="accepted",
    tool_switches=tuple(ToolSwitch("member", ("permission", tool), "deny") for tool in ("bash", "edit", "read")),
    work_folders=(".local/share/opencode/plans",),
    session_key="sessionID",
    mcp_spelling="SERVER_TOOL",
    tool_names=_NAMES | {name: name for name in _WITH_UNDERSCORE},
    read_rules=partial(read_rules, ("opencode",)),
    # Our plugin sees to this itself.
    sends_events_once=True,
)
