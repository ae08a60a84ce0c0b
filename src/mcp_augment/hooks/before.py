"""`PreToolUse` and `PermissionRequest`: hooks that judge a call, and may rewrite it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_augment.config.policy import Hook
from mcp_augment.core import Call, CallError, Finding, Json, strictest
from mcp_augment.core.arguments import amended, make_call
from mcp_augment.hooks.payloads import views_of
from mcp_augment.hooks.reply import HookReply
from mcp_augment.hooks.runner import HookRunner, identity

HOOK_PREFIX = "hook "


class ProposedChange(NamedTuple):
    """A rewrite that needs a person's yes."""

    original: Json
    title: str
    instructions: str


class BeforeHooksResult(NamedTuple):
    call: Call
    findings: list[Finding]
    proposal: ProposedChange | None = None
    is_approved: bool = False


def call_fields(call: Call) -> Json:
    return {"cwd": call.cwd, "tool_name": call.tool, "tool_input": call.input}


@dataclass
class _HookChain:
    """The hooks of one event, and what they have made of a call so far."""

    _runner: HookRunner
    _event: str
    call: Call
    takes_proposals: bool
    findings: list[Finding] = field(default_factory=list)
    proposal: ProposedChange | None = None
    is_approved: bool = False
    was_rewritten: bool = False
    _last_seen: dict[str, Call] = field(default_factory=dict)

    def run(self, *, may_rewrite: bool) -> None:
        """Run each hook that has not seen the call as it now is."""
        settings = self._runner.policy.settings
        done = {key for key, seen in self._last_seen.items() if seen == self.call}
        for batch in self._runner.batches(self._event):
            # Outside auto mode a person can overrule a block, so the later hooks must run even after one.
            if settings.fail_fast and settings.mode == "auto" and strictest(self.findings) == "deny":
                return
            shown, views = self.call, views_of(self.call)
            batch = [h for h in batch if not (h.spec.is_async and identity(h) in self._last_seen)]
            selected = self._runner.select(batch, [call_fields(view) for view in views], done)
            replies = self._runner.run_all([(handler, call_fields(views[index])) for handler, index in selected])
            for (handler, index), reply in zip(selected, replies, strict=True):
                self._judge(handler, reply)
                rewrote = may_rewrite and self._rewrite(handler, reply, shown, views[index])
                self._last_seen[identity(handler)] = self.call if rewrote else shown

    def _object(self, handler: Hook, reason: str, *, asks: bool = False, final: bool = True) -> None:
        finding = Finding(HOOK_PREFIX + self._runner.name(handler), "ask" if asks else "deny", reason, final=final)
        if finding not in self.findings:
            self.findings.append(finding)

    def _judge(self, handler: Hook, reply: HookReply) -> None:
        if reply.decision in ("deny", "ask"):
            asks = reply.decision == "ask"
            stock = "A hook wants a person to confirm this." if asks else "A hook blocked this, and gave no reason."
            self._object(handler, reply.reason or stock, asks=asks, final=reply.must_block)
        elif reply.stop_reason is not None:
            self._object(handler, f"A hook stopped the work. {reply.stop_reason}".strip())
        elif reply.decision == "defer":
            self._object(handler, "A hook deferred this call, and a deferred call cannot be resumed here.")
        self.is_approved |= reply.decision == "allow"

    def _rewrite(self, handler: Hook, reply: HookReply, shown: Call, view: Call) -> bool:
        project = self._runner.project
        proposed = reply.review_input if self.takes_proposals else None
        changes = reply.modified_input if reply.review_input is None else proposed
        if reply.updated_input is None and changes is None:
            return False
        try:
            call = view if reply.updated_input is None else make_call(view.tool, reply.updated_input, view.cwd, project)
            call = call if changes is None else amended(call, changes, project)
        except CallError as error:
            self._object(handler, f"A hook rewrote the call into one that is not valid: {error}. Nothing ran.")
            return False
        if view.tool != shown.tool:
            if (command := call.input["command"]) != view.input["command"]:
                self._object(handler, f"A hook wants this run in its place, with safe_bash: {command}")
            return False
        if proposed is not None:
            original = self.proposal.original if self.proposal else shown.input
            self.proposal = ProposedChange(original, reply.review_title, reply.review_instructions)
        if call != shown:
            self._runner.trace.rewrites.append({"by": self._runner.name(handler), "from": shown})
            self.call, self.was_rewritten = call, True
        return call != shown


def before_tool(runner: HookRunner, call: Call, *, takes_proposals: bool = True) -> BeforeHooksResult:
    """Run the `PreToolUse` hooks. After a rewrite, those that saw an earlier input run again, and may only judge."""
    chain = _HookChain(runner, "PreToolUse", call, takes_proposals)
    chain.run(may_rewrite=True)
    if chain.was_rewritten:
        chain.run(may_rewrite=False)
    return BeforeHooksResult(chain.call, chain.findings, chain.proposal)


def permission_request(runner: HookRunner, call: Call) -> BeforeHooksResult:
    """Let hooks answer in a person's place. A refusal beats an approval."""
    chain = _HookChain(runner, "PermissionRequest", call, takes_proposals=False)
    chain.run(may_rewrite=True)
    refusals = [finding._replace(final=True) for finding in chain.findings if finding.verdict == "deny"]
    call = chain.call if chain.is_approved else call
    return BeforeHooksResult(call, refusals, is_approved=chain.is_approved and not refusals)
