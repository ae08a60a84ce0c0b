"""The server's way through the pipeline: begin the call, carry it out, and finish it."""

from collections.abc import Callable
from functools import partial

from mcp_augment.core import Asking, Call, CallError, Result
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools import responses, shell
from mcp_augment.tools.tool import Response, ToolCall


def run_guarded(job: ToolCall, call: Call, operation: Callable[[Call, CallContext], Result]) -> Asking[Response]:
    """`operation` gets exactly what was last judged. It raises CallError."""
    job.decision = job.decision._replace(call=call)
    yield from job.guarded.begin(partial(shell.obstacles, job.context), job.check_not_cancelled)
    if job.decision.refusal:
        return responses.refusal(job.decision)
    try:
        result = operation(job.decision.call, job.context)
    except CallError as error:
        result = Result({"error": str(error)})
    return (yield from respond(job, result))


def respond(job: ToolCall, result: Result) -> Asking[Response]:
    # The operation is done, so its hooks run even if the client has stopped waiting.
    job.context.cancelled = lambda: job.context.caller.has_left
    (shown,) = yield from job.guarded.finish([result])
    return responses.success(job.decision.call, shown, job.project, job.guarded.undo_reports)
