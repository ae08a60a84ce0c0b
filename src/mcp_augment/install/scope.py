"""Works out which entries a scope (one project, or the user's home) needs in the clients' files."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.clients.absence import NOTICE, REPAIR
from mcp_augment.clients.client import Client
from mcp_augment.clients.records import SettingsEntry, Setup
from mcp_augment.clients.wiring import events_for_rewind, events_in_use, file_names_us
from mcp_augment.config.layers import Layer, compile_sources, errors_in
from mcp_augment.config.loading import imports_claude_hooks
from mcp_augment.config.policy import build_policy
from mcp_augment.config.sources import CLAUDE_SETTINGS, Sources, read_sources, user_claude_settings
from mcp_augment.core import ConfigError, Project, is_within
from mcp_augment.git.queries import Git, find_top
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install.ledger import USER, Choices, ManagedEntry, digest
from mcp_augment.install.service import url_at
from mcp_augment.install.settings_file import canonical


def _folder_variables() -> list[str]:
    """The environment variables that decide where settings files are."""
    return ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", *filter(None, (c.home_variable for c in clients.load_all()))]


class InstallScope(NamedTuple):
    """One project, or all of the user's."""

    project: Project
    is_user: bool = False

    @property
    def name(self) -> str:
        return USER if self.is_user else self.project.root

    @property
    def config_path(self) -> str:
        return self.project.user_config if self.is_user else self.project.config_file()

    def command(self, verb: str) -> str:
        return f"`mcp-augment {verb}{' --user' * self.is_user}`"

    def is_in_project(self, path: str) -> bool:
        root, home = self.project.root, self.project.home
        return not self.is_user and is_within(path, root) and not (is_within(home, root) and is_within(path, home))

    def folder_variables(self) -> dict[str, str]:
        given = {name: self.project.env[name] for name in _folder_variables() if self.project.env.get(name)}
        return given | {"HOME": self.project.home}

    def as_chosen(self, choices: Choices | None) -> "InstallScope":
        """This scope with the folders in use when it was wired, so that setting a variable cannot move our entries."""
        if choices is None or not choices.env:
            return self
        env = {name: value for name, value in self.project.env.items() if name not in _folder_variables()}
        return self._replace(project=Project(self.project.root, choices.env["HOME"], env | dict(choices.env)))


class WiredClient(NamedTuple):
    client: Client
    setup: Setup
    entries: tuple[SettingsEntry, ...]


def layers_of(sources: Sources) -> list[Layer]:
    """Raises ConfigError."""
    layers = compile_sources(sources, GUARDS)
    if errors := errors_in(layers):
        raise ConfigError(errors[0])
    return layers


def layers_on_disk(scope: InstallScope, config: Sources | None = None) -> list[Layer]:
    """The scope's files, trusted or not; or `config` in place of its config. Raises ConfigError."""
    project = scope.project
    layers = layers_of(read_sources(project, [scope.config_path]) if config is None else config)
    if imports_claude_hooks(layers):
        path = user_claude_settings(project) if scope.is_user else os.path.join(project.root, CLAUDE_SETTINGS[0])
        layers += layers_of(read_sources(project, [path]))
    return layers


def is_installed(client: Client, project: Project, bases: Sequence[str]) -> bool:
    """Whether a client's program is on PATH, or its folder is in one of `bases`."""
    folders = (os.path.join(base, folder) for base in bases for folder in client.folders)
    return any(map(project.find_program, client.programs)) or any(map(os.path.exists, folders))


def clients_in(layers: Sequence[Layer]) -> list[str]:
    return list(dict.fromkeys(name for layer in layers for name in layer.config.clients))


def apply_policy(choices: Choices, layers: Sequence[Layer], *, keeps_old_form: bool = False) -> Choices:
    """The same options, with the clients and events that a scope's own layers call for.

    Personal settings are left out, so that a project's files come out the same for everyone. With `keeps_old_form`,
    a client that was wired without the events for `rewind` stays so, and is not out of date for that.
    """
    shared = [layer for layer in layers if layer.source != CLAUDE_SETTINGS[1]]
    policy = build_policy(shared, ())
    # A config that was rewritten without the key must not take the guards away. `clients: []` does that.
    is_listed = any("clients" in layer.config.model_fields_set for layer in shared)
    named = [*(clients_in(shared) if is_listed else choices.events), *choices.local_clients]
    events = {}
    for client in (clients.load(name) for name in CLIENTS if name in named):
        allowed = choices.events.get(client.name, client.events) if keeps_old_form else client.events
        needed = {
            *events_in_use(client, policy),
            *(each for each in events_for_rewind(client, policy) if each in allowed),
        }
        events[client.name] = [event for event in client.events if event in needed]
    configs = [layer.config.as_json() for layer in shared if not layer.is_imported]
    return choices._replace(events=events, policy=digest(canonical(configs).encode()))


def wirings(scope: InstallScope, choices: Choices, *, is_old_form: bool = False) -> Iterator[WiredClient]:
    url = url_at(choices.port) if choices.port else ""
    for name, events in choices.events.items():
        client = clients.load(name)
        known = [event for event in events if event in client.events]
        setup = Setup(scope.project, known, scope.is_user, choices.is_exclusive, url, choices.token, is_old_form)
        # With its own tools switched off, a client can do nothing without us anyway.
        setup = setup._replace(is_required=choices.is_required or choices.is_exclusive, is_local=choices.is_local)
        yield WiredClient(client, setup, tuple(client.entries(setup)))


def wanted(
    scope: InstallScope, choices: Choices, *, is_old_form: bool = False
) -> Iterator[tuple[ManagedEntry, SettingsEntry]]:
    for wiring in wirings(scope, choices, is_old_form=is_old_form):
        for entry in wiring.entries:
            each = entry._replace(is_personal=True) if choices.is_local and scope.is_in_project(entry.path) else entry
            yield ManagedEntry.of(each, is_committed=scope.is_in_project(each.path) and not each.is_personal), each


def refuses_everywhere(scope: InstallScope) -> bool:
    """Whether a committed file has our hook in a form that is required, which counts where no record says so."""
    setup = Setup(scope.project)
    paths = {entry.path for client in clients.load_all() for entry in client.entries(setup) if not entry.is_personal}
    committed = filter(scope.is_in_project, paths)
    return any(file_names_us(path, REPAIR) and not file_names_us(path, NOTICE) for path in committed)


def exclude_line(git: Git, top: str, path: str) -> tuple[str, str]:
    """A repository's `info/exclude`, and the line in it that would match just this path. Raises GitError."""
    exclude = os.path.join(top, git.ask(top, "rev-parse", "--git-path", "info/exclude").removesuffix("\n"))
    return exclude, "/" + re.sub(r"([][*?\\])", r"\\\1", os.path.relpath(path, top))


def exclusion(project: Project, path: str, held: Sequence[ManagedEntry]) -> ManagedEntry | None:
    """Our `info/exclude` line for a personal file, or None if git ignores it without us. Raises GitError."""
    top = find_top(project.root)
    if top is None or not is_within(path, top) or os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        return None
    git = Git(project.env)
    exclude, line = exclude_line(git, top, path)
    entry = ManagedEntry(os.path.realpath(exclude), "line", (), line)
    is_held = any((each.path, each.slot) == (entry.path, entry.slot) for each in held)
    return entry if is_held or not git.ignores(top, path) else None
