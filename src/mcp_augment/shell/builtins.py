"""Follows the builtins that change their own shell's folder, variables or traps, such as `cd`, `read` and `trap`."""

import os

from mcp_augment.core import normalise
from mcp_augment.shell import variables
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.options import read_options
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.scope import Scope, ShellOutcome
from mcp_augment.shell.simple_commands import DECLARATIONS
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import ANY_OTHER, Unknowns, could_be_anywhere, is_known, locate
from mcp_augment.shell.zsh import builtins as zsh_builtins
from mcp_augment.shell.zsh.expansion import ZshExpansion

_LIST_VARIABLES = (("set",), ("export",), ("declare",))


class Builtins:
    def __init__(self, unknowns: Unknowns, outputs: Outputs) -> None:
        self._unknowns = unknowns
        self._outputs = outputs
        self._may_have_removed_folders = False

    def apply(self, step: Step, expansion: Expansion) -> ShellOutcome | None:
        """The outcome of a step that changes its shell, else None."""
        if step.program in ("mkdir", "rm", "rmdir", "mv"):
            self._track_folders(step)
        if step.argv[:1] in _LIST_VARIABLES and step.arguments in ((), ("-p",), ("-x",)) and step.captured:
            listing = self._unknowns.new(f"$({step.program})", (step,))
            return ShellOutcome(expansion.scope, None, listing + "\n")
        if isinstance(expansion, ZshExpansion) and (changed := zsh_builtins.apply(step, expansion)):
            return changed
        # `/usr/bin/cd` and `./test` are programs like any other.
        name = step.argv[0] if step.argv else ""
        if name in DECLARATIONS:
            return variables.declare(step, expansion, {})
        if name in ("read", "mapfile", "readarray"):
            return variables.read(step, expansion, self._unknowns)
        if name in ("test", "["):
            return file_test([word for word in step.arguments if word != "]"], step.cwd, expansion.scope)
        builtins = {"cd": self._cd, "pushd": self._pushd, "popd": _popd, "printf": self._printf, "trap": _trap}
        builtin = builtins.get(name) or variables.SETTERS.get(name)
        return builtin(step, expansion) if builtin else None

    def _track_folders(self, step: Step) -> None:
        operands = read_options(step.arguments, "-m --mode").operands
        paths = {normalise(locate(operand, step.cwd)) for operand in operands}
        if step.program == "mkdir":
            self._outputs.made_folders |= paths
        else:
            self._may_have_removed_folders = True
            self._outputs.made_folders -= paths

    def _cd(self, step: Step, expansion: Expansion) -> ShellOutcome:
        scope = expansion.scope
        operands = read_options(step.arguments).operands
        if operands and operands[0] != "-":
            target = operands[0]
        else:
            variable = "OLDPWD" if operands else "HOME"
            target = (expansion.lookup(variable) or (self._unknowns.new("$" + variable),))[0]
        folder = locate(target, step.cwd)
        folder = self._unknowns.new("(some folder)") if could_be_anywhere(folder) else normalise(folder)
        is_searched = ("CDPATH" in scope.variables or "CDPATH" in step.env) and not target.startswith(("/", "."))
        moved = scope._replace(folders=(folder, ANY_OTHER) if is_searched else (folder,)).assign("OLDPWD", (step.cwd,))
        was_there = not (step.remote or self._may_have_removed_folders) and os.path.isdir(folder)
        cannot_fail = was_there or folder in self._outputs.made_folders or target.endswith("*/") or target == ".."
        return ShellOutcome(moved, None if cannot_fail and len(operands) < 2 else scope)

    def _pushd(self, step: Step, expansion: Expansion) -> ShellOutcome:
        scope = expansion.scope
        if not step.arguments and scope.pushed:
            return ShellOutcome(scope._replace(folders=scope.pushed[0], pushed=((step.cwd,), *scope.pushed[1:])), None)
        if not step.arguments or _rearranges_stack(step):
            return _lose_track_of_folders(scope)
        moved, failed, _ = self._cd(step, expansion)
        return ShellOutcome(moved and moved._replace(pushed=((step.cwd,), *scope.pushed)), failed)

    def _printf(self, step: Step, expansion: Expansion) -> ShellOutcome | None:
        if step.arguments[:1] != ("-v",) or len(step.arguments) < 3:
            return None
        text = self._outputs.of(Step(("printf", *step.arguments[2:]), step.cwd, step.source))
        return ShellOutcome(expansion.scope.assign(step.arguments[1], (text,)), None)


def _popd(step: Step, expansion: Expansion) -> ShellOutcome:
    scope = expansion.scope
    if not scope.pushed or _rearranges_stack(step):
        return _lose_track_of_folders(scope)
    popped = scope._replace(folders=scope.pushed[0], pushed=scope.pushed[1:])
    return ShellOutcome(popped.assign("OLDPWD", (step.cwd,)), None)


def _trap(step: Step, expansion: Expansion) -> ShellOutcome:
    scope = expansion.scope
    options = read_options(step.arguments, operands_before_rest=0)
    if len(options.operands) > 1 and not options.flags and options.operands[0] not in ("-", *scope.traps):
        scope = scope._replace(traps=(*scope.traps, options.operands[0]))
    return ShellOutcome(scope, None)


def _rearranges_stack(step: Step) -> bool:
    return any(word == "-n" or (word.startswith(("+", "-")) and word[1:].isdigit()) for word in step.arguments)


def _lose_track_of_folders(scope: Scope) -> ShellOutcome:
    return ShellOutcome(scope._replace(folders=(ANY_OTHER,), pushed=()), scope)


def file_test(words: list[str], cwd: str, scope: Scope) -> ShellOutcome:
    """The outcome of a test. Where `[ -f X ]` has failed, X is known to be missing, so writing it loses nothing."""
    negated = words[:1] == ["!"]
    words = words[negated:]
    if len(words) != 2 or words[0] not in ("-e", "-f", "-s") or not is_known(words[1]):
        return ShellOutcome(scope, scope)
    missing = scope._replace(absent=scope.absent | {normalise(locate(words[1], cwd))})
    return ShellOutcome(missing, scope) if negated else ShellOutcome(scope, missing)
