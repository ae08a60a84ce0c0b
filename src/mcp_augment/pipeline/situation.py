"""What the engine has at hand for one call: guards, hooks, a person, controls, masking and the log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from mcp_augment.audit import writing
from mcp_augment.clients.caller import Caller
from mcp_augment.config.controls import declared
from mcp_augment.config.policy import SECRET_GUARD, Policy
from mcp_augment.core import Call, Decision, Finding, Json, Trace, in_force
from mcp_augment.core.errors import StateError
from mcp_augment.core.project import Project
from mcp_augment.secrets.redaction import MASK_START, Redactor
from mcp_augment.shell.step import Steps

if TYPE_CHECKING:
    from mcp_augment.coordination.controls import Controls
    from mcp_augment.guards.judge import Judgement
    from mcp_augment.hooks.runner import HookRunner
    from mcp_augment.review.asking import Reviewer

_T = TypeVar("_T")


class Situation:
    """Each part is imported only when it is needed, since a native hook pays for every import."""

    def __init__(
        self, project: Project, policy: Policy, caller: Caller, trace: Trace, cancelled: Callable[[], bool]
    ) -> None:
        self.project = project
        self.policy = policy
        self.caller = caller
        self.trace = trace
        self.cancelled = cancelled
        self.last_judged: tuple[Call, Steps] | None = None

    @cached_property
    def runner(self) -> "HookRunner":
        from mcp_augment.hooks.runner import HookRunner

        return HookRunner(self.project, self.policy, self.caller, self.trace, lambda: self.cancelled())

    @cached_property
    def reviewer(self) -> "Reviewer":
        from mcp_augment.review.asking import Reviewer

        return Reviewer(self.project, self.policy, self.caller, self.trace, lambda: self.cancelled())

    @cached_property
    def controls(self) -> "Controls | None":
        if not declared(self.policy):
            return None
        from mcp_augment.coordination.control import Context
        from mcp_augment.coordination.controls import Controls

        return Controls(Context(self.project, self.policy, self.caller, self.trace))

    @cached_property
    def redactor(self) -> Redactor:
        """A process that lives on sets its own here, so that files are not read for each call."""
        return Redactor(self.project, self.policy)

    def hide(self, value: _T) -> _T:
        """A text or a JSON value without the project's secrets, unless masking is off."""
        if "masking" not in self.policy.features:
            return value
        self.redactor.refresh()
        return cast(_T, self.redactor.hide_json(value))

    @contextmanager
    def watching_secrets(self) -> Iterator[None]:
        """Around a command, which may print a secret file and then remove it, or make one and print it."""
        self.hide("")
        yield
        if "masking" in self.policy.features:
            self.redactor.refresh(at_once=True)

    def reveals_secret(self, decision: Decision) -> bool:
        """Whether a call that goes ahead reads a secret by a person's leave, so that its output is not masked."""
        if decision.refusal:
            return False
        if any(finding.guard == SECRET_GUARD for finding in in_force(decision.findings)):
            answers = (each for each in self.trace.answers if each["phase"] == "input" and each.get("by") != "hook")
            return any(each["action"] in ("accept", "edit") for each in answers)
        if not any(rule.verdict == "allow" for rule in self.policy.rules):
            return False
        from mcp_augment.guards.judge import judge

        # An allow rule is a person's leave too.
        guards = {name: g if name == SECRET_GUARD else g._replace(mode="off") for name, g in self.policy.guards.items()}
        unlifted = self.policy._replace(rules=(), guards=guards)
        findings = judge(decision.call, self.project, unlifted, self.caller.command_env).findings
        return any(finding.guard == SECRET_GUARD for finding in in_force(findings))

    def log(self, tool: str, decision: Decision, outcome: Json) -> None:
        """Write the call's audit record. A failure to is a warning."""
        record = writing.make_record(tool, decision, self.trace, self.caller, self.project, outcome, self.hide)
        try:
            writing.append(self.project, record, **self.policy.logging)
        except StateError as error:
            self.trace.note("warnings", f"This call was not logged: {error}.")

    def has_hooks(self, *events: str) -> bool:
        return any(handler.event in events for handler in self.policy.hooks)

    def judge(self, call: Call) -> "Judgement":
        """What the rules, the built-in guards and the controls say. This runs nothing of the user's."""
        from mcp_augment.guards.judge import Judgement, Stopwatch, judge

        watch = Stopwatch(self.trace.guard_ms)
        findings, command = judge(call, self.project, self.policy, self.caller.command_env, watch)
        self.last_judged = (call, command)
        if "masking" in self.policy.features and any(MASK_START in str(value) for value in call.input.values()):
            from mcp_augment.guards.masks import mask_findings

            findings += mask_findings(call, command, self.project, self.redactor)
        if self.controls:
            findings += self.controls.findings(call, command)
            watch.lap("(controls)")
        return Judgement(findings, command)

    def guard_findings(self, call: Call) -> list[Finding]:
        return self.judge(call).findings

    def steps(self, call: Call) -> Steps:
        """What a command would run. Other calls have no steps."""
        if call.tool != "Bash":
            return Steps()
        if self.last_judged and self.last_judged[0] == call and self.last_judged[1].all:
            return self.last_judged[1]
        from mcp_augment.shell.steps import find_steps

        return find_steps(call.input["command"], call.cwd, self.project.shell_env(self.caller.command_env))

    def claim(self, decision: Decision) -> Decision:
        """The last word on a call that is about to run, from controls that hand out something scarce."""
        call = decision.call
        if self.controls and not decision.refusal and (refusal := self.controls.claim(call, self.steps(call))):
            return Decision(call, (refusal, *decision.findings), refusal.reason)
        return decision

    def release(self, *calls: Call) -> None:
        """This engine's calls are over, and so are these, which another process admitted."""
        if self.controls:
            self.controls.release(*calls)

    def announce(self, event: str, tool: str = "") -> None:
        """Tell the controls of an event in the caller's session."""
        if self.controls:
            self.controls.notice(event, tool)
