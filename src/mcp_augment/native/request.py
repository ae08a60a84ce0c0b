"""One event of a client, with all that its handling gathers."""

import json
import os
import time

from mcp_augment.clients.caller import Caller
from mcp_augment.clients.client import Client, Event
from mcp_augment.config.policy import Policy
from mcp_augment.core import Call, Decision, Json, Trace, stop_request
from mcp_augment.core.arguments import PARAMETERS, described_call
from mcp_augment.core.project import Project
from mcp_augment.native.memory import Note, name_for
from mcp_augment.native.options import HookOptions
from mcp_augment.native.worker import Line
from mcp_augment.pipeline.engine import Engine


class HookRequest:
    def __init__(
        self,
        client: Client,
        event: Event,
        options: HookOptions,
        project: Project,
        policy: Policy,
        caller: Caller,
        line: Line,
    ) -> None:
        self.client = client
        self.event = event
        self.notes: list[Note] = []
        self.options = options
        self.project = project
        self.policy = policy
        self.caller = caller
        self.line = line
        self._engines: list[Engine] = []
        self.stop_reason: str | None = None
        self.final_calls: list[Call] = []
        self._started = time.monotonic()

    def calls(self) -> list[Call]:
        calls = (call._replace(cwd=os.path.abspath(call.cwd)) for call in self.event.calls)
        return [described_call(c.tool, c.input, c.cwd, self.project) if c.tool in PARAMETERS else c for c in calls]

    def engine(self, policy: Policy) -> Engine:
        engine = Engine(self.project, policy, self.caller, Trace(), self.line.is_cancelled)
        if self._engines:
            engine.redactor, engine.last_judged = self._engines[0].redactor, self._engines[-1].last_judged
        self._engines.append(engine)
        return engine

    def mark(self, call: Call) -> str:
        """What tells a call again at the event after it."""
        subject = [call.input.get(key) for key in ("command", "file_path", "pattern")]
        return name_for(json.dumps([self.event.fields.get("tool_use_id"), *subject]))

    def finish(self, engine: Engine, decision: Decision, ending: Json, *, logs: bool = False) -> None:
        """Take a call's remarks, and log it if it was judged or anything of the user's ran."""
        trace = engine.trace
        if trace.stop_reason is not None:
            self.stop_reason = trace.stop_reason
            trace.note("context", stop_request(trace.stop_reason))
        if logs or trace.hooks or decision.findings:
            ending = {"event": self.event.name, **ending, "ms": round((time.monotonic() - self._started) * 1000, 1)}
            engine.log(decision.call.tool, decision, ending)
        self.notes += [(kind, engine.hide(text)) for kind, text in trace.notes()]

    def wait_for_background(self) -> None:
        for engine in self._engines:
            if engine.trace.hooks:
                for thread in engine.runner.background:
                    thread.join()
