"""Puts a call or an event to each control that the config declares, and to the pause, which needs no config."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from mcp_augment.config.policy import table_at
from mcp_augment.coordination.claims import Leases, Limits
from mcp_augment.coordination.control import Control, ControlContext
from mcp_augment.coordination.fast_forward import Worktrees
from mcp_augment.coordination.notices import Broadcast, Registry
from mcp_augment.coordination.push_search import Pushes
from mcp_augment.coordination.restrictions import Pause, Roles
from mcp_augment.coordination.shared_checkout import SharedCheckout
from mcp_augment.core import Call, Finding, describe, one_line
from mcp_augment.shell.step import Steps

_ControlT = TypeVar("_ControlT", bound=Control)
# Leases come before limits, so that a call that must wait for a lease spends no token.
CONTROLS = (Registry, Pause, Broadcast, Roles, Leases, Limits, Pushes, Worktrees, SharedCheckout)


class Controls:
    def __init__(self, context: ControlContext) -> None:
        self._context = context
        # Most policies switch on nothing but the two features that are on by default.
        may_have_some = not context.policy.features.model_fields_set <= {"undo", "masking"}
        self._declared = [
            control(context, table_at(context.policy, control.name))
            for control in (CONTROLS if may_have_some else ())
            if control is not Pause
            and any(table_at(context.policy, key) is not None for key in (control.name, *control.also_on_with))
        ]
        self._claimed: list[Call] = []

    @property
    def _pause(self) -> list[Pause]:
        """A pause may be set while a call waits for a person, so this is looked up each time."""
        context = self._context
        is_needed = not context.policy.off and context.pauses.may_be_set()
        return [Pause(context, table_at(context.policy, Pause.name))] if is_needed else []

    def __bool__(self) -> bool:
        return bool(self._declared or self._pause)

    def findings(self, call: Call, command: Steps) -> list[Finding]:
        controls = (*self._pause, *self._declared)
        return [each for control in controls for each in _judged(control, lambda c: c.findings(call, command))]

    def about_a_change_elsewhere(self) -> list[Finding]:
        """For another server's tool that may change something which we cannot see."""
        return [each for pause in self._pause for each in _judged(pause, Pause.refusals)]

    def about_caller(self, call: Call, command: Steps) -> list[Finding]:
        """The findings that depend on what a client tells only its native hook."""
        controls = [control for control in self._declared if control.needs_native_hook]
        return [each for control in controls for each in _judged(control, lambda c: c.findings(call, command))]

    def claim(self, call: Call, command: Steps, *, only_checks: bool = False) -> Finding | None:
        """Take all that a call needs, or nothing. With `only_checks`, just say whether it could be taken."""
        self._claimed += [] if only_checks else [call]
        for control in self._declared:
            if refusals := _judged(control, lambda c: filter(None, [c.claim(call, command, takes=not only_checks)])):
                self.release()
                return refusals[0]
        return None

    def release(self, *calls: Call) -> None:
        """Give back what was claimed here, and what an earlier process claimed for these calls."""
        ended, self._claimed = (*self._claimed, *calls), []

        def give_back(control: Control) -> None:
            for call in ended:
                control.release(call)

        self._for_each_control(give_back)

    def notice(self, event: str, tool: str) -> None:
        self._context.caller.last_tool = one_line(tool, 60)
        self._for_each_control(lambda control: control.notice(event))

    def _for_each_control(self, work: Callable[[Control], None]) -> None:
        for control in self._declared:
            try:
                work(control)
            except Exception as error:
                self._context.trace.note("warnings", f"The agents' shared state was not kept up: {describe(error)}.")


def _judged(control: _ControlT, work: Callable[[_ControlT], Iterable[Finding]]) -> list[Finding]:
    try:
        return list(work(control))
    except Exception as error:
        reason = f"This could not be checked ({describe(error)}), and a call that was not checked does not run."
        return [control.refusal(reason, "Tell the user about this failure.")]
