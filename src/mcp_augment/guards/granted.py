"""Marks the findings that a person's grants have answered already."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from mcp_augment.config.policy import SELF_PROTECT
from mcp_augment.config.rules import Pattern, compile_pattern
from mcp_augment.core import Finding
from mcp_augment.core.grant import Grant
from mcp_augment.guards.client_rules import CLIENT_RULES
from mcp_augment.guards.rules import RULE_PREFIX
from mcp_augment.system.globs import has_wildcard

Remaining = Callable[[tuple[Pattern, ...]], Sequence[Finding]]
"""The findings that are left when these patterns count as `allow` rules, and also take `ask` rules away."""


def may_be_granted(finding: Finding) -> bool:
    is_deny_rule = finding.verdict == "deny" and finding.guard.startswith(RULE_PREFIX)
    is_out_of_reach = finding.final or finding.guard in (SELF_PROTECT, CLIENT_RULES) or is_deny_rule
    return finding.verdict in ("ask", "deny") and not finding.observed and not is_out_of_reach


def with_grants(
    findings: Sequence[Finding], grants: Sequence[Grant], matches: Callable[[Pattern], bool], remaining: Remaining
) -> list[Finding]:
    """`matches` says whether a pattern has anything to do with the call, which spares judging it again in vain."""
    typed = {pattern: grant for pattern, grant in _patterns(grants) if matches(pattern)}
    exact = tuple(each for each in typed if each.specifier and not has_wildcard(each.specifier))
    left = cache(lambda patterns: set(remaining(patterns)))

    def granted_by(finding: Finding) -> str:
        if not may_be_granted(finding):
            return ""
        if own := next((grant for grant in grants if _answers(grant, finding)), None):
            return own.id
        # `Bash(rm *)` is meant to stop the questions about rm, and not to let `rm -rf .` through.
        patterns = exact if finding.verdict == "deny" else tuple(typed)
        return " ".join(typed[each].id for each in patterns) if patterns and finding not in left(patterns) else ""

    marked = [finding._replace(granted=granted_by(finding)) for finding in findings]
    # One objection may have hidden another about the same step.
    known = set(findings)
    return marked + [each for each in remaining(tuple(typed)) if each not in known] if typed else marked


def _answers(grant: Grant, finding: Finding) -> bool:
    target = finding.target
    return target is not None and (
        grant.target.rule == target.rule if grant.is_pattern else grant.target.covers(target)
    )


def _patterns(grants: Sequence[Grant]) -> Iterator[tuple[Pattern, Grant]]:
    for grant in grants:
        with suppress(ValueError):
            if grant.is_pattern:
                yield compile_pattern(grant.target.rule), grant
