"""Decides which copy of each config file is in force, and whether the person's off switch overrides them."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import MappingProxyType

from mcp_augment.config.kept_scripts import keep_missing
from mcp_augment.config.layers import Layer, compile_sources, errors_in, warnings_in
from mcp_augment.config.models.file import Features
from mcp_augment.config.models.guards import GuardSpec
from mcp_augment.config.policy import SELF_PROTECT, Policy, build_policy, settings_of
from mcp_augment.config.scripts import all_pins, files_at
from mcp_augment.config.sources import CLAUDE_SETTINGS, Sources, as_stored, read_sources, user_claude_settings
from mcp_augment.config.trust_record import is_table_of, read_trusted, trust_path
from mcp_augment.config.trusted_command import script_notices
from mcp_augment.core import CONFIG_NAMES, ConfigError, Json, Project, StateError
from mcp_augment.git.repository import main_project, shared_state_folder
from mcp_augment.system.storage import read_record, write_record

_RUN_SESSIONS_ON = "The user can restore them with `mcp-augment sessions on`."
_STORE_AGAIN = "The user can store it again with `mcp-augment trust`."
_RUN_TRUST = "The user can review it and put it in force with `mcp-augment trust`."


def watched_files(project: Project) -> list[str]:
    """Every file whose change can change the policy."""
    in_project = [os.path.join(project.root, name) for name in (*CONFIG_NAMES, *CLAUDE_SETTINGS)]
    trusted = [trust_path(each) for each in (project, main_project(project)) if each]
    return [project.user_config, user_claude_settings(project), *trusted, *switch_paths(project), *in_project]


@dataclass(frozen=True)
class _PolicyInputs:
    """Layers cannot be hashed, so they are compared by what they were made from."""

    files: tuple[object, ...]
    pins: str
    guards: tuple[GuardSpec, ...]
    layers: Sequence[Layer] = field(compare=False)


@lru_cache(maxsize=64)
def _remembered_policy(inputs: _PolicyInputs) -> Policy:
    return build_policy(inputs.layers, inputs.guards)


class Loader:
    """Reads the files anew on every call. Only what is computed from their text is remembered."""

    def __init__(self, project: Project, guards: Sequence[GuardSpec], last_trusted: Json | None = None) -> None:
        self.last_trusted = last_trusted
        """The trusted copy that this process saw last, which stays in force if its file goes missing."""
        self.may_write = True
        """Whether it stores the last good copy of the user's files, and copies of trusted scripts."""
        self._project = project
        self._guards = guards
        self._notices: list[str] = []
        self._errors: list[str] = []

    def policy(self) -> Policy:
        """The policy in force. A file with a fault is replaced by its last good copy, or can only tighten."""
        project = self._project
        layers = self.user_layers()
        try:
            trusted = read_trusted(project, may_write=self.may_write)
        except StateError as error:
            refusal = f"The trusted policy cannot be loaded: {error}. {_STORE_AGAIN}"
            return build_policy(layers, self._guards)._replace(trust="changed", refusal=refusal)
        if trusted is None and self.last_trusted:
            effect = "the trusted copy stays in force only until this server ends"
            self._notices.append(f"{trust_path(project)} has gone, and {effect}. {_STORE_AGAIN}")
        trusted = self.last_trusted = trusted or self.last_trusted
        trust, project_layers = self._project_layers(trusted, imports_claude_hooks(layers))
        layers += project_layers
        if imports_claude_hooks(layers):
            layers[:0] = self._own_file(user_claude_settings(project), "user-claude-settings")
        key = tuple((each.source, each.text, each.is_users, each.may_loosen, each.may_run) for each in layers)
        policy = _remembered_policy(_PolicyInputs(key, repr(trusted and trusted["pins"]), tuple(self._guards), layers))
        if mode := project.env.get("MCP_AUGMENT_MODE", "").strip().lower():
            if mode in ("auto", "hitl", "manual"):
                policy = policy._replace(settings=policy.settings.replace(mode=mode))
            else:
                self._notices.append(f"MCP_AUGMENT_MODE={mode} is not auto, hitl or manual, and is ignored.")
        return policy._replace(trust=trust, notices=tuple(self._notices), errors=tuple(self._errors))

    def enforced(self) -> Policy:
        """The policy that calls are judged by: without most of its checks while the person's off switch is set."""
        return _as_switched(self.policy(), self._project)

    def user_layers(self) -> list[Layer]:
        return self._own_file(self._project.user_config, "user-config")

    def proposal(self, user_imports: bool, trusted: Sources) -> tuple[Sources, list[Layer]]:
        """The project's files as they are now, and their layers. Raises ConfigError if one cannot be read."""
        project = self._project
        sources, layers = self._read([project.config_file()], trusted)
        given = layers[0].config.settings.given() if layers else {}
        if not given.get("import_claude_hooks", user_imports):
            return sources, layers
        claude, imported = self._read([os.path.join(project.root, name) for name in CLAUDE_SETTINGS], trusted)
        return sources | claude, layers + imported

    def _read(self, paths: Sequence[str], stored: Sources) -> tuple[Sources, list[Layer]]:
        sources = as_stored(read_sources(self._project, paths), stored)
        return sources, compile_sources(sources, self._guards)

    def _own_file(self, path: str, slot: str) -> list[Layer]:
        """One of the user's own files. It needs no trust, but a broken edit leaves its last good copy in force."""
        record_path = os.path.join(self._project.state_folder, f"{slot}.json")
        last_good: Sources = {}
        with suppress(StateError):
            last_good = (read_record(record_path, 1) or {}).get("sources", {})
        last_good = last_good if is_table_of(str, last_good) else {}
        sources, layers, errors = _attempt(lambda: self._read([path], last_good))
        if not errors and sources != last_good and self.may_write:
            with suppress(StateError):
                write_record(record_path, 1, {"sources": sources})
        elif errors and last_good:
            self._notices.append(f"{errors[0]}. The last good copy of this file stays in force.")
            layers, errors = compile_sources(last_good, self._guards), []
        elif errors:
            self._notices.append(f"{errors[0]}. Until this is corrected, the file can only add to the default guards.")
            self._errors += errors
        self._notices += warnings_in(layers)
        return [layer._replace(is_users=True, may_loosen=not errors) for layer in layers]

    def _project_layers(self, trusted: Json | None, user_imports: bool) -> tuple[str, list[Layer]]:
        stored: Sources = trusted["sources"] if trusted else {}
        sources, layers, errors = _attempt(lambda: self.proposal(user_imports, stored))
        fault = f" It has an error: {errors[0]}." if errors else ""
        if trusted is None:
            if not sources and not errors:
                return "none", []
            names = " and ".join(sources) or "The project's config"
            effect = "its hooks and commands do not run, and it can only tighten the guards"
            self._notices.append(f"{names} is not trusted: {effect}.{fault} {_RUN_TRUST}")
            self._errors += errors
            return "untrusted", [layer._replace(may_loosen=False, may_run=False) for layer in layers]
        changed = [name for name in stored | sources if sources.get(name) != stored.get(name)]
        if changed:
            what = "was changed" if changed[0] in sources or errors else "was deleted"
            effect = "the trusted copy stays in force"
            self._notices.append(f"{changed[0]} {what} since it was trusted, and {effect}.{fault} {_RUN_TRUST}")
            layers = compile_sources(stored, self._guards)
        self._notices += errors_in(layers) + warnings_in(layers)
        if self.may_write:
            keep_missing(self._project, trusted["pins"])
        self._notices += [f"{each} {_RUN_TRUST}" for each in script_notices(trusted["pins"], self._project)]
        pins = MappingProxyType({key: MappingProxyType(each) for key, each in trusted["pins"].items()})
        return "changed" if changed else "trusted", [layer._replace(pins=pins) for layer in layers]


def _attempt(load: Callable[[], tuple[Sources, list[Layer]]]) -> tuple[Sources, list[Layer], list[str]]:
    try:
        sources, layers = load()
    except ConfigError as error:
        return {}, [], [str(error)]
    return sources, layers, errors_in(layers)


def imports_claude_hooks(layers: Sequence[Layer]) -> bool:
    return settings_of(layers).import_claude_hooks


class LivePolicy:
    """The policy for a process that lives on: it is loaded again whenever one of its files changes."""

    def __init__(self, project: Project, guards: Sequence[GuardSpec]) -> None:
        self._project = project
        self._guards = guards
        self._files = watched_files(project)
        self._loaded: tuple[object, Policy] | None = None
        self._last_trusted: Json | None = None

    def current(self) -> Policy:
        stamp = [_stamp(path) for path in self._files]
        if self._loaded is None or self._loaded[0] != (stamp, self._stamp_of_scripts()):
            loader = Loader(self._project, self._guards, self._last_trusted)
            policy = loader.enforced()
            self._last_trusted = loader.last_trusted
            self._loaded = (stamp, self._stamp_of_scripts()), policy
        return self._loaded[1]

    def _stamp_of_scripts(self) -> list[tuple[int, ...]]:
        """The notices depend on these. Whether a script runs does not: its hash is checked each time."""
        pins = all_pins(self._last_trusted["pins"]) if self._last_trusted else []
        return [_stamp(each) for path, _ in pins for each in files_at(path)]


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError as error:
        return (error.errno or 0,)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def switch_paths(project: Project) -> tuple[str, str]:
    """The off switch for this repository, and the one for all of the user's projects.

    Each is a plain file, so that it works when the config, trust or a database is broken.
    """
    return os.path.join(shared_state_folder(project), "off"), os.path.join(project.state_folder, "off")


def off_notice(project: Project) -> str:
    """The warning to show while a switch is set. Empty if none is."""
    for path, where in zip(switch_paths(project), ("in this repository", "in every project"), strict=True):
        with suppress(OSError):
            since = time.strftime("%Y-%m-%d %H:%M", time.localtime(os.stat(path).st_mtime))
            return f"THE GUARDS ARE OFF {where}, since {since}. {_RUN_SESSIONS_ON}"
    return ""


def _as_switched(policy: Policy, project: Project) -> Policy:
    """With a switch set, nothing stops or changes a call but `self.protect`. The log and undo go on."""
    notice = off_notice(project)
    if not notice:
        return policy
    guards = {name: each if name == SELF_PROTECT else each.replace(mode="off") for name, each in policy.guards.items()}
    return policy._replace(
        guards=MappingProxyType(guards),
        rules=(),
        hooks=(),
        custom_guards=(),
        edit_checks=(),
        stop_checks=(),
        settings=policy.settings.replace(mode="auto"),
        features=Features.model_construct(undo=policy.features.undo, toolsets=policy.features.toolsets),
        notices=(notice,),
        errors=(),
        refusal="",
        off=notice,
    )
