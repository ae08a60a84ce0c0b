"""Turns the guards' objections and failures into the findings that are shown."""

from collections.abc import Iterable, Iterator
from typing import cast

from mcp_augment.config.policy import SELF_PROTECT, Policy
from mcp_augment.core import ConfigError, Finding, ShellError, Verdict, describe
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall

UNREADABLE = "shell.unreadable"
_MAX_FINDINGS_PER_GUARD = 5


def finding_of(guard: Guard, policy: Policy, objection: Objection, parsed: ParsedCall) -> Finding:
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


def without_incidental(objections: list[tuple[Finding, Objection]]) -> Iterator[Finding]:
    """Drop an incidental objection if its step is refused anyway. If the dropped one was final, that refusal is too."""
    refusals = [(finding, each) for finding, each in objections if finding.verdict == "deny" and not finding.observed]
    refused = {each.step for _, each in refusals if not each.incidental}
    final = {each.step for finding, each in refusals if each.incidental and finding.final}
    for finding, objection in objections:
        if objection.incidental and objection.step in refused:
            continue
        inherits = objection.step in final and finding.verdict == "deny" and not finding.observed
        yield finding._replace(final=True) if inherits else finding


def capped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The first few of each guard's findings. The strictest come first, so that the cap cannot drop a refusal."""
    by_guard: dict[str, list[Finding]] = {}
    for finding in findings:
        by_guard.setdefault(finding.guard, []).append(finding)
    for found in by_guard.values():
        found.sort(key=lambda each: (bool(each.granted), each.verdict != "deny", not each.final))
        yield from found[:_MAX_FINDINGS_PER_GUARD]


def failure_of(guard: str, error: Exception) -> Finding:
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
