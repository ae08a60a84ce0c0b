"""Stand-ins for text that is only known when the command runs.

An unknown is one character from Unicode's last private-use plane. So it travels inside ordinary strings, through
variables, concatenation, pipes and a nested `bash -c`, and its origin can be looked up wherever it lands.
"""

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from mcp_augment.core import ShellError
from mcp_augment.shell.budget import Budget

if TYPE_CHECKING:
    from mcp_augment.shell.search import Search
    from mcp_augment.shell.step import Step

_FIRST = "\U00100000"
# From here up, an unknown is a plain name with no slash in it, such as a date or a process id.
_FIRST_NAME = "\U00108000"
_MAX_UNKNOWNS = 0x7FF0
_MAX_LINKS = 1_000_000
_ANY = "[\U00100000-\U0010ffff]"

ANY_OTHER = _FIRST
"""The unknown for a value or a folder that the walk has lost track of. It is the same in every command."""


def is_known(text: str) -> bool:
    return text.isascii() or max(text) < _FIRST


def could_be_anywhere(path: str) -> bool:
    """Whether a path starts with an unknown that may be absolute."""
    return _FIRST <= path[:1] < _FIRST_NAME


def blank_out(text: str, replacement: str) -> str:
    """The text with `replacement` for each unknown."""
    return text if is_known(text) else re.sub(_ANY, replacement, text)


def locate(path: str, cwd: str) -> str:
    """An operand as a path from the root, or from an unknown. `..` is kept, since a symlink may precede it."""
    return path if could_be_anywhere(path) else os.path.join(cwd, path)


class Origin(NamedTuple):
    """Where an unknown comes from."""

    label: str
    steps: "tuple[Step, ...]"
    """The steps whose output it is, or is made from."""
    search: "Search | None"
    """Set when it is a list of files found by a search."""


class Unknowns:
    """The unknowns of one command."""

    def __init__(self) -> None:
        self._origins = {ANY_OTHER: Origin("(unknown)", (), None)}
        self._of_variables: dict[str, str] = {}
        self._links = Budget(_MAX_LINKS, "too many of its values are made from one another")

    def new(
        self, label: str, steps: "tuple[Step, ...]" = (), *, is_name: bool = False, search: "Search | None" = None
    ) -> str:
        if len(self._origins) >= _MAX_UNKNOWNS:
            raise ShellError(f"it has more than {_MAX_UNKNOWNS:,} values that cannot be known")
        unknown = chr(ord(_FIRST_NAME if is_name else _FIRST) + len(self._origins))
        self._origins[unknown] = Origin(label, steps, search)
        return unknown

    def of_variable(self, name: str) -> str:
        """The unknown for a variable that the command has not set. It is the same one each time."""
        if name not in self._of_variables:
            self._of_variables[name] = self.new("$" + name)
        return self._of_variables[name]

    def made_from(self, label: str, text: str, *, is_name: bool = False) -> str:
        """A new unknown that comes from the same steps as the unknowns in `text`."""
        origins = self.origins(text)
        self._links.spend(sum(1 + len(origin.steps) for origin in origins))
        return self.new(label, tuple(dict.fromkeys(s for origin in origins for s in origin.steps)), is_name=is_name)

    def origins(self, text: str) -> list[Origin]:
        return [] if is_known(text) else [self._origins[c] for c in re.findall(_ANY, text) if c in self._origins]

    def producers(self, text: str) -> "list[Step]":
        """The steps whose output flowed into `text`."""
        distinct = "" if is_known(text) else "".join(dict.fromkeys(text))
        return [step for origin in self.origins(distinct) for step in origin.steps]

    def search_in(self, text: str) -> "Search | None":
        """The search that printed `text`, if `text` is only the results of one search."""
        origin = self._origins.get(text.strip())
        return origin.search if origin else None

    def show(self, text: str) -> str:
        """The text with each unknown spelt as its origin, for a person."""
        return text if is_known(text) else "".join(self._origins[c].label if c in self._origins else c for c in text)
