"""Which commands are worth a checkpoint."""

import os
from contextlib import suppress

from mcp_augment.core.errors import ShellError
from mcp_augment.shell.effects import CHANGES, Effect, effects_of
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.unknowns import is_known

_OVERWRITING_GIT = frozenset(
    "checkout restore clean rm mv apply am stash checkout-index read-tree filter-branch filter-repo".split()
)
_FORCING_FLAGS = "--hard --merge --keep --abort --skip -f --force --discard-changes"
_FORCED_GIT = frozenset("reset switch merge rebase cherry-pick revert submodule worktree".split())
_OVERWRITING = frozenset("patch unzip".split())
_MAX_TARGETS = 50


def only_reads(command: Steps) -> bool:
    return not command.problem and all(map(is_read_only, command.all))


def destroys(command: Steps) -> bool:
    """Whether a command is seen to delete or overwrite, or cannot be read."""
    with suppress(ShellError):
        return bool(command.problem) or any(map(_overwrites, command.all)) or any(map(_loses_bytes, _changes(command)))
    return True


def always_destroys(command: Steps) -> bool:
    """Whether `destroys` holds for a command whichever files exist."""
    with suppress(ShellError):
        removes = any(effect.action in ("delete", "move") for effect in _changes(command))
        return bool(command.problem) or removes or any(map(_overwrites, command.all))
    return True


def targets(command: Steps) -> list[str]:
    """The existing paths that a command says it will change."""
    with suppress(ShellError):
        paths = (effect.path for effect in _changes(command) if is_known(effect.path) and not effect.search)
        return [path for path in dict.fromkeys(paths) if os.path.lexists(path)][:_MAX_TARGETS]
    return []


def _changes(command: Steps) -> list[Effect]:
    return [effect for step in command.all for effect in effects_of(step, command.unknowns) if effect.action in CHANGES]


def _loses_bytes(effect: Effect) -> bool:
    is_plain = is_known(effect.path) and not any(mark in effect.path for mark in "*?[")
    return effect.action in ("delete", "move") or not is_plain or os.path.lexists(effect.path)


def _overwrites(step: Step) -> bool:
    if step.program == "tar":
        first = "".join(step.arguments[:1])
        return "--extract" in step.arguments or "-x" in step.arguments or ("x" in first and not first.startswith("--"))
    if step.program != "git":
        return step.program in _OVERWRITING
    git = GitCommand(step)
    if git.does_nothing or is_read_only(step) or (git.verb == "checkout" and git.options.has("-b")):
        return git.verb == "checkout" and git.options.has("-f --force")
    return git.verb in _OVERWRITING_GIT or (
        git.verb in _FORCED_GIT and git.options.has(_FORCING_FLAGS, abbreviated=True)
    )
