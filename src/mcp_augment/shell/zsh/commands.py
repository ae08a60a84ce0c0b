"""Rewrites a command of zsh's as the one that does the same in bash, which the guards know."""

import re
from collections.abc import Callable, Sequence
from itertools import dropwhile, takewhile

from mcp_augment.shell import syntax
from mcp_augment.shell.expansion import Expansion
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import ANY_OTHER, is_known
from mcp_augment.shell.zsh.expansion import ZshExpansion

_PRECOMMANDS = names("noglob nocorrect -")
_SAME_AS = {
    "chdir": ("cd",),
    "bye": ("exit",),
    "logout": ("exit",),
    "private": ("local",),
    "unfunction": ("unset", "-f"),
    **dict.fromkeys(("integer", "float"), ("typeset", "-i")),
    **{f"zf_{name}": (name,) for name in names("chgrp chmod chown ln mkdir mv rm rmdir")},
}


def fields_of(node: syntax.Simple, expansion: ZshExpansion) -> list[list[str]]:
    """What each word of a command expands to."""
    leading = takewhile(_PRECOMMANDS.__contains__, map(syntax.literal_text, node.words))
    matches_files = "noglob" not in leading
    return [expansion.fields(word, matches_files=matches_files) for word in node.words]


def command_of(node: syntax.Simple, words: Sequence[str], expansion: ZshExpansion) -> Sequence[str]:
    """The command that is left after the precommand modifiers, as in bash."""
    if not (node.words or node.assignments) and any(each.operator[0] == "<" for each in node.redirections):
        # With no command, zsh copies the input to the output.
        return ("cat",)
    argv = list(dropwhile(_PRECOMMANDS.__contains__, words))
    return argv if argv and argv[0] in expansion.scope.functions else as_in_bash(argv, expansion)


def passes_over_builtins(step: Step, expansion: Expansion) -> bool:
    """Zsh's `command` runs only programs, so `command cd` leaves the shell where it is."""
    return step.program == "command" and isinstance(expansion, ZshExpansion) and not expansion.is_on("posixbuiltins")


def as_in_bash(argv: Sequence[str], expansion: Expansion) -> Sequence[str]:
    """The command that does in bash what this one does in zsh."""
    if not argv or not isinstance(expansion, ZshExpansion):
        return argv
    if argv[0] in _SAME_AS:
        argv = (*_SAME_AS[argv[0]], *argv[1:])
    rewrite = _REWRITES.get(argv[0])
    return (rewrite(argv[1:], expansion) if rewrite else None) or argv


def _echo(arguments: Sequence[str], expansion: ZshExpansion) -> Sequence[str] | None:
    """Escapes count unless -E is given, and a `-` ends the flags."""
    flags = list(takewhile(lambda word: re.fullmatch("-[neE]+", word), arguments))
    words = arguments[len(flags) :]
    if words and words[0] == "-":
        return _print([*(["-n"] if "n" in "".join(flags) else []), "--", *words[1:]], expansion)
    return ("echo", "-e", *arguments) if any("\\" in word for word in words) else None


def _print(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str]:
    given = read_options(arguments, "-C -f -u -v -x -X", operands_before_rest=0)
    words = given.operands[given.operands[:1] == ["-"] and given.separator is None :]
    slot = "%s" if given.has("-r -R") else "%b"
    if given.has("-l -N"):
        template = slot + "\\n"
    else:
        template, words = slot + "\\n" * (not given.has("-n -v")), [" ".join(words)]
    if (own := given.value("-f")) is not None:
        template, words = own, given.operands
    return ("printf", *(("-v", name) if (name := given.value("-v")) else ()), template, *words)


def _cd(arguments: Sequence[str], expansion: ZshExpansion, program: str = "cd") -> Sequence[str] | None:
    """`cd OLD NEW` replaces text in the folder's path, and `cd +1` takes a folder from the stack."""
    operands = read_options(arguments).operands
    if len(operands) == 2 and is_known(operands[0] + expansion.cwd):
        return (program, expansion.cwd.replace(operands[0], operands[1], 1)) if operands[0] in expansion.cwd else None
    is_from_stack = any(re.fullmatch("[-+][0-9]+", word) for word in arguments)
    if len(operands) == 2 or is_from_stack:
        return (program, ANY_OTHER)
    # Under AUTO_PUSHD, a `cd` changes where a later `popd` leads.
    is_pushed = program == "cd" and expansion.scope.pushed and expansion.is_on("autopushd")
    return ("pushd", *(operands or expansion.lookup("HOME") or [ANY_OTHER])) if is_pushed else None


def _read(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str]:
    """`-A` is bash's `-a`, `-k` and `-q` take single keys, and a name may end in `?prompt`."""
    given = read_options(arguments, "-d -u")
    targets = [word.partition("?")[0] or "REPLY" for word in given.operands if not word.isdigit()]
    flags = [
        word for flag, value in given.flags if flag in ("-d", "-r", "-u") for word in (flag, value) if word is not None
    ]
    if given.has("-A -a"):
        return ("read", *flags, "-a", *(targets or ["reply"]))
    return ("read", *flags, *(("-n", "1") if given.has("-k -q -p -z") else ()), *targets)


def _typeset(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str] | None:
    return ("declare", *arguments) if not read_options(arguments).operands else None


def _zargs(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str] | None:
    """`zargs [OPTIONS --] WORDS -- COMMAND` is xargs with its input among the arguments."""
    own = list(takewhile(lambda word: word != "--", arguments)) if arguments[:1] and arguments[0][:1] == "-" else None
    rest = list(arguments if own is None else arguments[len(own) + 1 :])
    if "--" not in rest:
        return None
    cut = rest.index("--")
    has_placeholder = any(word.startswith(("-i", "-I", "--replace")) for word in own or ())
    return (*rest[cut + 1 :], *([ANY_OTHER] if has_placeholder else []), *rest[:cut])


def _zmv(arguments: Sequence[str], _: ZshExpansion, program: str = "mv") -> Sequence[str] | None:
    """`zmv PATTERN NEW` moves each match. It overwrites nothing without -f."""
    given = read_options(arguments, "-o -p -P")
    if given.has("-n") or len(given.operands) != 2:
        return None
    program = given.value("-p -P") or ("cp" if given.has("-C") else "ln" if given.has("-L") else program)
    source = re.sub("[()]", "", re.sub(r"\([^()]*[|#^~][^()]*\)", "*", given.operands[0]))
    target = re.sub(r"\$\{[^}]*\}|\$\w+", "*", given.operands[1])
    return (*program.split(), *(() if given.has("-f") else ("-n",)), source, target)


def _zpty(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str] | None:
    """`zpty NAME COMMAND` runs it in a terminal, and `zpty -w NAME TEXT` types there."""
    given = read_options(arguments, operands_before_rest=0)
    return ("zsh", "-c", " ".join(given.operands[1:])) if given.operands[1:] and not given.has("-d -r -t -L") else None


def _emulate(arguments: Sequence[str], _: ZshExpansion) -> Sequence[str] | None:
    """`emulate SHELL -c CODE` runs code in this shell, with the options of another."""
    if "-c" not in arguments[:-1] or not all(re.fullmatch(r"[\w+-]+", word) for word in arguments[:-1]):
        return None
    return (
        "eval",
        f"() {{ emulate -L {' '.join(word for word in arguments[:-1] if word != '-c')}\n{arguments[-1]}\n}}",
    )


_REWRITES: dict[str, Callable[[Sequence[str], ZshExpansion], Sequence[str] | None]] = {
    "echo": _echo,
    "print": _print,
    "cd": _cd,
    "pushd": lambda arguments, expansion: _cd(arguments, expansion, "pushd"),
    "read": _read,
    "typeset": _typeset,
    "zargs": _zargs,
    "zmv": _zmv,
    "zcp": lambda arguments, expansion: _zmv(arguments, expansion, "cp"),
    "zln": lambda arguments, expansion: _zmv(arguments, expansion, "ln"),
    "zpty": _zpty,
    "emulate": _emulate,
}
NAMES = frozenset((*_PRECOMMANDS, *_SAME_AS, *_REWRITES))
"""The commands that are rewritten, at least with some arguments."""
