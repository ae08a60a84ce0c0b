"""Holds each type of subagent to the edits and commands that its role allows (`sessions.roles`)."""

from collections.abc import Iterator, Mapping

from mcp_augment.config.models.agents import RoleConfig
from mcp_augment.coordination.control import Control, fits
from mcp_augment.core import Call, Finding
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.shell.effects import redirect_effects
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step, Steps

_INSTEAD = "Report what is needed to the agent that started you."


class Roles(Control):
    name = "sessions.roles"
    table: Mapping[str, RoleConfig]
    needs_native_hook = True

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        kind = self.context.caller.event_fields.get("agent_type")
        for role in (role for name, role in self.table.items() if kind and (role.agent_type or name) == kind):
            writes = [step for step in command.all if any(each.action != "read" for each in redirect_effects(step))]
            if not role.allow_edits and (call.tool in EDITING_TOOLS or writes):
                step = command.describe(writes[0]) if writes else ""
                yield Finding(self.name, "deny", f"A {kind} agent may not change files.", step, _INSTEAD, final=True)
            elif (others := [step for step in command.all if not _is_allowed(step, role)]) or command.problem:
                listed = ", ".join(f"`{each.specifier}`" for each in role.allow_commands)
                reason = f"A {kind} agent may run {f'only {listed}' if listed else 'no commands'}."
                yield Finding(
                    self.name, "deny", reason, command.describe(others[0]) if others else "", _INSTEAD, final=True
                )


def _is_allowed(step: Step, role: RoleConfig) -> bool:
    patterns = role.allow_commands
    # Allowing `uv run pytest` also allows the `pytest` step that it starts.
    is_listed = fits(step, patterns) or (step.parent is not None and fits(step.parent, patterns))
    does_nothing_itself = not step.argv or step.only_wraps or step.program in ("cd", "pushd", "popd")
    return is_listed or (does_nothing_itself and is_read_only(step))
