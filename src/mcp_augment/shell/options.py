"""Splits a program's arguments into flags and operands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from mcp_augment.programs.matching import entry_for, find_subcommand


@cache
def names(listed: str) -> frozenset[str]:
    """The set of names in a space-separated string."""
    return frozenset(listed.split())


@dataclass
class Options:
    flags: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    separator: int | None = None
    """How many operands stood before `--`, if it was given."""

    def has(self, wanted: str, *, abbreviated: bool = False) -> bool:
        """Whether any of the space-separated flags is on. With `abbreviated`, `--rec` counts as `--recursive`."""
        listed = names(wanted)
        given = [flag for flag, value in self.flags if value not in ("false", "none")]
        if not listed.isdisjoint(given):
            return True
        return abbreviated and any(name.startswith(flag) for flag in given if len(flag) > 3 for name in listed)

    def values(self, wanted: str) -> list[str]:
        listed = names(wanted)
        return [value for flag, value in self.flags if flag in listed and value is not None]

    def value(self, wanted: str) -> str | None:
        """The last value given to any of the flags."""
        return next(reversed(self.values(wanted)), None)


def read_options(
    arguments: Sequence[str], valued: str = "", *, operands_before_rest: int | None = None, one_dash: bool = False
) -> Options:
    """Read arguments as getopt would, given the flags that take a value.

    With `operands_before_rest`, the operand after that many starts another command, and no later word is a flag.
    With `one_dash`, `-name` is one flag and not four.
    """
    options = Options()
    takes_value = names(valued)
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            options.separator = len(options.operands)
            break
        if len(argument) < 2 or argument[0] != "-":
            options.operands.append(argument)
            if operands_before_rest is not None and len(options.operands) > operands_before_rest:
                break
        elif one_dash or argument[1] == "-" or argument in takes_value:
            flag, equals, value = argument.partition("=")
            options.flags.append((flag, value if equals else next(remaining, "") if flag in takes_value else None))
        else:
            for index, letter in enumerate(argument[1:], 2):
                if "-" + letter in takes_value:
                    options.flags.append(("-" + letter, argument[index:] or next(remaining, "")))
                    break
                options.flags.append(("-" + letter, None))
    options.operands += remaining
    return options


def options_of(program: str, arguments: Sequence[str]) -> Options:
    """Read arguments as the program's entry describes them. If they name a subcommand, only those after it count."""
    _, entry, arguments = find_subcommand(program, arguments)
    return read_options(arguments, entry.value_options, one_dash=entry.single_dash)


def leading_options(program: str, arguments: Sequence[str]) -> Options:
    """The options before the first operand. The operands are that one and every word after it, unread."""
    return read_options(arguments, entry_for(program).value_options, operands_before_rest=0)
