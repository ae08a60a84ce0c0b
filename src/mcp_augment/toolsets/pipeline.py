"""The steps that every toolset's call takes."""

import time
from collections.abc import Callable

from mcp_augment.engine import Engine
from mcp_augment.errors import CallError
from mcp_augment.model import Asking, Call, Json, Result
from mcp_augment.tools import responses
from mcp_augment.tools.tool import Job, Response


def guarded(job: Job, call: Call, operation: Callable[[Call, Engine], Json]) -> Asking[Response]:
    """Judge a call, carry out what was last judged, and let hooks shape the result."""
    engine = job.engine
    job.decision = decision = yield from engine.admit(call)
    if decision.refusal:
        return responses.refusal(decision)
    if engine.cancelled():
        raise CallError("cancelled before it ran")
    started = time.monotonic()
    try:
        data = operation(decision.call, engine)
    except CallError as error:
        data = {"error": str(error)}
    result = yield from shaped(engine, decision.call, data, started)
    return responses.success(decision.call, result, job.project, {})


def shaped(engine: Engine, call: Call, data: Json, started: float) -> Asking[Result]:
    # The operation is done, so its hooks run even if the client has stopped waiting.
    engine.cancelled = lambda: engine.caller.has_left
    return (yield from engine.shape(call, Result(data), round((time.monotonic() - started) * 1000)))


def bounded(arguments: Json, name: str, default: float, least: float, most: float) -> float:
    """A number among the arguments. Raises CallError."""
    value: float = arguments.get(name, default)
    if not least <= value <= most:
        raise CallError(f"{name} must be from {least:g} to {most:g}")
    return value
