"""Tells undo whether a command may lose the contents of files, and so needs a checkpoint."""

import os
from collections.abc import Callable
from contextlib import suppress

from mcp_augment.core import ShellError
from mcp_augment.programs.matching import find_subcommand
from mcp_augment.shell.effects import CHANGES, Effect, effects_of, tar_options
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import options_of
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.unknowns import is_known

_MAX_TARGETS = 50


def only_reads(command: Steps) -> bool:
    return not command.problem and all(map(is_read_only, command.all))


def _loses_bytes(effect: Effect) -> bool:
    is_plain = is_known(effect.path) and not any(mark in effect.path for mark in "*?[")
    return effect.action in ("delete", "move") or not is_plain or os.path.lexists(effect.path)


def destroys(command: Steps, loses: Callable[[Effect], bool] = _loses_bytes) -> bool:
    """Whether a command is seen to delete or overwrite, or cannot be read."""
    with suppress(ShellError):
        return bool(command.problem) or any(map(_overwrites, command.all)) or any(map(loses, _changes(command)))
    return True


def always_destroys(command: Steps) -> bool:
    """Whether `destroys` holds for a command no matter which files exist when it runs."""
    return destroys(command, lambda effect: effect.action in ("delete", "move"))


def targets(command: Steps) -> list[str]:
    """The existing paths that a command says it will change."""
    with suppress(ShellError):
        paths = (effect.path for effect in _changes(command) if is_known(effect.path) and not effect.search)
        return [path for path in dict.fromkeys(paths) if os.path.lexists(path)][:_MAX_TARGETS]
    return []


def _changes(command: Steps) -> list[Effect]:
    return [effect for step in command.all for effect in effects_of(step, command.unknowns) if effect.action in CHANGES]


def _overwrites(step: Step) -> bool:
    """Whether a step may replace files that its arguments do not name, as `unzip` and `git reset --hard` do."""
    if step.program != "git":
        entry = find_subcommand(step.program, step.arguments).entry
        options = tar_options(step) if step.program == "tar" else options_of(step.program, step.arguments)
    else:
        git = GitCommand(step)
        if git.does_nothing or is_read_only(step) or (git.verb == "checkout" and git.options.has("-b")):
            return git.verb == "checkout" and git.options.has("-f --force")
        entry, options = git.entry, git.options
    return entry.overwrites or options.has(entry.overwrites_with, abbreviated=True)
