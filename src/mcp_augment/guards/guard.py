"""What a guard is."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from mcp_augment.core import Json, Verdict
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.step import Step


class Objection(NamedTuple):
    """A guard's finding, before the configured mode is applied."""

    verdict: Verdict
    step: Step | None
    reason: str
    instead: str
    incidental: bool = False
    """The step was aimed at something larger, so another guard's refusal of it says all that is needed."""


class Guard(NamedTuple):
    """Its name and its modes are in the registry."""

    summary: str
    check: Callable[[ParsedCall, Json], Iterable[Objection]]
    """Is given the guard's options."""
    stops: tuple[str, ...]
    """Examples. They assume a git project with unsaved work in `src/`, an ignored `build/` and secrets in `.env`."""
    passes: tuple[str, ...]
    options: Mapping[str, tuple[str, str]] = {}
    """The kind of each option, as `config.schema` names it, and what it means."""
