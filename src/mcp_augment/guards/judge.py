"""Runs the user's rules and the built-in guards on one call, and collects their findings."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, cast

from mcp_augment.config.models.guards import GuardSetting
from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import Call, ConfigError, Finding, Project, ShellError, Verdict, describe
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.registry import GUARDS
from mcp_augment.guards.rules import exempt_allowed, rule_findings
from mcp_augment.shell.step import Steps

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
    call: Call, project: Project, policy: Policy, command_env: Mapping[str, str] = {}, watch: Stopwatch | None = None
) -> Judgement:
    """Every objection to a call. A guard that fails, or a command that cannot be read, is an objection too."""
    if policy.refusal:
        return Judgement([Finding("trust", "deny", policy.refusal, final=True)], Steps())
    watch = watch or Stopwatch({})
    try:
        parsed = ParsedCall(call, project, policy.secret_patterns, command_env)
        watch.lap("(parsing)")
        findings = list(rule_findings(policy.rules, parsed))
        exempt_allowed(policy.rules, parsed)
        watch.lap("(rules)")
    except Exception as error:
        return Judgement([_failure(UNREADABLE, error)], Steps())
    objections: list[tuple[Finding, Objection]] = []
    failures = [_failure(UNREADABLE, ShellError(parsed.command.problem))] if parsed.command.problem else []
    applies = {
        "call": True,
        "change": call.tool not in ("Read", "Grep"),
        "steps": bool(parsed.steps),
        "git": any(step.program == "git" for step in parsed.steps),
    }
    for guard in GUARDS:
        setting = policy.guards[guard.name]
        if setting.mode == "off" or not applies[guard.needs]:
            continue
        try:
            # Each objection is kept as it comes, so that those found before a guard raises still count.
            for objection in guard.check(parsed) if guard.options is GuardSetting else guard.check(parsed, setting):
                objections.append((_finding(guard.name, setting, objection, parsed), objection))
        except Exception as error:
            name = UNREADABLE if isinstance(error, ShellError) else guard.name
            failures.append(_failure(name, error)._replace(observed=setting.mode == "observe"))
        watch.lap(guard.name)
    findings += _capped(_without_incidental(objections))
    return Judgement([*findings, *dict.fromkeys(failures)], parsed.command)


def _finding(guard: str, setting: GuardSetting, objection: Objection, parsed: ParsedCall) -> Finding:
    return Finding(
        guard,
        objection.verdict if setting.mode in ("graded", "observe") else cast(Verdict, setting.mode),
        parsed.command.unknowns.show(objection.reason),
        parsed.command.describe(objection.step) if objection.step else "",
        objection.instead,
        observed=setting.mode == "observe",
        final=guard == SELF_PROTECT,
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
