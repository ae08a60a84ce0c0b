"""A person's lasting yes, and the target of a question, which says how far that yes reaches."""

from typing import Literal, NamedTuple

from mcp_augment.core.call import Json
from mcp_augment.core.text import name_some

Scope = Literal["once", "session", "project", "user"]
FOR_GOOD = "(what undo cannot bring back)"
"""Among a target's losses. A yes to something that could be undone does not cover the same thing when it cannot."""


class Target(NamedTuple):
    """What one guard asked about. Its texts are masked, so it can be stored."""

    guard: str
    rule: str
    """The step, the file or the tool, written as a rule. A `*` in it is only a `*`."""
    detail: str = ""
    """What else decides the effect, such as the folder or the host."""
    losses: tuple[str, ...] = ()
    """The files or commits that would go. Files in a folder that the command names are listed as that folder."""
    reason: str = ""
    """A hash of the guard's reason, where that is all that is known of the loss."""

    def covers(self, other: "Target") -> bool:
        return self._replace(losses=()) == other._replace(losses=()) and set(other.losses) <= set(self.losses)

    def describe(self) -> str:
        losses = f"losing only {name_some(self.losses)}" if self.losses else ""
        return ", ".join(filter(None, (f"{self.rule} {self.detail}".rstrip(), losses)))

    def as_json(self) -> Json:
        return {key: value for key, value in self._asdict().items() if value}

    @classmethod
    def from_json(cls, given: Json) -> "Target":
        """Raises LookupError, TypeError or AttributeError if it is not what `as_json` gave."""
        texts = {key: str(given.get(key, "")) for key in ("detail", "reason")}
        return cls(str(given["guard"]), str(given["rule"]), losses=tuple(map(str, given.get("losses", ()))), **texts)


class Grant(NamedTuple):
    id: str
    time: float
    target: Target
    """With no guard, its rule is a pattern that the person typed, and covers whatever the pattern matches."""
    project: str = ""
    """Empty for all of the user's projects."""
    session: str = ""

    @property
    def scope(self) -> Scope:
        return "session" if self.session else "project" if self.project else "user"

    @property
    def is_pattern(self) -> bool:
        return not self.target.guard
