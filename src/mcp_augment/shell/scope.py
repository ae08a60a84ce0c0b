"""What one shell knows at one point of a command. Where paths through the command differ, it keeps each possibility."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from mcp_augment.errors import ShellError
from mcp_augment.shell.syntax import Node

MAX_POSSIBILITIES = 64
MAX_VARIABLES = 1000

Value = tuple[str, ...]
"""An array's items. A plain variable has one."""

_T = TypeVar("_T")


class Scope(NamedTuple):
    folders: tuple[str, ...]
    variables: Mapping[str, tuple[Value | None, ...]] = {}
    """The possible values of each. None means that this command has not set it. `@` holds the arguments."""
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, Node] = {}
    pushed: tuple[tuple[str, ...], ...] = ()
    absent: frozenset[str] = frozenset()
    traps: tuple[str, ...] = ()
    exits_on_error: bool = False

    def assign(self, name: str, *possible: Value | None) -> "Scope":
        if len(self.variables) > MAX_VARIABLES:
            raise ShellError(f"it sets more than {MAX_VARIABLES:,} variables")
        return self._replace(variables={**self.variables, name: possible})


class Outcome(NamedTuple):
    """The scope after a command succeeds and after it fails (None if it cannot), and what it prints."""

    ok: Scope | None
    failed: Scope | None
    output: str = ""


def _union(first: Iterable[_T], second: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def merge(first: Scope | None, second: Scope | None) -> Scope | None:
    """The scope where two paths meet."""
    if first is None or second is None or first is second:
        return first or second
    variables = first.variables
    if variables is not second.variables:
        variables = {}
        for name in first.variables.keys() | second.variables.keys():
            ours, theirs = first.variables.get(name, (None,)), second.variables.get(name, (None,))
            variables[name] = ours if ours is theirs else _union(ours, theirs)
    folders = _union(first.folders, second.folders)
    if len(folders) > MAX_POSSIBILITIES:
        raise ShellError(f"it could be in more than {MAX_POSSIBILITIES} different folders")
    shorter, longer = sorted((first.pushed, second.pushed), key=len)
    return Scope(
        folders,
        variables,
        first.exported | second.exported,
        {name: body for name, body in first.functions.items() if second.functions.get(name) is body},
        (*(_union(a, b) for a, b in zip(shorter, longer, strict=False)), *longer[len(shorter) :]),
        first.absent & second.absent,
        _union(first.traps, second.traps),
        first.exits_on_error and second.exits_on_error,
    )
