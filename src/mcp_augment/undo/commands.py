"""Tells undo what a command may change: whether anything, which paths it names, and whether those are all."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from mcp_augment.core import ShellError
from mcp_augment.core.paths import normalise, real, resolve_parent
from mcp_augment.programs.matching import find_subcommand
from mcp_augment.shell.effects import CHANGES, Effect, effects_of, tar_options
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import options_of
from mcp_augment.shell.read_only import is_read_only, program_only_reads, runs_as_named
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.system import globs
from mcp_augment.undo.reach import DELETE, TOUCH, WRITE, Reach

_MAX_CLAIMS = 2_000
# With no options but these, a program changes only the paths that it is given.
_CONFINED_WITH = {
    "rm": "-r -R -f -v -d -i -I --recursive --force --verbose --dir",
    "unlink": "",
    "rmdir": "-v",
    "mkdir": "-p -v -m --parents",
    "touch": "-a -m -c",
    "tee": "-a --append",
    "truncate": "-s -c --size",
    "mv": "-f -v -n -i",
    "cp": "-r -R -f -v -n -i -p -a",
}
_KINDS = {"delete": DELETE, "move": DELETE, "write": WRITE, "truncate": WRITE, "create": TOUCH, "permit": TOUCH}


def only_reads(command: Steps) -> bool:
    return not command.problem and all(map(is_read_only, command.all))


def _loses_bytes(effect: Effect) -> bool:
    is_plain = is_known(effect.path) and not any(mark in effect.path for mark in "*?[")
    return effect.action in ("delete", "move") or not is_plain or os.path.lexists(effect.path)


def destroys(command: Steps, loses: Callable[[Effect], bool] = _loses_bytes) -> bool:
    """Whether a command is seen to delete or overwrite, or cannot be read."""
    with suppress(ShellError):
        changes = (effect for effect in _effects(command) if effect.action in CHANGES)
        return bool(command.problem) or any(map(_overwrites, command.all)) or any(map(loses, changes))
    return True


def always_destroys(command: Steps) -> bool:
    """Whether `destroys` holds for a command no matter which files exist when it runs."""
    return destroys(command, lambda effect: effect.action in ("delete", "move"))


def _effects(command: Steps) -> list[Effect]:
    return [effect for step in command.all for effect in effects_of(step, command.unknowns) if effect.action in _KINDS]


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


def reach_of(command: Steps, cwd: str) -> Reach:
    changing = [step for step in command.all if not is_read_only(step)]
    folders = (GitCommand(step).cwd if step.program == "git" else step.cwd for step in changing)
    reach = Reach(
        {}, [real(each) for each in dict.fromkeys([*folders, *[cwd] * bool(command.problem)]) if is_known(each)]
    )
    try:
        effects = [*_effects(command), *_removed_worktrees(changing)]
        for effect in effects:
            for path in _paths_of(effect):
                reach.claim(path, _KINDS[effect.action])
    except ShellError:
        return reach
    is_confined = not command.problem and all(map(_is_confined, changing)) and all(map(_is_spelled_out, effects))
    if len(reach.claims) > _MAX_CLAIMS:
        return reach._replace(claims=dict(list(reach.claims.items())[:_MAX_CLAIMS]))
    # A move or a copy of a folder makes paths that the command does not name.
    makes_trees = any(step.program in ("mv", "cp") for step in changing)
    return reach._replace(is_confined=is_confined, is_exact=is_confined and not makes_trees)


def _removed_worktrees(steps: list[Step]) -> Iterator[Effect]:
    for git in (GitCommand(step) for step in steps if step.program == "git"):
        if git.verb == "worktree" and git.operands[:1] == ["remove"]:
            yield from (Effect("delete", locate(path, git.cwd), git.step) for path in git.operands[1:])


def _paths_of(effect: Effect) -> Iterator[str]:
    """The resolved paths that an effect acts on. All but a delete follow a symlink, and so does `rm -r link/`."""
    if effect.search or not is_known(effect.path) or (effect.step and effect.step.remote):
        return
    for path in globs.expand(effect.path) if globs.has_wildcard(effect.path) else [effect.path]:
        yield resolve_parent(path.rstrip("/") or "/") if ".." in path else resolve_parent(normalise(path))
        if _KINDS[effect.action] != DELETE or path.endswith("/"):
            yield real(path)


def _is_spelled_out(effect: Effect) -> bool:
    return is_known(effect.path) and not effect.search and not globs.has_wildcard(effect.path)


def _is_confined(step: Step) -> bool:
    """Whether a step changes only what its effects name. After a `cd` that may fail, its folder is not sure."""
    if not runs_as_named(step) or step.remote or not os.path.isdir(step.cwd):
        return False
    if step.program not in _CONFINED_WITH:
        return program_only_reads(step)
    flags = {flag for flag, _ in options_of(step.program, step.arguments).flags}
    is_plain = is_known("".join(step.arguments)) and "-" not in step.arguments
    return is_plain and flags <= set(_CONFINED_WITH[step.program].split())
