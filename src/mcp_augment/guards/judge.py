"""Runs the user's rules and the built-in guards on one call, and collects their findings."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import Call, ConfigError, Finding, Project, ShellError, Verdict, describe
from mcp_augment.core.loss import Loss, SessionFacts
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import exempt_allowed, rule_findings
from mcp_augment.guards.scripts import counts
from mcp_augment.shell.step import Step, Steps

UNREADABLE = "shell.unreadable"
_MAX_FINDINGS_PER_GUARD = 5


class Judgement(NamedTuple):
    findings: list[Finding]
    command: Steps


class Stopwatch:
    """Adds the time since the last lap to a name's total."""

    def __init__(self, totals_ms: dict[str, float]) -> None:
        self._totals_ms = totals_ms
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self._totals_ms[name] = self._totals_ms.get(name, 0) + (self._last - before) * 1000


def judge(
    call: Call,
    project: Project,
    policy: Policy,
    command_env: Mapping[str, str] = {},
    watch: Stopwatch | None = None,
    session: SessionFacts | None = None,
    promised: list[Loss] | None = None,
) -> Judgement:
    """Every objection to a call. A guard that fails, or a command that cannot be read, is an objection too.

    What the verdict takes undo to keep is added to `promised`. Without a `session`, no work is the agent's own.
    """
    if policy.refusal:
        return Judgement([Finding("trust", "deny", policy.refusal, final=True)], Steps())
    watch = watch or Stopwatch({})
    try:
        parsed = ParsedCall(call, project, policy.secret_patterns, command_env, session)
        scripts = list(parsed.scripts()) if parsed.command.all else []
        watch.lap("(parsing)")
        findings = _apply_rules(policy, parsed, scripts)
        watch.lap("(rules)")
    except Exception as error:
        return Judgement([_failure(UNREADABLE, error)], Steps())
    objections: list[tuple[Finding, Objection]] = []
    failures = [_failure(UNREADABLE, ShellError(parsed.command.problem))] if parsed.command.problem else []
    for each in (parsed, *(script for _, script in scripts)):
        for guard in _guards_for(each, policy, is_script=each is not parsed):
            setting = policy.guards[guard.name]
            try:
                # Each objection is kept as it comes, so that those found before a guard raises still count.
                for objection in guard.check(each) if guard.options is GuardSetting else guard.check(each, setting):
                    if counts(guard, objection, each):
                        objections.append((_finding(guard, policy, objection, each), objection))
            except Exception as error:
                # A script that cannot be followed is left to undo, like any program.
                if each is parsed or not isinstance(error, ShellError):
                    name = UNREADABLE if isinstance(error, ShellError) else guard.name
                    failures.append(_failure(name, error)._replace(observed=setting.mode == "observe"))
            watch.lap(guard.name)
    if promised is not None:
        promised += parsed.promised
    findings += _capped(_without_incidental(objections))
    return Judgement([*findings, *dict.fromkeys(failures)], parsed.command)


def _apply_rules(policy: Policy, parsed: ParsedCall, scripts: Sequence[tuple[Step, ParsedCall]]) -> list[Finding]:
    """What the rules object to. What they allow is taken out of the calls, and so is all that an allowed step runs."""
    findings: dict[str, Finding] = {}
    for each in (parsed, *(script for _, script in scripts)):
        for finding in rule_findings(policy.rules, each):
            findings.setdefault(f"{finding.guard} {finding.verdict} {finding.reason}", finding)
        exempt_allowed(policy.rules, each)
    for step, script in scripts:
        if not all(
            each in parsed.steps for each in (step, *step.wrappers()[: bool(step.parent and step.parent.script)])
        ):
            script.steps, script.effects = [], []
    return list(findings.values())


def _guards_for(parsed: ParsedCall, policy: Policy, *, is_script: bool) -> Iterator[Guard]:
    applies = {
        "call": True,
        "change": parsed.call.tool not in ("Read", "Grep"),
        "steps": bool(parsed.steps),
        "git": any(step.program == "git" for step in parsed.steps),
    }
    for guard in GUARDS:
        is_about_style = guard.recommended == "off"
        if policy.guards[guard.name].mode != "off" and applies[guard.needs] and not (is_script and is_about_style):
            yield guard


def _finding(guard: Guard, policy: Policy, objection: Objection, parsed: ParsedCall) -> Finding:
    mode = policy.guards[guard.name].mode
    verdict = objection.verdict if mode in ("graded", "observe") else cast(Verdict, mode)
    is_let_through = verdict == "ask" and objection.can_be_undone and policy.is_unattended
    reason = (
        f"{objection.reason} {guard.at_stake}" if verdict == "ask" and not objection.is_weighed else objection.reason
    )
    return Finding(
        guard.name,
        "warn" if is_let_through else verdict,
        parsed.command.unknowns.show(reason.rstrip()),
        parsed.describe(objection.step) if objection.step else "",
        "" if is_let_through else objection.instead,
        observed=mode == "observe",
        final=guard.name == SELF_PROTECT,
    )


def _without_incidental(objections: list[tuple[Finding, Objection]]) -> Iterator[Finding]:
    """Drop an incidental objection if its step is refused anyway. If the dropped one was final, that refusal is too."""
    refusals = [(finding, each) for finding, each in objections if finding.verdict == "deny" and not finding.observed]
    refused = {each.step for _, each in refusals if not each.incidental}
    final = {each.step for finding, each in refusals if each.incidental and finding.final}
    for finding, objection in objections:
        if objection.incidental and objection.step in refused:
            continue
        inherits = objection.step in final and finding.verdict == "deny" and not finding.observed
        yield finding._replace(final=True) if inherits else finding


def _capped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The first few of each guard's findings. The strictest come first, so that the cap cannot drop a refusal."""
    by_guard: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        by_guard.setdefault(finding.guard, []).append(finding)
    for found in by_guard.values():
        yield from sorted(found, key=lambda each: (each.verdict != "deny", not each.final))[:_MAX_FINDINGS_PER_GUARD]


def _failure(guard: str, error: Exception) -> Finding:
    if isinstance(error, ShellError):
        instead = "Correct the syntax, or split it into smaller commands."
        return Finding(guard, "ask", f"This command cannot be checked: {error}.", instead=instead)
    # A ConfigError here is a mistake in a program's entry, which fails every command alike.
    instead = (
        "Tell the user."
        if isinstance(error, ConfigError)
        else "Say it another way, and tell the user about this failure."
    )
    reason = f"The check itself failed ({describe(error)}), and a call that was not checked does not run."
    return Finding(guard, "deny", reason, instead=instead)
