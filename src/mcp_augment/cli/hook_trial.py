"""mcp-augment hooks test"""

import argparse
import json
import os

from mcp_augment.caller import Caller
from mcp_augment.calls import described_call
from mcp_augment.cli.check import EXIT_CODES
from mcp_augment.cli.terminal import say
from mcp_augment.config.policy import Policy
from mcp_augment.engine import Engine
from mcp_augment.errors import UsageError
from mcp_augment.model import Finding, Result, Trace, in_force, strictest
from mcp_augment.project import Project
from mcp_augment.tools.events import CALL_EVENTS, event_fields, require_event


def try_out(arguments: argparse.Namespace, project: Project, policy: Policy) -> int:
    engine = Engine(project, policy, Caller("mcp-augment"), Trace(os.urandom(8).hex()), lambda: False)
    findings, outcome = _simulate(engine, require_event(arguments.event), arguments)
    if engine.trace.hooks:
        engine.runner.wait_for_background(policy.settings["default_timeout"])
    say(strictest(findings).upper())
    for finding in in_force(findings):
        say(f"\n{finding.explain()}")
    say("\nHooks:" if engine.trace.hooks else "\nNo hook matched.")
    for hook in engine.trace.hooks:
        say("  {hook}: {outcome} ({ms} ms)".format(**hook))
    for kind, text in engine.caller.held:
        engine.trace.note(kind, text)
    remarks = (
        ("Context", engine.trace.context),
        ("Message", engine.trace.messages),
        ("Warning", engine.trace.warnings),
    )
    for line in (*outcome, *(f"{label}: {text}" for label, texts in remarks for text in texts)):
        say(f"\n{line}")
    engine.caller.has_left = True
    return EXIT_CODES[strictest(findings)]


def _simulate(engine: Engine, event: str, arguments: argparse.Namespace) -> tuple[list[Finding], list[str]]:
    given = arguments.input | ({} if arguments.command is None else {"command": arguments.command})
    if event not in CALL_EVENTS:
        return engine.fire(event, event_fields(event, "", given)), []
    if not given:
        raise UsageError("give a command, or --tool with --input; see `mcp-augment hooks test --help`")
    call = described_call(arguments.tool, given, engine.project.root, engine.project)
    if event == "PermissionRequest":
        decision, is_approved = engine.request_permission(call)
        return list(decision.findings), ["A hook approves it."] * is_approved
    if event == "PreToolUse":
        final, findings, proposal = engine.examine(call)
        change = f"{'Proposed' if proposal else 'Rewritten'} input: {json.dumps(final.input)}"
        return findings, [change] if final != call else []
    result, proposal = engine.after(call, Result(arguments.output), 0, failed=event == "PostToolUseFailure")
    change = f"{'Proposed' if proposal else 'Changed'} output: {json.dumps(result.data)}"
    return [], [change] if result.data != arguments.output else []
