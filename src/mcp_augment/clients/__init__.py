"""The registry of clients, and where they keep their files. Each has a module here with a `Client` named CLIENT."""

import importlib
import os
import re
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

from mcp_augment.clients.client import Client, Event
from mcp_augment.config.tool_names import ANY_SERVER
from mcp_augment.core import Json, is_within, real

CLIENTS = tuple("claude codex gemini kilo opencode cline cursor devin windsurf copilot antigravity grok".split())


def load(name: str) -> Client:
    """The adapter for one of `CLIENTS`."""
    client: Client = importlib.import_module(f"{__name__}.{name}").CLIENT
    return client


@cache
def load_all() -> tuple[Client, ...]:
    return tuple(map(load, CLIENTS))


def sender(registered: str, payload: Json, env: Mapping[str, str] = MappingProxyType({})) -> Client:
    """The client that sent an event to a hook registered for `registered`. Some clients also run others' hooks."""
    others = [client for client in load_all() if registered in client.also_runs_hooks_of]
    senders = [client for client in others if client.sent(payload)]
    # Claude Code inherits the variables of a client that started it. It always names its transcript.
    if "transcript_path" not in payload:
        senders += [client for client in others if env.get(client.hook_variable)]
    client = senders[0] if senders else load(registered)
    return client.variant(payload) or client


def read_event(client: Client, payload: Json, registered_for: str, env: Mapping[str, str], cwd: str) -> Event:
    """Decode a payload, given the environment and folder in which the client ran the hook. Raises as `decode` does."""
    event = client.decode(payload, registered_for)
    if client.workspace_variable:
        event = event._replace(workspace=env.get(client.workspace_variable, ""))
    if client.works_only_in_workspace and not is_within(real(cwd), real(os.path.join(cwd, event.workspace))):
        calls = (call._replace(cwd=os.path.normpath(os.path.join(event.workspace, call.cwd))) for call in event.calls)
        event = event._replace(calls=tuple(calls))
    return event


def claude_names(client: Client, tool: str) -> list[str]:
    """What Claude Code would call a client's tool. `a_b_c` may be two tools, so each way to part it is given."""
    if tool in client.tool_names:
        return [client.tool_names[tool]]
    prefix, _, separator = client.mcp_spelling.removesuffix("TOOL").partition("SERVER")
    if not client.mcp_spelling or tool.startswith("mcp__") or not tool.startswith(prefix):
        return []
    rest = tool[len(prefix) : 300]
    if not separator:
        return [f"mcp__{ANY_SERVER}__{rest}"]
    return [f"mcp__{rest[: at.start()]}__{rest[at.end() :]}" for at in re.finditer(f"(?<=.){separator}(?=.)", rest)]


@cache
def settings_endings() -> tuple[str, ...]:
    """How the paths of settings files end, each with a leading slash. Cached, as guards ask on every write."""
    return tuple(dict.fromkeys(f"/{ending}" for client in load_all() for ending in client.settings_endings))


@cache
def settings_folders() -> tuple[str, ...]:
    """The folders of settings, relative to a project or the home folder."""
    return tuple(folder for client in load_all() for folder in client.settings_folders)


@cache
def work_folders() -> tuple[str, ...]:
    """Where agents keep plans, memory and scratch work, relative to the home folder."""
    return tuple(folder for client in load_all() for folder in client.work_folders)
