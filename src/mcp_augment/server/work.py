"""Drives the synchronous pipeline off the event loop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from mcp.server.mcpserver import Context

from mcp_augment.core import Answer, Asking, Question
from mcp_augment.tools.tool import Response

# Threads start only as they are needed. A small pool would let slow commands hold up quick reads.
_MAX_THREADS = 512
_PROGRESS_SECONDS = 1.0

_T = TypeVar("_T")


class Workers:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MAX_THREADS, "mcp-augment")
        self.is_closing = False

    def start(self, function: Callable[..., _T], *arguments: Any) -> Future[_T]:
        return self._pool.submit(function, *arguments)

    async def wait(
        self, future: "Future[_T] | asyncio.Future[_T]", context: Context[None, Any], doing: str = "running"
    ) -> _T:
        """The future's result. Meanwhile the client gets progress notifications, so that it goes on waiting."""
        if future.done():
            return future.result()
        waiting = asyncio.wrap_future(future)
        while not (await asyncio.wait([waiting], timeout=_PROGRESS_SECONDS))[0]:
            # Progress must only rise, across all the waits of one request.
            await context.report_progress(round(time.monotonic(), 3), None, f"Still {doing}")
        return waiting.result()

    def join(self) -> None:
        self._pool.shutdown()


class Work:
    """One call on its way through the pipeline."""

    def __init__(self, workers: Workers, begin: Callable[[Callable[[], bool]], Asking[Response]]) -> None:
        self._workers = workers
        self._is_cancelled = False
        self._running: Future[Question | Response] | None = None
        self._pipeline = begin(lambda: self._is_cancelled or workers.is_closing)

    def start(self, then: Callable[[Question | Response], None]) -> Future[Question | Response]:
        """Run the first stretch now. `advance` takes it up, unless `then` has dealt with its outcome."""

        def run() -> Question | Response:
            then(step := self._send(None))
            return step

        self._running = self._workers.start(run)
        return self._running

    async def advance(self, answer: Answer | None, context: Context[None, Any]) -> Question | Response:
        """Run to the next question or to the end. If the request is cancelled meanwhile, so is the call."""
        if answer is not None or self._running is None:
            self._running = self._workers.start(self._send, answer)
        try:
            return await self._workers.wait(self._running, context)
        except BaseException:
            self.cancel()
            raise

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._running:
            self._running.add_done_callback(lambda _: self.abandon())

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
