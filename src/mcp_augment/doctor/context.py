"""What each check is given and returns. That includes our hooks and servers as found in each client's files."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from mcp_augment.clients.client import BEFORE, Client
from mcp_augment.clients.plugin_files import plugin_entries
from mcp_augment.clients.plugins import InstalledPlugin
from mcp_augment.clients.records import RegisteredHook, SettingsEntry, Setup
from mcp_augment.clients.wiring import SERVER_NAME, file_names_us
from mcp_augment.config.policy import Policy
from mcp_augment.core import ConfigError, Json, Project, decode_text, describe
from mcp_augment.install.scope import is_installed
from mcp_augment.system.settings import list_at, object_at, read_plain_json, read_settings, value_at

_OUR_HOOK = r"""mcp[-_]augment['"]? +hook\b"""
_OUR_SERVER = r"(?s)mcp[-_]augment(?![\w/-]).*\bserve\b"
_STRING = r'"(?:[^"\\]|\\.)*"'
Status = Literal["ok", "note", "warn", "fail"]
SYNC = "Run `mcp-augment sync`."
RESTORE = "Undo the edit, or run `mcp-augment sync`, which says how to go on."


class RegisteredServer(NamedTuple):
    path: str
    name: str
    settings: Json
    is_edited: bool
    is_in_plugin: bool = False


class ClientRegistration(NamedTuple):
    client: Client
    is_installed: bool
    hooks: Sequence[RegisteredHook]
    servers: Sequence[RegisteredServer]
    faults: Sequence[str]
    """Files that name us and cannot be read."""
    plugin: InstalledPlugin | None = None


def cause(error: ConfigError) -> str:
    """Why a file cannot be read, without what the installer adds about leaving it alone."""
    return re.split(r", (?:and|so it) was left alone", str(error))[0]


def repair_of(client: Client, found: RegisteredHook | RegisteredServer) -> str:
    """What to do about a hook or a server that does not work."""
    if client.plugin and found.is_in_plugin:
        return client.plugin.reinstall if found.is_edited else "Put mcp-augment on PATH, or run `mcp-augment init`."
    return RESTORE if found.is_edited else SYNC


def argv_of(settings: Json) -> list[str]:
    command = settings.get("command")
    words = command if isinstance(command, list) else [command] * bool(command)
    return [str(word) for word in (*words, *list_at(settings, "args"))]


def read_wiring(client: Client, project: Project) -> ClientRegistration:
    hooks: dict[tuple[str, str, str | None, tuple[int, int]], RegisteredHook] = {}
    servers: dict[tuple[str, str], RegisteredServer] = {}
    faults = []
    for is_user in (True, False):
        setup = Setup(project, is_user=is_user)
        # Some clients keep an HTTP server, or one clone's, in another file.
        setups = (setup, setup._replace(url="http://127.0.0.1"), setup._replace(is_local=not is_user))
        for entry in (entry for each in setups for entry in client.entries(each)):
            try:
                if re.search(_OUR_HOOK, str(entry.value)):
                    for hook in _hooks(client, setup, entry):
                        hooks.setdefault((hook.path, hook.command, hook.matcher, hook.position), hook)
                elif entry.keys[-1:] == (SERVER_NAME,):
                    servers |= {(each.path, each.name): each for each in _servers(client, project, entry)}
            except ConfigError as error:
                faults += [cause(error)] if file_names_us(entry.path) else []
    is_here = is_installed(client, project, [project.home])
    wiring = ClientRegistration(client, is_here, [*hooks.values()], [*servers.values()], [*dict.fromkeys(faults)])
    try:
        return _with_plugin(wiring, project)
    except ConfigError as error:
        # The file may hold nothing of ours, and `init`'s wiring does not need it.
        return wiring if wiring.hooks else wiring._replace(faults=[*dict.fromkeys((*faults, cause(error)))])


def _with_plugin(wiring: ClientRegistration, project: Project) -> ClientRegistration:
    """Add our plugin, and if the client loads it, its hook and server. Raises ConfigError."""
    client = wiring.client
    plugin = client.plugin.find(project) if client.plugin else None
    if not client.plugin or not plugin or plugin.obstacle:
        return wiring._replace(plugin=plugin)
    hooks, servers = list(wiring.hooks), list(wiring.servers)
    for entry in plugin_entries(client, client.plugin, plugin.folder):
        if entry.keys == ("hooks", *client.events[BEFORE]):
            for hook in _json_hooks(client, Setup(project, is_user=True), entry):
                hooks.append(hook._replace(is_in_plugin=True, is_edited=hook.handler not in entry.value["hooks"]))
        elif entry.kind == "member":
            found = _servers(client, project, entry)
            servers += [each._replace(is_in_plugin=True, is_edited=each.settings != entry.value) for each in found]
    return wiring._replace(hooks=hooks, servers=servers, plugin=plugin)


def _as_written(client: Client, project: Project, events: Sequence[str] = (BEFORE,)) -> list[SettingsEntry]:
    """All that `init` might write, or have written, for a client that starts its own server."""
    setups = (
        Setup(project, events, user, exclusive, is_old_form=old, is_required=required)
        for user, exclusive, old, required in product((False, True), repeat=4)
    )
    return [entry for setup in setups for entry in client.entries(setup)]


def _hooks(client: Client, setup: Setup, entry: SettingsEntry) -> Iterator[RegisteredHook]:
    if entry.path.endswith(".json"):
        yield from _json_hooks(client, setup, entry)
    elif file_names_us(entry.path):
        with open(entry.path, "rb") as file:
            text = decode_text(file.read()).replace("\r\n", "\n")
        commands = dict(re.findall(rf'(?m)^  "(\w+)": ({_STRING})', text))
        events = [event for event in commands if event in client.events] or [BEFORE]
        is_edited = all(each.value != text for each in _as_written(client, setup.project, events))
        if entry.kind == "script":
            yield RegisteredHook(entry.path, setup.is_user, "script", text, is_edited)
            return
        try:
            yield RegisteredHook(entry.path, setup.is_user, "plugin", json.loads(commands.get(BEFORE, '""')), is_edited)
        except ValueError as error:
            raise ConfigError(f"{entry.path} cannot be read ({describe(error)})") from error


def _json_hooks(client: Client, setup: Setup, entry: SettingsEntry) -> Iterator[RegisteredHook]:
    data = (read_plain_json if client.json_comments == "rejected" else read_settings)(entry.path)
    keys = entry.keys if entry.kind == "item" else (*(entry.keys or ("hooks",)), client.events[BEFORE][0])
    written = "".join(e.value if e.kind == "file" else json.dumps(e.value) for e in _as_written(client, setup.project))
    for group_number, group in enumerate(list_at(data, *keys)):
        for number, handler in enumerate(list_at(group, "hooks") or [group]):
            command = value_at(handler, "command") or value_at(handler, "bash")
            if isinstance(command, str) and (re.search(_OUR_HOOK, command) or handler.get("name") == SERVER_NAME):
                is_edited = f": {json.dumps(command)}" not in written
                matcher = None if group.get("matcher") is None else str(group["matcher"])
                place = group_number, number
                yield RegisteredHook(entry.path, setup.is_user, "command", command, is_edited, handler, matcher, place)


def _servers(client: Client, project: Project, entry: SettingsEntry) -> Iterator[RegisteredServer]:
    written = [argv_of(each.value) for each in _as_written(client, project) if isinstance(each.value, dict)]
    for name, settings in object_at(read_settings(entry.path), *entry.keys[:-1]).items():
        if isinstance(settings, dict) and (name == SERVER_NAME or re.search(_OUR_SERVER, " ".join(argv_of(settings)))):
            is_edited = argv_of(settings) not in written or any(map(settings.get, ("env", "environment", "cwd")))
            yield RegisteredServer(entry.path, name, settings, is_edited)


class Check(NamedTuple):
    topic: str
    status: Status
    text: str
    fix: str = ""
    """Every warning and failure has one."""
    client: str = ""
    is_skipping: bool = False
    """The client does not run our hook, however well that works."""
    found_version: str = ""


class DoctorContext(NamedTuple):
    project: Project
    policy: Policy
    wirings: Sequence[ClientRegistration]
    """One for each client that we know."""
    is_for_agent: bool
