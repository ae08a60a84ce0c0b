"""What a control is: one feature for several agents, such as leases or the pause."""

from collections.abc import Iterable
from typing import Any

from mcp_augment.clients.caller import CallScope
from mcp_augment.config.rules import Pattern
from mcp_augment.coordination.pause import Pauses
from mcp_augment.coordination.store import Agent, SharedStore, check_in
from mcp_augment.core import Call, Finding, cached_property
from mcp_augment.shell.step import Step, Steps


class ControlContext(CallScope):
    """What the controls of one call share."""

    @cached_property
    def store(self) -> SharedStore:
        return SharedStore(self.project, self.policy)

    @cached_property
    def pauses(self) -> Pauses:
        return Pauses(self.store)

    @cached_property
    def agent(self) -> Agent:
        """The caller, as the other agents know it. Asking for this also says that it is alive. Raises StateError."""
        return check_in(self.store, self.caller)


class Control:
    """A feature that takes part in calls. If `findings` or `claim` raises, the call is refused."""

    name = ""
    """The config key that switches it on. `table` is that key's value."""
    also_on_with: tuple[str, ...] = ()
    needs_native_hook = False

    def __init__(self, context: ControlContext, table: Any) -> None:
        self.context = context
        self.table = table

    def notice(self, event: str) -> None:
        """Is told of each of the session's events, and may leave notes in the trace. A failure is a warning."""

    def findings(self, call: Call, command: Steps) -> Iterable[Finding]:
        """Judges a call beside the guards. It may be asked again, or only in a trial, so it changes nothing."""
        return ()

    def claim(self, call: Call, command: Steps, *, takes: bool) -> Finding | None:
        """Takes what a call needs, once all else has let it through; or refuses it. Without `takes`, only refuses."""
        return None

    def release(self, call: Call) -> None:
        """Gives back what `claim` took, once the call is over or was refused after all."""

    def refusal(self, reason: str, instead: str, step: str = "") -> Finding:
        return Finding(self.name, "deny", reason, step, instead, final=True)


def fits(step: Step, patterns: Iterable[Pattern]) -> bool:
    return any(pattern.matches_command(step.argv) for pattern in patterns)
