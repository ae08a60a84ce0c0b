"""Puts each kind of event to the pipeline, and gives the outcome for the client."""

import re
from contextlib import suppress
from functools import partial

from mcp_augment.audit import open_calls
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, PROMPT, EventOutcome
from mcp_augment.config.models.file import Features
from mcp_augment.core import Call, CallError, Decision, in_force, strictest
from mcp_augment.install.wired import drift
from mcp_augment.pipeline import handover, session_events, undo_steps
from mcp_augment.pipeline.parts import CallPart
from mcp_augment.resident import before, unfamiliar
from mcp_augment.resident.request import HookRequest
from mcp_augment.undo import open_steps, recording
from mcp_augment.undo.reports import WAY_BACK

_TURN_ENDS = ("Stop", "SessionEnd", PROMPT)


def outcome_of(request: HookRequest) -> EventOutcome:
    event, context = request.event, request.context
    unfamiliar.report(request)
    if event.name == NOTHING:
        return EventOutcome()
    try:
        calls = request.calls()
    except CallError as error:
        if event.name != BEFORE:
            raise
        return before.refuse_unreadable(request, error)
    # Text at the end of a turn would make the client start another.
    if event.name not in ("Stop", "SessionEnd"):
        undo_steps.pass_on_news(context)
    if event.is_ours:
        return before.before_our_tool(request, calls[0])
    context.controls.notice(event.name, calls[0].tool if calls else "")
    if event.name == BEFORE:
        _settle_undo_steps(request)
        outcome = before.before_tool(request, calls)
    elif event.name == "PermissionRequest":
        outcome = before.permission_request(request, calls)
    else:
        outcome = _after_tool(request, calls) if event.results else _session_event(request, calls)
    outcome.stop_reason = request.stop_reason
    if outcome.action == "deny":
        outcome.reason = context.hide(outcome.reason)
    return outcome


def _settle_undo_steps(request: HookRequest) -> None:
    """Record the session's open steps. It has gone on to something else, so their end may never be reported."""
    store, prefix = undo_steps.store_for(request.context), handover.session_prefix(request.caller)
    if store and open_steps.has_files(store, prefix):
        request.line.ask_for_time()
        with suppress(OSError):
            recording.settle(store, prefix=prefix, is_over=request.event.name in _TURN_ENDS)


def rehearse(request: HookRequest) -> EventOutcome:
    """The guards' verdict alone, for `doctor`. No hook runs, nobody is asked and nothing is logged."""
    call, context = request.calls()[0], request.context
    context.policy = context.policy._replace(features=Features.model_construct())
    findings = in_force(context.judge(call).findings)
    if strictest(findings) != "deny":
        return EventOutcome()
    return EventOutcome("deny", Decision(call, tuple(findings), findings[0].reason).explain())


def _after_tool(request: HookRequest, calls: list[Call]) -> EventOutcome:
    event, client, outcome = request.event, request.client, EventOutcome()
    guarded = request.guarded_call(calls)
    guarded.resume()
    if guarded.recorders:
        request.line.ask_for_time()
    # A client with an event of its own for failures has said which this is.
    failed = event.name != AFTER if "PostToolUseFailure" in client.events else None
    takes_output = client.replaces_output and event.name == AFTER
    try:
        # Nothing is yielded, since no client's hook can ask about an output.
        next(guarded.finish(event.results, failed=failed, client_that_cannot_mask="" if takes_output else client.title))
    except StopIteration as done:
        changed = (new for old, new in zip(event.results, done.value, strict=True) if new.data != old.data)
        outcome.new_output = next(changed, None)
    unfamiliar.report_unread_secrets(request, guarded)
    for line in (line for report in guarded.undo_reports for line in report.remarks(WAY_BACK)):
        request.context.trace.note("context", line)
    return outcome


def _session_event(request: HookRequest, calls: list[Call]) -> EventOutcome:
    context, name, client = request.context, request.event.name, request.client
    about_tool = {"tool_name": calls[0].tool, "tool_input": calls[0].input} if calls else {}
    findings = session_events.fire(context, name, request.event.fields | about_tool)
    blocks = bool(findings) and name in client.blocked_events
    for finding in findings if not blocks else ():
        context.trace.note("warnings", f"{client.title} cannot be stopped at {name}, but: {finding.reason}")
    if name == "Stop" and context.policy.checks_drift and (lines := drift(context.project, context.policy)):
        context.trace.note("context", "\n".join(["The clients' files have drifted; tell the user.", *lines]))
    reason = "\n".join(finding.reason for finding in findings) if blocks else ""
    part = CallPart(context, Call(name, {}, context.project.root))
    part.decision = part.decision._replace(findings=tuple(findings), refusal=reason)
    part.log({"outcome": "done"})
    if name in _TURN_ENDS:
        _settle_undo_steps(request)
    if name == PROMPT and not blocks:
        prompt = str(request.event.fields.get("prompt") or "")
        undo_steps.mark_point(context, re.sub(client.added_to_prompts, "", prompt))
    if name == "SessionStart":
        undo_steps.mark_point(context)
        context.afterwards.append(partial(undo_steps.take_first_checkpoint, context))
    if name == "SessionEnd":
        open_calls.sweep(context.project, context.policy.logging, handover.session_prefix(request.caller))
    return EventOutcome("deny", reason) if blocks else EventOutcome()
