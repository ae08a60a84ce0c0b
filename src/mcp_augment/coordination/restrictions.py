"""The controls that hold an agent to certain calls: the person's pause, and the roles of subagents."""

import time
from collections.abc import Iterator, Mapping

from mcp_augment.config.models.agents import PauseConfig, RoleConfig
from mcp_augment.coordination.control import Control, fits
from mcp_augment.core import Call, Finding
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.programs.matching import entry_for
from mcp_augment.shell.read_only import is_read_only, writes_by_redirect
from mcp_augment.shell.step import Step, Steps

_WAIT = "Reading tools and plain commands such as `cat` still work. Tell the user where you are, and wait."
_REPORT = "Report what is needed to the agent that started you."


def _changes_nothing(step: Step) -> bool:
    is_plain = "/" not in "".join(step.argv[:1]) and not step.redirects and not step.env
    is_query = " ".join(step.arguments[:2]).startswith(entry_for(step.program).queries)
    return is_read_only(step) or (is_plain and (is_query or step.arguments == ("--version",)))


class Pause(Control):
    """While the person has paused all agents, refuses each call that could change something."""

    name = "sessions.pause"
    table: PauseConfig | None

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        allowed = self.table.allow_commands if self.table else ()
        changing = [step for step in command.all if not _changes_nothing(step) and not fits(step, allowed)]
        if call.tool in EDITING_TOOLS or changing or command.problem:
            yield from self.refusals(command.describe(changing[0]) if changing else "")

    def refusals(self, step: str = "") -> Iterator[Finding]:
        if pause := self.context.pauses.current():
            since = time.strftime("%H:%M", time.localtime(pause.since))
            where = "in this repository" if pause.repository else pause.where
            yield self.refusal(f"The user paused all agents {where} at {since}. {pause.reason}".strip(), _WAIT, step)


class Roles(Control):
    name = "sessions.roles"
    table: Mapping[str, RoleConfig]
    needs_native_hook = True

    def findings(self, call: Call, command: Steps) -> Iterator[Finding]:
        kind = self.context.caller.event_fields.get("agent_type")
        for role in (role for name, role in self.table.items() if kind and (role.agent_type or name) == kind):
            writes = [step for step in command.all if writes_by_redirect(step)]
            if not role.allow_edits and (call.tool in EDITING_TOOLS or writes):
                step = command.describe(writes[0]) if writes else ""
                yield self.refusal(f"A {kind} agent may not change files.", _REPORT, step)
            elif (others := [step for step in command.all if not _is_allowed(step, role)]) or command.problem:
                listed = ", ".join(f"`{each.specifier}`" for each in role.allow_commands)
                reason = f"A {kind} agent may run {f'only {listed}' if listed else 'no commands'}."
                yield self.refusal(reason, _REPORT, command.describe(others[0]) if others else "")


def _is_allowed(step: Step, role: RoleConfig) -> bool:
    patterns = role.allow_commands
    # Allowing `uv run pytest` also allows the `pytest` step that it starts.
    is_listed = fits(step, patterns) or (step.parent is not None and fits(step.parent, patterns))
    does_nothing_itself = not step.argv or step.only_wraps or step.program in ("cd", "pushd", "popd")
    return is_listed or (does_nothing_itself and is_read_only(step))
