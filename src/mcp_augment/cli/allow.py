"""`mcp-augment allow` stops the questions about one thing, lists such grants, and takes them back."""

import argparse
import json
import time
from collections.abc import Iterator
from itertools import islice

from mcp_augment.audit.questions import open_findings, target_of
from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import Filter, is_call, local_time, session_of, subject_of
from mcp_augment.cli.terminal import confirm, require_person, say, warn
from mcp_augment.config.loading import Loader
from mcp_augment.config.rules import compile_pattern
from mcp_augment.config.tool_names import misspelling_in
from mcp_augment.core import Json, Project, UsageError, one_line
from mcp_augment.core.grant import Grant, Scope, Target
from mcp_augment.guards.registry import GUARDS
from mcp_augment.review.grants import REACH, Grants, grant_json
from mcp_augment.secrets.masking import mask
from mcp_augment.secrets.redaction import Redactor

_MAX_RECORDS_READ = 20_000


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "rule", nargs="?", metavar="RULE", help="allow what matches a pattern, such as 'Bash(./deploy staging *)'"
    )
    what.add_argument("--last", action="store_true", help="allow what this project's last question was about")
    what.add_argument("--list", action="store_true", help="show the grants that hold in this project")
    what.add_argument("--remove", metavar="ID", help="take a grant back")
    reach = parser.add_mutually_exclusive_group()
    reach.add_argument("--session", action="store_true", help="only for the agent's present session")
    reach.add_argument("--user", action="store_true", help="in all of your projects")
    parser.add_argument("--yes", action="store_true", help="do not ask to confirm")
    parser.add_argument("--json", action="store_true", help="with --list: one JSON object a line")


def run(arguments: argparse.Namespace, project: Project) -> int:
    grants = Grants(project)
    if arguments.list:
        _list(grants.here(), as_json=arguments.json)
        return 0
    require_person(project, "allow")
    if arguments.json:
        raise UsageError("--json goes with --list")
    if arguments.remove is not None:
        say(f"Taken back: {grants.withdraw(arguments.remove.strip().lower(), 'terminal').target.describe()}")
        return 0
    scope: Scope = "session" if arguments.session else "user" if arguments.user else "project"
    if arguments.last:
        targets, session = _last_question(project)
    else:
        targets, session = [_typed(arguments.rule, project)], _latest_session(project) if arguments.session else ""
    say(f"Allow this {REACH[scope]}:")
    for target in targets:
        say(f"  {_line(target)}")
    if not arguments.yes and not confirm("Allow it?"):
        say("Nothing was allowed.")
        return 1
    for grant in grants.give(targets, scope, session, "terminal"):
        say(f"Allowed. To take it back: mcp-augment allow --remove {grant.id}")
    return 0


def _line(target: Target) -> str:
    return f"{target.describe()}  [{target.guard or 'any guard'}]"


def _list(grants: list[Grant], *, as_json: bool) -> None:
    if not grants and not as_json:
        say("No grants hold in this project.")
    for grant in grants:
        day = time.strftime("%Y-%m-%d", time.localtime(grant.time))
        say(json.dumps(grant_json(grant)) if as_json else f"{grant.id}  {day}  {grant.scope:<7}  {_line(grant.target)}")


def _recent_calls(project: Project) -> Iterator[Json]:
    wanted = Filter("" if project.is_none else project.root)
    with Log(project) as log:
        yield from filter(is_call, filter(wanted.passes, islice(log.newest_first(), _MAX_RECORDS_READ)))


def _latest_session(project: Project) -> str:
    for record in _recent_calls(project):
        if record.get("session"):
            say(f"The latest session is {record.get('client')}'s, last seen at {local_time(record['time'])}.")
            return session_of(record)
    raise UsageError("--session: no agent has worked in this project lately; leave it out, or start the agent first")


def _last_question(project: Project) -> tuple[list[Target], str]:
    """What it was about, and the session that it came from."""
    for record in _recent_calls(project):
        findings = open_findings(record)
        if not findings or (record["verdict"] == "deny" and not record.get("answers")):
            continue
        subject = one_line(subject_of(record) or record["tool"])
        say(f"The last question, at {local_time(record['time'])}, was about: {subject}")
        for finding in findings:
            say(f"  {finding['guard']}: {one_line(finding.get('reason', ''), 400)}")
        targets = [target for finding in findings if (target := target_of(finding))]
        if len(targets) < len(findings):
            raise UsageError("no grant can answer that question; it can be allowed once, or the config can be changed")
        return list(dict.fromkeys(targets)), session_of(record)
    raise UsageError("nothing has been asked in this project lately; give a rule, such as 'Bash(./deploy *)'")


def _typed(text: str, project: Project) -> Target:
    try:
        pattern = compile_pattern(text)
    except ValueError as error:
        raise UsageError(f"'{one_line(text, 60)}' is not a rule: {error}") from None
    if hint := misspelling_in(pattern.tool):
        raise UsageError(f"unknown tool '{pattern.tool}'; {hint}")
    policy = Loader(project, GUARDS).enforced()
    redactor = Redactor(project, policy.secret_patterns, policy.visible_settings)
    redactor.refresh()
    if mask(redactor.hide(pattern.specifier), project.env).replace("[masked]", "*") != pattern.specifier:
        raise UsageError("that rule holds a secret, and a grant never does; put a * in its place")
    for rule in policy.rules:
        if rule.verdict == "deny" and rule.pattern[1:] == pattern[1:]:
            warn(f"the rule `deny: {rule.pattern.text}` still holds, since no grant lifts a deny rule")
    return Target("", text.strip())
