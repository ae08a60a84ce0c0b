"""Cascade, the agent of Windsurf before it became Devin, from its documentation. A hook can only block, by status 2."""

from collections.abc import Iterator

from mcp_augment.clients import tools, wiring
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.core import Call, Json

_ACTIONS = ("run_command", "read_code", "write_code", "mcp_tool_use")


def _calls(action: str, info: Json) -> tuple[Call, ...]:
    if action == "run_command":
        return (Call("Bash", {"command": info["command_line"]}, info.get("cwd") or "."),)
    if action == "mcp_tool_use":
        tool = "mcp__{mcp_server_name}__{mcp_tool_name}".format(**info)
        return (Call(tool, info.get("mcp_tool_arguments") or {}, "."),)
    path = {"file_path": info["file_path"]}
    if action == "read_code":
        return (Call("Read", path, "."),)
    return tuple(
        Call("Edit", path | edit, ".")
        if edit.get("old_string")
        else Call("Write", path | {"content": edit.get("new_string", "")}, ".")
        for edit in info.get("edits") or [{}]
    )


def _decode(payload: Json, registered_for: str) -> Event:
    when, _, action = payload["agent_action_name"].partition("_")
    if action not in _ACTIONS:
        return Event(NOTHING)
    calls = _calls(action, payload["tool_info"])
    if tools.is_ours(calls[0].tool, "mcp__mcp-augment__"):
        return Event(BEFORE if when == "pre" else AFTER, is_ours=True)
    event = Event(BEFORE, payload.get("trajectory_id", ""), action, payload["tool_info"], calls)
    return event if when == "pre" else tools.with_output(event, "")


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.action == "deny":
        return ClientReply(stderr=outcome.reason + "\n", exit_code=2)
    return ClientReply(outcome.message and outcome.message + "\n")


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    own_folder = f"{setup.project.home}/.codeium/windsurf"
    local = wiring.stdio_server(setup, "--anywhere")
    server = wiring.http_server(setup, setup.token, url_key="serverUrl") if setup.url else local
    yield wiring.server_entry(f"{own_folder}/mcp_config.json", server)
    path = f"{own_folder}/hooks.json" if setup.is_user else f"{setup.project.root}/.windsurf/hooks.json"
    for event in setup.events:
        command = wiring.in_sh(wiring.hook_command("windsurf", event, setup, wiring.KEEP_EXIT_2, has_switch=False))
        for name in CLIENT.events[event]:
            yield SettingsEntry(path, "item", ("hooks", name), {"command": command, "show_output": True})


def _shell_event(command: str, folder: str) -> Json:
    info = {"command_line": command, "cwd": folder}
    return {"agent_action_name": "pre_run_command", "trajectory_id": "doctor", "tool_info": info}


CLIENT = Client(
    "windsurf",
    "Windsurf",
    "",
    programs=("windsurf",),
    folders=(".windsurf", ".codeium/windsurf"),
    settings_endings=("mcp_config.json", ".windsurf/hooks.json", "windsurf/hooks.json"),
    settings_folders=(".windsurf",),
    events={BEFORE: tuple(f"pre_{each}" for each in _ACTIONS), AFTER: tuple(f"post_{each}" for each in _ACTIONS)},
    context_events=(),
    blocked_events=(BEFORE,),
    decode=_decode,
    encode=_encode,
    entries=_entries,
    shell_event=_shell_event,
    shows_messages=True,
    # Its documentation names no limit.
    timeout_seconds=60,
    steps=(
        "Windsurf keeps servers in your home folder. If it starts ours outside the project, use `init --http`.",
        "This guards only Cascade. For Devin Desktop's own agent, run `mcp-augment init --client devin`.",
    ),
    session_key="trajectory_id",
    hook_shell="bash",
)
