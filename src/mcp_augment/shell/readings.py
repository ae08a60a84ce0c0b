"""Reads a command whose shell may be bash or zsh once for each, unless they would do the same."""

import re
from collections.abc import Mapping, Sequence

from mcp_augment.shell.dialect import BASH_OR_ZSH, Dialect
from mcp_augment.shell.expansion import BAD_SUBSTITUTION
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.zsh import builtins, commands
from mcp_augment.shell.zsh.parser import ZshParser

# Most of what only zsh has is a syntax error in bash. This is the rest. A match in quoted text only costs time.
_MAY_DIFFER = re.compile(
    r"""\$(?:[{=^~#+@*"0-9]|\w++[:\[]) | [>&]! | &\| | >>[|&] | <[0-9]*+-[0-9]*+> | \*\*\* | [?*+@!=]\( | ~[\w+\[$-]
    | (?<![^\s;&|(`{<>=])(?:=[^\s=]|\{[^\s}]) | \b(?:coproc|end|foreach|repeat|c?d?path=|[A-Z]*NULLCMD=) | \]\+?=""",
    re.VERBOSE,
)
_READ_DIFFERENTLY = (
    builtins.NAMES | commands.NAMES | ZshParser.OPENERS | {"alias", "command", "eval", "source", ".", "trap"}
)
# A stage that may change the shell, which lasts in zsh if it is the last. Any function may.
_STAGE_THAT_LASTS = re.compile(
    r"""\|&?\s*+(?:\{|\w++\+?=|(?:builtin|case|cd|declare|export|for|if|let|local|mapfile|popd|printf|pushd|readarray
    |readonly|select|unset|until|while)\b) | \(\s*+\) | \bfunction\b""",
    re.VERBOSE,
)


def readings(command: str, cwd: str, env: Mapping[str, str], dialects: Sequence[Dialect]) -> list[Steps]:
    """The distinct ways in which those shells would run a command. They share their unknowns.

    A syntax error is no problem if another of the shells can read the command, since it was written for that one.
    """
    first = find_steps(command, cwd, env, dialect=dialects[0])
    if len(dialects) == 1 or not (_may_differ(command, first) or any(each.definitions.path for each in dialects)):
        return [first]
    found = [first, *(find_steps(command, cwd, env, dialect=each, unknowns=first.unknowns) for each in dialects[1:])]
    _leave_out_mistakes(found)
    distinct = {(each.problem, *(_summary(step, each) for step in each.all)): each for each in reversed(found)}
    return [each for each in found if each in distinct.values() and (each.all or each.problem or each is found[0])]


def combined(found: Sequence[Steps]) -> Steps:
    """The steps of the first reading, and then those that only another has."""
    if len(found) == 1:
        return found[0]
    steps = Steps(found[0].unknowns)
    steps.problem = next(filter(None, (each.problem for each in found)), "")
    for each in found:
        seen = {_summary(step, steps) for step in steps.all}
        steps.all += [step for step in each.all if _summary(step, each) not in seen]
    return steps


def possible_steps(command: str, cwd: str, env: Mapping[str, str], dialects: Sequence[Dialect] = BASH_OR_ZSH) -> Steps:
    """All that a command may run, in any of those shells."""
    return combined(readings(command, cwd, env, dialects))


def _leave_out_mistakes(found: list[Steps]) -> None:
    """Drop what a shell gives up on, if another can run it. The reading that gets furthest is put first."""
    if not all(each.has_syntax_error for each in found):
        found.sort(key=lambda each: each.has_syntax_error)
        for each in found:
            each.problem = "" if each.has_syntax_error else each.problem
    runnable = [[step for step in each.all if not _has_bad_substitution(step, each)] for each in found]
    if any(steps == each.all and not each.has_syntax_error for steps, each in zip(runnable, found, strict=True)):
        for steps, each in zip(runnable, found, strict=True):
            each.all = steps


def _has_bad_substitution(step: Step, steps: Steps) -> bool:
    return any(origin.label == BAD_SUBSTITUTION for origin in steps.unknowns.origins("".join(step.argv)))


def _summary(step: Step, steps: Steps) -> tuple[object, ...]:
    """All of a step that a verdict can rest on."""
    texts = (step.cwd, step.stdin, step.file_input, *step.argv, *(each.target for each in step.redirects))
    streams = tuple(each[:2] for each in step.redirects)
    is_sourced_by_zsh = step.program in ("source", ".") and step.dialect.is_zsh
    defined = step.argv[:1] and step.dialect.definitions.functions.get(step.argv[0])
    shown = map(steps.unknowns.show, (*texts, *map("=".join, step.env.items())))
    return (*shown, len(step.argv), streams, step.captured, is_sourced_by_zsh, defined or None)


def _may_differ(command: str, in_bash: Steps) -> bool:
    """Whether zsh may do something else. It errs toward yes."""
    if in_bash.problem or _MAY_DIFFER.search(command):
        return True
    # A variable that the command sets is split into words by bash alone.
    if "$" in command and not set(re.findall(r"\$(\w+)", command)).isdisjoint(re.findall(r"(?<![$\w])\w+", command)):
        return True
    has_pipe = bool(re.search(r"(?<!\|)\|(?!\|)", command))
    if has_pipe and _STAGE_THAT_LASTS.search(command):
        return True
    return any(_command_may_differ(step) or _redirections_may_differ(step, has_pipe) for step in in_bash.all)


def _command_may_differ(step: Step) -> bool:
    name, arguments = step.argv[0] if step.argv else "", step.arguments
    if name == "echo":
        return step.captured and any("\\" in word or word == "-" for word in arguments)
    if name in ("cd", "pushd"):
        return len(arguments) > 1 or any(word.startswith(("+", "-")) for word in arguments)
    return name in _READ_DIFFERENTLY


def _redirections_may_differ(step: Step, has_pipe: bool) -> bool:
    """Under MULTIOS, a target is expanded like an argument, and a second redirection adds to the first or to a pipe."""
    if any(re.search(r"[{*?\[]", each.target) for each in step.redirects if not each.operator.startswith("<<")):
        return True
    directions = [each.operator[0] == "<" for each in step.redirects if each.descriptor in ("", "0", "1")]
    return bool(directions) and (has_pipe or not step.argv or len(set(directions)) < len(directions))
