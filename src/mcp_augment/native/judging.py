"""Puts a client's event to the engine."""

from mcp_augment.clients.client import AFTER, BEFORE, Outcome
from mcp_augment.engine import Engine
from mcp_augment.errors import CallError
from mcp_augment.model import Call, Decision, Result, in_force, strictest
from mcp_augment.native import before
from mcp_augment.native.undoing import Undoing
from mcp_augment.native.visit import Visit


def outcome_of(visit: Visit) -> Outcome:
    try:
        calls = visit.calls()
    except CallError as error:
        if visit.event.name != BEFORE:
            raise
        return Outcome("deny", f"BLOCKED: This call cannot be checked: {error}.")
    if visit.event.is_ours:
        return before.before_our_tool(visit, calls[0])
    engine = visit.engine(visit.policy)
    engine.announce(visit.event.name, calls[0].tool if calls else "")
    engine.release(*calls if visit.event.results else ())
    visit.notes += engine.trace.notes()
    if visit.event.name == BEFORE:
        outcome = before.before_tool(visit, calls)
    elif visit.event.name == "PermissionRequest":
        outcome = before.permission_request(visit, calls)
    else:
        outcome = _after(visit, calls) if visit.event.results else _other(visit, calls)
    if "undo" in visit.policy.features:
        _record(visit, calls, outcome)
    outcome.stop_reason = visit.stop_reason
    if outcome.action == "deny":
        outcome.reason = visit.engine(visit.policy).hide(outcome.reason)
    return outcome


def _record(visit: Visit, calls: list[Call], outcome: Outcome) -> None:
    engine = visit.engine(visit.policy)
    Undoing(engine, visit.event, visit.line).handle(visit.final_calls or calls, outcome)
    visit.notes += [(kind, engine.hide(text)) for kind, text in engine.trace.notes()]


def rehearse(visit: Visit) -> Outcome:
    """The guards' verdict alone, for `doctor`. No hook runs, nobody is asked and nothing is logged."""
    call = visit.calls()[0]
    findings = in_force(visit.engine(visit.policy._replace(features={})).guard_findings(call))
    if strictest(findings) != "deny":
        return Outcome()
    return Outcome("deny", Decision(call, tuple(findings), findings[0].reason).explain())


def _after(visit: Visit, calls: list[Call]) -> Outcome:
    outcome, event = Outcome(), visit.event
    # A client with an event for failures has said which this is.
    failed = event.name != AFTER if "PostToolUseFailure" in visit.client.events else None
    for call, result in zip(calls, event.results, strict=True):
        engine = visit.engine(visit.policy)
        shaping = engine.shape(call, result, event.fields.get("duration_ms", 0), failed=failed)
        try:
            # Nothing is yielded, since the client cannot ask about an output.
            next(shaping)
        except StopIteration as done:
            outcome.new_output = done.value if done.value.data != result.data else outcome.new_output
        if outcome.new_output and not (visit.client.replaces_output and event.name == AFTER):
            outcome.new_output = None
            unable = f"A hook changed this tool's output, but {visit.client.title} shows it as it was."
            engine.trace.note("warnings", f"{unable} The safe_* tools would show the change.")
        visit.finish(engine, Decision(call), {"outcome": "done"})
    revealing = visit.caller.revealing & {visit.mark(call) for call in calls}
    visit.caller.revealing -= revealing
    shown = [outcome.new_output.data] if outcome.new_output else [result.data for result in event.results]
    if not revealing and (hidden := visit.engine(visit.policy).hide(shown)) != shown:
        if visit.client.replaces_output and event.name == AFTER:
            outcome.new_output = Result(hidden[0])
        else:
            unable = f"This output holds a secret, which {visit.client.title} does not let us mask here."
            visit.notes.append(("warnings", f"{unable} Do not repeat it, and tell the user."))
    return outcome


def _other(visit: Visit, calls: list[Call]) -> Outcome:
    engine, name = visit.engine(visit.policy), visit.event.name
    about_tool = {"tool_name": calls[0].tool, "tool_input": calls[0].input} if calls else {}
    findings = engine.fire(name, visit.event.fields | about_tool)
    blocks = bool(findings) and name in visit.client.blocked_events
    for finding in findings if not blocks else ():
        engine.trace.note("warnings", f"{visit.client.title} cannot be stopped at {name}, but: {finding.reason}")
    if name == "Stop":
        _report_drift(visit, engine)
    reason = "\n".join(finding.reason for finding in findings) if blocks else ""
    decision = Decision(Call(name, {}, visit.project.root), tuple(findings), reason)
    visit.finish(engine, decision, {"outcome": "refused" if blocks else "done"})
    return Outcome("deny", reason) if blocks else Outcome()


def _report_drift(visit: Visit, engine: Engine) -> None:
    if visit.policy.checks_drift:
        from mcp_augment.install.wired import drift

        if lines := drift(visit.project, visit.policy):
            engine.trace.note("context", "\n".join(["The clients' files have drifted; tell the user.", *lines]))
