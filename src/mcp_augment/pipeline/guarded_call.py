"""The life of one use of a tool. Both doors go through it, and do nothing to a call but translate it.

    begin     user hooks -> rules and guards -> ask -> take leases -> note the secrets -> checkpoint
              -> prove what the verdict took undo to keep -> store the call as open
      the tool runs: by the MCP server, or by the client
    finish    user hooks and checks -> close the undo step -> mask -> one audit record

The server calls both on one object. The native hook gets two events, perhaps in two processes: `begin` then stores
what `finish` needs, and the second event starts with `resume`.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from mcp_augment.audit import open_calls
from mcp_augment.core import VERDICTS, Asking, Call, Decision, Finding, Json, Result, StateError, in_force, strictest
from mcp_augment.core.caching import cached_property
from mcp_augment.pipeline import handover, undo_steps
from mcp_augment.pipeline.admission import Obstacles, admit, admit_again, no_obstacles
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.parts import CallPart, ending_of
from mcp_augment.pipeline.results import shape
from mcp_augment.pipeline.session_events import warn_of_masking_limits, warn_of_unread_code
from mcp_augment.undo.recorder import UndoRecorder
from mcp_augment.undo.reports import StepReport

_T = TypeVar("_T")


class GuardedCall:
    def __init__(self, context: CallContext, calls: Sequence[Call], *, tool: str = "") -> None:
        """A patch to several files is several `calls`, which run or are refused together. `tool` is for the log."""
        self.context = context
        self.parts = [CallPart(context.sibling() if i else context, call, tool) for i, call in enumerate(calls)]
        self.undo_reports: list[StepReport] = []
        """After `finish`: what undo has to say."""
        self.recorders: list[UndoRecorder] = []
        self._open: open_calls.OpenCall | None = None
        self._resumed: list[Call] = []
        self._is_closed = False

    @property
    def calls(self) -> list[Call]:
        """As hooks and the person have left them."""
        return [part.decision.call for part in self.parts]

    @property
    def _key(self) -> str:
        """The name under which a native call is stored between its two events. The server needs none."""
        return handover.key_for(self.context.caller, self.calls) if self.context.caller.is_native else ""

    @property
    def refusals(self) -> list[Decision]:
        return [part.decision for part in self.parts if part.decision.refusal]

    def begin(self, obstacles: Obstacles = no_obstacles, last_check: Callable[[], str] = lambda: "") -> Asking[None]:
        """All that comes before the tool runs. It may run if there are no `refusals` afterwards.

        `last_check` gives the door's own reason to refuse a call that has been let through, such as a lack of time.
        """
        yield from self._admit(obstacles, last_check)
        if self.refusals:
            return
        if failure := self._open_undo_step(self.calls):
            yield from self._admit_without_undo(failure)
        if not self.refusals:
            warn_of_unread_code(self.context, self.calls[0])
            self._store_as_open(self.calls)

    def _admit_without_undo(self, failure: str) -> Asking[None]:
        while self.recorders:
            self.recorders.pop().withdraw()
        for part in self.parts:
            if part.context.promised and not self.refusals:
                part.context.session.failure = failure
                part.decision = yield from admit_again(part.context, part.decision)
        if self.refusals:
            self.context.controls.release(*self.calls)
        else:
            self._open_undo_step(self.calls)

    def _admit(self, obstacles: Obstacles, last_check: Callable[[], str]) -> Asking[None]:
        for part in self._worst_first():
            part.decision = yield from admit(part.context, part.decision.call, obstacles)
            part.is_judged = True
            # If nobody could be asked, the other parts' questions are queued too, so that one retry can pass.
            if part.decision.refusal and [each["action"] for each in part.context.trace.answers] != ["nobody"]:
                break
        if not self.refusals and (reason := last_check()):
            self.parts[0].decision = self.parts[0].decision._replace(refusal=reason)
        awaits_answer = any(part.decision.awaits_answer for part in self.parts)
        for part in self.parts:
            if not self.refusals:
                part.decision = claim(part.context, part.decision, only_checks=awaits_answer)

    def _worst_first(self) -> list[CallPart]:
        """So that nobody is asked about one part when another is refused."""
        if len(self.parts) == 1:
            return self.parts
        verdicts = {part: strictest(part.context.judge(part.decision.call).findings) for part in self.parts}
        return sorted(self.parts, key=lambda part: -VERDICTS.index(verdicts[part]))

    def refuse(self, *findings: Finding) -> None:
        """Refuse the call for a reason of the door's own, in place of `begin`."""
        self.parts[0].decision = Decision(self.calls[0], findings, findings[0].reason)
        self.parts[0].is_judged = True

    def prepare(self, calls: Sequence[Call]) -> None:
        """The second half of `begin`. A terminal does this for each command that one tool use submits."""
        self._open_undo_step(calls)
        self._store_as_open(calls)

    def _open_undo_step(self, calls: Sequence[Call]) -> str:
        """Gives the reason if undo has not kept what a verdict took it to."""
        context, promised = self.context, [loss for part in self.parts for loss in part.context.promised]
        if context.is_masking:
            # A command may print a secret file and then rewrite it, so its values are learnt first.
            context.redactor.refresh(at_once=context.runs_a_command(calls))
        if recorder := undo_steps.open_step(context, calls, self._key, promised):
            self.recorders.append(recorder)
            return recorder.broken_promise
        return "undo does not record this call" if promised else ""

    def _store_as_open(self, calls: Sequence[Call]) -> None:
        context = self.context
        if self._key:
            handover.store(context, self._key, self.parts, self.reveals_secret)
        elif not self._open and (context.policy.hooks or any(call.tool != "Read" for call in calls)):
            # A plain read is over in a moment, and leaves no trace to explain. `close` reports a log that fails.
            with suppress(StateError):
                records = [part.record({"outcome": "unfinished"}) for part in self.parts]
                self._open = open_calls.store_locked(
                    context.project, context.trace.call_id, records, context.policy.logging
                )
        self.parts[0].run_started = time.monotonic()

    def resume(self) -> None:
        """Take up the call that `begin` stored at an earlier event. If there is none, `finish` does without."""
        self._open, self.reveals_secret = handover.restore(self.context, self._key, self.parts)
        if recorder := undo_steps.resume_step(self.context, self._key):
            self.recorders.append(recorder)
        if self.context.controls and any(part.decision.awaits_answer for part in self.parts):
            # That the tool ran is all that the client tells of its question. So only now is a rate limit charged.
            for part in self.parts:
                self.context.controls.claim(part.decision.call, part.context.steps(part.decision.call))
        self._resumed = self.calls

    def finish(
        self, results: Sequence[Result], *, failed: bool | None = None, client_that_cannot_mask: str = ""
    ) -> Asking[list[Result]]:
        """All that comes after the tool. Gives what the agent may see of each part's result.

        `client_that_cannot_mask` is one that shows the results as they are. The agent is then warned of a secret.
        """
        if self.context.is_masking and self.context.runs_a_command(self.calls):
            # A command may make a secret file and print it.
            self.context.redactor.refresh(at_once=True)
        shaped = []
        # The undo step is still open, so that what a formatter hook does to the file is part of it.
        for part, result in zip(self.parts, results, strict=True):
            shaped.append((yield from shape(part.context, part.decision.call, result, part.run_ms(), failed)))
        self._close_undo_steps()
        shown = [each._replace(data=self.hide(each.data)) for each in (results if client_that_cannot_mask else shaped)]
        warn_of_masking_limits(self.context)
        if client_that_cannot_mask:
            self._warn_of_unchanged(results, shaped, shown, client_that_cannot_mask)
        self.close(*(ending_of(result, self.context.caller) for result in shaped))
        return list(results) if client_that_cannot_mask else shown

    def _warn_of_unchanged(
        self, results: Sequence[Result], shaped: Sequence[Result], masked: Sequence[Result], client: str
    ) -> None:
        trace, given = self.context.trace, [result.data for result in results]
        if [result.data for result in shaped] != given:
            unable = f"A hook changed this tool's output, but {client} shows it as it was."
            trace.note("warnings", f"{unable} The safe_* tools would show the change.")
        if [result.data for result in masked] != given:
            unable = f"This output holds a secret, which {client} does not let us mask here."
            trace.note("warnings", f"{unable} Do not repeat it, and tell the user.")

    def _close_undo_steps(self) -> None:
        while self.recorders:
            recorder, caller = self.recorders.pop(), self.context.caller
            if caller.does_chores_later and recorder.put_off_finish():
                self.context.afterwards.append(recorder.finish_later)
            else:
                self.undo_reports.append(recorder.finish())
            if caller.does_chores_later:
                self.context.afterwards.append(recorder.tidy)
            else:
                recorder.tidy()
            if caller.is_native and recorder.is_incomplete:
                self.context.afterwards.append(partial(undo_steps.take_first_checkpoint, self.context))

    def close(self, *endings: Json) -> None:
        """Give back what the call holds, and write its audit record. Only the first time counts.

        `finish` does this. A door does it for a call that ends any other way, with one ending for all parts.
        """
        if self._is_closed:
            return
        self._is_closed = True
        self._close_undo_steps()
        self.context.controls.release(*self._resumed)
        for part, ending in zip(self.parts, endings * len(self.parts), strict=False):
            part.log(ending)
        if self._open:
            self._open.remove()

    @cached_property
    def reveals_secret(self) -> bool:
        return any(part.context.reveals_secret(part.decision) for part in self.parts)

    def hide(self, value: _T) -> _T:
        """A text or a JSON value as the agent may see it in this call's result."""
        return value if self.reveals_secret else self.context.hide(value)


def claim(context: CallContext, decision: Decision, *, only_checks: bool = False) -> Decision:
    """Take the leases and rate tokens for a call that was let through, or refuse it. Its warnings are then passed on.

    While the client is still asking, nothing is taken: we are never told of a no, so it would not be given back.
    """
    call = decision.call
    if decision.refusal:
        return decision
    if context.controls and (refusal := context.controls.claim(call, context.steps(call), only_checks=only_checks)):
        return Decision(call, (refusal, *decision.findings), refusal.reason)
    # The client's question shows the warnings already.
    for finding in in_force(decision.findings) if not decision.awaits_answer else ():
        if finding.verdict == "warn":
            context.trace.note("warnings", finding.explain())
    return decision
