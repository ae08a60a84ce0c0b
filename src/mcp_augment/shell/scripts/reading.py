"""Follows one step of a command into the files that it runs. Nothing is run, and what cannot be read is passed over."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache

from mcp_augment.core import GitError, ShellError
from mcp_augment.git.queries import Git, find_top
from mcp_augment.programs.matching import entry_for
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.frames import Frame
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import names
from mcp_augment.shell.scope import ShellOutcome
from mcp_augment.shell.scripts import packages
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.scripts.justfile import just_commands
from mcp_augment.shell.scripts.makefile import make_commands
from mcp_augment.shell.scripts.programs import file_commands, may_run_a_file
from mcp_augment.shell.scripts.taskfile import task_commands
from mcp_augment.shell.step import ScriptText, Step, Steps
from mcp_augment.shell.steps import StepFinder
from mcp_augment.shell.unknowns import ANY_OTHER, Unknowns, blank_out, is_known
from mcp_augment.shell.wrappers import WrappedCommand

MAX_DEPTH = 6
MAX_WORK = 4_000_000
_RUNNERS: dict[str, Callable[[Step, ScriptFiles, Unknowns], list[WrappedCommand]]] = {
    **dict.fromkeys(("make", "gmake"), make_commands),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), packages.package_commands),
    **dict.fromkeys(("npm-run-all", "npm-run-all2", "run-s", "run-p"), packages.run_all_commands),
    **dict.fromkeys(("task", "go-task"), task_commands),
    "just": just_commands,
    "composer": packages.composer_commands,
    "deno": packages.deno_task_commands,
}


def _may_be_alias(step: Step) -> bool:
    if step.program != "git" or step.only_wraps:
        return False
    verb = GitCommand(step).verb
    return bool(verb) and verb != "push" and verb not in names(entry_for("git").never_pushes)


def _is_users_function(step: Step) -> bool:
    """`command NAME` and other wrappers pass a function over, and so does its own body."""
    name, definitions = step.argv[0], step.dialect.definitions
    if name not in definitions.functions:
        return False
    callers = [each for each in step.wrappers() if each.program != "eval"]
    is_wrapped = bool(callers) and callers[0].only_wraps and not callers[0].code
    return not is_wrapped and not any(each.argv[:1] == (name,) for each in callers)


def _function_call(step: Step) -> WrappedCommand:
    """A function of the user's is read like a script of the team's, whose own variables we may not know."""
    definitions = step.dialect.definitions
    line, text = definitions.functions[step.argv[0]]
    place = ScriptText(definitions.path, text, line, has_gaps=True)
    return WrappedCommand(step.argv, f'{text}\n\\{step.argv[0]} "$@"', place=place, dialect=step.dialect)


def _may_run_more(step: Step) -> bool:
    if not step.program or step.remote or not is_known(step.cwd):
        return False
    return _is_users_function(step) or step.program in _RUNNERS or may_run_a_file(step) or _may_be_alias(step)


def steps_run_by(step: Step, typed: Steps, env: Mapping[str, str]) -> Steps | None:
    """What a step of a typed command runs from files. The result has unknowns of its own, and must not be changed."""
    if not _may_run_more(step):
        return None
    parent = (step.parent.argv, step.parent.script) if step.parent else ()
    paths = frozenset(pair for pair in env.items() if pair[1].startswith("/"))
    env_set = tuple(step.env.items())
    remembered = _remembered((step.argv, step.source, step.cwd, step.captured, env_set, parent, paths, step.dialect))
    for files, steps in remembered:
        if files.are_unchanged() and not step.stdin:
            return steps
    walk = _ScriptWalker(env)
    with suppress(ShellError, RecursionError):
        walk.follow(step, typed.unknowns)
    walk.steps.files = walk.files.named + [path for path, text in walk.files.seen.items() if text is not None]
    remembered[:] = [(walk.files, walk.steps)]
    return walk.steps


@lru_cache(64)
def _remembered(key: object) -> list[tuple[ScriptFiles, Steps]]:
    """A place for the last reading of one step."""
    return []


class _ScriptWalker(StepFinder):
    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env, MAX_WORK)
        self.files = ScriptFiles()
        self.skips_dead_branches = True

    def follow(self, typed: Step, typed_unknowns: Unknowns) -> None:
        step = Step([blank_out(word, ANY_OTHER) for word in typed.argv], typed.cwd, typed.source)
        step.env = {name: blank_out(value, ANY_OTHER) for name, value in typed.env.items()}
        step.script, step.code, step.stdin, step.redirects = typed.script, typed.code, typed.stdin, typed.redirects
        step.parent, step.captured, step.dialect = typed.parent, typed.captured, typed.dialect
        launches = self._from_files(step, typed_unknowns if step.stdin and step.code == step.stdin else self.unknowns)
        step.parent, step.stdin = None, ""
        self.walk_launches(step, launches)

    def launches(self, step: Step) -> list[WrappedCommand]:
        wrapped = super().launches(step)
        depth = len({each.place for each in (step, *step.wrappers()) if each.place})
        if depth >= MAX_DEPTH or not _may_run_more(step) or not (found := self._from_files(step, self.unknowns)):
            return wrapped
        return found

    def _launch(
        self, launch: WrappedCommand, parent: Step, expansion: Expansion, own_env: Mapping[str, str], frame: Frame
    ) -> ShellOutcome:
        """A file that is past a limit hides only itself. So each may use half of the work that is left."""
        if not launch.place:
            return super()._launch(launch, parent, expansion, own_env, frame)
        reserve, state = max(self.work.left // 2, 0), (self.frame, self.jumps, self.jumps.returns, self.jumps.breaks)
        self.work.left -= reserve
        try:
            return super()._launch(launch, parent, expansion, own_env, frame)
        except ShellError:
            self.frame, self.jumps, self.jumps.returns, self.jumps.breaks = state
            return ShellOutcome(expansion.scope, expansion.scope)
        finally:
            self.work.left = max(self.work.left, 0) + reserve

    def _from_files(self, step: Step, unknowns: Unknowns) -> list[WrappedCommand]:
        function = [_function_call(step)] if _is_users_function(step) else []
        return function + self._from_scripts(step, unknowns)

    def _from_scripts(self, step: Step, unknowns: Unknowns) -> list[WrappedCommand]:
        if _may_be_alias(step):
            return self._alias(step)
        own_env, step.env = step.env, {"HOME": self._env["HOME"], **step.env}
        try:
            runner = _RUNNERS.get(step.program)
            return (runner(step, self.files, unknowns) if runner else []) or file_commands(step, self.files, unknowns)
        except ShellError:
            return []
        finally:
            step.env = own_env

    def _alias(self, step: Step) -> list[WrappedCommand]:
        command, self.files.asked_git = GitCommand(step), True
        with suppress(GitError):
            if is_known(command.cwd) and (
                alias := Git(self._env).settings(command.cwd).get(f"alias.{command.verb.lower()}")
            ):
                (expansion, path), rest = alias, step.arguments[step.arguments.index(command.verb) + 1 :]
                step.code = script = expansion[1:] if expansion.startswith("!") else f"git {expansion}"
                lines = (self.files.read(path) or "").split("\n")
                line = next((at for at, text in enumerate(lines, 1) if text.split("=")[0].strip() == command.verb), 1)
                # Git runs a shell alias at the top of the working tree.
                folder = find_top(command.cwd) if expansion.startswith("!") else None
                place = ScriptText(os.path.normpath(path), "", line, is_alias=True)
                return [WrappedCommand(("git", *rest), f'{script} "$@"', folder or command.cwd, place=place)]
        return []
