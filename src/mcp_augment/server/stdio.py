"""Serving one client over stdin and stdout."""

import asyncio
import os
import select
import selectors
import signal
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from mcp.server.stdio import stdio_server

from mcp_augment.server.app import GuardedServer
from mcp_augment.system.storage import write_all

# Room for the two texts of a `safe_edit` at their limit, with every character escaped.
_MAX_LINE_BYTES = 130_000_000


class _Pipes:
    """The client's two pipes, for the SDK's transport, whose own reader puts no limit on the length of a line.

    Descriptors 0 and 1 are pointed elsewhere, so that no `print` and no child process can damage the protocol.
    """

    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    async def __aiter__(self) -> AsyncIterator[str]:
        chunks: asyncio.Queue[bytes] = asyncio.Queue()
        loop, line = asyncio.get_running_loop(), bytearray()
        loop.add_reader(self._input, lambda: chunks.put_nowait(self._read()))
        while chunk := await chunks.get():
            for piece in chunk.splitlines(keepends=True):
                line += piece if len(line) < _MAX_LINE_BYTES else b""
                if piece.endswith(b"\n"):
                    # What stands for a line that is too long is not JSON, so the SDK answers with a parse error.
                    yield line.decode("utf-8", "replace") if len(line) < _MAX_LINE_BYTES else "too long\n"
                    line.clear()
        loop.remove_reader(self._input)

    def _read(self) -> bytes:
        try:
            return os.read(self._input, 1 << 16)
        except OSError:
            return b""

    async def write(self, line: str) -> None:
        # A client that has stopped reading is about to close our input too, which ends the server cleanly.
        with suppress(BrokenPipeError):
            rest = memoryview(line.encode())
            # What the pipe takes without waiting is written here, which saves the hand-over to a thread.
            while rest and select.select([], [self._output], [], 0)[1]:
                rest = rest[os.write(self._output, rest[: select.PIPE_BUF]) :]
            if rest:
                await asyncio.to_thread(write_all, self._output, bytes(rest))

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

    # Linux's default selector cannot watch a plain file, which stdin may be.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        runner.run(serve())
