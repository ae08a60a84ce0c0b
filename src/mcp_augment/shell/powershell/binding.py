"""Finds a cmdlet by any of its names, and gives each of its arguments to a parameter."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mcp_augment.programs.loading import load_records
from mcp_augment.shell.powershell.values import Argument, Value, literal, text_of

_COMMON_VALUES = """erroraction|ea warningaction|wa informationaction|infa progressaction|proga errorvariable|ev
    warningvariable|wv informationvariable|iv outvariable|ov outbuffer|ob pipelinevariable|pv"""
_COMMON_SWITCHES = "verbose|vb debug|db whatif|wi confirm|cf"


class Cmdlet(NamedTuple):
    """A table of `cmdlets.toml`. Names have spaces between them, and the spellings of one parameter have `|`."""

    does: str = ""
    """The method of `CmdletCall` that translates it."""
    like: str = ""
    """Or else the shell command that does the same to its path."""
    aliases: str = ""
    programs: str = ""
    """Its aliases on Windows, which elsewhere are programs. They stand for it if the arguments fit."""
    positional: str = ""
    values: str = ""
    switches: str = ""


class Bound(NamedTuple):
    given: dict[str, Value]
    """By each parameter's first spelling. What fits no parameter is under the empty name."""
    fits: bool


@cache
def cmdlets() -> Mapping[str, Cmdlet]:
    """By every name, in lower case."""
    records = load_records(Path(__file__).with_name("cmdlets.toml"), Cmdlet)
    return {name: each for key, each in records.items() for name in f"{key} {each.aliases} {each.programs}".split()}


@cache
def _spellings(values: str, switches: str) -> dict[str, tuple[str, bool]]:
    """For each spelling, its parameter and whether that takes a value."""
    listed = [(each.split("|"), names is values) for names in (values, switches) for each in names.split()]
    return {spelling: (spellings[0], takes_value) for spellings, takes_value in listed for spelling in spellings}


def _parameter(cmdlet: Cmdlet, written: str) -> tuple[str, bool]:
    """The one parameter that starts so, or the empty name. The cmdlet's own come before those that all have."""
    own, common = _spellings(cmdlet.values, cmdlet.switches), _spellings(_COMMON_VALUES, _COMMON_SWITCHES)
    if exact := own.get(written) or common.get(written):
        return exact
    for spellings in (own, common):
        if found := {each for spelling, each in spellings.items() if spelling.startswith(written)}:
            return found.pop() if len(found) == 1 else ("", False)
    return "", False


def bind(cmdlet: Cmdlet, arguments: Sequence[Argument]) -> Bound:
    """A parameter that fits nothing is passed over, since another version of PowerShell may have it."""
    given: dict[str, Value] = {}
    unnamed, fits, waiting = [], True, ""
    for parameter, value in arguments:
        if parameter:
            name, takes_value = _parameter(cmdlet, parameter.lower())
            fits, waiting = fits and bool(name), name if takes_value and not value else ""
            if not waiting and (takes_value or text_of(value) not in ("false", "0")):
                given.setdefault(name, []).extend(value or literal("true"))
        elif waiting:
            given[waiting], waiting = list(value), ""
        else:
            unnamed.append(value)
    places = [name for name in cmdlet.positional.split() if name not in given]
    for index, value in enumerate(unnamed):
        given.setdefault(places[min(index, len(places) - 1)] if places else "", []).extend(value)
    return Bound(given, fits and not waiting and len(unnamed) <= len(places))
