"""Decides which copy of each config file is in force."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from mcp_augment.config.emergency import as_switched, switch_paths
from mcp_augment.config.policy import GuardSpec, Layer, Policy, build_policy
from mcp_augment.config.sources import (
    CLAUDE_SETTINGS,
    Sources,
    compile_sources,
    gather,
    read_sources,
    user_claude_settings,
)
from mcp_augment.core import Json
from mcp_augment.core.errors import ConfigError, StateError
from mcp_augment.core.paths import is_within
from mcp_augment.core.project import CONFIG_NAMES, Project
from mcp_augment.git.repository import main_project
from mcp_augment.system.storage import read_record, write_record

TRUST_FORMAT = 1
_RUN_TRUST = "The user can review it and put it in force with `mcp-augment trust`."


def trust_path(project: Project) -> str:
    return os.path.join(project.own_state_folder, "trusted.json")


def read_trusted(project: Project) -> Json | None:
    """The copy that the user trusted: its `sources`, and the `pins` of its scripts. Raises StateError."""
    record = read_record(trust_path(project), TRUST_FORMAT)
    if record is None:
        main = main_project(project)
        return _moved(read_trusted(main), main, project) if main else None
    sources, pins = record.get("sources"), record.get("pins")
    is_whole = _is_table_of(str, sources) and _is_table_of(dict, pins)
    if not is_whole or record.get("project") != project.root:
        raise StateError(f"{trust_path(project)} is damaged")
    return record


def _is_table_of(kind: type, value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(each, kind) for each in value.values())


def _moved(record: Json | None, main: Project, project: Project) -> Json | None:
    """The main checkout's trust, for a linked worktree. Its own scripts must be the very ones that were trusted."""

    def here(path: str) -> str:
        return project.root + path.removeprefix(main.root) if is_within(path, main.root) else path

    if record is None:
        return None
    pins = {}
    for command, digests in record["pins"].items():
        # A script that the command names by its whole path is still the main checkout's.
        named = {path: digest for path, digest in digests.items() if json.dumps(main.root)[1:-1] in command}
        pins[command] = named | {here(path): digest for path, digest in digests.items()}
    return record | {"pins": pins}


def watched_files(project: Project) -> list[str]:
    """Every file whose change can change the policy."""
    in_project = [os.path.join(project.root, name) for name in (*CONFIG_NAMES, *CLAUDE_SETTINGS)]
    trusted = [trust_path(each) for each in (project, main_project(project)) if each]
    return [project.user_config, user_claude_settings(project), *trusted, *switch_paths(project), *in_project]


class Loader:
    def __init__(self, project: Project, guards: Sequence[GuardSpec], last_trusted: Json | None = None) -> None:
        self.last_trusted = last_trusted
        """The trusted copy that this process saw last, which stays in force if its file goes missing."""
        self._project = project
        self._guards = guards
        self._notices: list[str] = []
        self._errors: list[str] = []

    def policy(self) -> Policy:
        """The policy in force. A fault in a file never leaves fewer guards than its last good state had."""
        project = self._project
        layers = self.user_layers()
        try:
            trusted = read_trusted(project)
        except StateError as error:
            refusal = (
                f"The trusted policy cannot be loaded: {error}. The user can store it again with `mcp-augment trust`."
            )
            return build_policy(layers, self._guards)._replace(trust="changed", refusal=refusal)
        if trusted is None and self.last_trusted:
            self._notices.append(
                f"{trust_path(project)} has gone, and the trusted copy stays in force only until this server ends. "
                "The user can store it again with `mcp-augment trust`."
            )
        trusted = self.last_trusted = trusted or self.last_trusted
        trust, project_layers = self._project_layers(trusted, imports_claude_hooks(layers))
        layers += project_layers
        if imports_claude_hooks(layers):
            layers[:0] = self._own_file(user_claude_settings(project), "user-claude-settings")
        policy = build_policy(layers, self._guards)
        if mode := project.env.get("MCP_AUGMENT_MODE", "").strip().lower():
            if mode in ("auto", "hitl", "manual"):
                policy.settings["mode"] = mode
            else:
                self._notices.append(f"MCP_AUGMENT_MODE={mode} is not auto, hitl or manual, and is ignored.")
        return policy._replace(trust=trust, notices=tuple(self._notices), errors=tuple(self._errors))

    def enforced(self) -> Policy:
        """The same, less what the person's off switch suspends."""
        return as_switched(self.policy(), self._project)

    def user_layers(self) -> list[Layer]:
        return self._own_file(self._project.user_config, "user-config")

    def proposal(self, user_imports: bool, cache_path: str = "") -> tuple[Sources, dict[str, Json]]:
        """The project's files as they are now, and their compiled form. Raises ConfigError if one cannot be read."""
        project = self._project
        sources = read_sources(project, [project.config_file()])
        compiled = compile_sources(sources, self._guards, cache_path)
        settings = [file["config"].get("settings", {}) for file in compiled.values()]
        if next((each["import_claude_hooks"] for each in settings if "import_claude_hooks" in each), user_imports):
            claude = read_sources(project, [os.path.join(project.root, name) for name in CLAUDE_SETTINGS])
            sources, compiled = (
                sources | claude,
                compiled | compile_sources(claude, self._guards, cache_path and cache_path + "2"),
            )
        return sources, compiled

    def _own_file(self, path: str, slot: str) -> list[Layer]:
        """One of the user's own files. It needs no trust, but a broken edit leaves its last good copy in force."""
        stem = os.path.join(self._project.state_folder, slot)
        sources, compiled, errors = _attempt(lambda: self._read(path, stem + ".cache"))
        last_good: Sources = {}
        with suppress(StateError):
            last_good = (read_record(stem + ".json", 1) or {}).get("sources", {})
        last_good = last_good if _is_table_of(str, last_good) else {}
        if not errors and sources != last_good:
            with suppress(StateError):
                write_record(stem + ".json", 1, {"sources": sources})
        elif errors and last_good:
            self._notices.append(f"{errors[0]}. The last good copy of this file stays in force.")
            compiled, errors = compile_sources(last_good, self._guards, stem + "-good.cache"), []
        elif errors:
            self._notices.append(f"{errors[0]}. Until this is corrected, the file can only add to the default guards.")
            self._errors += errors
        self._notices += gather(compiled, "warnings")
        return [layer._replace(is_users=True, may_loosen=not errors) for layer in _layers(compiled)]

    def _read(self, path: str, cache_path: str) -> tuple[Sources, dict[str, Json]]:
        sources = read_sources(self._project, [path])
        return sources, compile_sources(sources, self._guards, cache_path)

    def _project_layers(self, trusted: Json | None, user_imports: bool) -> tuple[str, list[Layer]]:
        folder = self._project.own_state_folder
        sources, compiled, errors = _attempt(
            lambda: self.proposal(user_imports, os.path.join(folder, "proposal.cache"))
        )
        fault = f" It has an error: {errors[0]}." if errors else ""
        if trusted is None:
            if not sources and not errors:
                return "none", []
            names = " and ".join(sources) or "The project's config"
            self._notices.append(
                f"{names} is not trusted: its hooks and commands do not run, "
                f"and it can only tighten the guards.{fault} {_RUN_TRUST}"
            )
            self._errors += errors
            return "untrusted", [layer._replace(may_loosen=False, may_run=False) for layer in _layers(compiled)]
        changed = [
            name for name in {**trusted["sources"], **sources} if sources.get(name) != trusted["sources"].get(name)
        ]
        if changed:
            what = "was changed" if changed[0] in sources or errors else "was deleted"
            self._notices.append(
                f"{changed[0]} {what} since it was trusted, and the trusted copy stays in force.{fault} {_RUN_TRUST}"
            )
            compiled = compile_sources(trusted["sources"], self._guards, os.path.join(folder, "trusted.cache"))
        self._notices += gather(compiled, "errors") + gather(compiled, "warnings")
        return "changed" if changed else "trusted", [
            layer._replace(pins=trusted["pins"]) for layer in _layers(compiled)
        ]


def _attempt(load: Callable[[], tuple[Sources, dict[str, Json]]]) -> tuple[Sources, dict[str, Json], list[str]]:
    try:
        sources, compiled = load()
    except ConfigError as error:
        return {}, {}, [str(error)]
    return sources, compiled, gather(compiled, "errors")


def _layers(compiled: Mapping[str, Json]) -> list[Layer]:
    return [Layer(name, file["config"], is_imported=name.endswith(".json")) for name, file in compiled.items()]


def imports_claude_hooks(layers: Sequence[Layer]) -> bool:
    return bool(build_policy(layers, ()).settings["import_claude_hooks"])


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
        if self._loaded is None or self._loaded[0] != stamp:
            loader = Loader(self._project, self._guards, self._last_trusted)
            self._loaded = stamp, loader.enforced()
            self._last_trusted = loader.last_trusted
        return self._loaded[1]


def _stamp(path: str) -> tuple[int, ...]:
    try:
        # Most of these files are missing, and an exception is slow.
        if not os.access(path, os.F_OK):
            return ()
        status = os.stat(path)
    except OSError as error:
        return (error.errno or 0,)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
