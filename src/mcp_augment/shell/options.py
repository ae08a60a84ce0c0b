"""Splits a program's arguments into flags and operands."""

from collections.abc import Container, Sequence
from functools import cache

# Flags that take a value and may stand before a subcommand, by program or by the subcommand path so far.
_COMPOSE = "-f --file -p --project-name --profile --env-file --project-directory --ansi --progress --parallel"
_DOCKER = "-H --host -c --context --config -l --log-level --url --connection -n --namespace"
_KUBECTL = "-n --namespace --context --kubeconfig --cluster --user -s --server --token --as --request-timeout -v"
LEADING_VALUES = {
    "git": "-C -c --git-dir --work-tree --namespace --exec-path --config-env --attr-source",
    "docker": _DOCKER,
    "docker compose": _COMPOSE,
    "kubectl": _KUBECTL,
    "npm": "--prefix -w --workspace --registry",
    "pnpm": "-C --dir -F --filter",
    "yarn": "--cwd",
    "uv": "--directory --project",
    "poetry": "-C --directory -P --project",
    "tmux": "-L -S -f",
}


@cache
def names(listed: str) -> frozenset[str]:
    """The set of names in a space-separated table cell."""
    return frozenset(listed.split())


class Options:
    __slots__ = ("flags", "operands", "separator")

    def __init__(self) -> None:
        self.flags: list[tuple[str, str | None]] = []
        self.operands: list[str] = []
        self.separator: int | None = None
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

    The operand after the first `operands_before_rest` ends the flags, as a wrapper's command does.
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


def find_subcommand(program: str, arguments: Sequence[str], known: Container[str]) -> tuple[str, Sequence[str]] | None:
    """The longest `program sub command` path in `known`, of up to three names, and the arguments after it."""
    found = (program, arguments) if program in known else None
    path = program
    for _ in range(2):
        operands = read_options(arguments, LEADING_VALUES.get(path, ""), operands_before_rest=0).operands
        if not operands:
            break
        path, arguments = f"{path} {operands[0]}", operands[1:]
        if path in known:
            found = path, arguments
    return found
