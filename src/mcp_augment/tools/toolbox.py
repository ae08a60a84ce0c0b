"""Runs a tool by name, under the policy in force, and leaves one audit record whatever happens."""

import sys
import time
import traceback
from collections.abc import Callable

from mcp_augment import clients
from mcp_augment.clients.caller import DOCTOR_CLIENT, Caller
from mcp_augment.clients.wiring import registrations
from mcp_augment.config.loading import LivePolicy
from mcp_augment.config.policy import Policy
from mcp_augment.core import Asking, Call, Decision, Json, Trace
from mcp_augment.core.arguments import check_arguments
from mcp_augment.core.errors import AugmentError, CallError, describe
from mcp_augment.core.project import Project
from mcp_augment.core.spelling import suggest
from mcp_augment.core.text import one_line, visible
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.engine import Engine
from mcp_augment.secrets.masking import mask
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.system.state import load_exports
from mcp_augment.tools import (
    doctor,
    events,
    guarded,
    hook_management,
    hook_validation,
    responses,
    toolsets,
    undo,
    validation,
    watching,
)
from mcp_augment.tools.tool import Job, Response, Tool

_GROUPS = (guarded, undo, events, validation, hook_management, hook_validation, watching, doctor)
_ASYNC_GRACE_SECONDS = 2


class Toolbox:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.tools: dict[str, Tool] = {tool.name: tool for group in _GROUPS for tool in group.TOOLS}
        self._live = LivePolicy(project, GUARDS)
        self._reported: set[str] = set()
        self._redactor: Redactor | None = None

    def policy(self) -> Policy:
        """The policy in force. Each of its notices goes to stderr once."""
        policy = self._live.current()
        for notice in policy.notices:
            if notice not in self._reported:
                self._reported.add(notice)
                self._report(notice)
        return policy

    def offered(self, policy: Policy) -> dict[str, Tool]:
        """The tools that are always there, and those of the toolsets that are on."""
        return self.tools | toolsets.tools_of(policy)

    def _report(self, text: str) -> None:
        print(f"mcp-augment: {visible(mask(text, self.project.env))}", file=sys.stderr, flush=True)

    def _engine(self, caller: Caller, cancelled: Callable[[], bool]) -> Engine:
        engine = Engine(self.project, self.policy(), caller, Trace(), cancelled)
        if self._redactor is None or self._redactor.policy is not engine.policy:
            self._redactor = engine.redactor
        engine.redactor = self._redactor
        return engine

    def start_session(self, caller: Caller) -> None:
        """Fire `SessionStart`, and hold what its hooks say for the first result."""
        caller.has_native_session = self._is_native(caller, "SessionStart")
        if not caller.has_native_session and caller.client != DOCTOR_CLIENT:
            caller.held.extend(self._session_event(caller, "SessionStart", {"source": "startup"}).notes())

    def _is_native(self, caller: Caller, event: str) -> bool:
        return caller.is_recognised and bool(registrations(clients.load(caller.runtime), self.project, event))

    def end_session(self, caller: Caller) -> None:
        if not self._is_native(caller, "SessionEnd") and caller.client != DOCTOR_CLIENT:
            for warning in self._session_event(caller, "SessionEnd", {"reason": "other"}).warnings:
                self._report(warning)
        caller.has_left = True

    def _session_event(self, caller: Caller, event: str, fields: Json) -> Trace:
        engine = self._engine(caller, lambda: caller.has_left)
        engine.announce(event)
        engine.fire(event, fields)
        if engine.trace.hooks:
            engine.runner.wait_for_background(_ASYNC_GRACE_SECONDS)
        return engine.trace

    def call(self, name: str, arguments: Json, caller: Caller, cancelled: Callable[[], bool]) -> Asking[Response]:
        """Run a tool. Closing the generator while it waits on a question abandons the call."""
        started = time.monotonic()
        engine = self._engine(caller, cancelled)
        job = Job(engine, Decision(Call(name, arguments, self.project.root)))
        _take_held(caller, engine.trace)
        if caller.has_native_session:
            caller.command_env = load_exports(self.project, caller.runtime)
        engine.announce("PreToolUse", name)
        response = None
        try:
            response = yield from self._run(name, job)
        finally:
            engine.release()
            self._audit(name, job, response, cancelled(), started)
        self._add_remarks(engine)
        response = responses.with_remarks(response, engine.trace)
        if engine.reveals_secret(job.decision):
            return response
        return response._replace(text=engine.hide(response.text), data=engine.hide(response.data))

    def _run(self, name: str, job: Job) -> Asking[Response]:
        try:
            toolsets.refuse_if_off(name, job.engine.policy)
            tools = self.offered(job.engine.policy)
            if name not in tools:
                raise CallError(f"there is no tool '{one_line(name, 40)}'; {suggest(name, tools)}")
            if self.project.is_none:
                raise CallError("the client was started outside any project; use your own tools here")
            tool = tools[name]
            # A model that knows Claude Code's own Bash tool adds this out of habit.
            job.arguments = {k: v for k, v in job.arguments.items() if (name, k) != ("safe_bash", "description")}
            if unknown := [key for key in job.arguments if key not in tool.parameters]:
                hint = suggest(unknown[0], tool.parameters) if tool.parameters else "it takes none"
                raise CallError(f"{name} has no argument '{one_line(unknown[0], 40)}'; {hint}")
            job.arguments = check_arguments(tool.parameters, job.arguments)
            outcome = tool.run(job)
            return outcome if isinstance(outcome, Response) else (yield from outcome)
        except AugmentError as error:
            return responses.failure(str(error), job.arguments)
        except OSError as error:
            return responses.failure(f"{error.filename or name}: {describe(error)}", job.arguments)
        except Exception as error:
            self._report(traceback.format_exc())
            return responses.failure(f"mcp-augment failed ({describe(error)}); tell the user", job.arguments)

    def _add_remarks(self, engine: Engine) -> None:
        trace, told = engine.trace, engine.caller.told
        for notice in engine.policy.notices:
            if notice not in told:
                trace.note("warnings", mask(notice, self.project.env))
        # A notice that went away and comes back is news again.
        engine.caller.told = set(engine.policy.notices)
        if engine.policy.settings["verbose"]:
            ran = ", ".join("{event} `{hook}` ({outcome}, {ms} ms)".format(**run) for run in trace.hooks)
            trace.note("messages", f"Hooks that ran: {ran or 'none'}.")

    def _audit(self, name: str, job: Job, response: Response | None, was_cancelled: bool, started: float) -> None:
        engine, data = job.engine, response.data if response else {}
        ending = "cancelled" if was_cancelled or not response else "refused" if job.decision.refusal else "done"
        outcome: Json = {"outcome": "failed" if ending == "done" and response and response.is_error else ending}
        if job.decision.refusal:
            outcome["reason"] = job.decision.refusal
        elif data.get("error"):
            # Later lines may quote the file.
            outcome["error"] = str(data["error"]).partition("\n")[0]
        if isinstance(data.get("exit_code"), int):
            outcome["exit_code"] = data["exit_code"]
        if "backend" in data:
            outcome["backend"] = data["backend"]
        outcome["ms"] = round((time.monotonic() - started) * 1000, 1)
        known = len(engine.trace.warnings)
        engine.log(one_line(name, 60), job.decision, outcome)
        for warning in engine.trace.warnings[known:]:
            self._report(warning)


def _take_held(caller: Caller, trace: Trace) -> None:
    while True:
        try:
            trace.note(*caller.held.popleft())
        except IndexError:
            return
