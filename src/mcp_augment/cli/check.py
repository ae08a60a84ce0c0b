"""`mcp-augment check`: judges a command, a path or any tool's call, and runs nothing."""

import argparse
import json
import os
import re
import shlex
import sys
from collections.abc import Sequence

from mcp_augment.cli.rule_examples import try_examples
from mcp_augment.cli.terminal import say, warn
from mcp_augment.clients.caller import CHECK_CLIENT, Caller
from mcp_augment.clients.tools import calls_of
from mcp_augment.config.loading import Loader
from mcp_augment.config.policy import Policy
from mcp_augment.config.tool_names import misspelling_in
from mcp_augment.config.trust import read_layers
from mcp_augment.core import (
    Call,
    CallError,
    Json,
    Project,
    UsageError,
    counted,
    encodable,
    in_force,
    is_within,
    one_line,
    real,
    strictest,
)
from mcp_augment.core.arguments import PARAMETERS, described_call, make_call
from mcp_augment.core.nested import MAX_DEPTH
from mcp_augment.guards.judge import Judgement
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.context import CallContext
from mcp_augment.shell.powershell.starting import notice_for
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
    what.add_argument("--tool", metavar="NAME", help="judge a call of this tool, by Claude Code's name for it")
    about = 'read one {"command": ...} a line, and print one verdict a line'
    what.add_argument("--jsonl", action="store_true", help=about)
    about = "test the examples of the project's rules, trusted or not; exits 1 if one fails"
    what.add_argument("--examples", action="store_true", help=about)
    parser.add_argument("--input", metavar="JSON", help="with --tool: its arguments; `-` reads them from stdin")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace, project: Project) -> int:
    if arguments.examples:
        return _check_examples(project, as_json=arguments.json)
    policy = Loader(project, GUARDS).enforced()
    warn(*policy.notices)
    here = real(os.getcwd())
    cwd = here if is_within(here, project.root) else project.root
    if arguments.jsonl:
        for line in sys.stdin.buffer:
            if line.strip():
                print(json.dumps(_judge_line(line, cwd, project, policy)), flush=True)
        return 0
    findings, command, _ = judgement = _judge(_calls(arguments, cwd, project), project, policy)
    if arguments.json:
        steps = [_step_json(step, command) for step in command.all]
        details = {"findings": [finding.as_json() for finding in findings], "steps": steps}
        print(json.dumps(encodable(_summary(judgement) | details)))
    else:
        _explain(judgement, project, policy)
    # With part of a config unreadable, a refusal still stands but a pass cannot be vouched for.
    return EXIT_CODES[strictest(findings)] or (1 if policy.errors else 0)


def _judge(calls: Sequence[Call], project: Project, policy: Policy) -> Judgement:
    """A patch is several calls."""
    judged = [CallContext(project, policy, Caller(CHECK_CLIENT)).judge(call) for call in calls]
    findings, command = [finding for each in judged for finding in each.findings], judged[0].command
    if policy.is_unattended:
        findings = [each._replace(verdict="deny") if each.verdict == "ask" else each for each in findings]
    return Judgement(findings, command)


def _calls(arguments: argparse.Namespace, cwd: str, project: Project) -> list[Call]:
    if arguments.tool is not None:
        if hint := misspelling_in(arguments.tool) * (not arguments.tool.startswith("safe_")):
            raise UsageError(f"unknown tool '{arguments.tool}'; {hint}")
        name = re.sub("^mcp__(plugin_mcp-augment_)?mcp[-_]augment__(?=safe_)", "", arguments.tool)
        calls = calls_of({}, name, _read_input(arguments.input), cwd)
        is_ours = name.startswith("safe_")
        return [described_call(*call, project) if is_ours or call.tool in PARAMETERS else call for call in calls]
    if arguments.input is not None:
        raise UsageError("--input needs --tool NAME")
    if arguments.command is not None:
        return [described_call("Bash", {"command": arguments.command}, cwd, project)]
    action = next(action for action in _FILE_ACTIONS if getattr(arguments, action) is not None)
    return [described_call(action, {"file_path": getattr(arguments, action)}, cwd, project)]


def _read_input(text: str | None) -> Json:
    try:
        given = json.loads(sys.stdin.buffer.read() if text == "-" else text or "{}")
    except ValueError as error:
        raise UsageError(f"""--input is not JSON ({error}); write it as in '{{"path": "a.txt"}}'""") from error
    except RecursionError:
        # All that matters of it is that it nests too deeply.
        given = json.loads('{"input":' * (MAX_DEPTH + 1) + "0" + "}" * (MAX_DEPTH + 1))
    if not isinstance(given, dict):
        raise UsageError("""--input must be an object of arguments, as in '{"path": "a.txt"}'""")
    return given


def _judge_line(line: bytes, cwd: str, project: Project, policy: Policy) -> Json:
    try:
        call = make_call("Bash", {"command": json.loads(line)["command"]}, cwd, project)
    except (ValueError, LookupError, TypeError, RecursionError, CallError) as error:
        cause = error if isinstance(error, CallError) else 'expected {"command": "..."}'
        return {"verdict": "ask", "guard": "input", "reason": f"This line cannot be checked: {cause}."}
    return _summary(_judge([call], project, policy))


def _summary(judgement: Judgement) -> Json:
    if first := next(iter(in_force(judgement.findings)), None):
        return {"verdict": first.verdict, "guard": first.guard, "reason": first.reason}
    return {"verdict": "allow", "guard": None, "reason": ""}


def _check_examples(project: Project, *, as_json: bool) -> int:
    _, layers = read_layers(Loader(project, GUARDS))
    count, failures = try_examples(layers, project)
    if as_json:
        print(json.dumps(encodable({"tested": count, "failures": failures})))
    elif failures:
        say("\n".join([*failures, f"Failed: {len(failures)} of {counted(count, 'example')}."]))
    elif count:
        say(f"Passed: {counted(count, 'example')}.")
    else:
        say("No rule has examples." if layers else f"There is no {project.show(project.config_file())} to test.")
    return 1 if failures else 0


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
    findings, command, _ = judgement
    say(strictest(findings).upper())
    for finding in [*in_force(findings), *(f for f in findings if f.observed or f.granted)]:
        aside = (
            f"Allowed by your grant {finding.granted}: " if finding.granted else "Only observed: " * finding.observed
        )
        say(f"\n{aside}{finding.explain()}")
    if command.all:
        say("\nSteps:")
    for number, step in enumerate(command.all[:_MAX_STEPS_SHOWN], 1):
        say(f"  {number}. {_step_line(step, command, project)}")
    if len(command.all) > _MAX_STEPS_SHOWN:
        say(f"  and {len(command.all) - _MAX_STEPS_SHOWN} more")
    if notice := notice_for(command):
        say(f"\n{notice}")
    if policy.hooks or policy.custom_guards:
        say("\nYour hooks and custom guards were not run.")
