"""Puts a client's event to the engine."""

import json
import os
import time
from collections.abc import Sequence

from mcp_augment.caller import Caller
from mcp_augment.calls import PARAMETERS, described_call
from mcp_augment.clients.client import AFTER, BEFORE, Client, Event, Outcome
from mcp_augment.config.controls import declared
from mcp_augment.config.policy import Policy
from mcp_augment.engine import SECRET_GUARD, Engine
from mcp_augment.errors import CallError
from mcp_augment.model import VERDICTS, Call, Decision, Finding, Json, Question, Result, Trace, in_force, strictest
from mcp_augment.native.memory import Note, name_for
from mcp_augment.native.options import Options
from mcp_augment.native.undoing import Undoing
from mcp_augment.native.worker import Line
from mcp_augment.project import Project

_GUARDED = (*PARAMETERS, "Grep")
_EXCLUSIVE = Finding(
    "clients.exclusive",
    "deny",
    "This client's own shell and file tools are switched off here.",
    instead="Use mcp-augment's safe_bash, safe_read, safe_write, safe_edit or safe_delete.",
    final=True,
)
_OVERRUN = "The hooks did not finish in the time that this client allows, and a call that was not checked does not run."


class Judging:
    def __init__(
        self,
        client: Client,
        event: Event,
        options: Options,
        project: Project,
        policy: Policy,
        caller: Caller,
        line: Line,
    ) -> None:
        self.client = client
        self.event = event
        self.notes: list[Note] = []
        self._options = options
        self._project = project
        self._policy = policy
        self._caller = caller
        self._line = line
        self._engines: list[Engine] = []
        self._stop_reason: str | None = None
        self._final_calls: list[Call] = []
        self._started = time.monotonic()

    def outcome(self) -> Outcome:
        try:
            calls = self._calls()
        except CallError as error:
            if self.event.name != BEFORE:
                raise
            return Outcome("deny", f"BLOCKED: This call cannot be checked: {error}.")
        if self.event.is_servers:
            return self._before_our_tool(calls[0])
        engine = self._engine(self._policy)
        engine.announce(self.event.name, calls[0].tool if calls else "")
        engine.release(*calls if self.event.results else ())
        self.notes += engine.trace.notes()
        if self.event.name == BEFORE:
            outcome = self._before(calls)
        elif self.event.name == "PermissionRequest":
            outcome = self._permission(calls)
        else:
            outcome = self._after(calls) if self.event.results else self._other(calls)
        if "undo" in self._policy.features:
            self._record(calls, outcome)
        outcome.stop_reason = self._stop_reason
        if outcome.action == "deny":
            outcome.reason = self._engine(self._policy).hide(outcome.reason)
        return outcome

    def _record(self, calls: list[Call], outcome: Outcome) -> None:
        engine = self._engine(self._policy)
        Undoing(engine, self.event, self._line).handle(self._final_calls or calls, outcome)
        self.notes += [(kind, engine.hide(text)) for kind, text in engine.trace.notes()]

    def rehearse(self) -> Outcome:
        """The guards' verdict alone, for `doctor`. No hook runs, nobody is asked and nothing is logged."""
        call = self._calls()[0]
        findings = in_force(self._engine(self._policy._replace(features={})).guard_findings(call))
        if strictest(findings) != "deny":
            return Outcome()
        return Outcome("deny", Decision(call, tuple(findings), findings[0].reason).explain())

    def wait_for_background(self) -> None:
        for engine in self._engines:
            if engine.trace.hooks:
                for thread in engine.runner.background:
                    thread.join()

    def _calls(self) -> list[Call]:
        calls = (call._replace(cwd=os.path.abspath(call.cwd)) for call in self.event.calls)
        return [described_call(c.tool, c.input, c.cwd, self._project) if c.tool in PARAMETERS else c for c in calls]

    def _engine(self, policy: Policy) -> Engine:
        engine = Engine(self._project, policy, self._caller, Trace(os.urandom(8).hex()), self._line.is_cancelled)
        if self._engines:
            engine.redactor, engine.last_judged = self._engines[0].redactor, self._engines[-1].last_judged
        self._engines.append(engine)
        return engine

    def _before(self, calls: list[Call]) -> Outcome:
        policy = self._policy
        if self.client.can_ask:
            self._caller.can_elicit = True
            # The client fires this event itself when it asks.
            is_its_own = "PermissionRequest" in self.client.events
            policy = policy._replace(
                hooks=tuple(h for h in policy.hooks if not (is_its_own and h.event == "PermissionRequest"))
            )
        if not any(call.tool in _GUARDED for call in calls):
            # Only the user's hooks and controls have anything to say about the client's other tools.
            if not calls or not (any(hook.event == BEFORE for hook in policy.hooks) or declared(policy)):
                return Outcome()
            mode = policy.settings["mode"]
            policy = policy._replace(settings=policy.settings | {"mode": "hitl" if mode == "manual" else mode})
        judged: dict[int, tuple[Engine, Decision, Question | None]] = {}
        for index in self._worst_first(calls, policy):
            engine = self._engine(policy)
            judged[index] = (engine, *self._admit(engine, calls[index]))
            # Where only an answer is lacking, every question goes to the inbox, so that one retry can pass them all.
            if judged[index][1].refusal and [answer["action"] for answer in engine.trace.answers] != ["nobody"]:
                break
        decisions = [decision for _, decision, _ in judged.values()]
        questions = [question for _, _, question in judged.values() if question]
        if refusals := [decision.explain() for decision in decisions if decision.refusal]:
            outcome = Outcome("deny", "\n".join(refusals) + "\nNo part of this call ran." * (len(calls) > 1))
        else:
            outcome = Outcome("ask", "\n".join(map(_asking, questions))) if questions else Outcome()
            self._final_calls = [judged[index][1].call for index in range(len(calls))]
            outcome = self._with_rewrite(outcome, calls, self._final_calls)
        ending = {"deny": "refused", "ask": "asked"}.get(outcome.action, "passed")
        for engine, decision, question in judged.values():
            # If the client's own question gets a no, no output follows.
            is_asked = question and any(finding.guard == SECRET_GUARD for finding in question.findings)
            if ending != "refused" and (is_asked or engine.reveals_secret(decision)):
                self._caller.revealing.add(self._mark(decision.call))
            if ending == "refused":
                engine.release()
            reason = {"reason": decision.refusal or outcome.reason} if ending == "refused" else {}
            self._finish(engine, decision, {"outcome": ending, **reason}, logs=decision.call.tool in _GUARDED)
        return outcome

    def _before_our_tool(self, call: Call) -> Outcome:
        """The server judges this call, but is not told which subagent makes it. Only that much is judged here."""
        engine = self._engine(self._policy)
        findings = engine.controls.about_caller(call, engine.steps(call)) if engine.controls else []
        if not findings:
            return Outcome()
        decision = Decision(call, tuple(findings), findings[0].reason)
        self._finish(engine, decision, {"outcome": "refused", "reason": decision.refusal})
        return Outcome("deny", decision.explain())

    def _worst_first(self, calls: Sequence[Call], policy: Policy) -> list[int]:
        """So that nobody is asked about one part of a call when another part is refused."""
        if len(calls) == 1:
            return [0]
        engine = self._engine(policy)
        return sorted(range(len(calls)), key=lambda i: -VERDICTS.index(strictest(engine.guard_findings(calls[i]))))

    def _admit(self, engine: Engine, call: Call) -> tuple[Decision, Question | None]:
        """The decision; or, where the client is to ask, its question."""
        if self._options.is_exclusive and call.tool in PARAMETERS and self.event.tool != "view_image":
            return Decision(call, (_EXCLUSIVE,), _EXCLUSIVE.reason), None
        asking = engine.admit(call)
        try:
            question: Question | None = next(asking)
        except StopIteration as done:
            decision, question = done.value, None
        asking.close()
        if question:
            decision = engine.claim(Decision(question.call, question.findings))
        if not decision.refusal and time.monotonic() > self._line.deadline:
            return decision._replace(refusal=_OVERRUN), None
        return decision, question

    def _with_rewrite(self, outcome: Outcome, calls: list[Call], final: list[Call]) -> Outcome:
        if final == calls:
            return outcome
        rewrite = self.client.rewrite
        outcome.new_input = rewrite(self.event._replace(calls=tuple(calls)), final) if rewrite else None
        if outcome.new_input is not None:
            return outcome
        corrected = [
            f"{new.tool} {json.dumps(new.input, ensure_ascii=False)}" + f" in {new.cwd}" * (new.cwd != old.cwd)
            for old, new in zip(calls, final, strict=True)
            if new != old
        ]
        why = f"The call was corrected, and {self.client.title} cannot take a correction to this tool."
        return Outcome("deny", "\n".join([f"BLOCKED: {why} Send it again as:", *corrected]))

    def _permission(self, calls: list[Call]) -> Outcome:
        answers = []
        for call in calls if any(hook.event == "PermissionRequest" for hook in self._policy.hooks) else ():
            engine = self._engine(self._policy)
            decision, is_approved = engine.request_permission(call)
            self._finish(engine, decision, {"outcome": "refused" if decision.refusal else "passed"})
            if decision.refusal:
                return Outcome("deny", decision.explain())
            answers += [decision.call] if is_approved else []
        return (
            self._with_rewrite(Outcome("approve"), calls, answers)
            if answers and len(answers) == len(calls)
            else Outcome()
        )

    def _after(self, calls: list[Call]) -> Outcome:
        outcome, event = Outcome(), self.event
        # A client with an event for failures has said which this is.
        failed = event.name != AFTER if "PostToolUseFailure" in self.client.events else None
        for call, result in zip(calls, event.results, strict=True):
            engine = self._engine(self._policy)
            shaping = engine.shape(call, result, event.fields.get("duration_ms", 0), failed=failed)
            try:
                # Nothing is yielded, since the client cannot ask about an output.
                next(shaping)
            except StopIteration as done:
                outcome.new_output = done.value if done.value.data != result.data else outcome.new_output
            if outcome.new_output and not (self.client.replaces_output and event.name == AFTER):
                outcome.new_output = None
                unable = f"A hook changed this tool's output, but {self.client.title} shows it as it was."
                engine.trace.note("warnings", f"{unable} The safe_* tools would show the change.")
            self._finish(engine, Decision(call), {"outcome": "done"})
        revealing = self._caller.revealing & {self._mark(call) for call in calls}
        self._caller.revealing -= revealing
        if self.client.replaces_output and event.name == AFTER and not revealing:
            shown = outcome.new_output or event.results[0]
            if (hidden := self._engine(self._policy).hide(shown.data)) != shown.data:
                outcome.new_output = Result(hidden)
        return outcome

    def _mark(self, call: Call) -> str:
        """What tells a call again at the event after it."""
        subject = [call.input.get(key) for key in ("command", "file_path", "pattern")]
        return name_for(json.dumps([self.event.fields.get("tool_use_id"), *subject]))

    def _other(self, calls: list[Call]) -> Outcome:
        engine, name = self._engine(self._policy), self.event.name
        about_tool = {"tool_name": calls[0].tool, "tool_input": calls[0].input} if calls else {}
        findings = engine.fire(name, self.event.fields | about_tool)
        blocks = bool(findings) and name in self.client.blocked_events
        for finding in findings if not blocks else ():
            engine.trace.note("warnings", f"{self.client.title} cannot be stopped at {name}, but: {finding.reason}")
        if name == "Stop":
            self._report_drift(engine)
        reason = "\n".join(finding.reason for finding in findings) if blocks else ""
        decision = Decision(Call(name, {}, self._project.root), tuple(findings), reason)
        self._finish(engine, decision, {"outcome": "refused" if blocks else "done"})
        return Outcome("deny", reason) if blocks else Outcome()

    def _report_drift(self, engine: Engine) -> None:
        checks = [check for check in self._policy.checks if check.event == "on_stop"]
        if checks and all(check.spec.get("project_check", True) for check in checks):
            from mcp_augment.install.wired import drift

            if lines := drift(self._project, self._policy):
                engine.trace.note("context", "\n".join(["The clients' files have drifted; tell the user.", *lines]))

    def _finish(self, engine: Engine, decision: Decision, ending: Json, *, logs: bool = False) -> None:
        """Take a call's remarks, and log it if it was judged or anything of the user's ran."""
        trace = engine.trace
        if trace.stop_reason is not None:
            self._stop_reason = trace.stop_reason
            trace.note("context", f"A hook asks you to stop now and hand back to the user. {trace.stop_reason}".strip())
        if logs or trace.hooks or decision.findings:
            ending = {"event": self.event.name, **ending, "ms": round((time.monotonic() - self._started) * 1000, 1)}
            engine.log(decision.call.tool, decision, ending)
        self.notes += [(kind, engine.hide(text)) for kind, text in trace.notes()]


def _asking(question: Question) -> str:
    lines = [finding.explain() for finding in question.findings]
    if question.original != question.proposal:
        lines.append(" ".join(filter(None, ("A hook proposes this change.", question.title, question.instructions))))
    return "\n".join(lines) or "A hook wants a person to confirm this."
