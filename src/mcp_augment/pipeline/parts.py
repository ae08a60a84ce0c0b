"""One call of a tool use, and its audit record."""

import re
import time

from mcp_augment.audit import writing
from mcp_augment.clients.caller import Caller
from mcp_augment.core import Call, Decision, Json, Result, StateError
from mcp_augment.pipeline.context import CallContext

NOT_LOGGED = "This call was not logged"


class CallPart:
    def __init__(self, context: CallContext, call: Call, tool: str = "") -> None:
        self.context = context
        self.decision = Decision(call)
        """Kept up to date, so that the audit record is right however the call ends."""
        self.is_judged = False
        self.begun: Json = {}
        """The record as an earlier event left it."""
        self.started = self.run_started = time.monotonic()
        self._tool = tool

    def run_ms(self) -> int:
        """How long the tool itself took."""
        caller = self.context.caller
        if caller.is_native:
            return int(caller.event_fields.get("duration_ms") or 0)
        return round((time.monotonic() - self.run_started) * 1000)

    @property
    def is_worth_logging(self) -> bool:
        """Every call is logged. So is any other event of a native hook that something of the user's saw."""
        is_seen = self.begun or self.context.trace.hooks or self.decision.findings
        return bool(not self.context.caller.is_native or self.is_judged or is_seen)

    def record(self, ending: Json) -> Json:
        context, decision, caller = self.context, self.decision, self.context.caller
        ending = {"event": caller.event, **ending} if caller.is_native else dict(ending)
        if not caller.is_native and (shared := context.session.id) != caller.session_id:
            ending["client_session"] = shared
        if decision.refusal:
            ending |= {"reason": decision.refusal} | (
                {} if ending["outcome"] == "cancelled" else {"outcome": "refused"}
            )
            ending.pop("error", None)
        ending["ms"] = round((time.monotonic() - self.started) * 1000, 1)
        tool = self._tool or decision.call.tool
        record = writing.make_record(tool, decision, context.trace, caller, context.project, ending, context.hide)
        if not self.begun:
            return record
        # The call may have brought new secrets to light.
        return writing.completed(self.begun | {"input": context.hide(self.begun["input"])}, record)

    def log(self, ending: Json) -> None:
        """Write the audit record. A failure to is a warning."""
        if not self.is_worth_logging:
            return
        try:
            writing.append(self.context.project, self.record(ending), self.context.policy.logging)
        except StateError as error:
            self.context.trace.note("warnings", f"{NOT_LOGGED}: {error}.")


def ending_of(result: Result, caller: Caller) -> Json:
    """How a tool ended, for the audit record. A command that ran and failed is `done`, with its exit code."""
    data = result.data
    ending: Json = {"outcome": "failed" if data.get("error") or "withheld" in data else "done"}
    if data.get("error") == "Command cancelled":
        ending["outcome"] = "cancelled"
    # An error's later lines may quote a file. So may any line of a client's own.
    if data.get("error") and not caller.is_native:
        ending["error"] = str(data["error"]).partition("\n")[0]
    if isinstance(code := data.get("exit_code"), int):
        # Claude Code gives the code of a failed command only at the start of its output.
        said = re.match(r"Exit code (\d{1,3})\b", str(data.get("stdout"))) if code and caller.is_native else None
        ending["exit_code"] = int(said[1]) if said else code
    return ending | ({"backend": data["backend"]} if "backend" in data and not caller.is_native else {})
