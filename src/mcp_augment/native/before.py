"""Events before a tool: the verdict on each of its calls, as one outcome."""

import json
import time
from collections.abc import Sequence

from mcp_augment.calls import PARAMETERS
from mcp_augment.clients.client import BEFORE, Outcome
from mcp_augment.config.controls import declared
from mcp_augment.config.policy import SECRET_GUARD, Policy
from mcp_augment.engine import Engine
from mcp_augment.model import VERDICTS, Call, Decision, Finding, Question, strictest
from mcp_augment.native.visit import Visit

_GUARDED = (*PARAMETERS, "Grep")
_EXCLUSIVE = Finding(
    "clients.exclusive",
    "deny",
    "This client's own shell and file tools are switched off here.",
    instead="Use mcp-augment's safe_bash, safe_read, safe_write, safe_edit or safe_delete.",
    final=True,
)
_OVERRUN = "The hooks did not finish in the time that this client allows, and a call that was not checked does not run."


def before_tool(visit: Visit, calls: list[Call]) -> Outcome:
    policy = visit.policy
    if visit.client.can_ask:
        visit.caller.can_elicit = True
        # The client fires this event itself when it asks.
        is_its_own = "PermissionRequest" in visit.client.events
        policy = policy._replace(
            hooks=tuple(h for h in policy.hooks if not (is_its_own and h.event == "PermissionRequest"))
        )
    if not any(call.tool in _GUARDED for call in calls):
        # Only the user's hooks and controls have anything to say about the client's other tools.
        # Where the policy cannot be known, neither can its hooks.
        if not calls or not (policy.refusal or any(hook.event == BEFORE for hook in policy.hooks) or declared(policy)):
            return Outcome()
        mode = policy.settings["mode"]
        policy = policy._replace(settings=policy.settings | {"mode": "hitl" if mode == "manual" else mode})
    judged: dict[int, tuple[Engine, Decision, Question | None]] = {}
    for index in _worst_first(visit, calls, policy):
        engine = visit.engine(policy)
        judged[index] = (engine, *_admit(visit, engine, calls[index]))
        # Where only an answer is lacking, every question goes to the inbox, so that one retry can pass them all.
        if judged[index][1].refusal and [answer["action"] for answer in engine.trace.answers] != ["nobody"]:
            break
    decisions = [decision for _, decision, _ in judged.values()]
    questions = [question for _, _, question in judged.values() if question]
    if refusals := [decision.explain() for decision in decisions if decision.refusal]:
        outcome = Outcome("deny", "\n".join(refusals) + "\nNo part of this call ran." * (len(calls) > 1))
    else:
        outcome = Outcome("ask", "\n".join(map(_asking, questions))) if questions else Outcome()
        visit.final_calls = [judged[index][1].call for index in range(len(calls))]
        outcome = _with_rewrite(visit, outcome, calls, visit.final_calls)
    ending = {"deny": "refused", "ask": "asked"}.get(outcome.action, "passed")
    for engine, decision, question in judged.values():
        # If the client's own question gets a no, no output follows.
        is_asked = question and any(finding.guard == SECRET_GUARD for finding in question.findings)
        if ending != "refused" and (is_asked or engine.reveals_secret(decision)):
            visit.caller.revealing.add(visit.mark(decision.call))
        if ending == "refused":
            engine.release()
        reason = {"reason": decision.refusal or outcome.reason} if ending == "refused" else {}
        visit.finish(engine, decision, {"outcome": ending, **reason}, logs=decision.call.tool in _GUARDED)
    return outcome


def before_our_tool(visit: Visit, call: Call) -> Outcome:
    """The server judges this call, but is not told which subagent makes it. Only that much is judged here."""
    engine = visit.engine(visit.policy)
    findings = engine.controls.about_caller(call, engine.steps(call)) if engine.controls else []
    if not findings:
        return Outcome()
    decision = Decision(call, tuple(findings), findings[0].reason)
    visit.finish(engine, decision, {"outcome": "refused", "reason": decision.refusal})
    return Outcome("deny", decision.explain())


def _worst_first(visit: Visit, calls: Sequence[Call], policy: Policy) -> list[int]:
    """So that nobody is asked about one part of a call when another part is refused."""
    if len(calls) == 1:
        return [0]
    engine = visit.engine(policy)
    return sorted(range(len(calls)), key=lambda i: -VERDICTS.index(strictest(engine.guard_findings(calls[i]))))


def _admit(visit: Visit, engine: Engine, call: Call) -> tuple[Decision, Question | None]:
    """The decision; or, where the client is to ask, its question."""
    is_exclusive = visit.options.is_exclusive and not visit.policy.off
    if is_exclusive and call.tool in PARAMETERS and visit.event.tool != "view_image":
        return Decision(call, (_EXCLUSIVE,), _EXCLUSIVE.reason), None
    asking = engine.admit(call)
    try:
        question: Question | None = next(asking)
    except StopIteration as done:
        decision, question = done.value, None
    asking.close()
    if question:
        decision = engine.claim(Decision(question.call, question.findings))
    if not decision.refusal and time.monotonic() > visit.line.deadline:
        return decision._replace(refusal=_OVERRUN), None
    return decision, question


def _with_rewrite(visit: Visit, outcome: Outcome, calls: list[Call], final: list[Call]) -> Outcome:
    if final == calls:
        return outcome
    rewrite = visit.client.rewrite
    outcome.new_input = rewrite(visit.event._replace(calls=tuple(calls)), final) if rewrite else None
    if outcome.new_input is not None:
        return outcome
    corrected = [
        f"{new.tool} {json.dumps(new.input, ensure_ascii=False)}" + f" in {new.cwd}" * (new.cwd != old.cwd)
        for old, new in zip(calls, final, strict=True)
        if new != old
    ]
    why = f"The call was corrected, and {visit.client.title} cannot take a correction to this tool."
    return Outcome("deny", "\n".join([f"BLOCKED: {why} Send it again as:", *corrected]))


def permission_request(visit: Visit, calls: list[Call]) -> Outcome:
    answers = []
    for call in calls if any(hook.event == "PermissionRequest" for hook in visit.policy.hooks) else ():
        engine = visit.engine(visit.policy)
        decision, is_approved = engine.request_permission(call)
        visit.finish(engine, decision, {"outcome": "refused" if decision.refusal else "passed"})
        if decision.refusal:
            return Outcome("deny", decision.explain())
        answers += [decision.call] if is_approved else []
    return (
        _with_rewrite(visit, Outcome("approve"), calls, answers)
        if answers and len(answers) == len(calls)
        else Outcome()
    )


def _asking(question: Question) -> str:
    lines = [finding.explain() for finding in question.findings]
    if question.original != question.proposal:
        lines.append(" ".join(filter(None, ("A hook proposes this change.", question.title, question.instructions))))
    return "\n".join(lines) or "A hook wants a person to confirm this."
