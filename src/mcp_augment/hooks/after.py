"""Hooks that run after something has happened: after a tool, whose result they may change, and at other events."""

from typing import NamedTuple

from mcp_augment.config.events import BLOCKABLE
from mcp_augment.config.policy import Hook
from mcp_augment.core import Call, Finding, Json, Result
from mcp_augment.hooks import payloads
from mcp_augment.hooks.before import HOOK_PREFIX, ProposedChange, call_fields
from mcp_augment.hooks.reply import NOT_GIVEN, HookReply
from mcp_augment.hooks.runner import HookRunner


class AfterHooksResult(NamedTuple):
    result: Result
    proposal: ProposedChange | None = None


def after_tool(
    runner: HookRunner, call: Call, result: Result, duration_ms: int, failed: bool | None
) -> AfterHooksResult:
    failed = payloads.has_failed(call, result, runner.project) if failed is None else failed
    views, proposal = payloads.views_of(call), None
    done: set[str] = set()

    def run(selected: list[tuple[Hook, int]], shown: Result) -> list[HookReply]:
        fields = {i: call_fields(views[i]) | payloads.result_fields(views[i], shown, failed) for _, i in selected}
        return runner.run_all([(handler, fields[i] | {"duration_ms": duration_ms}) for handler, i in selected])

    for batch in runner.batches("PostToolUseFailure" if failed else "PostToolUse"):
        selected = runner.select(batch, [call_fields(view) for view in views], done)
        shown = result
        for (handler, index), reply in zip(selected, run(selected, result), strict=True):
            changes = reply.modified_output if reply.review_output is None else reply.review_output
            if result is not shown and (changes is not None or reply.updated_output is not NOT_GIVEN):
                # This hook saw the old output, so its change could restore what an earlier hook removed. Run it again.
                (reply,) = run([(handler, index)], result)
            if reply.decision == "deny" and reply.reason and not reply.must_block:
                runner.trace.note("context", reply.reason)
            if reply.review_output is not None:
                original = proposal.original if proposal else result.data
                proposal = ProposedChange(original, reply.review_title, reply.review_instructions)
            if "withheld" not in result.data:
                result = _apply(runner, handler, reply, views[index], result)
    return AfterHooksResult(result, None if "withheld" in result.data else proposal)


def _apply(runner: HookRunner, handler: Hook, reply: HookReply, view: Call, result: Result) -> Result:
    if reply.must_block:
        return payloads.withheld(result, reply.reason)
    if reply.lost_a_redaction:
        return payloads.withheld(result, "A hook meant to change it, and its answer could not be read.")
    if reply.updated_output is not NOT_GIVEN:
        updated = payloads.with_updated_output(view, result, reply.updated_output)
        if updated is None:
            fault = f"gave an updatedToolOutput that is not in the shape of {view.tool}'s response"
            runner.trace.note("warnings", f"The {handler.event} hook `{runner.name(handler)}` {fault}.")
            return payloads.withheld(result, "A hook meant to replace it, and its answer could not be used.")
        result = updated
    changes = reply.modified_output if reply.review_output is None else reply.review_output
    return result if changes is None else payloads.with_modified_output(result, changes)


def run_event_hooks(runner: HookRunner, event: str, fields: Json) -> list[Finding]:
    """The objections to an event that is not about a tool. If it cannot be blocked, the user is shown them instead."""
    findings: list[Finding] = []
    done: set[str] = set()
    for batch in runner.batches(event):
        if findings and runner.policy.settings.fail_fast:
            break
        jobs = [(handler, fields) for handler, _ in runner.select(batch, [fields], done)]
        for (handler, _), reply in zip(jobs, runner.run_all(jobs), strict=True):
            if event in BLOCKABLE and (reply.decision == "deny" or (event == "WorktreeCreate" and reply.failure)):
                reason = reply.reason or "A hook blocked this, and gave no reason."
                findings.append(Finding(HOOK_PREFIX + runner.name(handler), "deny", reason))
            elif reply.decision == "deny" and reply.reason:
                runner.trace.note("messages", reply.reason)
    return findings
