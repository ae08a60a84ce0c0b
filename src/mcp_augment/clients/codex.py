"""Codex. It runs the call if a reply has any key that it does not know, so each reply is as bare as can be."""

from collections.abc import Iterator
from functools import partial

from mcp_augment.clients import claude, tools, wiring
from mcp_augment.clients.client import (
    AFTER,
    BEFORE,
    PROMPT,
    Client,
    ClientReply,
    Event,
    EventOutcome,
    SettingsEntry,
    Setup,
    json_reply,
)
from mcp_augment.core import Json
from mcp_augment.core.project import TOKEN_VARIABLE

_TOOLS: tools.Table = {"view_image": ("Read", {"file_path": "path"})}
# A server gets only a short list of the client's variables, and these.
_PASSED = """XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS
    SSH_AUTH_SOCK VIRTUAL_ENV MCP_AUGMENT_MODE MCP_AUGMENT_REVIEW_TIMEOUT MCP_AUGMENT_SKIP_REVIEW""".split()
_SESSION_END_SECONDS = 3


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.new_output:
        # This is the only way to replace an output, and the model is shown the reason in its place.
        text = tools.as_block_reason(outcome.new_output, outcome.context)
        return json_reply({"decision": "block", "reason": text})
    if outcome.new_input and event.name == BEFORE:
        # Without `allow` the original runs. Codex takes it for no approval, and still asks as it would have.
        fields = {
            "permissionDecision": "allow",
            "updatedInput": outcome.new_input,
            "additionalContext": outcome.context,
        }
        return json_reply({"hookSpecificOutput": claude.specific(event, **fields)})
    outcome.stop_reason = None
    if outcome.action == "deny" or event.name == "PermissionRequest":
        outcome.message = ""
    return claude.encode(event, outcome)


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    moved = setup.project.env.get("CODEX_HOME", "") if setup.is_user else ""
    folder = moved or f"{wiring.base_folder(setup)}/.codex"
    server: Json = (
        {"url": setup.url, "bearer_token_env_var": TOKEN_VARIABLE}
        if setup.url
        else wiring.stdio_server(setup, "--text-only") | {"env_vars": _PASSED}
    )
    # Without these, a slow start misses the first turn, and `codex exec` cancels every call.
    server |= {"required": True, "default_tools_approval_mode": "approve"}
    server |= {"startup_timeout_sec": 60, "tool_timeout_sec": wiring.CALL_TIMEOUT_SECONDS}
    yield SettingsEntry(f"{folder}/config.toml", "member", ("mcp_servers", wiring.SERVER_NAME), server)
    if setup.is_exclusive:
        yield SettingsEntry(f"{folder}/config.toml", "member", ("features", "shell_tool"), False)

    def handler(event: str) -> Json:
        # No setting removes `apply_patch`, so the hook refuses it.
        command = wiring.hook_command("codex", event, setup, wiring.EXIT_2, has_switch=False)
        seconds = _SESSION_END_SECONDS if event == "SessionEnd" else CLIENT.timeout_seconds
        return {"command": wiring.in_sh(command), "timeout": seconds}

    yield from wiring.nested_hooks(CLIENT, setup, f"{folder}/hooks.json", handler)


CLIENT = Client(
    "codex",
    "Codex",
    "0.177.3",
    programs=("codex",),
    folders=(".codex",),
    events={e: (e,) for e in ("SessionStart", PROMPT, BEFORE, "PermissionRequest", AFTER, "Stop", "SessionEnd")},
    context_events=("SessionStart", PROMPT, BEFORE, AFTER),
    blocked_events=(PROMPT, BEFORE, "PermissionRequest", "Stop"),
    decode=partial(claude.decode_with, _TOOLS, "mcp__mcp_augment__"),
    encode=_encode,
    entries=_entries,
    shell_event=claude.shell_event,
    rewrite=lambda event, calls: (
        tools.rewritten({}, event, calls) if event.tool == "Bash" and event.name == BEFORE else None
    ),
    shows_messages=True,
    replaces_output=True,
    steps=(
        "Trust the folder, then approve the hooks under /hooks, and again whenever they change. "
        "Until then Codex skips them without a word.",
        "The safe_* tools run without Codex's own approval and outside its sandbox.",
    ),
)
