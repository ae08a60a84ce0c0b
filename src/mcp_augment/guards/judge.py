"""Runs the user's rules and the built-in guards on one call, and collects their findings."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, cast

from mcp_augment.clients.records import RuleList
from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.config.rules import Pattern
from mcp_augment.core import AugmentError, Call, Finding, Project, ShellError, cached_property
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.core.grant import Grant
from mcp_augment.core.loss import Loss, SessionFacts
from mcp_augment.guards.client_rules import client_rule_findings
from mcp_augment.guards.findings import UNREADABLE, capped, failure_of, finding_of, without_incidental
from mcp_augment.guards.granted import may_be_granted, with_grants
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import Past
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import exempt, matches_any_of, names_call, rule_findings, rules_naming
from mcp_augment.guards.scripts import counts
from mcp_augment.guards.targets import Targets
from mcp_augment.other_tools.meaning import Meaning, meaning_of
from mcp_augment.secrets.masking import mask
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.shell.dialect import BASH, BASH_OR_ZSH, Dialect
from mcp_augment.shell.readings import combined, readings
from mcp_augment.shell.step import Step, Steps


class Judgement(NamedTuple):
    findings: list[Finding]
    command: Steps
    promised: Sequence[Loss] = ()
    """What the verdict takes undo to keep."""


class Stopwatch:
    """Adds the time since the last lap to a name's total."""

    def __init__(self, totals_ms: dict[str, float]) -> None:
        self._totals_ms = totals_ms
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self._totals_ms[name] = self._totals_ms.get(name, 0) + (self._last - before) * 1000


class Circumstances(NamedTuple):
    """What the pipeline knows of a call. With none of it, no work is the agent's own."""

    command_env: Mapping[str, str] = {}
    session: SessionFacts | None = None
    meaning: Meaning | None = None
    redactor: Redactor | None = None
    client_rules: Sequence[RuleList] = ()
    """Of the client that calls one of our own tools."""
    has_unseen_input: bool = False
    """The call is of a client's own shell, and that client can type into the command without telling a hook."""
    grants: Callable[[], Sequence[Grant]] = tuple
    """Called only if the call would be stopped."""
    past: Past | None = None
    """Set if the call was made on an earlier day."""
    shells: Sequence[Dialect] = BASH_OR_ZSH
    """Those in which a command may be run."""


def judge(
    call: Call, project: Project, policy: Policy, known: Circumstances | None = None, watch: Stopwatch | None = None
) -> Judgement:
    """Every objection to a call. A guard that fails, or a command that cannot be read, is an objection too."""
    if policy.refusal:
        return Judgement([Finding("trust", "deny", policy.refusal, final=True)], Steps())
    watch, known = watch or Stopwatch({}), known or Circumstances()
    meaning = known.meaning or meaning_of(call, project, policy.tools)
    if meaning.problem:
        reason = f"This call cannot be checked: {meaning.problem}."
        return Judgement([Finding("input", "deny", reason, instead="Send it in smaller parts.")], Steps())
    known = known._replace(meaning=meaning)
    first = _Pass(call, project, policy, known, watch)
    findings = first.findings()
    if any(map(may_be_granted, findings)) and (grants := known.grants()):
        remaining = cache(lambda granted: _Pass(call, project, policy, known, watch, granted).findings())
        findings = with_grants(findings, grants, first.has_to_do_with, remaining)
    promised = [loss for parsed in first.parts for loss in parsed.promised]
    return Judgement(list(capped(findings)), first.command, promised)


def about_whole_call(
    findings: list[Finding], call: Call, project: Project, policy: Policy, known: Circumstances
) -> list[Finding]:
    """Hooks' findings, with a target for each question. A pattern answers those only if it covers all of the call."""

    def parsed_with(*granted: Pattern) -> _Pass:
        return _Pass(call, project, policy, known, Stopwatch({}), granted)

    @cache
    def remaining(granted: tuple[Pattern, ...]) -> list[Finding]:
        return [each for each in findings if not each.target] if parsed_with(*granted).is_all_granted() else findings

    findings = parsed_with().with_targets(findings)
    if any(finding.target for finding in findings) and (grants := known.grants()):
        return with_grants(findings, grants, lambda pattern: parsed_with(pattern).is_all_granted(), remaining)
    return findings


class _Pass:
    """Runs the rules and the guards once. `granted` patterns count as `allow` rules that also lift `ask` rules."""

    def __init__(
        self,
        call: Call,
        project: Project,
        policy: Policy,
        known: Circumstances,
        watch: Stopwatch,
        granted: Sequence[Pattern] = (),
    ) -> None:
        self._call, self._project, self._policy, self._known, self._watch = call, project, policy, known, watch
        self._granted, self._meaning = granted, cast(Meaning, known.meaning)
        self.parts: list[ParsedCall] = []
        """The call itself, and then what it comes to if it is of another tool. Each reading of a command is one."""
        self._scripts: dict[ParsedCall, list[tuple[Step, ParsedCall]]] = {}
        self._objections: list[tuple[Finding, Objection]] = []

    @cached_property
    def command(self) -> Steps:
        found = [parsed.command for parsed in self.parts if parsed.call.tool == "Bash"]
        return combined(found) if found else Steps()

    @cached_property
    def _redactor(self) -> Redactor:
        policy = self._policy
        redactor = self._known.redactor or Redactor(self._project, policy.secret_patterns, policy.visible_settings)
        redactor.refresh()
        return redactor

    @cached_property
    def _targets(self) -> Targets:
        def hide(text: str) -> str:
            return mask(self._redactor.hide(text), self._project.env)

        return Targets(self._call, self._meaning.names[0], self._project, hide)

    def has_to_do_with(self, pattern: Pattern) -> bool:
        return any(matches_any_of(pattern, each) for parsed in self.parts for each in self._with_scripts(parsed))

    @property
    def _is_tool_granted(self) -> bool:
        call, names = self._call, self._meaning.names
        return any(names_call(pattern, call, names, self._project, is_strict=True) for pattern in self._granted)

    def is_all_granted(self) -> bool:
        """Whether the granted patterns cover each step of the call, and each file that it touches."""
        try:
            self._parse()
        except AugmentError:
            return False
        busy = [parsed for parsed in self.parts if parsed.steps or parsed.effects]
        for parsed in busy:
            exempt(self._granted, parsed)
        is_left = self.command.problem or any(parsed.steps or parsed.effects for parsed in busy)
        return self._is_tool_granted or bool(busy and not is_left)

    def _with_scripts(self, parsed: ParsedCall) -> list[ParsedCall]:
        return [parsed, *(script for _, script in self._scripts[parsed])]

    def findings(self) -> list[Finding]:
        try:
            self._parse()
            findings = self._apply_rules()
        except Exception as error:
            self.parts = []
            return self.with_targets([failure_of(UNREADABLE, error)])
        self._add_loss_on_a_service(self.parts[0])
        is_unreadable = self.command.problem and not self._meaning.may_not_be_shell
        failures = [failure_of(UNREADABLE, ShellError(self.command.problem))] if is_unreadable else []
        for parsed in self.parts:
            for each in self._with_scripts(parsed):
                failures += self._run_guards(each, is_script=each is not parsed)
        findings += [*without_incidental(self._objections), *self.with_targets(failures)]
        return list(dict.fromkeys(findings))

    def with_targets(self, findings: Sequence[Finding]) -> list[Finding]:
        return [self._targets.for_call(finding) for finding in findings]

    def _parse(self) -> None:
        known, meaning = self._known, self._meaning
        calls = (self._call, *(each for each in meaning.calls if each is not self._call))
        for call, command in ((each, reading) for each in calls for reading in self._readings(each)):
            secret_paths = self._policy.secret_patterns
            parsed = ParsedCall(call, self._project, secret_paths, known.command_env, known.session, command)
            parsed.meaning, parsed.secrets_in = meaning, lambda text: self._redactor.names_in(text)
            parsed.has_unseen_input = known.has_unseen_input and call is self._call
            parsed.past = known.past
            self._scripts[parsed] = list(parsed.scripts()) if parsed.command.all else []
            self.parts.append(parsed)
        self._watch.lap("(parsing)")

    def _readings(self, call: Call) -> Sequence[Steps | None]:
        if call.tool != "Bash":
            return [None]
        shells = (BASH,) if self._meaning.has_stand_in else self._known.shells
        return readings(call.input["command"], call.cwd, self._project.shell_env(self._known.command_env), shells)

    def _apply_rules(self) -> list[Finding]:
        """What the rules object to. What they allow is taken out of the calls, with all that it runs."""
        rules, call, names = self._policy.rules, self._call, self._meaning.names
        named, is_allowed = rules_naming(rules, call, names, self._project)
        is_granted = self._is_tool_granted
        allowed = [rule.pattern for rule in rules if rule.verdict == "allow"]
        findings = self.with_targets(named)
        for parsed in self.parts:
            findings += client_rule_findings(self._known.client_rules, parsed)
            self._exempt(self._granted, parsed)
            for each in self._with_scripts(parsed):
                each.is_allowed = is_allowed or is_granted
                for finding, step in rule_findings(rules, each):
                    objection = Objection(finding.verdict, step, finding.reason, finding.instead)
                    findings.append(self._targets.for_objection(finding, objection, each))
            self._exempt(allowed, parsed)
            parsed.note_files_run()
        self._watch.lap("(rules)")
        return [each for each in findings if not (is_granted and each.target)]

    def _exempt(self, patterns: Sequence[Pattern], parsed: ParsedCall) -> None:
        for each in self._with_scripts(parsed) if patterns else ():
            exempt(patterns, each)
        for step, script in self._scripts[parsed]:
            runners = (step, *step.wrappers()[: bool(step.parent and step.parent.script)])
            if not all(each in parsed.steps for each in runners):
                script.steps, script.effects = [], []

    def _add(self, guard: Guard, objection: Objection, parsed: ParsedCall) -> None:
        finding = finding_of(guard, self._policy, objection, parsed)
        self._objections.append((self._targets.for_objection(finding, objection, parsed), objection))

    def _add_loss_on_a_service(self, parsed: ParsedCall) -> None:
        tool = parsed.meaning.description
        if tool and tool.destroys and not parsed.is_allowed and self._policy.guards[tool.guard].mode != "off":
            guard = next(guard for guard in GUARDS if guard.name == tool.guard)
            instead = "Show the user what it would do, and let them confirm."
            self._add(guard, Objection("ask", None, f"This {tool.destroys.rstrip('.')}.", instead), parsed)

    def _run_guards(self, parsed: ParsedCall, *, is_script: bool) -> list[Finding]:
        """Add to the objections, and give the guards' failures."""
        failures = []
        for guard in _guards_for(parsed, self._policy, is_script=is_script):
            setting = self._policy.guards[guard.name]
            try:
                # Each objection is kept as it comes, so that those found before a guard raises still count.
                for objection in guard.check(parsed) if guard.options is GuardSetting else guard.check(parsed, setting):
                    if counts(guard, objection, parsed):
                        self._add(guard, objection, parsed)
            except Exception as error:
                # A script that cannot be followed is left to undo, like any program.
                if not is_script or not isinstance(error, ShellError):
                    name = UNREADABLE if isinstance(error, ShellError) else guard.name
                    failures.append(failure_of(name, error)._replace(observed=setting.mode == "observe"))
            self._watch.lap(guard.name)
        return failures


def _guards_for(parsed: ParsedCall, policy: Policy, *, is_script: bool) -> Iterator[Guard]:
    applies = {
        "call": True,
        "change": parsed.call.tool in ("Bash", *EDITING_TOOLS),
        "steps": bool(parsed.steps),
        "git": any(step.program == "git" for step in parsed.steps),
    }
    # A rule that allows a whole tool says nothing of our own files.
    for guard in (guard for guard in GUARDS if guard.name == SELF_PROTECT or not parsed.is_allowed):
        is_about_style = guard.recommended == "off"
        if policy.guards[guard.name].mode != "off" and applies[guard.needs] and not (is_script and is_about_style):
            yield guard
