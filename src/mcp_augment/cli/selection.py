"""The filters that `log` and `report` share."""

import argparse
import time

from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import OBSERVED, Filter, guards_of, read_time
from mcp_augment.cli.terminal import warn
from mcp_augment.clients import CLIENTS
from mcp_augment.config.loading import Loader
from mcp_augment.coordination.controls import CONTROLS
from mcp_augment.core import VERDICTS, Project, UsageError, counted, one_line, suggest
from mcp_augment.guards.findings import UNREADABLE
from mcp_augment.guards.registry import GUARDS


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="include every project's calls")
    parser.add_argument("--since", metavar="TIME", help="a span such as 2h, or a date such as 2026-03-01")
    parser.add_argument("--until", metavar="TIME", help="a span or a date, which includes that whole day")
    for flag, about in (
        ("--client", "calls from this client"),
        ("--verdict", f"{', '.join(VERDICTS)}, or {OBSERVED} for what a guard in observe mode objected to"),
        ("--guard", "calls that this guard objected to"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar="NAME", help=f"{about}; may be repeated")


def read_filter(arguments: argparse.Namespace, project: Project) -> Filter:
    """Raises UsageError."""
    now = time.time()
    since = "" if arguments.since is None else read_time("--since", arguments.since, now)
    until = "" if arguments.until is None else read_time("--until", arguments.until, now, is_end=True)
    if until and since >= until:
        raise UsageError("--since is not before --until; a span such as 2h counts back from now")
    for verdict in arguments.verdict:
        if verdict not in (known := (*VERDICTS, OBSERVED)):
            raise UsageError(f"--verdict: '{one_line(verdict, 40)}' is not a verdict; {suggest(verdict, known)}")
    _check_guards(arguments.guard, project)
    clients, root = frozenset(name.lower() for name in arguments.client), "" if arguments.all else project.root
    return Filter(root, since, until, clients, frozenset(arguments.verdict), frozenset(arguments.guard))


def _check_guards(names: list[str], project: Project) -> None:
    known = {UNREADABLE, *(guard.name for guard in GUARDS), *(control.name for control in CONTROLS)}
    if known.issuperset(names):
        return
    policy = Loader(project, GUARDS).enforced()
    known |= {f"custom.{guard.spec.name}" for guard in policy.custom_guards}
    known |= {f"rule {rule.pattern.text}" for rule in policy.rules}
    # The log may name a guard that has since been removed, or another project's.
    with Log(project) as log:
        for record in log.newest_first():
            if known.issuperset(names):
                break
            known |= guards_of(record)
    for name in names:
        if name not in known:
            raise UsageError(f"--guard: there is no guard '{one_line(name, 60)}'; {suggest(name, sorted(known))}")


def remark(log: Log, wanted: Filter, *, found_any: bool) -> None:
    """Warn of damaged lines in the log and, if nothing was found, of a client's name that may be misspelt."""
    if log.damaged:
        warn(f"{counted(log.damaged, 'damaged line')} of {log.path} could not be read")
    for name in () if found_any else sorted(wanted.clients.difference(CLIENTS)):
        warn(f"--client: nothing was found from '{one_line(name, 40)}'; {suggest(name, CLIENTS)}")


def nothing_logged(wanted: Filter) -> str:
    is_narrowed = wanted != Filter(wanted.project)
    return f"No {'such ' * is_narrowed}calls are logged for {wanted.project or 'any project'}."
