"""Holds our own tools to the deny and ask rules of the client that calls them, so that we are no way round those."""

from collections.abc import Iterator, Sequence

from mcp_augment.clients.records import ClientRule, RuleList
from mcp_augment.core import Finding, Project, is_within
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.rules import LEAVE_OUT, covers_effect, covers_step, names_call
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.step import Step

CLIENT_RULES = "clients.permissions"


def client_rule_findings(lists: Sequence[RuleList], parsed: ParsedCall) -> Iterator[Finding]:
    """No setting of ours lifts one of these, and no person is offered to overrule a refusal."""
    for rules in (each for each in lists if each.rules):
        for rule, step in _deciding(rules, parsed):
            if rule and rule.verdict != "allow":
                says = "forbids this" if rule.verdict == "deny" else "says that they decide this"
                reason = f"The user's own rule `{rule.pattern.text}` in {parsed.project.show(rule.path)} {says}."
                shown = parsed.describe(step) if step else ""
                yield Finding(CLIENT_RULES, rule.verdict, reason, shown, LEAVE_OUT, final=rule.verdict == "deny")


def _deciding(each: RuleList, parsed: ParsedCall) -> Iterator[tuple[ClientRule | None, Step | None]]:
    """The first rule that matches the call as a whole, each of its steps, and each file."""
    call, rules = parsed.call, each.rules
    yield next((rule for rule in rules if names_call(rule.pattern, call, [call.tool], parsed.project)), None), None
    for step in parsed.command.all:
        rule = next((rule for rule in rules if covers_step(rule.pattern, step)), None)
        # A rule for all commands is about those that were typed. One that allows `uv run *` allows what that starts.
        is_exempt = rule and not rule.pattern.specifier and any(other.verdict == "allow" for other in rules)
        if not (is_exempt and (step.parent or step.program in ("", "cd"))):
            yield rule, step
    for effect in _effects(parsed):
        if (each.covers_commands or not effect.step) and not (each.is_for_outside and _is_inside(effect, parsed)):
            subject = effect._replace(step=None) if each.is_for_outside else effect
            yield next((rule for rule in rules if covers_effect(rule.pattern, subject, parsed)), None), effect.step


def _effects(parsed: ParsedCall) -> list[Effect]:
    """An edit shows a part of its file, so it is a read too."""
    return parsed.all_effects + [
        each._replace(action="read") for each in parsed.all_effects if parsed.call.tool == "Edit"
    ]


def _is_inside(effect: Effect, parsed: ParsedCall) -> bool:
    return all(is_within(path, parsed.project.root) or not path.startswith("/") for path in parsed.paths(effect)[-1:])


def keeps_from_reading(lists: Sequence[RuleList], path: str, project: Project) -> bool:
    """Whether a search must leave this file out."""
    for each in lists:
        if not (each.is_for_outside and is_within(path, project.root)):
            matching = (r for r in each.rules if r.pattern.tool == "Read" and r.pattern.matches_path(path, project))
            if (rule := next(matching, None)) and rule.verdict != "allow":
                return True
    return False
