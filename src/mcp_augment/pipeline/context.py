"""What is at hand while one call is handled: the policy, the guards, the user's hooks, a person and the masker."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

from mcp_augment.clients.caller import Caller
from mcp_augment.config.policy import SECRET_GUARD, Policy
from mcp_augment.coordination.control import ControlContext
from mcp_augment.coordination.controls import Controls
from mcp_augment.core import Call, Decision, Finding, Project, Trace, cached_property, in_force
from mcp_augment.core.loss import Loss
from mcp_augment.guards.judge import Judgement, Stopwatch, judge
from mcp_augment.guards.masks import mask_findings
from mcp_augment.hooks.before import ProposedChange, before_tool
from mcp_augment.hooks.checks import custom_findings
from mcp_augment.hooks.runner import HookRunner
from mcp_augment.pipeline.session_facts import RecordedSession
from mcp_augment.review.asking import Reviewer
from mcp_augment.secrets.masking import mask
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.shell.step import Steps
from mcp_augment.shell.steps import find_steps

_T = TypeVar("_T")
_MANUAL = Finding("settings.mode", "ask", "Manual mode is on, so a person approves each call.")


class Examined(NamedTuple):
    """A call as the user's hooks left it, and every objection to it."""

    call: Call
    findings: list[Finding]
    proposal: ProposedChange | None = None


class CallContext:
    """A subclass can change how a call is judged, by overriding `examine`, `judge` or `steps`."""

    def __init__(
        self, project: Project, policy: Policy, caller: Caller, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        self.project = project
        self.policy = policy
        self.caller = caller
        self.cancelled = cancelled
        """Whether the client has stopped waiting. Whatever waits for a hook, a person or a command polls this."""
        self.trace = Trace()
        self.afterwards: list[Callable[[], object]] = []
        """Work that the agent need not wait for. The native hook does it after its reply."""
        self.promised: list[Loss] = []
        """What the last verdict took undo to keep."""
        self._last_judged: tuple[Call, Steps] | None = None

    def sibling(self) -> "CallContext":
        """A context for another call of the same tool use. It has a trace, and so an audit record, of its own."""
        other = CallContext(self.project, self.policy, self.caller, self.cancelled)
        other.redactor, other.controls = self.redactor, self.controls
        return other

    def _stand_in_for(self, context: "CallContext") -> None:
        """For a subclass: take part in the call that `context` belongs to."""
        CallContext.__init__(self, context.project, context.policy, context.caller, context.cancelled)
        self.trace, self.redactor, self.controls = context.trace, context.redactor, context.controls

    @cached_property
    def runner(self) -> HookRunner:
        return HookRunner(self.project, self.policy, self.caller, self.trace, lambda: self.cancelled())

    @cached_property
    def reviewer(self) -> Reviewer:
        return Reviewer(self.project, self.policy, self.caller, self.trace, lambda: self.cancelled())

    @cached_property
    def controls(self) -> Controls:
        return Controls(ControlContext(self.project, self.policy, self.caller, self.trace))

    @cached_property
    def redactor(self) -> Redactor:
        """The server replaces this with one that it keeps, so that a secret stays hidden after its file changes."""
        masking = self.policy.features.masking
        return Redactor(self.project, self.policy.secret_patterns, masking.visible if masking else ())

    @cached_property
    def session(self) -> RecordedSession:
        return RecordedSession(self.project, self.policy, self.caller)

    @property
    def is_masking(self) -> bool:
        return self.policy.features.masking is not None

    def hide(self, value: _T) -> _T:
        """A text or a JSON value without the project's secrets, unless masking is off."""
        if not self.is_masking:
            return value
        self.redactor.refresh()
        return cast(_T, self.redactor.hide_json(value))

    def hide_for_storing(self, text: str) -> str:
        """The same, and also without anything that is labelled as a credential, whether or not masking is on."""
        return mask(self.hide(text), self.project.env)

    def has_hooks(self, *events: str) -> bool:
        return any(handler.event in events for handler in self.policy.hooks)

    def examine(self, call: Call, *, takes_proposals: bool = True) -> Examined:
        """Run the user's hooks, and then judge the input that they leave. Nobody is asked."""
        findings: list[Finding] = []
        proposal = None
        if self.has_hooks("PreToolUse"):
            call, findings, proposal, _ = before_tool(self.runner, call, takes_proposals=takes_proposals)
        if call.tool == "Bash":
            fields = {"command": call.input["command"], "cwd": call.cwd}
            findings += custom_findings(self.runner, "before_shell", fields)
        findings += [_MANUAL] if self.policy.settings.mode == "manual" else []
        return Examined(call, self.judge(call).findings + findings, proposal)

    def judge(self, call: Call) -> Judgement:
        """What the rules, the built-in guards and the controls say. This runs nothing of the user's."""
        watch = Stopwatch(self.trace.guard_ms)
        env, self.promised = self.caller.command_env, []
        findings, command = judge(call, self.project, self.policy, env, watch, self.session, self.promised)
        self._last_judged = (call, command)
        if self.is_masking:
            findings += mask_findings(call, command, self.project, self.redactor)
        if self.controls:
            findings += self.controls.findings(call, command)
            watch.lap("(controls)")
        return Judgement(findings, command)

    def steps(self, call: Call) -> Steps:
        """What a command would run. Other calls have no steps."""
        if call.tool != "Bash":
            return Steps()
        if self._last_judged and self._last_judged[0] == call and self._last_judged[1].all:
            return self._last_judged[1]
        return find_steps(call.input["command"], call.cwd, self.project.shell_env(self.caller.command_env))

    def reveals_secret(self, decision: Decision) -> bool:
        """Whether a person lets this call read a secret, by an answer or an allow rule. Its output is not masked."""
        if decision.refusal:
            return False
        if any(finding.guard == SECRET_GUARD for finding in in_force(decision.findings)):
            answers = (each for each in self.trace.answers if each["phase"] == "input" and each.get("by") != "hook")
            # If the client's own question gets a no, no output follows.
            return decision.awaits_answer or any(each["action"] in ("accept", "edit") for each in answers)
        if not any(rule.verdict == "allow" for rule in self.policy.rules):
            return False
        # An allow rule has lifted the secret guard if that guard objects once the rules are taken away.
        guards = {name: g if name == SECRET_GUARD else g.replace(mode="off") for name, g in self.policy.guards.items()}
        without_rules = self.policy._replace(rules=(), guards=guards)
        findings = judge(decision.call, self.project, without_rules, self.caller.command_env).findings
        return any(finding.guard == SECRET_GUARD for finding in in_force(findings))
