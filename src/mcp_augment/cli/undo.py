"""`mcp-augment undo` reverts a call's changes to files, or lists the history."""

import argparse
import os
import sys
import time
from contextlib import suppress

from mcp_augment.cli.terminal import confirm, require_person, say, warn
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Policy
from mcp_augment.core import CallError, Project, UsageError, one_line
from mcp_augment.guards.registry import GUARDS
from mcp_augment.tools.undo import unrecorded
from mcp_augment.undo.history import History, read
from mcp_augment.undo.plan import current_history, make_plan
from mcp_augment.undo.pruning import prune
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.showing import diff_of, rows_of
from mcp_augment.undo.store import UndoStore

_DIFF_LINES = 150
_DAY_SECONDS = 86_400
_COLOURS = {"+": "32", "-": "31", "@": "36", "=": "1"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the step to undo; the last call that stands unless given")
    parser.add_argument("--list", action="store_true", help="show the history, newest first")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--force", action="store_true", help="go ahead although files were changed since")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "undo", "use the safe_undo tool")
    if arguments.list and (arguments.id or arguments.force):
        raise UsageError("--list only shows the history; leave it out to undo a step")
    policy = Loader(project, GUARDS).policy()
    store = UndoStore(project, policy)
    if not policy.features.undo:
        warn("undo is switched off in the config, so new calls are not recorded")
    history = current_history(store)
    if arguments.list:
        _list(store, history, policy)
        return 0
    return _undo(arguments, project, policy, store, history)


def _undo(arguments: argparse.Namespace, project: Project, policy: Policy, store: UndoStore, history: History) -> int:
    try:
        step = history.choose(arguments.id)
    except CallError:
        if not arguments.id:
            warn(*unrecorded(project, policy, history, time.time() - _DAY_SECONDS))
        raise
    plan = make_plan(store, history, step)
    _show(f"Undoing {plan.title()}", "1")
    for line in (diff_of(store, plan, _DIFF_LINES) or "There is nothing in it left to change.").split("\n"):
        _show(line, _COLOURS.get(line[:1]))
    forced = [f"{name} {why}." for name, why in plan.conflicts.items() if arguments.force]
    for note in (*plan.notes, *forced, *unrecorded(project, policy, history, step.started)):
        _show(f"Note: {note}", "33")
    if plan.conflicts and not arguments.force:
        raise UsageError(f"nothing was changed, because {plan.explain_conflicts()}; pass --force to go ahead")
    if not arguments.yes and not confirm("Undo this?"):
        _show("Nothing was changed.")
        return 1
    _show(f"Undone. To redo it: mcp-augment undo {apply_plan(store, plan, 'terminal').id}")
    return 0


def _show(line: str, colour: str | None = None) -> None:
    """Print a line, and go on with the undo even if the reader, such as `head`, has closed the pipe."""
    try:
        say(line, colour=colour)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _list(store: UndoStore, history: History, policy: Policy) -> None:
    warn(*history.notices())
    # If the config has errors, the limits in force may not be the user's, so nothing is pruned by them.
    with suppress(OSError):
        if not policy.refusal and not policy.errors:
            prune(store)
    rows = rows_of(read(store))
    for row in rows:
        outcome = ", ".join(filter(None, (row["summary"], row["state"])))
        line = f"{row['id']}  {row['time']}  {row['tool']:<11}  {one_line(row['subject'], 70)}  [{outcome}]"
        say(line, colour="2" if row["state"] == "undone" else None)
    if not rows:
        say("No call has changed files here, or the history has been pruned.")
