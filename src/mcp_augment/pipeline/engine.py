"""The order in which a call is judged and its result shaped. Every door leads here."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mcp_augment.config.events import CUSTOM_EVENTS
from mcp_augment.core import Answer, Asking, Call, Decision, Finding, Json, Question, Result, in_force
from mcp_augment.core.arguments import amended, arguments_of
from mcp_augment.core.errors import CallError
from mcp_augment.core.text import one_line
from mcp_augment.pipeline.situation import Situation

if TYPE_CHECKING:
    from mcp_augment.hooks.before import Before, ProposedChange

SKIP_REVIEW_VARIABLE = "MCP_AUGMENT_SKIP_REVIEW"
_MAX_ROUNDS = 10
_CUSTOM_EVENTS = {CUSTOM_EVENTS[name]: name for name in ("prompt", "stop", "session_start")}
_MANUAL = Finding("settings.mode", "ask", "Manual mode is on, so a person approves each call.")
_UNAPPROVED = {
    "decline": "A person declined it.",
    "abandon": "A person began to edit it, and did not finish.",
    "cancel": "It needs a person's approval, and the question was dismissed.",
    "timeout": "It needs a person's approval, and nobody answered in time.",
    "nobody": "It needs a person's approval, and there is nobody to ask.",
}
_SKIP_HINT = f"The user can accept proposals unseen with {SKIP_REVIEW_VARIABLE}=1."


class Engine(Situation):
    def examine(
        self, call: Call, *, takes_proposals: bool = True
    ) -> tuple[Call, list[Finding], "ProposedChange | None"]:
        """Hooks first, then rules and guards on the final input. Nobody is asked."""
        findings: list[Finding] = []
        proposal = None
        if self.has_hooks("PreToolUse"):
            from mcp_augment.hooks.before import before_tool

            call, findings, proposal, _ = before_tool(self.runner, call, takes_proposals=takes_proposals)
        if call.tool == "Bash":
            findings += self._custom_findings("before_shell", {"command": call.input["command"], "cwd": call.cwd})
        findings += [_MANUAL] if self.policy.settings["mode"] == "manual" else []
        return call, self.guard_findings(call) + findings, proposal

    def _custom_findings(self, event: str, fields: Json) -> list[Finding]:
        if not any(guard.event == event for guard in self.policy.custom_guards):
            return []
        from mcp_augment.hooks.custom_guards import custom_findings

        return list(custom_findings(self.runner, event, fields))

    def admit(self, call: Call, obstacles: Callable[[Call], list[Finding]] = lambda call: []) -> Asking[Decision]:
        """Decide whether a call may run, asking a person at most once for each input.

        `obstacles` says why an input could not be carried out, so that nobody is asked in vain.
        """
        approved: set[Finding] = set()
        for attempt in range(_MAX_ROUNDS):
            call, findings, proposal = self.examine(call, takes_proposals=not attempt)
            outcome = yield from self._settle(call, findings + obstacles(call), proposal, approved)
            if isinstance(outcome, Decision):
                outcome = self.claim(outcome)
                for finding in in_force(outcome.findings):
                    if finding.verdict == "warn" and not outcome.refusal:
                        self.trace.note("warnings", finding.explain())
                return outcome
            call = outcome
        return Decision(call, (), f"The call was changed {_MAX_ROUNDS} times and never settled.")

    def _settle(
        self, call: Call, findings: list[Finding], proposal: "ProposedChange | None", approved: set[Finding]
    ) -> Asking[Decision | Call]:
        """The decision on one input; or a changed call, which must be judged again."""
        is_negotiable = self.policy.settings["mode"] != "auto"
        objections = [f for f in in_force(findings) if f.verdict != "warn" and f not in approved]
        if refusals := [f for f in objections if f.verdict == "deny" and (f.final or not is_negotiable)]:
            return Decision(call, (*refusals, *(f for f in findings if f not in refusals)), refusals[0].reason)
        if proposal and self.project.env.get(SKIP_REVIEW_VARIABLE) == "1":
            proposal = None
        if not objections and not proposal:
            return Decision(call, tuple(findings))
        if stand_in := self._ask_hooks(call, objections, proposal):
            if stand_in.findings:
                return Decision(call, (*stand_in.findings, *findings), stand_in.findings[0].reason)
            approved.update(objections)
            return Decision(call, tuple(findings)) if stand_in.call == call else stand_in.call
        original = arguments_of(call._replace(input=proposal.original) if proposal else call)
        texts = (proposal.title, proposal.instructions) if proposal else ()
        question = Question("input", call, tuple(in_force(findings)), original, arguments_of(call), *texts)
        answer = yield from self._ask(question, objections)
        if answer.action == "edit":
            try:
                edited = amended(call, answer.fields or {}, self.project)
            except CallError as error:
                if objections:
                    return Decision(
                        call, tuple(findings), f"A person edited the call into one that is not valid: {error}."
                    )
                self.trace.note(
                    "warnings", f"A person's edit was not valid ({error}), so the hook's proposal was used."
                )
                edited = call
            if edited != call:
                approved.update(objections)
                self.trace.rewrites.append({"by": "a person", "from": call})
                changed = ", ".join(f"{k} to {one_line(repr(v))}" for k, v in (answer.fields or {}).items())
                self.trace.note("context", f"A person edited this call, and changed {changed}.")
                return edited
        elif refusal := self._refusal(answer, objections):
            return Decision(call, tuple(findings), refusal)
        approved.update(objections)
        # The person may have taken long, and files may have changed meanwhile.
        since = [finding for finding in self.guard_findings(call) if finding not in findings]
        return (yield from self._settle(call, findings + since, None, approved))

    def _ask_hooks(
        self, call: Call, objections: Sequence[Finding], proposal: "ProposedChange | None"
    ) -> "Before | None":
        """The answer of the `PermissionRequest` hooks, if they give one. They cannot overrule a block."""
        if not self.has_hooks("PermissionRequest"):
            return None
        from mcp_augment.hooks.before import HOOK_PREFIX, permission_request

        # As in Claude Code, a hook's own ask with nobody to answer it is refused without them.
        if any(finding.guard.startswith(HOOK_PREFIX) for finding in objections) and not self.reviewer.channels():
            return None
        answer = permission_request(self.runner, call)
        may_approve = not proposal and all(finding.verdict == "ask" for finding in objections)
        if not answer.findings and not (answer.is_approved and may_approve):
            return None
        self.trace.answers.append(
            {"phase": "input", "action": "accept" if answer.is_approved else "decline", "by": "hook"}
        )
        return answer

    def _refusal(self, answer: Answer, objections: Sequence[Finding]) -> str:
        """Why an answer refuses the call, or nothing. With no objections, only a hook's proposal was at stake."""
        if answer.action in ("accept", "edit") or (not objections and answer.action in ("timeout", "abandon")):
            return ""
        may_warn = objections and all(finding.verdict == "ask" and not finding.final for finding in objections)
        if answer.action == "nobody" and may_warn and self.policy.settings["ask_fallback"] == "warn":
            return ""
        first = objections[0].reason if objections else "A hook proposed a change to this call."
        hint = _SKIP_HINT if answer.action == "nobody" and not objections else ""
        return " ".join(filter(None, (first, _UNAPPROVED[answer.action], hint, answer.note)))

    def _ask(self, question: Question, objections: Sequence[Finding] = ()) -> Asking[Answer]:
        answer = yield from self.reviewer.ask(question, refuses_unanswered=lambda a: bool(self._refusal(a, objections)))
        if answer.note and answer.action in ("accept", "edit"):
            self.trace.note("context", f"A note from the user: {answer.note}")
        elif answer.action == "nobody" and not self._refusal(answer, objections):
            for finding in objections:
                self.trace.note("warnings", f"This ran with nobody to approve it. {finding.explain()}")
        return answer

    def approve_policy_change(self, call: Call, finding: Finding, details: str) -> Asking[Decision]:
        """Only a person can say yes to this. If they edit it, the decision holds the edited call."""
        question = Question("input", call, (finding,), call.input, call.input, "", details, changes_policy=True)
        answer = yield from self._ask(question, [finding])
        refusal = self._refusal(answer, [finding])
        return Decision(call._replace(input=call.input | (answer.fields or {})), (finding,), refusal)

    def request_permission(self, call: Call) -> tuple[Decision, bool]:
        """What the `PermissionRequest` hooks say of a call that something else would ask about, and if they approve."""
        from mcp_augment.hooks.before import permission_request

        answer = permission_request(self.runner, call)
        findings = answer.findings + [f for f in in_force(self.guard_findings(answer.call)) if f.verdict == "deny"]
        decision = Decision(answer.call, tuple(findings), findings[0].reason if findings else "")
        return decision, answer.is_approved and not findings

    def after(
        self, call: Call, result: Result, duration_ms: int, *, failed: bool | None = None
    ) -> "tuple[Result, ProposedChange | None]":
        """Hooks shape the result, and an edited file is checked. Nobody is asked."""
        is_edit = call.tool in ("Write", "Edit") and not failed and "error" not in result.data
        proposal = None
        if self.has_hooks("PostToolUse", "PostToolUseFailure"):
            from mcp_augment.hooks.after import after_tool

            result, proposal = after_tool(self.runner, call, result, duration_ms, failed)
        if is_edit:
            self._inform(self._custom_findings("after_edit", {"paths": [call.input["file_path"]]}))
        if is_edit and self.policy.checks:
            from mcp_augment.hooks.checks import check_after_edit

            check_after_edit(self.runner, call.input["file_path"])
        return result, proposal

    def _inform(self, findings: Sequence[Finding]) -> None:
        for finding in in_force(findings):
            self.trace.note("context", finding.explain())

    def shape(self, call: Call, result: Result, duration_ms: int, *, failed: bool | None = None) -> Asking[Result]:
        """What the agent is shown, once hooks have had their say, and a person if a hook proposes it."""
        result, proposal = self.after(call, result, duration_ms, failed=failed)
        if proposal is None or self.project.env.get(SKIP_REVIEW_VARIABLE) == "1":
            return result
        from mcp_augment.hooks import payloads

        question = Question("output", call, (), proposal.original, result.data, proposal.title, proposal.instructions)
        answer = yield from self._ask(question)
        if answer.action in ("decline", "cancel", "nobody"):
            hint = _SKIP_HINT if answer.action == "nobody" else answer.note
            return payloads.withheld(result, f"{_UNAPPROVED[answer.action]} {hint}".strip())
        return payloads.with_modified_output(result, answer.fields or {})

    def fire(self, event: str, fields: Json) -> list[Finding]:
        """Handle an event that is not about one of our own tool calls, and give what blocks it."""
        findings: list[Finding] = []
        if self.has_hooks(event):
            from mcp_augment.hooks.other_events import fire

            findings = fire(self.runner, event, fields)
        # A guard or a check at the end of a turn prolongs it once only.
        if fields.get("stop_hook_active"):
            return findings
        custom = in_force(self._custom_findings(_CUSTOM_EVENTS.get(event, ""), {"prompt": fields.get("prompt", "")}))
        blocking = [finding for finding in custom if finding.verdict != "warn" and event != "SessionStart"]
        self._inform([finding for finding in custom if finding not in blocking])
        if event == "Stop" and self.policy.checks:
            from mcp_augment.hooks.checks import check_on_stop

            check_on_stop(self.runner)
        return findings + blocking
