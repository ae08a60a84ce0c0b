"""`mcp-augment undo` reverts one call, lists the history, says what is not covered, or removes copies."""

import argparse
import os
import sys
import time
from contextlib import suppress

from mcp_augment.cli.terminal import confirm, require_person, say, warn
from mcp_augment.cli.undoing import carry_out, names_of, open_store
from mcp_augment.core import CallError, Project, UsageError, counted, one_line
from mcp_augment.tools.undo import unrecorded
from mcp_augment.undo import forgetting
from mcp_augment.undo.history import read
from mcp_augment.undo.plan import Reversal, current_history, make_plan
from mcp_augment.undo.pruning import prune
from mcp_augment.undo.recorder import warm_up
from mcp_augment.undo.showing import rows_of
from mcp_augment.undo.states import describe_uncovered
from mcp_augment.undo.store import UndoStore

_DAY_SECONDS = 86_400
_EVERYTHING = object()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the step to undo; by default the last call not yet undone")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--force", action="store_true", help="go ahead although files were changed since")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--list", action="store_true", help="show the history, newest first")
    other.add_argument("--uncovered", action="store_true", help="show what could not be brought back")
    other.add_argument(
        "--forget",
        nargs="?",
        const=_EVERYTHING,
        metavar="PATH",
        help="remove the copies of a path, or all of this project's",
    )


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "undo", "use the safe_undo tool")
    flag = next((name for name in ("list", "uncovered", "forget") if getattr(arguments, name) not in (None, False)), "")
    if flag and (arguments.id or arguments.force):
        raise UsageError(f"--{flag} undoes nothing; leave it out to undo a step")
    if flag in ("uncovered", "forget"):
        arguments.project = project.root
    store = open_store(project, arguments)
    return {"list": _list, "uncovered": _uncovered, "forget": _forget, "": _undo}[flag](store, arguments) or 0


def _undo(store: UndoStore, arguments: argparse.Namespace) -> int:
    history = current_history(store)
    try:
        step = history.choose(arguments.id)
    except CallError:
        if not arguments.id:
            warn(*unrecorded(store, history, time.time() - _DAY_SECONDS))
        raise
    plan = make_plan(store, history, Reversal.of(step, is_forced=arguments.force))
    return carry_out(store, plan, arguments, unrecorded(store, history, step.started))


def _list(store: UndoStore, arguments: argparse.Namespace) -> int:
    warn(*current_history(store).notices())
    # If the config has errors, the limits in force may not be the user's, so nothing is pruned by them.
    with suppress(OSError):
        if not store.policy.refusal and not store.policy.errors:
            prune(store)
    rows = rows_of(read(store))
    for row in rows:
        outcome = ", ".join(filter(None, (row["summary"], row["state"])))
        line = f"{row['id']}  {row['time']}  {row['tool']:<11}  {one_line(row['subject'], 70)}  [{outcome}]"
        say(line, colour="2" if row["state"] == "undone" else None)
    if not rows:
        say("No call has changed files here, or the history has been pruned.")
    return 0


def _uncovered(store: UndoStore, arguments: argparse.Namespace) -> int:
    if not store.policy.features.undo:
        raise UsageError("nothing is covered, since undo is switched off in the config")
    trees = warm_up(store)
    with store.checkpoint_lock():
        lines = describe_uncovered(trees.left_out())
    say("\n".join(lines) or "Everything in the project is covered.")
    return 0


def _forget(store: UndoStore, arguments: argparse.Namespace) -> int:
    name = "" if arguments.forget is _EVERYTHING else names_of(store, [arguments.forget])[0]
    what = f"the copies of {name}" if name else f"the undo history of {store.project.root}, and all its copies"
    if not arguments.yes and sys.stdin.isatty() and not confirm(f"Remove {what}? That cannot be undone."):
        say("Nothing was removed.")
        return 1
    if not name:
        forgetting.forget_all(store)
        say(f"Removed {what}.")
    elif count := forgetting.forget(store, name):
        say(f"Removed the copies of {counted(count, 'path')}.")
    else:
        say(f"Nothing of {name} was kept.")
    if name and os.path.lexists(store.path_of(name)):
        say("The next checkpoint copies it again, unless `undo.exclude` in the config names it.")
    return 0
