"""Grok, from a third party's measurements. Its hooks have Claude Code's format."""

import json
from collections.abc import Iterator, Sequence

from mcp_augment.clients import claude, facts, trust, wiring
from mcp_augment.clients.client import BEFORE, Client, Event
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup, TrustReport
from mcp_augment.core import CallError, Json, Project
from mcp_augment.system.settings import object_at, read_settings, value_at


def _decode(payload: Json, registered_for: str) -> Event:
    spelt = str(payload.get("hook_event_name") or payload.get("hookEventName") or registered_for)
    name = next((event for event in CLIENT.events if event.lower() == spelt.replace("_", "").lower()), "none")
    if payload.get("toolInputTruncated") and name == BEFORE:
        raise CallError("Grok cut the tool's input short; send it in smaller parts, or through the safe_* tools")
    camel_case = {"session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolInput"}
    named = {ours: payload[theirs] for ours, theirs in camel_case.items() if theirs in payload}
    as_claudes = named | payload | {"hook_event_name": name}
    return claude.decode_with(CLIENT.tools, "mcp-augment__", as_claudes, registered_for)


def _entries(setup: Setup) -> Iterator[SettingsEntry]:
    folder = f"{wiring.base_folder(setup)}/.grok"
    server = {"url": setup.url, **wiring.bearer("${%s}")} if setup.url else wiring.stdio_server(setup)
    yield wiring.server_entry(f"{folder}/config.toml", server, "mcp_servers")

    def handler(event: str) -> Json:
        command = wiring.hook_command("grok", event, setup, wiring.EXIT_2, has_switch=False)
        return {"command": wiring.in_sh(command), "timeout": CLIENT.timeout_seconds}

    hooks = {entry.keys[-1]: [entry.value] for entry in wiring.nested_hooks(CLIENT, setup, "", handler)}
    yield SettingsEntry(f"{folder}/hooks/mcp-augment.json", "file", (), json.dumps({"hooks": hooks}, indent=2) + "\n")


def _check_trust(project: Project, hooks: Sequence[RegisteredHook]) -> Iterator[TrustReport]:
    folders = object_at(read_settings(f"{project.home}/.grok/trusted_folders.toml"), "folders")
    if not (any(hook.is_user for hook in hooks) or value_at(trust.for_nearest_folder(project, folders), "trusted")):
        text = "The folder is not trusted, so Grok skips its hooks."
        yield trust.awaiting_approval(text, "Run /hooks-trust in Grok.")


CLIENT: Client = Client(
    **facts.load("grok"),
    decode=_decode,
    encode=claude.encode,
    entries=_entries,
    check_trust=_check_trust,
    sent=lambda payload: "hookEventName" in payload,
)
