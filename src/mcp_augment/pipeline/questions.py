"""Puts a question to a person, and says what their answer, or their silence, means for the call."""

from collections.abc import Sequence

from mcp_augment.core import Answer, Asking, Finding, Question
from mcp_augment.pipeline.context import CallContext

SKIP_REVIEW_VARIABLE = "MCP_AUGMENT_SKIP_REVIEW"
SKIP_HINT = f"The user can accept proposals unseen with {SKIP_REVIEW_VARIABLE}=1."
WHY_NOT_APPROVED = {
    "decline": "A person declined it.",
    "abandon": "A person began to edit it, and did not finish.",
    "cancel": "It needs a person's approval, and the question was dismissed.",
    "timeout": "It needs a person's approval, and nobody answered in time.",
    "nobody": "It needs a person's approval, and there is nobody to ask.",
}


def skips_review(context: CallContext) -> bool:
    """Whether the user accepts hooks' proposals without seeing them."""
    return context.project.env.get(SKIP_REVIEW_VARIABLE) == "1"


def ask(context: CallContext, question: Question, objections: Sequence[Finding] = ()) -> Asking[Answer]:
    def refuses(answer: Answer) -> bool:
        return bool(refusal_for(context, answer, objections))

    answer = yield from context.reviewer.ask(question, context.session.id, refuses_unanswered=refuses)
    if answer.note and answer.action in ("accept", "edit"):
        context.trace.note("context", f"A note from the user: {answer.note}")
    elif answer.action == "nobody" and not refuses(answer):
        for finding in objections:
            context.trace.note("warnings", f"This ran with nobody to approve it. {finding.explain()}")
    return answer


def refusal_for(context: CallContext, answer: Answer, objections: Sequence[Finding]) -> str:
    """Why an answer refuses the call, or nothing. With no objections, the question was about a hook's proposal."""
    if answer.action in ("accept", "edit") or (not objections and answer.action in ("timeout", "abandon")):
        return ""
    may_warn = objections and all(finding.verdict == "ask" and not finding.final for finding in objections)
    falls_back = context.policy.settings.ask_fallback == "warn" and not context.policy.is_unattended
    if answer.action == "nobody" and may_warn and falls_back:
        return ""
    first = objections[0].reason if objections else "A hook proposed a change to this call."
    hint = SKIP_HINT if answer.action == "nobody" and not objections else ""
    return " ".join(filter(None, (first, WHY_NOT_APPROVED[answer.action], hint, answer.note)))
