"""What `undo`, `rewind` and `diff` share: finding the store, and showing a plan before it is carried out."""

import argparse
import os
import sys
from collections.abc import Sequence

from mcp_augment.cli.terminal import confirm, say, warn
from mcp_augment.config.loading import Loader
from mcp_augment.core import Project, UsageError, absolute
from mcp_augment.core.paths import resolve_parent
from mcp_augment.git.repository import main_project
from mcp_augment.guards.registry import GUARDS
from mcp_augment.system.project_root import working_folder
from mcp_augment.undo.plan import UndoPlan
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.showing import diff_of
from mcp_augment.undo.states import parents_of
from mcp_augment.undo.store import UndoStore

_DIFF_LINES = 150
_COLOURS = {"+": "32", "-": "31", "@": "36", "=": "1"}


def open_store(project: Project, arguments: argparse.Namespace) -> UndoStore:
    """The project's store. If it has no history, the session may have begun in the main checkout or a folder above."""
    above = [project._replace(root=folder) for folder in reversed(parents_of(project.root))]
    others = [] if hasattr(arguments, "project") else [*filter(None, [main_project(project)]), *above]
    found = next(
        (each for each in (project, *others) if os.path.exists(f"{each.own_state_folder}/undo/history.jsonl")), project
    )
    if found.root != project.root:
        warn(f"nothing is recorded for {project.root}, so this is the history of {found.root}")
    store = UndoStore(found, Loader(found, GUARDS).policy())
    if not store.policy.features.undo:
        warn("undo is switched off in the config, so new calls are not recorded")
    return store


def names_of(store: UndoStore, paths: Sequence[str]) -> list[str]:
    """The names of paths that the person has typed."""
    if "" in paths:
        raise UsageError("a path is empty; give a file or a folder")
    cwd = working_folder(store.project.env)
    return [store.name_of(resolve_parent(absolute(path, cwd, store.project.home))) for path in paths]


def show(line: str, colour: str | None = None) -> None:
    """Print a line, and go on with the undo even if the reader, such as `head`, has closed the pipe."""
    try:
        say(line, colour=colour)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def carry_out(store: UndoStore, plan: UndoPlan, arguments: argparse.Namespace, notes: Sequence[str]) -> int:
    """Show a plan, ask, and apply it. Gives the exit status."""
    doing, do, done = ("Rewinding", "Rewind", "Rewound") if plan.reversal.rewinds else ("Undoing", "Undo", "Undone")
    show(f"{doing} {plan.reversal.title}", "1")
    for line in (diff_of(store, plan, _DIFF_LINES) or "There is nothing in it left to change.").split("\n"):
        show(line, _COLOURS.get(line[:1]))
    forced = [f"{name} {why}." for name, why in plan.conflicts.items() if arguments.force]
    for note in (*plan.notes, *forced, *notes):
        show(f"Note: {note}", "33")
    if plan.conflicts and not arguments.force:
        choice = "pass --force to go ahead" + ", or rewind only other files: `mcp-augment rewind -- PATH...`" * bool(
            plan.reversal.rewinds
        )
        raise UsageError(f"nothing was changed, because {plan.explain_conflicts()}; {choice}")
    if not arguments.yes and not confirm(f"{do} this?"):
        show("Nothing was changed.")
        return 1
    way_back = "To take that back" if plan.reversal.rewinds else "To redo it"
    show(f"{done}. {way_back}: mcp-augment undo {apply_plan(store, plan, 'terminal').id}")
    return 0
