"""What the guards are given when they judge a call of an earlier day, whose files and processes are gone."""

from typing import NamedTuple

from mcp_augment.git.queries import Git
from mcp_augment.guards.guard import Objection
from mcp_augment.shell.step import Step

THAT_DAY = "that day is not known"
"""In the reason of each objection that may or may not have been made."""


class Past(NamedTuple):
    git: Git
    """Raises a GitError that says `THAT_DAY` if it is asked about anything that changes from day to day."""
    files_run: list[str]
    """Filled while the call is judged, with the scripts that it runs. The guards read them as they are today."""


def doubt(step: Step | None, what: str) -> Objection:
    """The objection to make in place of looking at `what`, as in "what src held"."""
    return Objection("ask", step, f"{what[0].upper()}{what[1:]} {THAT_DAY}.", "", is_weighed=True)
