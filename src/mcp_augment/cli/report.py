"""`mcp-augment report` summarises the audit log by guard and hook."""

import argparse
import json
import shlex
from collections.abc import Sequence
from contextlib import suppress

from mcp_augment.audit.questions import AlwaysYes
from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import local_time
from mcp_augment.audit.summary import Summary
from mcp_augment.audit.writing import LEAST_LOGGED_MS
from mcp_augment.cli.selection import add_filters, nothing_logged, read_filter, remark
from mcp_augment.cli.terminal import say, whole_number
from mcp_augment.config.loading import Loader
from mcp_augment.core import Json, Project, StateError, counted, one_line, visible
from mcp_augment.guards.registry import GUARDS
from mcp_augment.review.grants import Grants
from mcp_augment.secrets.masking import mask

_DEFAULT_LIMIT = 20
_COUNTS = ("warn", "ask", "deny", "observed")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    about = f"list up to N different calls for each guard in observe mode; {_DEFAULT_LIMIT} unless given"
    parser.add_argument("--limit", type=whole_number, default=_DEFAULT_LIMIT, metavar="N", help=about)
    add_filters(parser)


def run(arguments: argparse.Namespace, project: Project) -> None:
    wanted = read_filter(arguments, project)
    summary = Summary(wanted.guards, arguments.limit, {guard.name for guard in GUARDS}, _custom_guards(project))
    always_yes = AlwaysYes()
    with Log(project) as log:
        for record in filter(wanted.passes, log.newest_first(wanted.since)):
            summary.add(record)
            always_yes.add(record)
    suggestions = _not_yet_granted(always_yes.suggestions()[: arguments.limit], project)
    report = summary.as_json() | {"suggestions": suggestions, "damaged_lines": log.damaged}
    if arguments.json:
        say(json.dumps(report))
    elif report["first"]:
        _show(report)
        _suggest(suggestions, project)
    else:
        say(nothing_logged(wanted))
    remark(log, wanted, found_any=bool(report["first"]))


def _custom_guards(project: Project) -> dict[tuple[str, str], tuple[str, bool]]:
    """Each custom guard's name and whether it only observes, by the event and command under which it is logged."""
    guards = {}
    for guard in Loader(project, GUARDS).enforced().custom_guards:
        command = one_line(mask(guard.label[:1000], project.env), 80)
        guards[guard.event, command] = f"custom.{guard.spec.name}", guard.spec.mode == "observe"
    return guards


def _not_yet_granted(suggestions: list[Json], project: Project) -> list[Json]:
    def is_granted(rule: str, root: str) -> bool:
        with suppress(StateError):
            return any(each.target.rule == rule for each in Grants(project._replace(root=root)).for_session(()))
        return False

    return [each for each in suggestions if not is_granted(each["rule"], each["project"])]


def _suggest(suggestions: list[Json], project: Project) -> None:
    if suggestions:
        say()
        say("You said yes to these every time. To stop being asked:", colour="1")
    for each in suggestions:
        elsewhere = ["--project", each["project"]] * (each["project"] != project.root)
        say(f"  {shlex.join(['mcp-augment', 'allow', each['rule'], *elsewhere])}   # {each['yeses']:,} times")


def _tally(counts: Json) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _times(row: Json) -> list[str]:
    times = row["median_ms"], row["p95_ms"]
    return ["-" if ms is None else f"{ms:,.1f}" if ms else f"<{LEAST_LOGGED_MS}" for ms in times]


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], numbers: range) -> None:
    if not rows:
        return
    cells = [[visible(one_line(cell, 100)) for cell in row] for row in (heads, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say()
    for row in cells:
        padded = (cell.rjust(widths[i]) if i in numbers else cell.ljust(widths[i]) for i, cell in enumerate(row))
        say("  ".join(padded).rstrip(), colour="1" if row is cells[0] else None)


def _show(report: Json) -> None:
    period = f"from {local_time(report['first'])} to {local_time(report['last'])}"
    say(f"{counted(report['calls'], 'call')} {period}: {_tally(report['verdicts'])}")
    guards = [[row["guard"], *(f"{row[name]:,}" for name in _COUNTS), *_times(row)] for row in report["guards"]]
    _table(("Guard", *map(str.capitalize, _COUNTS), "Median ms", "95% ms"), guards, range(1, 7))
    hooks = [[r["hook"], r["event"], f"{r['runs']:,}", *_times(r), _tally(r["outcomes"])] for r in report["hooks"]]
    _table(("Hook", "Event", "Runs", "Median ms", "95% ms", "Outcomes"), hooks, range(2, 5))
    for observer in report["observed"]:
        count = observer["count"]
        say()
        say(f"{one_line(observer['guard'])} would have stopped {counted(count, 'call')}:", colour="1")
        for each in observer["examples"]:
            repeats = f"  ({each['count']:,} times)" * (each["count"] > 1)
            subject = one_line(each["subject"] or each["tool"], 100)
            say(f"  {local_time(each['time'])}  {each['verdict']:<4}  {subject}{repeats}")
            say(f"{'':23}{one_line(each['reason'])}")
        if rest := count - sum(each["count"] for each in observer["examples"]):
            say(f"  and {rest:,} more; a higher --limit lists them")
