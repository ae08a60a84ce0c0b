"""Matches the user's `rules` against a call's steps and the files that they touch."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from mcp_augment.config.models.guards import Rule
from mcp_augment.config.rules import Pattern
from mcp_augment.core import Call, Finding, Project, ignores_case, is_within
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import locate

RULE_PREFIX = "rule "
LEAVE_OUT = "Leave this out, and tell the user what is needed."
_REASONS = {
    "deny": "A rule forbids this.",
    "ask": "A rule says that the user decides this.",
    "warn": "A rule warns against this.",
}
_ACTIONS = {
    "Read": ("read", "send"),
    "Edit": ("write", "truncate", "delete", "move"),
    "Write": ("write", "truncate"),
    "delete_file": ("delete", "move"),
}


def rule_findings(rules: Sequence[Rule], parsed: ParsedCall) -> Iterator[tuple[Finding, Step | None]]:
    """What the `deny`, `ask` and `warn` rules object to. A question is about each step, since a yes may cover one."""
    for rule in (rule for rule in rules if rule.verdict != "allow"):
        steps = _covered(rule.pattern, parsed, is_exempted=rule.verdict == "ask")
        for step in dict.fromkeys(steps if rule.verdict == "ask" else islice(steps, 1)):
            yield _finding(rule, parsed.describe(step) if step else ""), step


def matches_any_of(pattern: Pattern, parsed: ParsedCall) -> bool:
    """Whether a pattern names the call, one of its steps or a file that it touches."""
    is_named = names_call(pattern, parsed.call, parsed.meaning.names, parsed.project)
    return is_named or any(True for _ in _covered(pattern, parsed))


def rules_naming(
    rules: Sequence[Rule], call: Call, names: Sequence[str], project: Project
) -> tuple[list[Finding], bool]:
    """What the rules that name a call as a whole object to, and whether one of them allows it."""
    named = [
        rule for rule in rules if names_call(rule.pattern, call, names, project, is_strict=rule.verdict == "allow")
    ]
    return [_finding(rule) for rule in named if rule.verdict != "allow"], any(rule.allow for rule in named)


def names_call(
    pattern: Pattern, call: Call, names: Sequence[str], project: Project, *, is_strict: bool = False
) -> bool:
    """The rules for Bash and the file tools are left out, since they are matched against steps and files."""
    return pattern.tool not in ("Bash", *_ACTIONS) and pattern.matches_call(
        names, call.input, project, is_strict=is_strict
    )


def _finding(rule: Rule, step: str = "") -> Finding:
    instead = "" if rule.verdict == "warn" else LEAVE_OUT
    return Finding(RULE_PREFIX + rule.pattern.text, rule.verdict, rule.reason or _REASONS[rule.verdict], step, instead)


def _covered(pattern: Pattern, parsed: ParsedCall, *, is_exempted: bool = False) -> Iterator[Step | None]:
    """The steps that a pattern covers, by their words or by the files that they touch. None stands for a file tool.

    With `is_exempted`, what `exempt` has taken out of the call is passed over.
    """
    steps, effects = (parsed.steps, parsed.effects) if is_exempted else (parsed.command.all, parsed.all_effects)
    if _is_about_commands(pattern, parsed):
        yield from (
            step for step in steps if covers_step(pattern, step) or _covers_in_other_case(pattern, step, parsed)
        )
    yield from (effect.step for effect in effects if covers_effect(pattern, effect, parsed))


def _is_about_commands(pattern: Pattern, parsed: ParsedCall) -> bool:
    """A bare `Bash` is about the shell, and not about a tool that is only judged as a command would be."""
    return pattern.tool == "Bash" and bool(pattern.specifier or not parsed.meaning.has_stand_in)


def covers_step(pattern: Pattern, step: Step) -> bool:
    return any(_matches(pattern, argv) for argv in _spellings(step))


def _covers_in_other_case(pattern: Pattern, step: Step, parsed: ParsedCall) -> bool:
    """Whether it covers `Git push` as `git push`, if the disk finds the same program by either name."""
    if not step.argv or (name := step.argv[0]) == name.lower():
        return False
    if not covers_step(pattern, Step((name.lower(), *step.arguments), step.cwd, step.source)):
        return False
    path = locate(name, step.cwd) if "/" in name else parsed.project.find_program(name)
    return path is not None and ignores_case(path)


def covers_effect(pattern: Pattern, effect: Effect, parsed: ParsedCall) -> bool:
    return _touches(pattern, effect) and (
        any(_matching(pattern, effect, parsed)) or _takes_enclosing_folder(pattern, effect, parsed)
    )


def _takes_enclosing_folder(pattern: Pattern, effect: Effect, parsed: ParsedCall) -> bool:
    """Whether the effect is on a whole folder that contains the path which the pattern names."""
    if not effect.recursive or effect.search or not (place := pattern.fixed_path(parsed.project)):
        return False
    return os.path.lexists(place) and any(is_within(place, path) for path in parsed.paths(effect))


def exempt(patterns: Sequence[Pattern], parsed: ParsedCall) -> None:
    """Take the steps and effects that the patterns match out of what the guards judge."""
    if not patterns:
        return
    for_commands = [pattern for pattern in patterns if _is_about_commands(pattern, parsed)]
    allowed = {step for step in parsed.command.all for pattern in for_commands if _allows(pattern, step)}
    parsed.steps = [step for step in parsed.steps if step not in allowed]
    # Allowing a command does not allow `COMMAND > FILE` for any file, so its redirections are still judged.
    parsed.effects = [
        effect
        for effect in parsed.effects
        if (effect.step not in allowed or effect.by_redirect)
        and not any(_touches(pattern, effect) and all(_matching(pattern, effect, parsed)) for pattern in patterns)
    ]


def _matches(pattern: Pattern, argv: Sequence[str]) -> bool:
    return pattern.tool == "Bash" and pattern.matches_command(argv)


def _spellings(step: Step) -> Iterator[Sequence[str]]:
    """The step's words, those that were typed, and for git also the words without the options before its verb."""
    yield step.argv
    yield from [step.typed] if step.typed else ()
    if step.program == "git" and step.arguments[:1] and step.arguments[0].startswith("-"):
        verb = GitCommand(step).verb
        yield ("git", *step.arguments[step.arguments.index(verb) :]) if verb else ()


def _allows(pattern: Pattern, step: Step) -> bool:
    """Whether the pattern matches the step, or matches its wrapper and names its program, as `Bash(sudo rm *)` does."""
    names_program = step.argv and step.argv[0] in pattern.specifier.replace(":*", "").split()
    steps = (step, *(step.wrappers() if names_program else ()))
    return any(_matches(pattern, argv) for each in steps for argv in (each.argv, each.typed or each.argv))


def _touches(pattern: Pattern, effect: Effect) -> bool:
    return effect.action in _ACTIONS.get(pattern.tool, ()) and bool(pattern.specifier or not effect.step)


def _matching(pattern: Pattern, effect: Effect, parsed: ParsedCall) -> Iterator[bool]:
    """For each name of what the effect touches, whether the pattern covers it."""
    for path in parsed.paths(effect):
        names = (path, path + "/*") if effect.recursive else (path,)
        yield any(pattern.matches_path(name, parsed.project) for name in names)
