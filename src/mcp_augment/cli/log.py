"""mcp-augment log"""

import argparse
import calendar
import json
import sys
import time
from contextlib import suppress

from mcp_augment import audit
from mcp_augment.cli.terminal import say, warn
from mcp_augment.model import Json
from mcp_augment.project import Project
from mcp_augment.text import one_line

_DEFAULT_LIMIT = 50
_FOLLOW_SECONDS = 0.2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the records as they are stored, one a line")
    parser.add_argument("--follow", action="store_true", help="go on printing calls as they happen")
    parser.add_argument("--all", action="store_true", help="show every project's calls")
    parser.add_argument(
        "--limit", type=int, metavar="N", help=f"only the last N; without --json, {_DEFAULT_LIMIT} unless given"
    )


def run(arguments: argparse.Namespace, project: Project) -> int:
    def is_wanted(record: Json) -> bool:
        return bool(arguments.all or record.get("project") == project.root)

    def show(record: Json) -> None:
        say(json.dumps(record) if arguments.json else _line(record, arguments.all))

    follower = audit.Follower(project)
    limit = arguments.limit if arguments.limit is not None or arguments.json else _DEFAULT_LIMIT
    records: list[Json] = []
    damaged = 0
    for record in audit.newest_first(project):
        if limit is not None and len(records) >= limit:
            break
        damaged += record is None
        records += [record] if record and is_wanted(record) else []
    for record in reversed(records):
        show(record)
    if damaged:
        warn(f"{damaged} damaged line{'s' * (damaged > 1)} of {audit.log_path(project)} could not be shown")
    if not records and not arguments.json and not arguments.follow:
        say(f"No calls are logged for {'any project' if arguments.all else project.root}.")
    shown = {record.get("id") for record in records}
    while arguments.follow:
        sys.stdout.flush()
        time.sleep(_FOLLOW_SECONDS)
        for record in follower.new_records():
            if is_wanted(record) and record.get("id") not in shown:
                show(record)
    return 0


def _line(record: Json, with_project: bool) -> str:
    when = str(record["time"])
    with suppress(ValueError):
        when = time.strftime(
            "%Y-%m-%d %H:%M:%S", time.localtime(calendar.timegm(time.strptime(when[:19], "%Y-%m-%dT%H:%M:%S")))
        )
    given = record["input"]
    subject = str(given.get("command") or given.get("file_path") or given.get("path") or given.get("event_name") or "")
    subject = subject if with_project else subject.removeprefix(f"{record.get('project')}/")
    line = f"{when}  {record['verdict']:<5}  {record.get('outcome', ''):<9}  {record['tool']:<11}  "
    line += one_line(subject, 100)
    line += f"  [{record.get('project')}]" if with_project else ""
    detail = record.get("reason") or record.get("error")
    guard = f"{record['guard']}: " if record.get("guard") and record.get("reason") else ""
    return f"{line}\n{'':21}{one_line(guard + str(detail), 200)}" if detail else line
