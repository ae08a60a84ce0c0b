"""Runs the synchronous pipeline in threads, so that the event loop stays free."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from mcp.server.context import ServerRequestContext

from mcp_augment.core import Answer, Asking, Question
from mcp_augment.tools.tool import Response

# Threads start only as they are needed. A small pool would let slow commands hold up quick reads.
_MAX_THREADS = 512
_PROGRESS_SECONDS = 1.0
_QUICK_CALL_SECONDS = 0.004

RequestContext = ServerRequestContext[Any, Any]
_T = TypeVar("_T")


class Workers(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(_MAX_THREADS, "mcp-augment")
        self.is_closing = False
        """Once this is set, every call counts as cancelled."""


async def wait_with_progress(
    future: Future[_T] | asyncio.Future[_T], context: RequestContext, doing: str = "running"
) -> _T:
    """The future's result. Meanwhile the client gets progress notifications, so that it goes on waiting."""
    if future.done():
        return future.result()
    waiting = asyncio.wrap_future(future)
    while not (await asyncio.wait([waiting], timeout=_PROGRESS_SECONDS))[0]:
        # The protocol wants a number that only rises, and one request can wait several times. The clock is one.
        await context.session.report_progress(round(time.monotonic(), 3), None, f"Still {doing}")
    return waiting.result()


class RunningCall:
    """One call on its way through the pipeline. `begin` is given a function that says whether it is cancelled."""

    def __init__(self, workers: Workers, begin: Callable[[Callable[[], bool]], Asking[Response]]) -> None:
        self._workers = workers
        self._is_cancelled = False
        self._pipeline = begin(lambda: self._is_cancelled or workers.is_closing)

    async def advance(self, answer: Answer | None, context: RequestContext) -> Question | Response:
        """Run to the next question or to the end. If the request is cancelled meanwhile, so is the call."""
        running = self._workers.submit(self._send, answer)
        # Most calls are over sooner than the event loop could be woken to hear of it.
        with suppress(TimeoutError):
            return running.result(_QUICK_CALL_SECONDS)
        try:
            return await wait_with_progress(running, context)
        except BaseException:
            self._is_cancelled = True
            running.add_done_callback(lambda _: self.abandon())
            raise

    def _send(self, answer: Answer | None) -> Question | Response:
        try:
            return next(self._pipeline) if answer is None else self._pipeline.send(answer)
        except StopIteration as stop:
            response: Response = stop.value
            return response

    def abandon(self) -> None:
        """Give up a call that is waiting on a question. No answer can make it run afterwards."""
        self._is_cancelled = True
        with suppress(ValueError):
            self._pipeline.close()
