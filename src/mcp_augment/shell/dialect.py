"""The shell in which a command is read: bash or zsh, with what the user has defined in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

ZSH_DEFAULTS = frozenset(("bareglobqual", "caseglob", "equals", "multios"))
"""Of the options that change what we read, those that are on unless something turns them off."""


@dataclass(eq=False, frozen=True)
class Definitions:
    """The user's aliases and functions. It compares by identity, so that it can be part of a cache's key."""

    path: str = ""
    """The file that they were read from."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Those whose text takes the place of their name."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """The aliases that put another program in place of one that we know, as `cat=bat` does. Both are judged."""
    functions: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """The line on which each definition starts, and its text."""


class Dialect(NamedTuple):
    is_zsh: bool = False
    options: frozenset[str] = frozenset()
    """The zsh options that are on at the start, in lower case and without underscores."""
    definitions: Definitions = Definitions()


BASH = Dialect()
ZSH = Dialect(True, ZSH_DEFAULTS)
BASH_OR_ZSH = (BASH, ZSH)
"""For a command whose shell is not known."""
