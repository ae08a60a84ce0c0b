"""The events before a tool: puts its calls to the pipeline, and turns the decisions into one outcome."""

import json

from mcp_augment.clients.client import EventOutcome
from mcp_augment.config.policy import Policy
from mcp_augment.core import Answer, Asking, Call, CallError, Finding, Question
from mcp_augment.core.arguments import PARAMETERS
from mcp_augment.pipeline.admission import request_permission
from mcp_augment.resident.request import HookRequest
from mcp_augment.resident.unfamiliar import unknown_mode
from mcp_augment.review.asking import ALLOW_ONCE

_EXCLUSIVE = Finding(
    "clients.exclusive",
    "deny",
    "This client's own shell and file tools are switched off here.",
    instead="Use mcp-augment's safe_bash, safe_read, safe_write, safe_edit or safe_delete.",
    final=True,
)
_STOP_ASKING = "To be asked this no more, run `mcp-augment allow --last` in your own terminal."
_OVERRUN = "The hooks did not finish in the time that this client allows, and a call that was not checked does not run."


def before_tool(request: HookRequest, calls: list[Call]) -> EventOutcome:
    context = request.context
    if not calls:
        return EventOutcome()
    request.caller.can_elicit = request.client.can_ask and not unknown_mode(request.client, request.event)
    request.caller.is_headless = request.client.is_headless(request.relay.env)
    context.policy = _policy_for(request, calls)
    guarded, questions, correction = request.guarded_call(calls), [], EventOutcome()

    def last_check() -> str:
        nonlocal correction
        correction = _correction(request, calls, guarded.calls)
        # Asking this also lifts the limit on our own work, for the checkpoint that may follow.
        return _OVERRUN if request.line.is_cancelled() else correction.reason

    if _is_switched_off(request, calls):
        guarded.refuse(_EXCLUSIVE)
    else:
        questions = _leave_questions_to_client(guarded.begin(last_check=last_check))
    if guarded.refusals:
        guarded.close({"outcome": "refused", "reason": guarded.refusals[0].refusal})
        reasons = "\n".join(decision.explain() for decision in guarded.refusals)
        return EventOutcome("deny", correction.reason or reasons + "\nNo part of this call ran." * (len(calls) > 1))
    hint = [_STOP_ASKING] if questions and all(question.offer for question in questions) else []
    if request.caller.is_headless and context.policy.review.allow_once_minutes:
        # With nobody to show it to, the client gives this text to the model as a refusal.
        hint.insert(0, f"It needs a person's approval. {ALLOW_ONCE}")
    outcome = EventOutcome("ask", "\n".join([*map(_worded, questions), *hint])) if questions else EventOutcome()
    outcome.new_input = correction.new_input
    return outcome


def refuse_unreadable(request: HookRequest, error: CallError) -> EventOutcome:
    """For a call whose arguments cannot be used. It is logged without them."""
    event = request.event
    guarded = request.guarded_call([Call(event.calls[0].tool if event.calls else event.tool, {}, request.relay.cwd)])
    guarded.refuse(Finding("input", "deny", f"This call cannot be checked: {error}."))
    guarded.close({"outcome": "refused", "reason": guarded.refusals[0].refusal})
    return EventOutcome("deny", f"BLOCKED: {guarded.refusals[0].refusal}")


def _policy_for(request: HookRequest, calls: list[Call]) -> Policy:
    policy, client = request.context.policy, request.client
    if client.can_ask and "PermissionRequest" in client.events:
        # The client sends that event itself when it asks, and the hooks would run twice.
        policy = policy._replace(hooks=tuple(hook for hook in policy.hooks if hook.event != "PermissionRequest"))
    if policy.settings.mode == "manual" and not any(request.context.meaning(call).calls for call in calls):
        # Manual mode asks about files and commands, and not about the client's planning or web tools.
        policy = policy._replace(settings=policy.settings.replace(mode="hitl"))
    return policy


def _is_switched_off(request: HookRequest, calls: list[Call]) -> bool:
    """With `--exclusive`, the agent must use our tools. Codex's own is its only way to see an image."""
    is_exclusive = request.options.is_exclusive and not request.context.policy.off
    is_replaced = any(call.tool in (*PARAMETERS, "PowerShell") for call in calls)
    return is_exclusive and is_replaced and request.event.tool != "view_image"


def _leave_questions_to_client(work: Asking[None]) -> list[Question]:
    """Run the pipeline to its end. A hook cannot wait for the client's answer, so it collects the questions."""
    questions: list[Question] = []
    try:
        questions.append(next(work))
        while True:
            questions.append(work.send(Answer("deferred")))
    except StopIteration:
        # A call is asked about a second time if undo has failed to keep what the first question said it would.
        return list({ascii(question.call): question for question in questions}.values())


def _worded(question: Question) -> str:
    lines = [finding.explain() for finding in question.findings]
    if question.original != question.proposal:
        lines.append(" ".join(filter(None, ("A hook proposes this change.", question.title, question.instructions))))
    return "\n".join(lines) or "A hook wants a person to confirm this."


def _correction(request: HookRequest, calls: list[Call], final: list[Call]) -> EventOutcome:
    """An outcome with the input as hooks have left it. If the client cannot take that, the agent must send it."""
    outcome, rewrite = EventOutcome(), request.client.rewrite
    if final != calls and rewrite:
        outcome.new_input = rewrite(request.event._replace(calls=tuple(calls)), final)
    if final == calls or outcome.new_input is not None:
        return outcome
    corrected = [
        f"{new.tool} {json.dumps(new.input, ensure_ascii=False)}" + f" in {new.cwd}" * (new.cwd != old.cwd)
        for old, new in zip(calls, final, strict=True)
        if new != old
    ]
    why = f"The call was corrected, and {request.client.title} cannot take a correction to this tool."
    return EventOutcome("deny", "\n".join([f"BLOCKED: {why} Send it again as:", *corrected]))


def before_our_tool(request: HookRequest, call: Call) -> EventOutcome:
    """The server judges this call, but only the hook is told which subagent makes it. Just that is judged here."""
    context = request.context
    findings = context.controls.about_caller(call, context.steps(call)) if context.controls else []
    if not findings:
        return EventOutcome()
    guarded = request.guarded_call([call])
    guarded.refuse(*findings)
    guarded.close({"outcome": "refused"})
    return EventOutcome("deny", guarded.refusals[0].explain())


def permission_request(request: HookRequest, calls: list[Call]) -> EventOutcome:
    """The client is about to ask a person. The user's hooks may answer first."""
    if not calls or not request.context.has_hooks("PermissionRequest"):
        return EventOutcome()
    guarded, are_all_approved = request.guarded_call(calls), True
    for part in guarded.parts:
        part.decision, is_approved = request_permission(part.context, part.decision.call)
        part.log({"outcome": "passed"})
        if part.decision.refusal:
            return EventOutcome("deny", part.decision.explain())
        are_all_approved &= is_approved
    outcome = _correction(request, calls, guarded.calls) if are_all_approved else EventOutcome()
    if are_all_approved and outcome.action != "deny":
        outcome.action = "approve"
    return outcome
