"""`mcp-augment check`: judges a command or a path, and runs nothing."""

import argparse
import json
import os
import shlex
import sys

from mcp_augment.cli.terminal import say, warn
from mcp_augment.clients.caller import Caller
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Policy
from mcp_augment.core import (
    Call,
    CallError,
    Json,
    Project,
    UsageError,
    encodable,
    in_force,
    is_within,
    one_line,
    strictest,
)
from mcp_augment.core.arguments import described_call, make_call
from mcp_augment.guards.judge import Judgement
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.context import CallContext
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.unknowns import is_known

EXIT_CODES = {"allow": 0, "warn": 0, "deny": 2, "ask": 3}
_FILE_ACTIONS = ("read", "write", "delete")
_MAX_STEPS_SHOWN = 40


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 for allow or warn, 2 for deny and 3 for ask. Hooks are not run."
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("command", nargs="?", metavar="COMMAND", help="a shell command, as one argument")
    for action in _FILE_ACTIONS:
        what.add_argument(f"--{action}", metavar="PATH", help=f"judge a file tool's {action}")
    about = 'read one {"command": ...} a line, and print one verdict a line'
    what.add_argument("--jsonl", action="store_true", help=about)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace, project: Project) -> int:
    policy = Loader(project, GUARDS).enforced()
    warn(*policy.notices)
    here = os.path.realpath(os.getcwd())
    cwd = here if is_within(here, project.root) else project.root
    if arguments.jsonl:
        for line in sys.stdin.buffer:
            if line.strip():
                print(json.dumps(_judge_line(line, cwd, project, policy)), flush=True)
        return 0
    call = described_call(*_tool_and_input(arguments), cwd, project)
    findings, command = judgement = _judge(call, project, policy)
    if arguments.json:
        steps = [_step_json(step, command) for step in command.all]
        details = {"findings": [finding._asdict() for finding in findings], "steps": steps}
        print(json.dumps(encodable(_summary(judgement) | details)))
    else:
        _explain(judgement, project, policy)
    # With part of a config unreadable, a refusal still stands but a pass cannot be vouched for.
    return EXIT_CODES[strictest(findings)] or (1 if policy.errors else 0)


def _judge(call: Call, project: Project, policy: Policy) -> Judgement:
    findings, command = CallContext(project, policy, Caller("check")).judge(call)
    if policy.is_unattended:
        findings = [each._replace(verdict="deny") if each.verdict == "ask" else each for each in findings]
    return Judgement(findings, command)


def _tool_and_input(arguments: argparse.Namespace) -> tuple[str, Json]:
    if arguments.command is not None:
        return "Bash", {"command": arguments.command}
    for action in _FILE_ACTIONS:
        if (path := getattr(arguments, action)) is not None:
            return action, {"file_path": path}
    raise UsageError("give a command or a path; see `mcp-augment check --help`")


def _judge_line(line: bytes, cwd: str, project: Project, policy: Policy) -> Json:
    try:
        call = make_call("Bash", {"command": json.loads(line)["command"]}, cwd, project)
    except (ValueError, LookupError, TypeError, RecursionError, CallError) as error:
        cause = error if isinstance(error, CallError) else 'expected {"command": "..."}'
        return {"verdict": "ask", "guard": "input", "reason": f"This line cannot be checked: {cause}."}
    return _summary(_judge(call, project, policy))


def _summary(judgement: Judgement) -> Json:
    if first := next(iter(in_force(judgement.findings)), None):
        return {"verdict": first.verdict, "guard": first.guard, "reason": first.reason}
    return {"verdict": "allow", "guard": None, "reason": ""}


def _step_json(step: Step, command: Steps) -> Json:
    show = command.unknowns.show
    return {
        "argv": [show(word) for word in step.argv],
        "cwd": show(step.cwd),
        "env": {name: show(value) for name, value in step.env.items()},
        "redirections": [
            f"{r.descriptor}{r.operator}{'' if r.operator[:2] == '<<' else show(r.target)}" for r in step.redirects
        ],
        "via": step.parent.program if step.parent else None,
    }


def _step_line(step: Step, command: Steps, project: Project) -> str:
    shown = _step_json(step, command)
    # The label of an unknown, such as `$(ls ...)`, has spaces that need no quotes.
    words = [shlex.quote(word) if " " in word and is_known(word) else command.unknowns.show(word) for word in step.argv]
    text = one_line(" ".join(words + shown["redirections"]) or step.source, 120)
    notes = []
    if step.cwd != project.root:
        notes.append(f"in {project.show(shown['cwd'])}")
    if shown["via"]:
        notes.append(f"via {shown['via']}")
    return f"{text}   ({', '.join(notes)})" if notes else text


def _explain(judgement: Judgement, project: Project, policy: Policy) -> None:
    findings, command = judgement
    say(strictest(findings).upper())
    for finding in [*in_force(findings), *(f for f in findings if f.observed)]:
        say(f"\n{'Only observed: ' * finding.observed}{finding.explain()}")
    if command.all:
        say("\nSteps:")
    for number, step in enumerate(command.all[:_MAX_STEPS_SHOWN], 1):
        say(f"  {number}. {_step_line(step, command, project)}")
    if len(command.all) > _MAX_STEPS_SHOWN:
        say(f"  and {len(command.all) - _MAX_STEPS_SHOWN} more")
    if policy.hooks or policy.custom_guards:
        say("\nYour hooks and custom guards were not run.")
