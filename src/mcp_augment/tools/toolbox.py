"""Runs a tool by name, under the policy in force, and leaves one audit record whatever happens."""

import sys
import traceback
from collections.abc import Callable

from mcp_augment import clients
from mcp_augment.audit import open_calls
from mcp_augment.clients.caller import DOCTOR_CLIENT, Caller
from mcp_augment.clients.wiring import SERVER_NAME, reaches_us
from mcp_augment.config.loading import LivePolicy
from mcp_augment.config.policy import Policy
from mcp_augment.core import Asking, AugmentError, Call, CallError, Json, Project, Result, Trace, describe
from mcp_augment.core.arguments import check_arguments
from mcp_augment.core.text import one_line, suggest, visible
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install.client_rules import ClientRules
from mcp_augment.pipeline import undo_steps
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.parts import NOT_LOGGED, ending_of
from mcp_augment.pipeline.session_events import fire, give_notices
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
from mcp_augment.tools.tool import Response, Tool, ToolCall

_GROUPS = (guarded, undo, events, validation, hook_management, hook_validation, watching, doctor)
_ASYNC_GRACE_SECONDS = 2


class Toolbox:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.tools: dict[str, Tool] = {tool.name: tool for group in _GROUPS for tool in group.TOOLS}
        self._live = LivePolicy(project, GUARDS)
        self._client_rules = ClientRules(project)
        self._reported: set[str] = set()
        self._masking: tuple[Policy, Redactor] | None = None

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

    def _context(self, caller: Caller, cancelled: Callable[[], bool]) -> CallContext:
        context = CallContext(self.project, self.policy(), caller, cancelled)
        if self._masking is None or self._masking[0] is not context.policy:
            self._masking = (context.policy, context.redactor)
        context.redactor = self._masking[1]
        return context

    def start_session(self, caller: Caller) -> None:
        """Fire `SessionStart`, and hold what its hooks say for the first result."""
        open_calls.sweep(self.project, self.policy().logging)
        caller.has_native_session = self._is_native(caller, "SessionStart")
        if not caller.has_native_session and caller.client != DOCTOR_CLIENT:
            caller.held.extend(self._session_event(caller, "SessionStart", {"source": "startup"}).notes())

    def take_first_checkpoint(self, caller: Caller) -> None:
        """For a thread of its own, once the session has started."""
        if not caller.has_native_session and caller.client != DOCTOR_CLIENT:
            undo_steps.take_first_checkpoint(self._context(caller, lambda: caller.has_left))

    def _is_native(self, caller: Caller, event: str) -> bool:
        return caller.is_recognised and reaches_us(clients.load(caller.runtime), self.project, event)

    def end_session(self, caller: Caller) -> None:
        if not self._is_native(caller, "SessionEnd") and caller.client != DOCTOR_CLIENT:
            for warning in self._session_event(caller, "SessionEnd", {"reason": "other"}).warnings:
                self._report(warning)
        caller.has_left = True

    def _session_event(self, caller: Caller, event: str, fields: Json) -> Trace:
        context = self._context(caller, lambda: caller.has_left)
        context.controls.notice(event, "")
        fire(context, event, fields)
        context.runner.wait_for_background(_ASYNC_GRACE_SECONDS)
        return context.trace

    def call(self, name: str, arguments: Json, caller: Caller, cancelled: Callable[[], bool]) -> Asking[Response]:
        """Run a tool. Closing the generator while it waits on a question abandons the call."""
        context = self._context(caller, cancelled)
        job, trace = ToolCall(context, name, arguments), context.trace
        _take_held(caller, trace)
        undo_steps.pass_on_news(context)
        if caller.has_native_session:
            caller.command_env = load_exports(self.project, caller.runtime)
        context.controls.notice("PreToolUse", name)
        context.client_rules, rule_notices = self._client_rules.of(caller)
        response = None
        try:
            response = yield from self._run(name, job)
        finally:
            job.guarded.close(_ending(response, caller, cancelled()))
        for warning in trace.warnings:
            if warning.startswith(NOT_LOGGED):
                self._report(warning)
        give_notices(context, rule_notices)
        if context.policy.settings.verbose:
            ran = ", ".join("{event} `{hook}` ({outcome}, {ms} ms)".format(**run) for run in trace.hooks)
            trace.note("messages", f"Hooks that ran: {ran or 'none'}.")
        response = responses.with_remarks(response, trace)
        return response._replace(text=job.guarded.hide(response.text), data=job.guarded.hide(response.data))

    def _run(self, name: str, job: ToolCall) -> Asking[Response]:
        try:
            toolsets.refuse_if_off(name, job.context.policy)
            tools = self.offered(job.context.policy)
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
            if refusal := (yield from _ruled_out_by_name(job)):
                return refusal
            outcome = tool.run(job)
            return outcome if isinstance(outcome, Response) else (yield from outcome)
        except AugmentError as error:
            return responses.failure(str(error), job.arguments)
        except OSError as error:
            return responses.failure(f"{error.filename or name}: {describe(error)}", job.arguments)
        except Exception as error:
            self._report(traceback.format_exc())
            return responses.failure(f"mcp-augment failed ({describe(error)}); tell the user", job.arguments)


def _ruled_out_by_name(job: ToolCall) -> Asking[Response | None]:
    """A rule may name one of our tools as the client does, as in `mcp__mcp-augment__safe_undo`."""
    call = Call(f"mcp__{SERVER_NAME}__{job.name}", job.arguments, job.project.root)
    rules = (rule for rule in job.context.policy.rules if rule.pattern.tool.startswith("mcp__") and not rule.allow)
    if not any(rule.pattern.matches_call([call.tool], call.input, job.project) for rule in rules):
        return None
    job.decision = yield from job.admit(call)
    job.arguments = job.decision.call.input
    return responses.refusal(job.decision) if job.decision.refusal else None


def _ending(response: Response | None, caller: Caller, was_cancelled: bool) -> Json:
    """For the audit record of a call that did not reach `finish`."""
    if response is None or was_cancelled:
        return {"outcome": "cancelled"}
    return ending_of(Result(response.data), caller) | {"outcome": "failed" if response.is_error else "done"}


def _take_held(caller: Caller, trace: Trace) -> None:
    while True:
        try:
            trace.note(*caller.held.popleft())
        except IndexError:
            return
