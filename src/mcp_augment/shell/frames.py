"""What the walk of a command carries inward to each part of it, and what it keeps for the places that it jumps to."""

from typing import NamedTuple

from mcp_augment.shell import syntax
from mcp_augment.shell.scope import Scope
from mcp_augment.shell.step import Branch, Conditions, ScriptText, Step


class Frame(NamedTuple):
    """What a command inherits from those around it."""

    stdin: str = ""
    captured: bool = False
    parent: Step | None = None
    remote: str = ""
    calling: tuple[syntax.Function, ...] = ()
    """The functions that are being called, outermost first."""
    forked: bool = False
    """A new process was started since the innermost function was entered."""
    tested: bool = False
    """Its status is being tested, which suspends `set -e`."""
    optional: bool = False
    """It is on one of several paths through the command, or is walked once for each of several values."""
    conditions: Conditions = Conditions()
    place: ScriptText | None = None
    piped_in: syntax.Node | None = None
    piped_out: syntax.Node | None = None
    """The stage of the innermost pipeline, if a pipe leads to it, and if one leads from it."""

    def in_new_branch(self) -> "Frame":
        return self._replace(optional=True, conditions=self.conditions._replace(branch=Branch(self.conditions.branch)))


class Jumps:
    """The scopes at each `exit`, `return` and `break` of one shell, kept until the walk gets to where they jump."""

    def __init__(self) -> None:
        self.exits: list[Scope] = []
        self.returns: list[Scope] = []
        self.breaks: list[tuple[int, Scope]] = []
        """Each with the number of loops that it leaves."""
