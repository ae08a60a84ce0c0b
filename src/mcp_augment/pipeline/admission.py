"""Decides whether one call may run: judges it, asks a person if need be, and judges again what they changed."""

from collections.abc import Callable, Sequence

from mcp_augment.core import Answer, Asking, Call, CallError, Decision, Finding, Question, in_force, one_line
from mcp_augment.core.arguments import amended, arguments_of
from mcp_augment.core.grant import Target
from mcp_augment.hooks.before import HOOK_PREFIX, ProposedChange, permission_request
from mcp_augment.pipeline.context import CallContext, Examined
from mcp_augment.pipeline.questions import ask, refusal_for, skips_review

_MAX_ROUNDS = 10

Obstacles = Callable[[Call], list[Finding]]
"""Says why a door could not carry a call out, so that nobody is asked about it in vain."""


def no_obstacles(call: Call) -> list[Finding]:
    return []


def admit(context: CallContext, call: Call, obstacles: Obstacles = no_obstacles) -> Asking[Decision]:
    """The decision on a call. A person is asked at most once about each input."""
    admission = _Admission(context)
    for attempt in range(_MAX_ROUNDS):
        call, findings, proposal = context.examine(call, takes_proposals=not attempt)
        outcome = yield from admission.decide(Examined(call, findings + obstacles(call), proposal))
        if isinstance(outcome, Decision):
            return outcome
        call = outcome
    return Decision(call, (), f"The call was changed {_MAX_ROUNDS} times and never settled.")


def admit_again(context: CallContext, earlier: Decision) -> Asking[Decision]:
    """The decision on a call that was let through on undo's word, now that undo has failed. No hook runs twice."""
    findings = context.judge(earlier.call).findings
    if all(finding in earlier.findings for finding in findings):
        return earlier
    guards = {finding.guard for finding in findings}
    findings += [finding for finding in earlier.findings if finding.guard not in guards]
    admission = _Admission(context, () if earlier.awaits_answer else earlier.findings)
    outcome = yield from admission.decide(Examined(earlier.call, findings))
    return outcome if isinstance(outcome, Decision) else (yield from admit(context, outcome))


class _Admission:
    """Each method gives a `Decision`, or a changed `Call`, which must be judged again."""

    def __init__(self, context: CallContext, approved: Sequence[Finding] = ()) -> None:
        self._context = context
        self._approved: set[Finding] = set()
        self._approve(approved)

    def _approve(self, findings: Sequence[Finding]) -> None:
        """A person's edit changes the target, and is not asked about unless it changes the objection or the loss."""
        self._approved.update(finding._replace(target=None) for finding in findings)

    def decide(self, examined: Examined) -> Asking[Decision | Call]:
        call, findings, proposal = examined
        stops = (finding for finding in in_force(findings) if finding.verdict != "warn")
        objections = [finding for finding in stops if finding._replace(target=None) not in self._approved]
        person_may_overrule = self._context.policy.settings.mode != "auto"
        if refusals := [f for f in objections if f.verdict == "deny" and (f.final or not person_may_overrule)]:
            return Decision(call, (*refusals, *(f for f in findings if f not in refusals)), refusals[0].reason)
        if skips_review(self._context):
            examined, proposal = Examined(call, findings), None
        if not objections and not proposal:
            return Decision(call, tuple(findings))
        return self._ask_hooks(examined, objections) or (yield from self._ask_person(examined, objections))

    def _ask_hooks(self, examined: Examined, objections: Sequence[Finding]) -> Decision | Call | None:
        """Let `PermissionRequest` hooks answer in a person's place, if they will. They cannot overrule a deny."""
        context, (call, findings, proposal) = self._context, examined
        if not context.has_hooks("PermissionRequest"):
            return None
        # As in Claude Code, when a hook asks and there is nobody to answer, these hooks are not consulted.
        if any(finding.guard.startswith(HOOK_PREFIX) for finding in objections) and not context.reviewer.channels():
            return None
        answer = permission_request(context.runner, call)
        may_approve = not proposal and all(finding.verdict == "ask" for finding in objections)
        if not answer.findings and not (answer.is_approved and may_approve):
            return None
        action = "accept" if answer.is_approved else "decline"
        context.trace.answers.append({"phase": "input", "action": action, "by": "hook"})
        if answer.findings:
            return Decision(call, (*answer.findings, *findings), answer.findings[0].reason)
        self._approve(objections)
        return Decision(call, tuple(findings)) if answer.call == call else answer.call

    def _ask_person(self, examined: Examined, objections: Sequence[Finding]) -> Asking[Decision | Call]:
        context, (call, findings, proposal) = self._context, examined
        question = _question(call, findings, proposal)._replace(offer=() if proposal else _offer(objections))
        answer = yield from ask(context, question, objections)
        if answer.action == "deferred":
            return Decision(call, tuple(findings), awaits_answer=True)
        if refusal := refusal_for(context, answer, objections):
            return Decision(call, tuple(findings), refusal)
        self._approve(objections)
        if answer.action == "edit" and (edited := self._apply_edit(examined, answer, objections)):
            return edited
        # The person may have taken long, and files may have changed meanwhile.
        new_findings = [finding for finding in in_force(context.judge(call).findings) if finding not in findings]
        return (yield from self.decide(Examined(call, findings + new_findings)))

    def _apply_edit(self, examined: Examined, answer: Answer, objections: Sequence[Finding]) -> Decision | Call | None:
        """None if the edit leaves the call as it was."""
        call, trace, fields = examined.call, self._context.trace, answer.fields or {}
        try:
            edited = amended(call, fields, self._context.project)
        except CallError as error:
            if objections:
                refusal = f"A person edited the call into one that is not valid: {error}."
                return Decision(call, tuple(examined.findings), refusal)
            trace.note("warnings", f"A person's edit was not valid ({error}), so the hook's proposal was used.")
            return None
        if edited == call:
            return None
        trace.rewrites.append({"by": "a person", "from": call})
        changed = ", ".join(f"{name} to {one_line(repr(value))}" for name, value in fields.items())
        trace.note("context", f"A person edited this call, and changed {changed}.")
        return edited


def _question(call: Call, findings: Sequence[Finding], proposal: ProposedChange | None) -> Question:
    original = arguments_of(call._replace(input=proposal.original) if proposal else call)
    texts = (proposal.title, proposal.instructions) if proposal else ()
    return Question("input", call, tuple(in_force(findings)), original, arguments_of(call), *texts)


def _offer(objections: Sequence[Finding]) -> tuple[Target, ...]:
    """A lasting yes is offered only if it would answer all of the question."""
    targets = [finding.target for finding in objections]
    return tuple(dict.fromkeys(filter(None, targets))) if all(targets) else ()


def approve_policy_change(context: CallContext, call: Call, finding: Finding, details: str) -> Asking[Decision]:
    """Only a person can say yes to this. If they edit it, the decision holds the edited call."""
    question = Question("input", call, (finding,), call.input, call.input, "", details, changes_policy=True)
    answer = yield from ask(context, question, [finding])
    edited = call._replace(input=call.input | (answer.fields or {}))
    return Decision(edited, (finding,), refusal_for(context, answer, [finding]))


def request_permission(context: CallContext, call: Call) -> tuple[Decision, bool]:
    """What the `PermissionRequest` hooks say of a call that the client wants to ask about, and if they approve it."""
    answer = permission_request(context.runner, call)
    findings = answer.findings + [f for f in in_force(context.judge(answer.call).findings) if f.verdict == "deny"]
    decision = Decision(answer.call, tuple(findings), findings[0].reason if findings else "")
    return decision, answer.is_approved and not findings
