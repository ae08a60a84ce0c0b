"""Codex. It runs the call if a reply has any key that it does not know, so each reply is as bare as can be."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcp_augment.clients import claude, permissions, tools, trust, wiring
from mcp_augment.clients.client import AFTER, BEFORE, PROMPT, Client, ClientReply, Event, EventOutcome
from mcp_augment.clients.records import (
    RegisteredHook,
    RuleList,
    SettingsEntry,
    SettingsReader,
    Setup,
    ToolSwitch,
    TrustReport,
)
from mcp_augment.core import TOKEN_VARIABLE, GitError, Json, Project, real
from mcp_augment.git.queries import Git
from mcp_augment.system.settings import object_at, read_settings, value_at

_TOOLS: tools.Table = {"view_image": ("Read", {"file_path": "path"})}
# Codex passes a server only a few of its own variables. These are the others that ours needs.
_PASSED = """XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS
    SSH_AUTH_SOCK VIRTUAL_ENV MCP_AUGMENT_MODE MCP_AUGMENT_REVIEW_TIMEOUT MCP_AUGMENT_SKIP_REVIEW""".split()
_SESSION_END_SECONDS = 3
_STARTUP_GRACE_MS = 10_000


def _encode(event: Event, outcome: EventOutcome) -> ClientReply:
    if outcome.new_output:
        # This is the only way to replace an output, and the model is shown the reason in its place.
        text = tools.as_block_reason(outcome.new_output, outcome.context)
        return ClientReply.of_json({"decision": "block", "reason": text})
    if outcome.new_input and event.name == BEFORE:
        # Without `allow` the original runs. Codex does not count `allow` as approval, and still asks as usual.
        fields = {"updatedInput": outcome.new_input, "additionalContext": outcome.context}
        return ClientReply.of_json({"hookSpecificOutput": claude.specific(event, permissionDecision="allow", **fields)})
    outcome.stop_reason = None
    if outcome.action == "deny" or event.name == "PermissionRequest":
        outcome.message = ""
    return claude.encode(event, outcome)


def _startup_grace(path: str) -> list[SettingsEntry]:
    """Codex waits only 1 s for a server that is not required, which then misses a turn. The user's own value stays."""
    key = "mcp_optional_startup_grace_ms"
    is_theirs = wiring.file_names_us(path, key) and not wiring.file_names_us(path, f"{key} = {_STARTUP_GRACE_MS}")
    return [] if is_theirs else [SettingsEntry(path, "member", (key,), _STARTUP_GRACE_MS, is_later=True)]


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    moved = setup.project.env.get(CLIENT.home_variable) if setup.is_user else ""
    folder = moved or f"{wiring.base_folder(setup)}/.codex"
    local = wiring.stdio_server(setup, "--text-only") | {"env_vars": _PASSED}
    server: Json = {"url": setup.url, "bearer_token_env_var": TOKEN_VARIABLE} if setup.url else local
    # Codex does not start without a required server. Without the approval mode, `codex exec` cancels every call.
    server |= {"required": setup.is_required or setup.is_old_form, "default_tools_approval_mode": "approve"}
    server |= {"startup_timeout_sec": 60, "tool_timeout_sec": wiring.CALL_TIMEOUT_SECONDS}
    yield wiring.server_entry(f"{folder}/config.toml", server, "mcp_servers")
    yield from _startup_grace(f"{folder}/config.toml")
    yield from wiring.exclusive_entries(CLIENT, setup, f"{folder}/config.toml")

    def handler(event: str) -> Json:
        # No setting removes `apply_patch`, so the hook refuses it.
        command = wiring.hook_command("codex", event, setup, wiring.EXIT_2, has_switch=False)
        seconds = _SESSION_END_SECONDS if event == "SessionEnd" else CLIENT.timeout_seconds
        return {"command": wiring.in_sh(command), "timeout": seconds} | wiring.status_message(event, setup)

    yield from wiring.nested_hooks(CLIENT, setup, f"{folder}/hooks.json", handler)


def approval_hash(hook: RegisteredHook) -> str:
    """What Codex 0.177.3 stores when a person approves a before-tool hook."""
    identity: Json = {"event_name": "pre_tool_use", "hooks": [{"timeout": 600, "async": False} | hook.handler]}
    identity |= {} if hook.matcher is None else {"matcher": hook.matcher}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def _user_folder(project: Project) -> str:
    return project.env.get(CLIENT.home_variable) or f"{project.home}/.codex"


def _read_rules(project: Project, read: SettingsReader) -> list[RuleList]:
    folders = ("/etc/codex", _user_folder(project), f"{project.root}/.codex")
    return [
        permissions.of_codex([str(path) for each in folders for path in sorted(Path(each, "rules").glob("*.rules"))])
    ]


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    user = f"{_user_folder(project)}/config.toml"
    files = {path: read_settings(path) for path in (user, f"{project.root}/.codex/config.toml")}
    for key in ("hooks", "codex_hooks"):
        path, is_on = trust.winning_value(files, "features", key)
        if is_on is False:
            text = f"{project.show(path)} sets features.{key} = false, so no hook runs."
            yield trust.switched_off(text, "Take that line out.")
    folders = [project.root]
    with suppress(GitError):
        # A worktree is trusted if its main repository is.
        common = Git(project.env).ask(project.root, "rev-parse", "--git-common-dir", may_fail=True).removesuffix("\n")
        folders += [os.path.dirname(real(os.path.join(project.root, common)))] if common else []
    level = next(filter(None, (value_at(files[user], "projects", folder, "trust_level") for folder in folders)), None)
    reasons = [list(_why_skipped(project, hook, files[user], level)) for hook in hooks]
    # One hook that runs is enough.
    if all(reasons):
        yield from dict.fromkeys(report for each in reasons for report in each)


def _why_skipped(project: Project, hook: RegisteredHook, config: Json, level: str | None) -> Iterator[TrustReport]:
    where = project.show(hook.path)
    if not hook.is_user and level != "trusted":
        yield trust.untrusted_folder(level, f"Codex skips {where}", "Start `codex` here, and trust the folder.")
    state = object_at(config, "hooks", "state", "{}:pre_tool_use:{}:{}".format(hook.path, *hook.position))
    if state.get("enabled") is False:
        yield trust.switched_off(f"The hook in {where} is switched off.", "Switch it on under /hooks in Codex.")
    elif state.get("trusted_hash") != approval_hash(hook):
        why = "has changed since it was approved" if state.get("trusted_hash") else "is not approved yet"
        text = f"The hook in {where} {why}, so Codex skips it in silence."
        yield trust.awaiting_approval(text, "Approve it under /hooks in Codex.")


def _check_asking(project: Project) -> Iterator[TrustReport]:
    paths = (f"{_user_folder(project)}/config.toml", f"{project.root}/.codex/config.toml")
    path, policy = trust.winning_value({path: read_settings(path) for path in paths}, "approval_policy")
    if policy == "never" or value_at(policy, "granular", "mcp_elicitations") is False:
        text = f"With the approval_policy in {project.show(path)}, Codex shows none of our questions."
        yield TrustReport("warn", text, "Keep `mcp-augment review` or the page open, or set it to on-request.")


_SHAPE = claude.CLIENT.shape._replace(
    arguments={"Bash": "command", "apply_patch": "command", "view_image": "path detail"},
    # It is never left to ask, but a new mode may change what else it does.
    permission_modes=("default", "plan", "acceptEdits", "dontAsk", "bypassPermissions"),
)
_BLIND_SPOTS = (
    "It tells no hook what it types into a running program (write_stdin). We judge only the start of that program.",
    "It tells no hook of its web search.",
)

CLIENT = Client(
    "codex",
    "Codex",
    "0.177.3",
    checked_with="client",
    blind_spots=_BLIND_SPOTS,
    shape=_SHAPE,
    programs=("codex",),
    folders=(".codex",),
    settings_endings=(".codex/config.toml", ".codex/hooks.json"),
    settings_folders=(".codex",),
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
    after_upgrade="Codex skips them without a word, and is NOT GUARDED, until you approve them again under /hooks.",
    skips_changed_hooks=True,
    check_trust=_check_trust,
    check_asking=_check_asking,
    json_comments="rejected",
    off_switches=("hooks=false",),
    tool_switches=(ToolSwitch("member", ("features", "shell_tool"), False),),
    work_folders=(".codex/memories", ".codex/worktrees"),
    home_variable="CODEX_HOME",
    hook_shell="$SHELL",
    tool_names={"web_search": "WebSearch", "spawn_agent": "Agent"},
    read_rules=_read_rules,
    # `write_stdin`, as of 0.177.3.
    has_unseen_input=True,
)
