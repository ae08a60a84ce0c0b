"""Puts a client's event to the engine."""

from mcp_augment.clients.client import AFTER, BEFORE, EventOutcome
from mcp_augment.core import Call, Decision, Result, in_force, strictest
from mcp_augment.core.errors import CallError
from mcp_augment.native import before
from mcp_augment.native.request import HookRequest
from mcp_augment.native.undoing import Undoing
from mcp_augment.pipeline.engine import Engine


def outcome_of(request: HookRequest) -> EventOutcome:
    try:
        calls = request.calls()
    except CallError as error:
        if request.event.name != BEFORE:
            raise
        return EventOutcome("deny", f"BLOCKED: This call cannot be checked: {error}.")
    if request.event.is_ours:
        return before.before_our_tool(request, calls[0])
    engine = request.engine(request.policy)
    engine.announce(request.event.name, calls[0].tool if calls else "")
    engine.release(*calls if request.event.results else ())
    request.notes += engine.trace.notes()
    if request.event.name == BEFORE:
        outcome = before.before_tool(request, calls)
    elif request.event.name == "PermissionRequest":
        outcome = before.permission_request(request, calls)
    else:
        outcome = _after(request, calls) if request.event.results else _other(request, calls)
    if "undo" in request.policy.features:
        _record(request, calls, outcome)
    outcome.stop_reason = request.stop_reason
    if outcome.action == "deny":
        outcome.reason = request.engine(request.policy).hide(outcome.reason)
    return outcome


def _record(request: HookRequest, calls: list[Call], outcome: EventOutcome) -> None:
    engine = request.engine(request.policy)
    Undoing(engine, request.event, request.line).handle(request.final_calls or calls, outcome)
    request.notes += [(kind, engine.hide(text)) for kind, text in engine.trace.notes()]


def rehearse(request: HookRequest) -> EventOutcome:
    """The guards' verdict alone, for `doctor`. No hook runs, nobody is asked and nothing is logged."""
    call = request.calls()[0]
    findings = in_force(request.engine(request.policy._replace(features={})).guard_findings(call))
    if strictest(findings) != "deny":
        return EventOutcome()
    return EventOutcome("deny", Decision(call, tuple(findings), findings[0].reason).explain())


def _after(request: HookRequest, calls: list[Call]) -> EventOutcome:
    outcome, event = EventOutcome(), request.event
    # A client with an event for failures has said which this is.
    failed = event.name != AFTER if "PostToolUseFailure" in request.client.events else None
    for call, result in zip(calls, event.results, strict=True):
        engine = request.engine(request.policy)
        shaping = engine.shape(call, result, event.fields.get("duration_ms", 0), failed=failed)
        try:
            # Nothing is yielded, since the client cannot ask about an output.
            next(shaping)
        except StopIteration as done:
            outcome.new_output = done.value if done.value.data != result.data else outcome.new_output
        if outcome.new_output and not (request.client.replaces_output and event.name == AFTER):
            outcome.new_output = None
            unable = f"A hook changed this tool's output, but {request.client.title} shows it as it was."
            engine.trace.note("warnings", f"{unable} The safe_* tools would show the change.")
        request.finish(engine, Decision(call), {"outcome": "done"})
    revealing = request.caller.revealing & {request.mark(call) for call in calls}
    request.caller.revealing -= revealing
    shown = [outcome.new_output.data] if outcome.new_output else [result.data for result in event.results]
    if not revealing and (hidden := request.engine(request.policy).hide(shown)) != shown:
        if request.client.replaces_output and event.name == AFTER:
            outcome.new_output = Result(hidden[0])
        else:
            unable = f"This output holds a secret, which {request.client.title} does not let us mask here."
            request.notes.append(("warnings", f"{unable} Do not repeat it, and tell the user."))
    return outcome


def _other(request: HookRequest, calls: list[Call]) -> EventOutcome:
    engine, name = request.engine(request.policy), request.event.name
    about_tool = {"tool_name": calls[0].tool, "tool_input": calls[0].input} if calls else {}
    findings = engine.fire(name, request.event.fields | about_tool)
    blocks = bool(findings) and name in request.client.blocked_events
    for finding in findings if not blocks else ():
        engine.trace.note("warnings", f"{request.client.title} cannot be stopped at {name}, but: {finding.reason}")
    if name == "Stop":
        _report_drift(request, engine)
    reason = "\n".join(finding.reason for finding in findings) if blocks else ""
    decision = Decision(Call(name, {}, request.project.root), tuple(findings), reason)
    request.finish(engine, decision, {"outcome": "refused" if blocks else "done"})
    return EventOutcome("deny", reason) if blocks else EventOutcome()


def _report_drift(request: HookRequest, engine: Engine) -> None:
    if request.policy.checks_drift:
        from mcp_augment.install.wired import drift

        if lines := drift(request.project, request.policy):
            engine.trace.note("context", "\n".join(["The clients' files have drifted; tell the user.", *lines]))
