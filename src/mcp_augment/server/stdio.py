"""Serving one client over stdin and stdout."""

import asyncio
import os
import select
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from mcp.server.stdio import stdio_server

from mcp_augment.server.app import GuardedServer
from mcp_augment.system.storage import write_all

# Room for the two texts of a `safe_edit` at their limit, with every character escaped.
_MAX_LINE_BYTES = 130_000_000
# A pipe takes this much without waiting for its reader, so the hand-over to a thread can be saved.
_SMALL_REPLY_BYTES = 16_000


class _Pipes:
    """The client's two pipes, for the SDK's transport, whose own reader puts no limit on the length of a line.

    Descriptors 0 and 1 are pointed elsewhere, so that no `print` and no child process can damage the protocol.
    """

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def _read(self, loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[str]) -> None:
        try:
            with open(self._input, "rb") as pipe:
                while line := pipe.readline(_MAX_LINE_BYTES):
                    if len(line) == _MAX_LINE_BYTES:
                        while line and not line.endswith(b"\n"):
                            line = pipe.readline(1 << 20)
                        # This is not JSON, so the SDK answers with a parse error.
                        line = b"a message that is too long\n"
                    loop.call_soon_threadsafe(lines.put_nowait, line.decode("utf-8", "replace"))
        finally:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(lines.put_nowait, "")

    async def __aiter__(self) -> AsyncIterator[str]:
        lines: asyncio.Queue[str] = asyncio.Queue()
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(), lines), daemon=True).start()
        while line := await lines.get():
            yield line

    async def write(self, line: str) -> None:
        # A client that has stopped reading is about to close our input too, which ends the server cleanly.
        with suppress(BrokenPipeError):
            if len(data := line.encode()) <= _SMALL_REPLY_BYTES and select.select([], [self._output], [], 0)[1]:
                write_all(self._output, data)
            else:
                await asyncio.to_thread(write_all, self._output, data)

    async def flush(self) -> None:
        pass


def serve_stdio(server: GuardedServer) -> None:
    """Serve until stdin closes or a signal asks us to end."""

    def leave() -> None:
        server.close()
        os._exit(0)

    async def serve() -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, leave)
        pipes: Any = _Pipes()
        try:
            async with stdio_server(pipes, pipes) as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
        finally:
            server.close()

    asyncio.run(serve())
