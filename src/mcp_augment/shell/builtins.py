"""The builtins that change what their own shell knows."""

import os
import re
from collections.abc import Callable

from mcp_augment.paths import normalise
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.options import read_options
from mcp_augment.shell.outputs import Outputs
from mcp_augment.shell.scope import MAX_POSSIBILITIES, Outcome, Scope
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import Unknowns, could_be_anywhere, is_known, locate


class Builtins:
    def __init__(self, unknowns: Unknowns, outputs: Outputs) -> None:
        self._unknowns = unknowns
        self._outputs = outputs
        self._may_have_removed_folders = False

    def apply(self, step: Step, expansion: Expansion) -> Outcome | None:
        """The outcome of a step that changes its shell, else None."""
        self._may_have_removed_folders |= step.program in ("rm", "rmdir", "mv")
        builtin = _BUILTINS.get(step.program)
        return builtin(self, step, expansion) if builtin else None

    def _cd(self, step: Step, expansion: Expansion) -> Outcome:
        scope = expansion.scope
        operands = read_options(step.arguments).operands
        target = operands[0] if operands else None
        if target in (None, "-"):
            variable = "OLDPWD" if target else "HOME"
            target = (expansion.lookup(variable) or (self._unknowns.new("$" + variable),))[0]
        assert target is not None
        folder = locate(target, step.cwd)
        folder = self._unknowns.new("(some folder)") if could_be_anywhere(folder) else normalise(folder)
        moved = scope._replace(folders=(folder,)).assign("OLDPWD", (step.cwd,))
        if step.program == "pushd":
            moved = moved._replace(pushed=(*scope.pushed, (step.cwd,)))
        exists = not (step.remote or self._may_have_removed_folders) and os.path.isdir(folder)
        cannot_fail = exists or folder in self._outputs.made_folders or target.endswith("*/") or target == ".."
        return Outcome(moved, None if cannot_fail else scope)

    def _popd(self, step: Step, expansion: Expansion) -> Outcome:
        scope = expansion.scope
        if not scope.pushed:
            return Outcome(scope._replace(folders=(self._unknowns.new("(some folder)"),)), scope)
        return Outcome(scope._replace(folders=scope.pushed[-1], pushed=scope.pushed[:-1]), None)

    def _mkdir(self, step: Step, expansion: Expansion) -> None:
        for operand in read_options(step.arguments, "-m --mode").operands:
            self._outputs.made_folders.add(normalise(locate(operand, step.cwd)))

    def _declare(self, step: Step, expansion: Expansion) -> Outcome:
        """Handle what the parser could not see was an assignment, such as `export "A=b"`, and plain names."""
        scope = expansion.scope
        options = read_options(step.arguments)
        for operand in options.operands:
            name, equals, value = operand.partition("=")
            if equals and name not in scope.variables:
                scope = scope.assign(name, (value,))
            if step.program == "export" or options.has("-x"):
                scope = scope._replace(exported=scope.exported | {name})
        return Outcome(scope, None)

    def _unset(self, step: Step, expansion: Expansion) -> Outcome:
        scope = expansion.scope
        for name in read_options(step.arguments).operands:
            functions = {key: body for key, body in scope.functions.items() if key != name}
            scope = scope.assign(name, ())._replace(exported=scope.exported - {name}, functions=functions)
        return Outcome(scope, None)

    def _set(self, step: Step, expansion: Expansion) -> Outcome:
        scope = expansion.scope
        options = read_options(step.arguments, "-o", operands_before_rest=0)
        if options.operands and options.operands[0].startswith("+") and options.separator is None:
            turns_off = "e" in options.operands[0] or "errexit" in options.operands
            return Outcome(scope._replace(exits_on_error=scope.exits_on_error and not turns_off), None)
        if options.has("-e") or "errexit" in options.values("-o"):
            scope = scope._replace(exits_on_error=True)
        if options.operands or options.separator is not None:
            scope = scope.assign("@", tuple(options.operands))
        return Outcome(scope, None)

    def _shift(self, step: Step, expansion: Expansion) -> Outcome:
        arguments = expansion.lookup("@")
        count = {(): 1, ("1",): 1, ("2",): 2, ("3",): 3}.get(step.arguments)
        return Outcome(expansion.scope.assign("@", arguments[count:] if arguments and count else None), None)

    def _read(self, step: Step, expansion: Expansion) -> Outcome:
        options = read_options(
            step.arguments, "-a -d -i -n -N -p -t -u" if step.program == "read" else "-d -n -O -s -u"
        )
        variables = options.values("-a") or options.operands or ["REPLY"]
        lines = list(dict.fromkeys(line.strip() for line in step.stdin.splitlines()))
        scope = expansion.scope
        for name in variables:
            if len(variables) > 1 or options.has("-a -u") or not 0 < len(lines) <= MAX_POSSIBILITIES:
                scope = scope.assign(name, (self._unknowns.made_from("$" + name, step.stdin),))
            elif step.program == "read":
                scope = scope.assign(name, *((line,) for line in lines))
            else:
                scope = scope.assign(name, tuple(lines))
        return Outcome(scope, scope)

    def _printf(self, step: Step, expansion: Expansion) -> Outcome | None:
        if step.arguments[:1] != ("-v",) or len(step.arguments) < 3:
            return None
        text = self._outputs.of(Step(("printf", *step.arguments[2:]), step.cwd, step.source))
        return Outcome(expansion.scope.assign(step.arguments[1], (text,)), None)

    def _trap(self, step: Step, expansion: Expansion) -> Outcome:
        scope = expansion.scope
        operands = read_options(step.arguments).operands
        is_handler = len(operands) > 1 and operands[0] != "-"
        return Outcome(scope._replace(traps=(*scope.traps, operands[0])) if is_handler else scope, None)

    def _test(self, step: Step, expansion: Expansion) -> Outcome:
        return file_test([word for word in step.arguments if word != "]"], step.cwd, expansion.scope)


def file_test(words: list[str], cwd: str, scope: Scope) -> Outcome:
    """The outcome of a test. `[ -f X ]` teaches its failing branch that there is no X to overwrite."""
    negated = words[:1] == ["!"]
    words = words[negated:]
    if len(words) != 2 or not re.fullmatch("-[efs]", words[0]) or not is_known(words[1]):
        return Outcome(scope, scope)
    missing = scope._replace(absent=scope.absent | {normalise(locate(words[1], cwd))})
    return Outcome(missing, scope) if negated else Outcome(scope, missing)


_BUILTINS: dict[str, Callable[[Builtins, Step, Expansion], Outcome | None]] = {
    **dict.fromkeys(("cd", "pushd"), Builtins._cd),
    **dict.fromkeys(("export", "declare", "typeset", "local", "readonly"), Builtins._declare),
    **dict.fromkeys(("read", "mapfile", "readarray"), Builtins._read),
    **dict.fromkeys(("test", "["), Builtins._test),
    "popd": Builtins._popd,
    "mkdir": Builtins._mkdir,
    "unset": Builtins._unset,
    "set": Builtins._set,
    "shift": Builtins._shift,
    "printf": Builtins._printf,
    "trap": Builtins._trap,
}
