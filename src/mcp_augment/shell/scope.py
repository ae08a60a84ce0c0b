"""What one shell knows at one point of a command. Where paths through the command differ, it keeps each possibility."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from mcp_augment.core import ShellError
from mcp_augment.shell.dialect import BASH, Dialect
from mcp_augment.shell.syntax import Function
from mcp_augment.shell.unknowns import ANY_OTHER, is_known

MAX_POSSIBILITIES = 16
MAX_VARIABLES = 1000

Value = tuple[str, ...]
"""An array's items. A plain variable has one, and an unset one has none."""

_T = TypeVar("_T")


class Array(Value):
    """A value that is an array even with one item. In zsh, a subscript on any other value picks characters."""


class Scope(NamedTuple):
    folders: tuple[str, ...]
    variables: Mapping[str, tuple[Value | None, ...]] = {}
    """Each variable's possible values. None means that this command has not set it. `@` holds the arguments."""
    exported: frozenset[str] = frozenset()
    opaque: frozenset[str] = frozenset()
    """Variables whose value cannot be told from what is assigned to them, such as a name reference and its target."""
    shadowed: Mapping[str, tuple[Value | None, ...]] | None = None
    """Inside a function, the caller's values of the variables made local so far."""
    functions: Mapping[str, Function] = {}
    pushed: tuple[tuple[str, ...], ...] = ()
    """The stack of `pushd`, top first."""
    absent: frozenset[str] = frozenset()
    """Paths that a test such as `[ -f X ]` has found missing."""
    traps: tuple[str, ...] = ()
    exits_on_error: bool = False
    dialect: Dialect = BASH

    def possible(self, name: str) -> tuple[Value | None, ...]:
        return self.variables.get(name, (None,))

    def assign(self, name: str, *possible: Value | None) -> "Scope":
        return self.assign_all({name: possible})

    def assign_all(self, variables: Mapping[str, tuple[Value | None, ...]]) -> "Scope":
        variables = {**self.variables, **variables}
        if len(variables) > MAX_VARIABLES:
            raise ShellError(f"it sets more than {MAX_VARIABLES:,} variables")
        return self._replace(variables=variables)

    def exporting(self, env: Mapping[str, str]) -> "Scope":
        if not env:
            return self
        assigned = self.assign_all({name: ((value,),) for name, value in env.items()})
        return assigned._replace(exported=self.exported.union(env))

    def with_unknown_values(self, names: Iterable[str]) -> "Scope":
        """The scope in which these variables may also hold any other value."""
        return self.assign_all({name: _union(self.possible(name), [(ANY_OTHER,)]) for name in names})

    def size(self) -> int:
        """How many entries a copy or a merge has to touch."""
        return sum(map(len, (self.variables, self.exported, self.functions, self.pushed, self.absent, self.traps)))


class ShellOutcome(NamedTuple):
    """The scope after a command succeeds and after it fails (None if it cannot), and what it prints."""

    ok: Scope | None
    failed: Scope | None
    output: str = ""


def _union(first: Iterable[_T], second: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _bounded_union(first: tuple[_T, ...], second: tuple[_T, ...], any_other: _T) -> tuple[_T, ...]:
    """The union of two lists of possibilities. Past the limit, `any_other` replaces those in the middle."""
    if first is second:
        return first
    union = _union(first, second)
    if len(union) <= max(MAX_POSSIBILITIES, len(first), len(second)):
        return union
    kept = MAX_POSSIBILITIES // 2
    return _union((*union[:kept], any_other), union[1 - kept :])


def merge(first: Scope | None, second: Scope | None) -> Scope | None:
    """The scope where two paths meet."""
    if first is None or second is None or first is second:
        return first or second
    variables = first.variables
    if variables is not second.variables:
        variables = {**first.variables, **second.variables}
        for name in variables:
            variables[name] = _bounded_union(first.possible(name), second.possible(name), (ANY_OTHER,))
    shorter, longer = sorted((first.pushed, second.pushed), key=len)
    shared_depth = (_bounded_union(a, b, ANY_OTHER) for a, b in zip(shorter, longer, strict=False))
    return Scope(
        folders=_bounded_union(first.folders, second.folders, ANY_OTHER),
        variables=variables,
        exported=first.exported | second.exported,
        opaque=first.opaque | second.opaque,
        shadowed=None if first.shadowed is None else {**(second.shadowed or {}), **first.shadowed},
        functions={name: each for name, each in first.functions.items() if second.functions.get(name) is each},
        pushed=(*shared_depth, *longer[len(shorter) :]),
        absent=first.absent & second.absent,
        traps=_union(first.traps, second.traps),
        exits_on_error=first.exits_on_error and second.exits_on_error,
        dialect=first.dialect,
    )


def widen(before: Scope, after: Scope) -> Scope:
    """Let each variable or folder that a round of a loop changed also be unknown, to cover all later rounds."""

    def gained(name: str) -> bool:
        new = set(after.possible(name)).difference(before.possible(name))
        return any(value and is_known("".join(value)) for value in new)

    changed = (name for name in after.variables if after.possible(name) is not before.possible(name))
    if changing := list(filter(gained, changed)):
        after = after.with_unknown_values(changing)
    if any(is_known(folder) and folder not in before.folders for folder in after.folders):
        after = after._replace(folders=_union(after.folders, [ANY_OTHER]))
    return after
