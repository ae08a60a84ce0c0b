"""`mcp-augment rewind` takes back what an agent did from a prompt on, or lists the points to go back to."""

import argparse
import json

from mcp_augment.audit.writing import stamp
from mcp_augment.cli.terminal import require_person, say, warn
from mcp_augment.cli.undoing import carry_out, names_of, open_store
from mcp_augment.core import CallError, Project, UsageError, name_some, one_line
from mcp_augment.tools.undo import unrecorded
from mcp_augment.undo.plan import current_history, make_plan
from mcp_augment.undo.rewinding import Timeline
from mcp_augment.undo.showing import local_time, summary_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [POINT] [--yes] [--force] [-- PATH...]\n       %(prog)s --list [--json]"
    parser.add_argument(
        "point", nargs="?", metavar="POINT", help="a prompt's id; by default the latest that changed something"
    )
    parser.add_argument("--list", action="store_true", help="show the prompts and their ids, newest first")
    parser.add_argument("--json", action="store_true", help="with --list: one object a line")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--force", action="store_true", help="overwrite later changes that cannot be merged")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "rewind")
    if arguments.list and (arguments.point or arguments.force or arguments.paths):
        raise UsageError("--list only shows the points; leave it out to rewind")
    if arguments.json and not arguments.list:
        raise UsageError("--json goes with --list")
    store = open_store(project, arguments)
    history = current_history(store)
    timeline = Timeline(store, history)
    if arguments.list:
        warn(*history.notices())
        _list(timeline, as_json=arguments.json)
        return 0
    names = names_of(store, arguments.paths)
    point = timeline.choose(arguments.point, names)
    reversal = timeline.reversal(point, names, is_forced=arguments.force)
    notes = [*timeline.warnings(point), *unrecorded(store, history, point.time)]
    plan = make_plan(store, history, reversal)
    if not reversal.rewinds:
        warn(*plan.notes, *notes)
        where = f" to {name_some(names)}" * bool(names)
        raise CallError(f"there is nothing to rewind: no change{where} from {point.id} on still stands")
    return carry_out(store, plan, arguments, notes)


def _list(timeline: Timeline, *, as_json: bool) -> None:
    found = timeline.newest_first()
    for point in found:
        summary, session = summary_of(timeline.standing(point)), point.session.partition(" ")[2]
        is_idle = summary == summary_of([])
        summary = "taken back" if is_idle and timeline.was_taken_back(point) else summary
        if as_json:
            row = {"id": point.id, "time": stamp(point.time), "client": point.client, "session": session}
            print(json.dumps(row | {"prompt": point.prompt, "summary": summary}))
        else:
            about = f"{point.id}  {local_time(point.time)}  {point.client} {session[-6:]}"
            prompt = one_line(point.prompt, 60) or "(a burst of calls)"
            say(f"{about}  {prompt}  [{summary}]", colour="2" if is_idle else None)
    if not found and not as_json:
        say("No prompt or call has been recorded here, or the history has been pruned.")
