"""Whether a step is known to change nothing."""

import re

from mcp_augment.programs.matching import entry_for
from mcp_augment.shell.effects import redirect_effects
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known

_FIND_ACTIONS = names("-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_HARMLESS_VARIABLES = ("LANG", "LC_ALL", "TZ", "NO_COLOR", "TERM", "COLUMNS")


def writes_by_redirect(step: Step) -> bool:
    return any(effect.action != "read" for effect in redirect_effects(step))


def is_read_only(step: Step) -> bool:
    """True only when sure. A wrapper is judged by the steps that it starts, which are listed too."""
    return not writes_by_redirect(step) and runs_as_named(step) and program_only_reads(step)


def runs_as_named(step: Step) -> bool:
    """Whether a step runs the system's own program of that name, and nothing else."""
    # Variables such as PATH, LD_PRELOAD and GIT_EXTERNAL_DIFF can make a program that only reads run any code.
    if any(name not in _HARMLESS_VARIABLES and (step.argv or name.isupper()) for name in step.env):
        return False
    return not step.argv or step.argv[0].rpartition("/")[0] in _SYSTEM_FOLDERS


def program_only_reads(step: Step) -> bool:
    """Whether a step changes nothing, apart from its redirections."""
    if not step.argv:
        return True
    entry = entry_for(step.program)
    if step.only_wraps:
        # `time -o FILE` writes that file.
        return entry.transparent and not (step.program == "time" and step.arguments[0].startswith("-"))
    return entry.read_only or (is_known("".join(step.arguments)) and _arguments_only_read(step))


def _arguments_only_read(step: Step) -> bool:
    """For a program that changes things only with certain arguments, whether it is given none of those."""
    program, arguments = step.program, step.arguments
    if changing_options := entry_for(program).read_only_unless:
        # No option is taken to have a value here, so that none of the changing options can pass for one.
        return not read_options(arguments).has(changing_options, abbreviated=True)
    if program == "find":
        return _FIND_ACTIONS.isdisjoint(arguments)
    if program == "uniq":
        return len(read_options(arguments).operands) < 2
    if program == "sed":
        prints_lines = len(arguments) > 1 and arguments[0] == "-n" and re.fullmatch(r"[\d,$]+p", arguments[1])
        return bool(prints_lines) and not read_options(arguments[2:]).flags
    return program == "git" and _git_only_reads(GitCommand(step))


def _git_only_reads(command: GitCommand) -> bool:
    options, operands = command.options, command.operands
    if command.settings or options.has("--output --ext-diff -O --open-files-in-pager", abbreviated=True):
        return False
    if command.verb in ("branch", "tag", "remote"):
        listing = names("-a --all -r --remotes -v --verbose -l --list --show-current --merged --no-merged --contains")
        return all(flag in listing for flag, _ in options.flags) and (not operands or options.has("-l --list"))
    if command.verb in ("stash", "worktree", "reflog"):
        return operands[:1] in (["list"], ["show"]) or (command.verb == "reflog" and not operands)
    return command.entry.read_only
