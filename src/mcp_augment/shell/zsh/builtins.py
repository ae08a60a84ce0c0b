"""Zsh's assignments, and the builtins that change its variables and options as none of bash's does."""

import re
from collections.abc import Sequence

from mcp_augment.core import ShellError
from mcp_augment.shell import syntax, variables
from mcp_augment.shell.expansion import may_be_several
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.scope import Array, ShellOutcome, Value
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import ANY_OTHER
from mcp_augment.shell.zsh import options
from mcp_augment.shell.zsh.expansion import ZshExpansion

TIED_TO = {"path": "PATH", "cdpath": "CDPATH"}
"""The arrays that are the same as a variable with colons in it."""
# An assignment to one of these defines a command, sets an option or writes a file.
_SPECIAL_TABLES = names(
    "aliases commands dirstack functions galiases mapfile nameddirs options saliases NULLCMD READNULLCMD"
)
_SET_NAMED_VARIABLES = names("getln regexp-replace strftime sysread vared zformat zparseopts zregexparse zstat zstyle")
NAMES = _SET_NAMED_VARIABLES | names("emulate hash set setopt shift unsetopt")
"""The builtins that `apply` may follow."""


def evaluate(assignment: syntax.Assignment, expansion: ZshExpansion) -> Value:
    """The whole value that a variable would have after an assignment. Raises ShellError."""
    name = assignment.name
    if name in _SPECIAL_TABLES and (assignment.is_array or assignment.subscript or name.isupper()):
        raise ShellError(f"it sets {name}, which changes what zsh does")
    if expansion.is_on("ksharrays"):
        value = variables.evaluate(assignment, expansion)
        return Array(value) if assignment.is_array or assignment.subscript else value
    if assignment.is_array:
        new: Value = Array(field for word in assignment.words for field in expansion.fields(word))
    else:
        new = (expansion.text(assignment.words[0]),)
    if assignment.subscript is not None:
        return _with_items(assignment, expansion.text(assignment.subscript), new, expansion)
    if not assignment.appends:
        return new
    old = expansion.lookup(name)
    if assignment.is_array or isinstance(old, Array) or len(old or ()) > 1:
        return Array((*(old or ()), *new))
    return ("".join((ANY_OTHER,) if old is None else old) + new[0],)


def _with_items(assignment: syntax.Assignment, index: str, new: Value, expansion: ZshExpansion) -> Value:
    old = expansion.lookup(assignment.name) or Array()
    is_counted = isinstance(old, Array) and not any(map(may_be_several, old)) and re.fullmatch("[1-9][0-9]{0,8}", index)
    if not is_counted or int(index) > len(old) + 1 or assignment.appends:
        variables.make_opaque(assignment.name, expansion)
        return Array((*old, *new))
    return Array((*old[: int(index) - 1], *new, *old[int(index) :]))


def apply(step: Step, expansion: ZshExpansion) -> ShellOutcome | None:
    """The outcome of a builtin that changes the shell as none of bash's does, else None. Raises ShellError."""
    name, arguments = step.argv[0] if step.argv else "", step.arguments
    if name in ("setopt", "unsetopt"):
        _setopt(arguments, name == "setopt", expansion)
    elif name == "emulate" and (given := read_options(arguments, "-o")).operands:
        flags = arguments[arguments.index(given.operands[0]) + 1 :]
        settings = [*options.emulating(given.operands[0]), *options.in_flags(flags)]
        settings += [("localoptions", True)] * given.has("-L")
        expansion.scope = options.with_settings(expansion.scope, settings)
    elif name == "set" and arguments[:1] in (("-A",), ("+A",)) and arguments[1:]:
        expansion.assign(arguments[1], Array(arguments[2:]) if arguments[0] == "-A" else (ANY_OTHER,))
    elif name == "set":
        expansion.scope = options.with_settings(expansion.scope, list(options.in_flags(arguments)))
        return None
    elif name == "hash":
        _hash(arguments, expansion)
    elif name in _SET_NAMED_VARIABLES or (name == "shift" and not all(map(str.isdigit, arguments))):
        named = [each for word in arguments if (each := word.rpartition("=")[2]).isidentifier()]
        for each in (*named, *["@"] * (name in ("zparseopts", "shift")), "REPLY", "reply"):
            expansion.assign(each, (ANY_OTHER,))
    else:
        return None
    return ShellOutcome(expansion.scope, expansion.scope if name in _SET_NAMED_VARIABLES else None)


def _setopt(arguments: Sequence[str], is_on: bool, expansion: ZshExpansion) -> None:
    if "-m" in arguments:
        raise ShellError("it sets options by a pattern, which may change how zsh reads it")
    settings = [(option, state == is_on) for option, state in options.in_flags(arguments)]
    is_named = (word for before, word in zip(("", *arguments), arguments, strict=False) if before not in ("-o", "+o"))
    settings += [options.setting_of(word, is_on) for word in is_named if not word.startswith(("-", "+"))]
    expansion.scope = options.with_settings(expansion.scope, settings)


def _hash(arguments: Sequence[str], expansion: ZshExpansion) -> None:
    """`hash -d NAME=FOLDER` gives `~NAME` a meaning. Without -d, it makes a name run another program."""
    given = read_options(arguments)
    for name, equals, path in (operand.partition("=") for operand in given.operands):
        if equals and not given.has("-d"):
            raise ShellError("it uses hash to make a name run another program")
        if equals:
            expansion.assign("~" + name, (path,))
