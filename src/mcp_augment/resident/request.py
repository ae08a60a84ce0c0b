"""One event that a client has sent to its hook, with all that handling it gathers."""

import os

from mcp_augment.clients.caller import Caller
from mcp_augment.config.policy import Policy
from mcp_augment.core import Call, Project, normalise, stop_request
from mcp_augment.core.arguments import PARAMETERS, described_call
from mcp_augment.core.nested import check_depth
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.guarded_call import GuardedCall
from mcp_augment.resident.line import ReplyLine
from mcp_augment.resident.memory import Note
from mcp_augment.resident.relayed import RelayedEvent


class HookRequest:
    def __init__(self, relayed: RelayedEvent, project: Project, policy: Policy, line: ReplyLine) -> None:
        self.client, self.event, self.options, self.relay = relayed
        self.line = line
        self.caller = caller = Caller(self.client.name, str(self.event.session or "unknown"))
        caller.is_native, caller.parent_pid, caller.deadline = True, self.relay.parent_pid, line.deadline - 1
        caller.event, caller.event_fields = self.event.name, self.event.fields
        caller.does_chores_later = line.is_quick
        self.context = CallContext(project, policy, caller, line.is_cancelled)
        self._contexts = [self.context]

    def calls(self) -> list[Call]:
        """Raises CallError."""
        project = self.context.project
        check_depth(self.event.given)
        calls = (call._replace(cwd=normalise(os.path.join(self.relay.cwd, call.cwd))) for call in self.event.calls)
        return [described_call(c.tool, c.input, c.cwd, project) if c.tool in PARAMETERS else c for c in calls]

    def guarded_call(self, calls: list[Call]) -> GuardedCall:
        guarded = GuardedCall(self.context, calls)
        self._contexts = [part.context for part in guarded.parts]
        return guarded

    @property
    def stop_reason(self) -> str | None:
        """Set when a hook wants the agent to stop and hand back to the user."""
        return next((each.trace.stop_reason for each in self._contexts if each.trace.stop_reason is not None), None)

    def notes(self) -> list[Note]:
        """All that there is to say beside the verdict, masked."""
        notes = [note for context in self._contexts for note in context.trace.notes()]
        notes += [] if self.stop_reason is None else [("context", stop_request(self.stop_reason))]
        return [(kind, self.context.hide(text)) for kind, text in dict.fromkeys(notes)]

    def wait_for_background(self) -> None:
        for context in self._contexts:
            for thread in context.runner.background:
                thread.join()
