"""Lets the user's hooks and checks, and a person if a hook wants one, shape what a tool returned."""

from mcp_augment.core import Asking, Call, Question, Result, in_force
from mcp_augment.hooks import payloads
from mcp_augment.hooks.after import AfterHooksResult, after_tool
from mcp_augment.hooks.checks import check_after_edit, custom_findings
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.questions import SKIP_HINT, WHY_NOT_APPROVED, ask, skips_review


def run_after_hooks(
    context: CallContext, call: Call, result: Result, duration_ms: int, failed: bool | None
) -> AfterHooksResult:
    """Run the hooks, and check an edited file. Nobody is asked. With `failed` None, the result tells if it failed."""
    after = AfterHooksResult(result)
    if context.has_hooks("PostToolUse", "PostToolUseFailure"):
        after = after_tool(context.runner, call, result, duration_ms, failed)
    if call.tool in ("Write", "Edit") and not failed and "error" not in result.data:
        path = call.input["file_path"]
        for finding in in_force(custom_findings(context.runner, "after_edit", {"paths": [path]})):
            context.trace.note("context", finding.explain())
        check_after_edit(context.runner, path)
    return after


def shape(context: CallContext, call: Call, result: Result, duration_ms: int, failed: bool | None) -> Asking[Result]:
    """The result as the agent is to get it, before secrets are masked."""
    result, proposal = run_after_hooks(context, call, result, duration_ms, failed)
    if proposal is None or skips_review(context):
        return result
    question = Question("output", call, (), proposal.original, result.data, proposal.title, proposal.instructions)
    answer = yield from ask(context, question)
    if answer.action in ("decline", "cancel", "nobody"):
        hint = SKIP_HINT if answer.action == "nobody" else answer.note
        return payloads.withheld(result, f"{WHY_NOT_APPROVED[answer.action]} {hint}".strip())
    return payloads.with_modified_output(result, answer.fields or {})
