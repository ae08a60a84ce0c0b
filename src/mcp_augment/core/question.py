"""A question to a person, and the answer."""

from collections.abc import Generator
from typing import Literal, NamedTuple, TypeVar

from mcp_augment.core.call import Call, Json
from mcp_augment.core.finding import Finding


class Question(NamedTuple):
    """What a person is asked: to let a call run, or to let its output through."""

    phase: Literal["input", "output"]
    call: Call
    findings: tuple[Finding, ...]
    original: Json
    proposal: Json
    title: str = ""
    instructions: str = ""
    changes_policy: bool = False
    card: Json = {}  # noqa: RUF012
    """All of the above, as a person is shown it."""
    deadline: float = float("inf")
    """By `time.monotonic()`."""


class Answer(NamedTuple):
    """A person's reply, or the lack of one."""

    action: Literal["accept", "edit", "decline", "abandon", "cancel", "timeout", "nobody", "deferred"]
    """`abandon` is an edit that was begun and not finished. `cancel` is the client or the window closing it.
    `deferred` is from the native hook: the client will ask once the hook has returned."""
    fields: Json | None = None
    """With `edit`: the fields that the person changed."""
    note: str = ""


_T = TypeVar("_T")
Asking = Generator[Question, Answer, _T]
"""Work that may stop to ask a person, and resumes when it is sent the answer."""
