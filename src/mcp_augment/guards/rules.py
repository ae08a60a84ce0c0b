"""The user's `rules`, matched on parsed steps and on the files that they touch."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from mcp_augment.config.policy import Rule
from mcp_augment.config.rules import Pattern
from mcp_augment.guards.scene import Scene
from mcp_augment.model import Finding
from mcp_augment.paths import is_within
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.step import Step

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


def rule_findings(rules: Sequence[Rule], scene: Scene) -> Iterator[Finding]:
    """What the `deny`, `ask` and `warn` rules object to."""
    for rule in rules:
        if rule.verdict == "allow":
            continue
        for step in islice(_covered(rule.pattern, scene), 1):
            reason = rule.reason or _REASONS[rule.verdict]
            shown = scene.command.describe(step) if step else ""
            instead = "" if rule.verdict == "warn" else "Leave this out, and tell the user what is needed."
            yield Finding(f"rule {rule.pattern.text}", rule.verdict, reason, shown, instead)


def _covered(pattern: Pattern, scene: Scene) -> Iterator[Step | None]:
    """The steps that a pattern covers, by their words or by the files that they touch. None is a file tool."""
    for step in scene.command.all:
        if any(_matches(pattern, argv) for argv in _spellings(step)):
            yield step
    for effect in scene.all_effects:
        if not _touches(pattern, effect):
            continue
        if any(_matching(pattern, effect, scene)) or _sweeps_up(pattern, effect, scene):
            yield effect.step


def _sweeps_up(pattern: Pattern, effect: Effect, scene: Scene) -> bool:
    """Whether the effect takes a whole folder, in which lies the place that the pattern names."""
    if not effect.recursive or effect.search or not (place := pattern.fixed_path(scene.project)):
        return False
    return os.path.lexists(place) and any(is_within(place, path) for path in scene.paths(effect))


def lift_allowed(rules: Sequence[Rule], scene: Scene) -> None:
    """Take the steps and effects that an `allow` rule matches out of what the guards judge."""
    patterns = [rule.pattern for rule in rules if rule.verdict == "allow"]
    if not patterns:
        return
    allowed = {step for step in scene.command.all for pattern in patterns if _allows(pattern, step)}
    scene.steps = [step for step in scene.command.all if step not in allowed]
    # A command's pattern says nothing of where its output goes, so a redirection is still judged.
    scene.effects = [
        effect
        for effect in scene.all_effects
        if (effect.step not in allowed or effect.by_redirect)
        and not any(_touches(pattern, effect) and all(_matching(pattern, effect, scene)) for pattern in patterns)
    ]


def _matches(pattern: Pattern, argv: Sequence[str]) -> bool:
    return pattern.tool == "Bash" and pattern.matches_command(argv)


def _spellings(step: Step) -> Iterator[Sequence[str]]:
    yield step.argv
    if step.program == "git" and step.arguments[:1] and step.arguments[0].startswith("-"):
        verb = GitCommand(step).verb
        yield ("git", *step.arguments[step.arguments.index(verb) :]) if verb else ()


def _allows(pattern: Pattern, step: Step) -> bool:
    """Whether the pattern matches the step, or matches a wrapper of it and spells its program out."""
    wrapper = step.parent if step.argv and step.argv[0] in pattern.specifier.replace(":*", "").split() else None
    while wrapper and not _matches(pattern, wrapper.argv):
        wrapper = wrapper.parent
    return wrapper is not None or _matches(pattern, step.argv)


def _touches(pattern: Pattern, effect: Effect) -> bool:
    return effect.action in _ACTIONS.get(pattern.tool, ()) and bool(pattern.specifier or not effect.step)


def _matching(pattern: Pattern, effect: Effect, scene: Scene) -> Iterator[bool]:
    """For each name of what the effect touches, whether the pattern covers it."""
    for path in scene.paths(effect):
        yield pattern.matches_path(path, scene.project) or (
            effect.recursive and pattern.matches_path(path + "/*", scene.project)
        )
