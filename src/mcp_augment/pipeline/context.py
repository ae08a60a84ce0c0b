"""What is at hand while one call is handled: the policy, the guards, the user's hooks, a person and the masker."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar, cast

from mcp_augment import clients
from mcp_augment.clients.caller import CHECK_CLIENT, Caller
from mcp_augment.clients.records import RuleList
from mcp_augment.clients.shells import Shells, shells_of
from mcp_augment.config.policy import SECRET_GUARD, Policy
from mcp_augment.coordination.control import ControlContext
from mcp_augment.coordination.controls import Controls
from mcp_augment.core import Call, Decision, Finding, Project, StateError, Trace, cached_property, in_force
from mcp_augment.core.grant import Grant
from mcp_augment.core.loss import Loss
from mcp_augment.guards.judge import Circumstances, Judgement, Stopwatch, about_whole_call, judge
from mcp_augment.guards.masks import mask_findings
from mcp_augment.hooks.before import ProposedChange, before_tool
from mcp_augment.hooks.checks import custom_findings
from mcp_augment.hooks.runner import HookRunner
from mcp_augment.other_tools.meaning import Meaning, meaning_of
from mcp_augment.pipeline.session_facts import RecordedSession
from mcp_augment.review.asking import Reviewer
from mcp_augment.review.grants import Grants
from mcp_augment.secrets.masking import mask
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.shell.dialect import BASH, BASH_OR_ZSH
from mcp_augment.shell.readings import possible_steps
from mcp_augment.shell.step import Steps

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
        self.promised: Sequence[Loss] = ()
        """What the last verdict took undo to keep."""
        self.client_rules: Sequence[RuleList] = ()
        """The server sets these, from the settings of the client that calls it."""
        self._last_judged: tuple[Call, Steps] | None = None
        self._last_meaning: tuple[Call, Meaning] | None = None

    def sibling(self) -> "CallContext":
        """A context for another call of the same tool use. It has a trace, and so an audit record, of its own."""
        other = CallContext(self.project, self.policy, self.caller, self.cancelled)
        other.redactor, other.controls = self.redactor, self.controls
        return other

    def _stand_in_for(self, context: "CallContext") -> None:
        """For a subclass: take part in the call that `context` belongs to."""
        CallContext.__init__(self, context.project, context.policy, context.caller, context.cancelled)
        self.trace, self.redactor, self.controls = context.trace, context.redactor, context.controls
        self.client_rules = context.client_rules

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
        return Redactor(self.project, self.policy.secret_patterns, self.policy.visible_settings)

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

    def grants(self) -> list[Grant]:
        """Those that hold for this call. If they cannot be read, the person is asked as if there were none."""
        try:
            return Grants(self.project).for_session((self.caller.session_id, self.session.id))
        except StateError as error:
            self.trace.note("warnings", f"The user's grants do not count, since {error}.")
            return []

    def meaning(self, call: Call) -> Meaning:
        """What a call of any tool comes to."""
        if not self._last_meaning or self._last_meaning[0] is not call:
            caller = self.caller
            names = clients.claude_names(clients.load(caller.runtime), call.tool) if caller.is_native else []
            self._last_meaning = (call, meaning_of(call, self.project, self.policy.tools, names))
        return self._last_meaning[1]

    def runs_a_command(self, calls: Sequence[Call]) -> bool:
        return any(self.meaning(call).command for call in calls)

    def has_hooks(self, *events: str) -> bool:
        return any(handler.event in events for handler in self.policy.hooks)

    def examine(self, call: Call, *, takes_proposals: bool = True) -> Examined:
        """Run the user's hooks, and then judge the input that they leave. Nobody is asked."""
        findings: list[Finding] = []
        proposal = None
        if self.has_hooks("PreToolUse"):
            call, findings, proposal, _ = before_tool(self.runner, call, takes_proposals=takes_proposals)
        if (meaning := self.meaning(call)).command and not meaning.has_stand_in:
            fields = {"command": meaning.command.input["command"], "cwd": meaning.command.cwd}
            findings += custom_findings(self.runner, "before_shell", fields)
        findings += [_MANUAL] if self.policy.settings.mode == "manual" else []
        if findings:
            findings = about_whole_call(findings, call, self.project, self.policy, self._circumstances(call))
        return Examined(call, self.judge(call).findings + findings, proposal)

    def _circumstances(self, call: Call) -> Circumstances:
        caller = self.caller
        is_unseen = caller.is_native and call.tool == "Bash" and clients.load(caller.runtime).has_unseen_input
        meaning, rules = self.meaning(call), self.client_rules
        known = Circumstances(caller.command_env, self.session, meaning, self.redactor, rules, is_unseen, self.grants)
        return known._replace(shells=self.shells(call))

    def shells(self, call: Call) -> Shells:
        """Those in which a call's command may be run. Our own tools run bash."""
        meaning = self.meaning(call)
        if not meaning.command or meaning.has_stand_in:
            return (BASH,)
        if call.tool != "Bash" or self.caller.client == CHECK_CLIENT:
            return BASH_OR_ZSH
        return shells_of(self.caller.runtime, self.project) if self.caller.is_native else (BASH,)

    def judge(self, call: Call) -> Judgement:
        """What the rules, the built-in guards and the controls say. This runs nothing of the user's."""
        watch, meaning = Stopwatch(self.trace.guard_ms), self.meaning(call)
        findings, command, self.promised = judge(call, self.project, self.policy, self._circumstances(call), watch)
        self._last_judged = (call, command)
        for each in meaning.calls:
            steps = command if each.tool == "Bash" else Steps()
            if self.is_masking:
                findings += mask_findings(each, steps, self.project, self.redactor)
            if self.controls:
                findings += [new for new in self.controls.findings(each, steps) if new not in findings]
                watch.lap("(controls)")
        if meaning.may_change_elsewhere:
            findings += [new for new in self.controls.about_a_change_elsewhere() if new not in findings]
        return Judgement(findings, command)

    def steps(self, call: Call) -> Steps:
        """What a call would run. Most tools have no steps."""
        if not (command := self.meaning(call).command):
            return Steps()
        if self._last_judged and self._last_judged[0] == call and self._last_judged[1].all:
            return self._last_judged[1]
        env = self.project.shell_env(self.caller.command_env)
        return possible_steps(command.input["command"], command.cwd, env, self.shells(call))

    def reveals_secret(self, decision: Decision) -> bool:
        """Whether a person lets this call read a secret, by an answer, a grant or a rule. Its output is not masked."""
        if decision.refusal:
            return False
        if any(finding.guard == SECRET_GUARD for finding in in_force(decision.findings)):
            answers = (each for each in self.trace.answers if each["phase"] == "input" and each.get("by") != "hook")
            # If the client's own question gets a no, no output follows.
            return decision.awaits_answer or any(each["action"] in ("accept", "edit") for each in answers)
        if any(finding.guard == SECRET_GUARD and finding.granted for finding in decision.findings):
            return True
        if not any(rule.verdict == "allow" for rule in self.policy.rules):
            return False
        # An allow rule has lifted the secret guard if that guard objects once the rules are taken away.
        guards = {name: g if name == SECRET_GUARD else g.replace(mode="off") for name, g in self.policy.guards.items()}
        without_rules = self.policy._replace(rules=(), guards=guards)
        known = Circumstances(
            self.caller.command_env, meaning=self.meaning(decision.call), shells=self.shells(decision.call)
        )
        findings = judge(decision.call, self.project, without_rules, known).findings
        return any(finding.guard == SECRET_GUARD for finding in in_force(findings))
