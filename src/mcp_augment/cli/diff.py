"""`mcp-augment diff` prints what an agent changed from a prompt on, as a patch."""

import argparse
import sys

from mcp_augment.cli.terminal import say, warn
from mcp_augment.cli.undoing import names_of, open_store
from mcp_augment.core import Project, name_some
from mcp_augment.undo.git_state import describe_item
from mcp_augment.undo.patch import patch_of
from mcp_augment.undo.plan import current_history, make_plan
from mcp_augment.undo.rewinding import Timeline

_COLOURS = {"+": "32", "-": "31", "@": "36", "d": "1"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [POINT] [-- PATH...]"
    parser.add_argument(
        "point", nargs="?", metavar="POINT", help="a prompt's id; by default the latest that changed something"
    )


def run(arguments: argparse.Namespace, project: Project) -> None:
    store = open_store(project, arguments)
    history, names = current_history(store), names_of(store, arguments.paths)
    timeline = Timeline(store, history)
    if not arguments.point and not timeline.latest(names):
        warn("no prompt has changed anything that still stands" + f" in {name_some(names)}" * bool(names))
        return
    point = timeline.choose(arguments.point, names)
    plan = make_plan(store, history, timeline.reversal(point, names))
    patch, notes = patch_of(store, plan)
    if sys.stdout.isatty():
        for line in patch.decode("utf-8", "replace").split("\n")[:-1]:
            say(line.removesuffix("\r"), colour=_COLOURS.get(line[:1]))
    else:
        sys.stdout.buffer.write(patch)
    notes += [f"Also changed in git: {name_some(map(describe_item, plan.git))}."] * bool(plan.git)
    notes += [f"The patch holds others' later changes too, or lacks a file: {plan.explain_conflicts()}."] * bool(
        plan.conflicts
    )
    warn(*notes, *(note for note in plan.notes if not note.startswith("Later edits")), *timeline.warnings(point))
