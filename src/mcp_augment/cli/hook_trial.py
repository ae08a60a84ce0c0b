"""`mcp-augment hooks test`: runs the hooks on a made-up event, and prints what came of it."""

import argparse
import json

from mcp_augment.cli.check import EXIT_CODES
from mcp_augment.cli.terminal import say
from mcp_augment.clients.caller import Caller
from mcp_augment.config.policy import Hook, Policy, build_policy
from mcp_augment.config.trust import read_proposal
from mcp_augment.core import ConfigError, Finding, Json, Project, Result, UsageError, in_force, strictest
from mcp_augment.core.arguments import described_call
from mcp_augment.guards.registry import GUARDS
from mcp_augment.hooks.before import call_fields
from mcp_augment.hooks.matching import reaches
from mcp_augment.hooks.payloads import views_of
from mcp_augment.hooks.runner import identity
from mcp_augment.install.scope import layers_of
from mcp_augment.pipeline.admission import request_permission
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.results import run_after_hooks
from mcp_augment.pipeline.session_events import fire
from mcp_augment.tools.events import CALL_EVENTS, event_fields, require_event


def try_out(arguments: argparse.Namespace, project: Project, policy: Policy) -> int:
    context = CallContext(project, policy, Caller("mcp-augment"))
    event = require_event(arguments.event)
    given = arguments.input | ({} if arguments.command is None else {"command": arguments.command})
    findings, outcome = _simulate(context, event, given, arguments)
    if context.trace.hooks:
        context.runner.wait_for_background(policy.settings.default_timeout)
    say(strictest(findings).upper())
    for finding in in_force(findings):
        say(f"\n{finding.explain()}")
    untrusted = _awaiting_trust(project, policy, event, given, arguments.tool)
    if context.trace.hooks or not untrusted:
        say("\nHooks:" if context.trace.hooks else "\nNo hook matched.")
    for hook in context.trace.hooks:
        say("  {hook}: {outcome} ({ms} ms)".format(**hook))
    for handler in untrusted:
        say(
            f"\nThe hook `{context.runner.name(handler)}` in {handler.source} matches, but was not run: "
            "it is not trusted yet. Run `mcp-augment trust`, then test again."
        )
    for kind, text in context.caller.held:
        context.trace.note(kind, text)
    remarks = (
        ("Context", context.trace.context),
        ("Message", context.trace.messages),
        ("Warning", context.trace.warnings),
    )
    for line in (*outcome, *(f"{label}: {text}" for label, texts in remarks for text in texts)):
        say(f"\n{line}")
    context.caller.has_left = True
    return EXIT_CODES[strictest(findings)]


def _awaiting_trust(project: Project, policy: Policy, event: str, given: Json, tool: str) -> list[Hook]:
    """The hooks that the event would reach if the project's files were trusted as they are now."""
    if policy.trust not in ("untrusted", "changed"):
        return []
    try:
        layers = layers_of(read_proposal(project, GUARDS).sources)
    except ConfigError:
        # The policy's notice has given the error.
        return []
    proposed = build_policy([*(layer for layer in policy.layers if layer.is_users), *layers], ())
    if event in CALL_EVENTS:
        views = [call_fields(view) for view in views_of(described_call(tool, given, project.root, project))]
    else:
        views = [event_fields(event, "", given)]

    def reached(each: Policy) -> dict[str, Hook]:
        hooks = (hook for hook in each.hooks if hook.event == event)
        return {identity(hook): hook for hook in hooks if any(reaches(hook, view, project) for view in views)}

    trusted = reached(policy)
    return [hook for key, hook in reached(proposed).items() if key not in trusted]


def _simulate(
    context: CallContext, event: str, given: Json, arguments: argparse.Namespace
) -> tuple[list[Finding], list[str]]:
    if event not in CALL_EVENTS:
        return fire(context, event, event_fields(event, "", given)), []
    if not given:
        raise UsageError("give a command, or --tool with --input; see `mcp-augment hooks test --help`")
    call = described_call(arguments.tool, given, context.project.root, context.project)
    if event == "PermissionRequest":
        decision, is_approved = request_permission(context, call)
        return list(decision.findings), ["A hook approves it."] * is_approved
    if event == "PreToolUse":
        final, findings, proposal = context.examine(call)
        change = f"{'Proposed' if proposal else 'Rewritten'} input: {json.dumps(final.input)}"
        return findings, [change] if final != call else []
    result, proposal = run_after_hooks(context, call, Result(arguments.output), 0, event == "PostToolUseFailure")
    change = f"{'Proposed' if proposal else 'Changed'} output: {json.dumps(result.data)}"
    return [], [change] if result.data != arguments.output else []
