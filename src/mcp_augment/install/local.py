"""For `init --local`, which wires one clone: it writes no tracked file, and hides the others from git.

Git overwrites an ignored file when a pull brings one of the same name. If that takes a hook away, `sync` says so and
`doctor` fails.
"""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_augment.clients.client import BEFORE
from mcp_augment.clients.wiring import SERVER_NAME, file_names_us
from mcp_augment.core import HOOK_COMMAND, Project, is_within
from mcp_augment.git.queries import Git, find_top
from mcp_augment.install.ledger import Choices
from mcp_augment.install.scope import InstallScope, wirings
from mcp_augment.system.settings import read_bytes

# This lies beside the config, and not in `info/exclude`, since `uninstall` keeps the config and must keep it hidden.
_IGNORE_ALL = "# Written by `mcp-augment init --local`. `init --no-local` takes it out.\n*\n"


class LocalGap(NamedTuple):
    """What a client goes without, because git tracks the file for it."""

    client: str
    text: str
    is_unguarded: bool


def tracked(project: Project, paths: Iterable[str]) -> set[str]:
    """The real paths of those files that git tracks. Raises GitError."""
    top = find_top(project.root)
    inside = {path for path in map(os.path.realpath, paths) if top and is_within(path, top)}
    if top is None or not inside:
        return set()
    pathspecs = (f":(literal){os.path.relpath(path, top)}" for path in sorted(inside))
    return {os.path.join(top, name) for name in Git(project.env).items(top, "ls-files", "-z", "--", *pathspecs)}


def gaps(scope: InstallScope, choices: Choices) -> Iterator[LocalGap]:
    """One for each client that needs a tracked file in which the team has not wired us. Raises GitError."""
    for client, _, entries in wirings(scope, choices) if choices.is_local else ():
        theirs = tracked(scope.project, (entry.path for entry in entries))
        left_out = [entry for entry in entries if os.path.realpath(entry.path) in theirs]
        hook = f"{HOOK_COMMAND} {client.name} --event {BEFORE}"
        no_hook = [each.path for each in left_out if hook in str(each.value) and not file_names_us(each.path, hook)]
        no_server = [each.path for each in left_out if SERVER_NAME in each.keys and not file_names_us(each.path)]
        if missing := no_hook or no_server:
            effect = "it is NOT GUARDED" if no_hook else "it gets the hook but no safe_* tools"
            cause = f"git tracks {scope.project.show(missing[0])}, which --local leaves alone"
            remedy = f"`mcp-augment init --user --client {client.name}` wires it from your home folder"
            yield LocalGap(client.name, f"{client.title}: {cause}, so {effect}. {remedy}.", bool(no_hook))


def ignore_path(scope: InstallScope) -> str:
    return os.path.join(os.path.dirname(scope.config_path), ".gitignore")


def is_marked_local(scope: InstallScope) -> bool:
    """Whether the config was hidden by `init --local`, which shows even where this machine has no record of that."""
    return file_names_us(ignore_path(scope), _IGNORE_ALL)


def ignore_change(scope: InstallScope, *, is_local: bool) -> tuple[bytes | None, bytes | None, str] | None:
    """The content before and after, and a summary, if the config's folder must be hidden from git or shown again."""
    if is_marked_local(scope) == is_local:
        return None
    before = read_bytes(ignore_path(scope), scope.project.show(ignore_path(scope)))
    old, ours = before or b"", _IGNORE_ALL.encode()
    if is_local:
        return before, old + b"\n" * (old[-1:] not in (b"", b"\n")) + ours, "hide this folder from git"
    return before, old.replace(ours, b"") or None, "show this folder to git again"
