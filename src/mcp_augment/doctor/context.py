"""Defines what each check is given, and what it returns."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, is_within
from mcp_augment.doctor.registered import ClientRegistration

Status = Literal["ok", "note", "warn", "fail"]
SYNC = "Run `mcp-augment sync`."
RESTORE = "Undo the edit, or run `mcp-augment sync`, which says how to go on."


class Check(NamedTuple):
    topic: str
    status: Status
    text: str
    fix: str = ""
    """Every warning and failure has one."""
    client: str = ""
    is_skipping: bool = False
    """The client does not run our hook, however well that works."""


class DoctorContext(NamedTuple):
    project: Project
    policy: Policy
    wirings: Sequence[ClientRegistration]
    """One for each client that we know."""
    is_for_agent: bool

    def why_not_run(self, path: str) -> str:
        """Why an edited command in a client's file, which anyone may have written, must not be started; or nothing."""
        if self.is_for_agent:
            return "an agent asked, and only the user's own `mcp-augment doctor` runs edited commands"
        if is_within(path, self.project.root) and self.policy.trust not in ("trusted", "changed"):
            return "this project is not trusted"
        return ""
