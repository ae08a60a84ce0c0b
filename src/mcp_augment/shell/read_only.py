"""Whether a step is known to change nothing."""

import re

from mcp_augment.shell.effects import redirect_effects
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.program_table import HARMLESS, HARMLESS_GIT
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known

# Programs that only read, unless they are given one of these flags.
_HARMLESS_WITHOUT = {
    "rg": "--pre --hostname-bin",
    "sort": "-o --output --compress-program",
    "tree": "-o -R",
    "file": "-C --compile",
    "date": "-s --set",
    "fd": "-x -X --exec --exec-batch",
}
_FIND_ACTIONS = names("-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls")
_QUIET_WRAPPERS = names("bash sh zsh dash env timeout nice command builtin time xargs eval")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_SETTINGS = ("LANG", "LC_ALL", "TZ", "NO_COLOR", "TERM", "COLUMNS")


def is_read_only(step: Step) -> bool:
    """True only when sure. A wrapper is judged by the steps that it starts, which are listed too."""
    if any(effect.action != "read" for effect in redirect_effects(step)):
        return False
    # Variables such as PATH, LD_PRELOAD and GIT_EXTERNAL_DIFF turn a reader into anything.
    if any(name not in _SETTINGS and (step.argv or name.isupper()) for name in step.env):
        return False
    if not step.argv:
        return True
    program, arguments = step.program, step.arguments
    if step.argv[0].rpartition("/")[0] not in _SYSTEM_FOLDERS:
        return False
    if step.only_wraps:
        return program in _QUIET_WRAPPERS and not (program == "time" and arguments[0].startswith("-"))
    if program in HARMLESS:
        return True
    if not is_known("".join(arguments)):
        return False
    if program in _HARMLESS_WITHOUT:
        return not read_options(arguments).has(_HARMLESS_WITHOUT[program], abbreviated=True)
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
    return command.verb in HARMLESS_GIT
