"""The steps of every call that is judged and then carried out."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from mcp_augment.core import Asking, Call, Result
from mcp_augment.core.errors import CallError
from mcp_augment.pipeline.engine import Engine
from mcp_augment.tools import responses, shell, undo
from mcp_augment.tools.tool import Job, Response


def guarded(job: Job, call: Call, operation: Callable[[Call, Engine], Result]) -> Asking[Response]:
    """Judge a call, carry out what was last judged, and let hooks shape the result. `operation` raises CallError."""
    engine = job.engine
    job.decision = decision = yield from engine.admit(call, partial(shell.obstacles, engine))
    if decision.refusal:
        return responses.refusal(decision)
    if engine.cancelled():
        raise CallError("cancelled before it ran")
    # What a formatter hook does to the file is part of the same step.
    with undo.recorded(decision.call, engine) as undo_keys:
        started = time.monotonic()
        with engine.watching_secrets() if call.tool == "Bash" else nullcontext():
            try:
                result = operation(decision.call, engine)
            except CallError as error:
                result = Result({"error": str(error)})
        result = yield from shaped(engine, decision.call, result, started)
    return responses.success(decision.call, result, job.project, undo_keys)


def shaped(engine: Engine, call: Call, result: Result, started: float) -> Asking[Result]:
    # The operation is done, so its hooks run even if the client has stopped waiting.
    engine.cancelled = lambda: engine.caller.has_left
    return (yield from engine.shape(call, result, round((time.monotonic() - started) * 1000)))
