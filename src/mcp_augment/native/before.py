"""Events before a tool: the verdict on each of its calls, as one outcome."""

import json
import time
from collections.abc import Sequence

from mcp_augment.clients.client import BEFORE, EventOutcome
from mcp_augment.config.controls import declared
from mcp_augment.config.policy import SECRET_GUARD, Policy
from mcp_augment.core import VERDICTS, Call, Decision, Finding, Question, strictest
from mcp_augment.core.arguments import PARAMETERS
from mcp_augment.native.request import HookRequest
from mcp_augment.pipeline.engine import Engine

_GUARDED = (*PARAMETERS, "Grep")
_EXCLUSIVE = Finding(
    "clients.exclusive",
    "deny",
    "This client's own shell and file tools are switched off here.",
    instead="Use mcp-augment's safe_bash, safe_read, safe_write, safe_edit or safe_delete.",
    final=True,
)
_OVERRUN = "The hooks did not finish in the time that this client allows, and a call that was not checked does not run."


def before_tool(request: HookRequest, calls: list[Call]) -> EventOutcome:
    policy = request.policy
    if request.client.can_ask:
        request.caller.can_elicit = True
        # The client fires this event itself when it asks.
        is_its_own = "PermissionRequest" in request.client.events
        policy = policy._replace(
            hooks=tuple(h for h in policy.hooks if not (is_its_own and h.event == "PermissionRequest"))
        )
    if not any(call.tool in _GUARDED for call in calls):
        # Only the user's hooks and controls have anything to say about the client's other tools.
        # Where the policy cannot be known, neither can its hooks.
        if not calls or not (policy.refusal or any(hook.event == BEFORE for hook in policy.hooks) or declared(policy)):
            return EventOutcome()
        mode = policy.settings["mode"]
        policy = policy._replace(settings=policy.settings | {"mode": "hitl" if mode == "manual" else mode})
    judged: dict[int, tuple[Engine, Decision, Question | None]] = {}
    for index in _worst_first(request, calls, policy):
        engine = request.engine(policy)
        judged[index] = (engine, *_admit(request, engine, calls[index]))
        # Where only an answer is lacking, every question goes to the inbox, so that one retry can pass them all.
        if judged[index][1].refusal and [answer["action"] for answer in engine.trace.answers] != ["nobody"]:
            break
    decisions = [decision for _, decision, _ in judged.values()]
    questions = [question for _, _, question in judged.values() if question]
    if refusals := [decision.explain() for decision in decisions if decision.refusal]:
        outcome = EventOutcome("deny", "\n".join(refusals) + "\nNo part of this call ran." * (len(calls) > 1))
    else:
        outcome = EventOutcome("ask", "\n".join(map(_asking, questions))) if questions else EventOutcome()
        request.final_calls = [judged[index][1].call for index in range(len(calls))]
        outcome = _with_rewrite(request, outcome, calls, request.final_calls)
    ending = {"deny": "refused", "ask": "asked"}.get(outcome.action, "passed")
    for engine, decision, question in judged.values():
        # If the client's own question gets a no, no output follows.
        is_asked = question and any(finding.guard == SECRET_GUARD for finding in question.findings)
        if ending != "refused" and (is_asked or engine.reveals_secret(decision)):
            request.caller.revealing.add(request.mark(decision.call))
        if ending == "refused":
            engine.release()
        reason = {"reason": decision.refusal or outcome.reason} if ending == "refused" else {}
        request.finish(engine, decision, {"outcome": ending, **reason}, logs=decision.call.tool in _GUARDED)
    return outcome


def before_our_tool(request: HookRequest, call: Call) -> EventOutcome:
    """The server judges this call, but is not told which subagent makes it. Only that much is judged here."""
    engine = request.engine(request.policy)
    findings = engine.controls.about_caller(call, engine.steps(call)) if engine.controls else []
    if not findings:
        return EventOutcome()
    decision = Decision(call, tuple(findings), findings[0].reason)
    request.finish(engine, decision, {"outcome": "refused", "reason": decision.refusal})
    return EventOutcome("deny", decision.explain())


def _worst_first(request: HookRequest, calls: Sequence[Call], policy: Policy) -> list[int]:
    """So that nobody is asked about one part of a call when another part is refused."""
    if len(calls) == 1:
        return [0]
    engine = request.engine(policy)
    return sorted(range(len(calls)), key=lambda i: -VERDICTS.index(strictest(engine.guard_findings(calls[i]))))


def _admit(request: HookRequest, engine: Engine, call: Call) -> tuple[Decision, Question | None]:
    """The decision; or, where the client is to ask, its question."""
    is_exclusive = request.options.is_exclusive and not request.policy.off
    if is_exclusive and call.tool in PARAMETERS and request.event.tool != "view_image":
        return Decision(call, (_EXCLUSIVE,), _EXCLUSIVE.reason), None
    asking = engine.admit(call)
    try:
        question: Question | None = next(asking)
    except StopIteration as done:
        decision, question = done.value, None
    asking.close()
    if question:
        decision = engine.claim(Decision(question.call, question.findings))
    if not decision.refusal and time.monotonic() > request.line.deadline:
        return decision._replace(refusal=_OVERRUN), None
    return decision, question


def _with_rewrite(request: HookRequest, outcome: EventOutcome, calls: list[Call], final: list[Call]) -> EventOutcome:
    if final == calls:
        return outcome
    rewrite = request.client.rewrite
    outcome.new_input = rewrite(request.event._replace(calls=tuple(calls)), final) if rewrite else None
    if outcome.new_input is not None:
        return outcome
    corrected = [
        f"{new.tool} {json.dumps(new.input, ensure_ascii=False)}" + f" in {new.cwd}" * (new.cwd != old.cwd)
        for old, new in zip(calls, final, strict=True)
        if new != old
    ]
    why = f"The call was corrected, and {request.client.title} cannot take a correction to this tool."
    return EventOutcome("deny", "\n".join([f"BLOCKED: {why} Send it again as:", *corrected]))


def permission_request(request: HookRequest, calls: list[Call]) -> EventOutcome:
    answers = []
    for call in calls if any(hook.event == "PermissionRequest" for hook in request.policy.hooks) else ():
        engine = request.engine(request.policy)
        decision, is_approved = engine.request_permission(call)
        request.finish(engine, decision, {"outcome": "refused" if decision.refusal else "passed"})
        if decision.refusal:
            return EventOutcome("deny", decision.explain())
        answers += [decision.call] if is_approved else []
    return (
        _with_rewrite(request, EventOutcome("approve"), calls, answers)
        if answers and len(answers) == len(calls)
        else EventOutcome()
    )


def _asking(question: Question) -> str:
    lines = [finding.explain() for finding in question.findings]
    if question.original != question.proposal:
        lines.append(" ".join(filter(None, ("A hook proposes this change.", question.title, question.instructions))))
    return "\n".join(lines) or "A hook wants a person to confirm this."
