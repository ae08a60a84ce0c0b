"""Events that are not about one of our own tool calls."""

from mcp_augment.config.events import BLOCKABLE
from mcp_augment.core import Finding, Json
from mcp_augment.hooks.before import HOOK_PREFIX
from mcp_augment.hooks.runner import HookRunner


def fire(runner: HookRunner, event: str, fields: Json) -> list[Finding]:
    """Run an event's hooks, and give their objections. Where an event cannot be blocked, they are for the user."""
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
