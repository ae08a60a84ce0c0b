"""The files that decide what runs outside the sandbox, and so must not be written from inside it.

No mount can stop a command from creating such a file, or changing a symlink above one. `set_aside` undoes that.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.clients import load_all, settings_folders
from mcp_augment.clients.client import Client
from mcp_augment.clients.records import Setup
from mcp_augment.config.layers import CommandEntry
from mcp_augment.config.models.hooks import HookEntry
from mcp_augment.config.policy import Policy
from mcp_augment.config.scripts import pin_scripts
from mcp_augment.core import HOOK_COMMAND, Json, Project, describe, link_target, name_some
from mcp_augment.git.queries import find_top
from mcp_augment.sandbox.backend import routes
from mcp_augment.sandbox.writable_paths import git_folders, is_in_any, path_and_parents
from mcp_augment.secrets.files import start_of

_IN_GIT = ("hooks", "config", "config.worktree", "commondir")
_SET_ASIDE = ".from-sandbox"


def _settings_under(top: str) -> Iterator[str]:
    """Where clients look for settings in a project or a home folder."""
    for client in load_all():
        for ending in client.settings_endings:
            first, is_nested, rest = ending.partition("/")
            if ending.startswith(".") or not is_nested:
                yield os.path.join(top, ending)
            if not ending.startswith("."):
                yield from (os.path.join(top, folder, ending) for folder in client.settings_folders)
            # An ending may start with the last part of one of the client's folders, such as `hooks` in `.github/hooks`.
            for folder in (*client.settings_folders, *client.folders) if is_nested else ():
                if folder.endswith(f"/{first}"):
                    yield os.path.join(top, folder, rest)


def _user_folders(client: Client, project: Project) -> list[str]:
    """The folders of the user's own settings that `settings_folders` does not cover, such as one in ~/.config."""
    folders = {os.path.dirname(entry.path) for entry in client.entries(Setup(project, is_user=True))} - {project.home}
    covered = {os.path.join(project.home, name) for name in settings_folders()}
    return sorted(each for each in folders - covered if not is_in_any(each, (folders | covered) - {each}))


def client_settings(project: Project) -> list[str]:
    paths = [*_settings_under(project.root), *_settings_under(project.home)]
    for client in load_all():
        names = [ending for ending in client.settings_endings if not ending.startswith(".")]
        # An ending may also start at the home folder, as `Documents/Cline/Hooks/PreToolUse` does.
        paths += [f"{folder}/{name}" for folder in (*_user_folders(client, project), project.home) for name in names]
    return list(dict.fromkeys(paths))


def client_folders(project: Project) -> list[str]:
    folders = [os.path.join(top, name) for top in (project.root, project.home) for name in settings_folders()]
    return folders + [folder for client in load_all() for folder in _user_folders(client, project)]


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


def state_of(paths: Sequence[str]) -> Json:
    """The state to record before a command. It is JSON, since another process may be the one to call `set_aside`."""
    steps = {step for path in paths for step in path_and_parents(path)}
    return {
        "absent": sorted({path for path in paths if not os.path.lexists(path)}),
        "links": {step: link for step in steps if (link := link_target(step))},
    }


def set_aside(paths: Sequence[str], before: Json, project: Project) -> list[str]:
    """Rename what a command has put in these places. Gives what the agent should be told."""
    try:
        moved = name_some(map(project.show, _rename_new(paths, before)))
    except OSError as error:
        return [f"The sandbox could not set aside {error.filename}: {describe(error)}. Tell the user to review it."]
    text = f"The sandbox lets no command add settings for a client, for git or for the guards. Set aside: {moved}."
    return [f"{text} The user can rename it, or list the path under `sandbox.writable`."] if moved else []


def _rename_new(paths: Sequence[str], before: Json) -> Iterator[str]:
    absent = set(before["absent"])
    for path in paths:
        # From the top down, so that a new link never leads this to a file elsewhere.
        for step in path_and_parents(path):
            link = before["links"].get(step, "")
            if link_target(step) == link and not (step in absent and os.path.lexists(step)):
                continue
            if os.path.lexists(step):
                yield _rename(step)
            if link:
                with suppress(FileNotFoundError):
                    os.symlink(link, step)
            break


def _rename(path: str) -> str:
    name = path + _SET_ASIDE
    while os.path.lexists(name):
        name = f"{path}.{os.urandom(3).hex()}{_SET_ASIDE}"
    os.rename(path, name)
    return name
