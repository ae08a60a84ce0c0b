"""Zsh's options, as far as they change what a command does.

Each is kept in the scope like a variable, so that it can differ between branches and be local to a function.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from mcp_augment.core import ShellError
from mcp_augment.shell.dialect import ZSH, ZSH_DEFAULTS, Dialect
from mcp_augment.shell.options import names
from mcp_augment.shell.scope import Scope, Value
from mcp_augment.shell.unknowns import is_known

FOLLOWED = ZSH_DEFAULTS | names(
    """autopushd extendedglob globdots globstarshort globsubst ksharrays kshglob kshzerosubscript localoptions
    posixbuiltins rcexpandparam shwordsplit"""
)
_NOT_FOLLOWED = names("braceccl cdablevars rcquotes")
_OTHER_NAMES = {"dotglob": "globdots"}
_LETTERS = {"y": "shwordsplit", "4": "globdots", "P": "rcexpandparam"}
_AS_IN_SH = names("caseglob ksharrays posixbuiltins shwordsplit")

Setting = tuple[str, bool]


def variable_of(option: str) -> str:
    return f"option {option}"


def setting_of(spelling: str, is_on: bool = True) -> Setting:
    """The option that a word such as `NO_EXTENDED_GLOB` names, and its new state."""
    name = spelling.lower().replace("_", "").replace("-", "")
    is_negated = name.startswith("no")
    name = name.removeprefix("no")
    return _OTHER_NAMES.get(name, name), is_on != is_negated


def in_flags(arguments: Sequence[str]) -> Iterator[Setting]:
    """What flags such as `-o NAME`, `+o NAME`, `--NAME` and `-y` set. They end at the first other word."""
    remaining = iter(arguments)
    for flag in remaining:
        if flag == "--" or not flag.startswith(("-", "+")):
            return
        if flag == "--emulate":
            yield from emulating(next(remaining, ""))
        elif flag.startswith("--"):
            yield setting_of(flag)
        else:
            letters, has_name, name = flag[1:].partition("o")
            yield from ((_LETTERS[letter], flag[0] == "-") for letter in letters if letter in _LETTERS)
            yield from [setting_of(name or next(remaining, ""), flag[0] == "-")] if has_name else ()


def emulating(shell: str) -> list[Setting]:
    """What `emulate SHELL` sets."""
    is_like_sh = shell.removeprefix("r").startswith(("s", "b", "k"))
    on = _AS_IN_SH | ({"kshglob"} if shell.startswith("k") else set()) if is_like_sh else ZSH_DEFAULTS
    return [(option, option in on) for option in sorted(FOLLOWED - {"autopushd", "localoptions"})]


def started_with(arguments: Sequence[str], outer: Dialect) -> Dialect:
    """The shell that `zsh ARGUMENTS` is. With -i it reads ~/.zshrc, and so has the aliases that the `outer` zsh has."""
    states = dict(in_flags(arguments))
    _refuse_unfollowed(states.items())
    options = frozenset(each for each in FOLLOWED if states.get(each, each in ZSH_DEFAULTS))
    is_interactive = outer.is_zsh and any(re.fullmatch("-[a-z]*i[a-z]*", word) for word in arguments[:3])
    return Dialect(True, options, (outer if is_interactive else ZSH).definitions)


def _refuse_unfollowed(settings: Iterable[Setting]) -> None:
    for option, is_on in settings:
        if not is_known(option) or (is_on and option in _NOT_FOLLOWED):
            raise ShellError(f"it sets {option if is_known(option) else 'an option'}, which changes how zsh reads it")


def with_settings(scope: Scope, settings: Sequence[Setting]) -> Scope:
    """Raises ShellError for an option under which we would misread what follows."""
    changes: dict[str, tuple[Value | None, ...]] = {}
    _refuse_unfollowed(settings)
    for option, is_on in settings:
        if option in FOLLOWED:
            changes[variable_of(option)] = (("on",) if is_on else (),)
        elif option == "errexit":
            scope = scope._replace(exits_on_error=is_on)
    is_local = ("localoptions", True) in settings or ("on",) in scope.possible(variable_of("localoptions"))
    if is_local and scope.shadowed is not None:
        scope = scope._replace(shadowed={**{name: scope.possible(name) for name in changes}, **scope.shadowed})
    return scope.assign_all(changes)
