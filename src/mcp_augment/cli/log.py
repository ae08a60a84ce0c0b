"""`mcp-augment log`: prints the audit log."""

import argparse
import json
import sys
import time
from collections import deque

from mcp_augment.audit.reading import Follower, Log
from mcp_augment.audit.records import clients_of, local_time, outcome_of, subject_of
from mcp_augment.audit.writing import stamp
from mcp_augment.cli.selection import add_filters, nothing_logged, read_filter, remark
from mcp_augment.cli.terminal import say, whole_number
from mcp_augment.core import Json, Project, one_line

_DEFAULT_LIMIT = 50
_FOLLOW_SECONDS = 0.2
# The follower starts just before the log is opened, so it may see the last few records again.
_REMEMBERED_IDS = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the records as they are stored, one a line")
    parser.add_argument("--follow", action="store_true", help="go on printing calls as they happen")
    about = f"only the last N; without --json or --since, {_DEFAULT_LIMIT} unless given"
    parser.add_argument("--limit", type=whole_number, metavar="N", help=about)
    add_filters(parser)


def run(arguments: argparse.Namespace, project: Project) -> None:
    def show(record: Json) -> None:
        say(json.dumps(record) if arguments.json else _lines(record, arguments.all))

    wanted, follower = read_filter(arguments, project), Follower(project)
    limit = arguments.limit if arguments.limit is not None or arguments.json or wanted.since else _DEFAULT_LIMIT
    shown: deque[str | None] = deque(maxlen=_REMEMBERED_IDS)
    with Log(project) as log:
        for record in log.oldest_first(wanted.passes, wanted.since, limit):
            show(record)
            # With --follow, an open call is shown again when it ends.
            shown.append(None if record.get("unfinished") else record.get("id"))
    remark(log, wanted, found_any=bool(shown) or limit == 0)
    if not shown and not arguments.json and not arguments.follow and limit != 0:
        say(nothing_logged(wanted))
    repeats, goes_on = set(filter(None, shown)), arguments.follow
    while goes_on:
        sys.stdout.flush()
        goes_on = not wanted.until or stamp(time.time()) < wanted.until
        time.sleep(_FOLLOW_SECONDS)
        for record in follower.new_records():
            if wanted.passes(record) and record.get("id") not in repeats:
                show(record)


def _lines(record: Json, with_project: bool) -> str:
    project, subject = record.get("project", ""), subject_of(record)
    outcome, tool = one_line(outcome_of(record), 20), one_line(record["tool"], 60)
    client = one_line(clients_of(record)[-1], 16) or "-"
    line = f"{local_time(record['time'])}  {client:<8}  {record['verdict']:<5}  {outcome:<10}  {tool:<11}  "
    if with_project:
        line += f"{one_line(subject, 100)}  [{one_line(project)}]"
    else:
        line += one_line(subject.removeprefix(f"{project}/"), 100)
    guard = f"{record['guard']}: " if record.get("guard") and record.get("reason") else ""
    details = [guard + detail] if (detail := record.get("reason") or record.get("error")) else []
    for finding in record.get("findings", ()):
        if finding.get("observed"):
            details.append(f"{finding['guard']} would {finding['verdict']}: {finding.get('reason', '')}")
        elif not record.get("reason") and not finding.get("granted"):
            details.append(f"{finding['guard']}: {finding.get('reason', '')}")
    return "\n".join([line, *(" " * 21 + one_line(detail) for detail in details)])
