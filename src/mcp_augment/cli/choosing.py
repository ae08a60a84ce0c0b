"""Settles what `init` is to wire: its options, and which clients."""

import argparse
import os
import sys
from collections.abc import Sequence

from mcp_augment import clients
from mcp_augment.cli.terminal import say, warn
from mcp_augment.clients import CLIENTS
from mcp_augment.clients.client import BEFORE
from mcp_augment.config import trust
from mcp_augment.core import TOKEN_VARIABLE, UsageError, is_within, one_line
from mcp_augment.git.queries import Git, find_top
from mcp_augment.install import client_list, local
from mcp_augment.install.ledger import Choices, Ledger, read_ledger
from mcp_augment.install.lock import lock_path, read_lock
from mcp_augment.install.scope import InstallScope
from mcp_augment.install.service import DEFAULT_PORT, Service, listen
from mcp_augment.install.wired import unconfirmed_choices
from mcp_augment.system.state import stored_token


def options_for(scope: InstallScope, arguments: argparse.Namespace) -> Choices:
    """The options on the command line, and for the rest those of the last `init`. Raises AugmentError."""
    ledger, lock = read_ledger(scope.project), read_lock(scope)
    here = ledger.scopes.get(scope.name)
    was_local = bool(here and here.is_local)
    is_local = was_local if arguments.local is None else arguments.local
    last = here or unconfirmed_choices(scope, lock)
    if lock and not (is_local and was_local):
        last = lock.choices
    if is_local and here and not was_local and uncommitted(scope, ledger):
        problem = "this project is wired to be committed, and is not committed yet"
        raise UsageError(f"{problem}; run `mcp-augment uninstall`, and then `mcp-augment init --local`")
    is_exclusive = last.is_exclusive if arguments.exclusive is None else arguments.exclusive
    if is_exclusive and arguments.required is False:
        raise UsageError("--exclusive leaves a client no tools but ours, so it is always required; add --no-exclusive")
    port, token = _port_and_token(scope, arguments.http, last.port)
    return (here or Choices({}))._replace(
        events={},
        is_exclusive=is_exclusive,
        port=port,
        token=token,
        env=scope.folder_variables(),
        is_confirmed=True,
        is_required=last.is_required if arguments.required is None else arguments.required,
        is_local=is_local,
    )


def _port_and_token(scope: InstallScope, wants_http: bool | None, last_port: int) -> tuple[int, str]:
    project, port = scope.project, last_port
    if wants_http is False or not (port or wants_http):
        return 0, ""
    running = Service(project).running()
    if running and wants_http:
        port = running.port
    elif not port:
        with listen(DEFAULT_PORT, tries=100) as free:
            port = free.getsockname()[1]
    given = running.token if running else project.env.get(TOKEN_VARIABLE, "").strip()
    # With no token yet, a placeholder serves for the plan. The real one is made once the person agrees.
    return port, given or stored_token(project) or os.urandom(8).hex()


def uncommitted(scope: InstallScope, ledger: Ledger) -> list[str]:
    """The files that the project's guards rest on, and that a stash or a clean would take. Raises GitError."""
    project = scope.project
    top = None if scope.is_user else find_top(project.root)
    if top is None:
        return []
    trusted = trust.in_force(project)
    scripts = [path for path, digest in trusted.scripts().items() if digest] if trusted else []
    managed = [entry.path for entry in ledger.entries if entry.is_committed and scope.name in entry.owners]
    paths = map(os.path.realpath, (scope.config_path, lock_path(scope), *managed, *scripts))
    inside = [path for path in dict.fromkeys(paths) if is_within(path, top)]
    status = Git(project.env).status(top, [f":(literal){os.path.relpath(path, top)}" for path in inside])
    loose = {*status.untracked, *status.uncommitted()}
    return [path for path in inside if path in loose]


def choose_clients(
    scope: InstallScope, choices: Choices, arguments: argparse.Namespace, named: Sequence[str], earlier: Sequence[str]
) -> Sequence[str]:
    """Those that were named, else those chosen earlier, else a pick among the installed. Raises AugmentError."""
    found = named or earlier or client_list.installed(scope)
    gaps = local.gaps(scope, choices._replace(events={name: [BEFORE] for name in found}))
    # With its own tools off, a client that has no server has no tools at all.
    barred = {gap.client: gap.text for gap in gaps if gap.is_unguarded or choices.is_exclusive}
    usable = [name for name in found if name not in barred]
    if barred and (named or choices.is_exclusive or not usable):
        raise UsageError(" ".join(barred.values()) + " Nothing was changed.")
    if not usable:
        raise UsageError(f"no coding client was found; name yours with --client: {', '.join(CLIENTS)}")
    if named or earlier:
        return usable
    warn(*barred.values())
    may_ask = sys.stdin.isatty() and not (arguments.yes or arguments.dry_run)
    return _pick(usable) if may_ask and len(usable) > 1 else usable


def _pick(names: Sequence[str]) -> Sequence[str]:
    say("These clients are installed:")
    for number, name in enumerate(names, 1):
        say(f"  {number}  {name:<12} {clients.load(name).title}")
    meanings = {word: name for number, name in enumerate(names, 1) for word in (str(number), name)}
    while True:
        try:
            words = input("Which should be guarded? Give numbers or names. [all] ").lower().replace(",", " ").split()
        except EOFError:
            raise UsageError("no client was chosen, so nothing was changed") from None
        if words in ([], ["all"]):
            return names
        unknown = [word for word in words if word not in meanings]
        if not unknown:
            return [name for name in names if name in map(meanings.get, words)]
        say(f"'{one_line(unknown[0], 40)}' is not in the list. Answer as in: 1 {names[-1]}")
