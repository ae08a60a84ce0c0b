"""The files that decide what runs outside the sandbox, and so must not be written from inside it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.clients.settings_files import settings_endings, settings_folders
from mcp_augment.config.layers import CommandEntry
from mcp_augment.config.models.hooks import HookEntry
from mcp_augment.config.policy import Policy
from mcp_augment.config.scripts import pin_scripts
from mcp_augment.core import CONFIG_NAMES, HOOK_COMMAND, Project
from mcp_augment.git.queries import find_top
from mcp_augment.sandbox.backend import routes
from mcp_augment.sandbox.writable_paths import git_folders
from mcp_augment.secrets.files import start_of

# The folders that some endings in settings_endings() lie in.
_PARENT_FOLDERS = {
    "hooks": (".github", ".grok", ".copilot"),
    "plugins": (".opencode", ".kilo"),
    "windsurf": (".codeium",),
}
_IN_GIT = ("hooks", "config", "config.worktree", "commondir")


def _settings_under(folder: str) -> list[str]:
    """Where clients look for settings in a project or a home folder."""
    names = [ending[1:] for ending in settings_endings()]
    held = [f"{holder}/{name}" for name in names for holder in _PARENT_FOLDERS.get(name.partition("/")[0], ())]
    plain = [name for name in names if name.partition("/")[0] not in _PARENT_FOLDERS]
    nested = [f".{name.partition('.')[0]}/{name}" for name in names if name.startswith(("kilo.", "opencode."))]
    return [os.path.join(folder, name) for name in (*plain, *held, *nested)]


def _home_only(project: Project) -> dict[str, tuple[str, ...]]:
    """The clients' folders that exist only under the home folder, each with its settings files."""
    config = os.path.dirname(os.path.dirname(project.user_config))
    plugin = "plugins/mcp-augment.js"
    return {
        f"{config}/opencode": ("opencode.json", "opencode.jsonc", plugin),
        f"{config}/kilo": ("kilo.json", "kilo.jsonc", plugin),
        f"{project.home}/.codeium/windsurf": ("mcp_config.json",),
    }


def client_settings(project: Project) -> list[str]:
    own = [f"{folder}/{name}" for folder, names in _home_only(project).items() for name in names]
    return [*_settings_under(project.root), *_settings_under(project.home), *own]


def client_folders(project: Project) -> list[str]:
    tops = (project.root, project.home)
    return [*(os.path.join(top, name) for top in tops for name in settings_folders()), *_home_only(project)]


def config_files(project: Project) -> list[str]:
    return [os.path.join(project.root, name) for name in CONFIG_NAMES]


def git_controls(project: Project) -> Iterator[str]:
    """The files that can make git run a program, in the project's repository and its submodules."""
    if (top := find_top(project.root)) and not os.path.isdir(marker := os.path.join(top, ".git")):
        yield marker
    for own in git_folders(project):
        yield from (os.path.join(own, name) for name in _IN_GIT)
        for folder, folders, files in os.walk(os.path.join(own, "modules")):
            if "HEAD" in files:
                yield from (os.path.join(folder, name) for name in _IN_GIT)
                folders[:] = ["modules"] * ("modules" in folders)


def pinned_scripts(policy: Policy) -> list[str]:
    return [path for layer in policy.layers for pins in layer.pins.values() for path in pins]


def unpinned_scripts(project: Project, policy: Policy) -> Iterator[str]:
    """The scripts of the user's own hooks and routes, and of clients' hooks. Trust keeps no hash of these."""
    entries: list[CommandEntry] = [each.spec for each in policy.handlers if each.is_users]
    entries += [each.entry for each in routes(policy) if not each.pins]
    for path in _settings_under(project.root):
        with suppress(ValueError, AttributeError, RecursionError):
            entries += _commands_in(json.loads(start_of(path).encode("latin-1") or "{}").get("hooks"))
    for entry in entries:
        yield from pin_scripts(entry, project) if entry.command else ()


def _commands_in(value: object) -> Iterator[HookEntry]:
    if isinstance(value, dict) and isinstance(value.get("command"), str):
        if HOOK_COMMAND not in value["command"]:
            yield HookEntry.model_construct(command=value["command"])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _commands_in(item)
