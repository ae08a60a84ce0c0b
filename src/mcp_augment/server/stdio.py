"""Serving one client over stdin and stdout."""

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import suppress

from mcp_augment.server.app import GuardedServer
from mcp_augment.server.shortcut import Shortcut
from mcp_augment.system.storage import write_all

# Two texts at their limit, with every character escaped.
_MAX_LINE_BYTES = 130_000_000


class _Pipes:
    """The client's two pipes, as the SDK reads and writes them. Nothing else in the process can reach them."""

    def __init__(self, server: GuardedServer) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._writing = threading.Lock()
        self._shortcut = Shortcut(server, self._send)

    def _send(self, data: bytes) -> None:
        # A client that has stopped reading is about to close our input too.
        with self._writing, suppress(BrokenPipeError):
            write_all(self._output, data)

    def _read(self, loop: asyncio.AbstractEventLoop, lines: "asyncio.Queue[str]") -> None:
        try:
            with open(self._input, "rb") as pipe:
                while line := pipe.readline(_MAX_LINE_BYTES):
                    if len(line) == _MAX_LINE_BYTES:
                        while line and not line.endswith(b"\n"):
                            line = pipe.readline(1 << 20)
                        line = b"a message that is too long\n"
                    if not self._shortcut.takes(line):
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
        self._shortcut.sees(line)
        await asyncio.to_thread(self._send, line.encode())

    async def flush(self) -> None:
        pass


def serve_stdio(server: GuardedServer) -> None:
    def leave() -> None:
        server.close()
        os._exit(0)

    async def serve() -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, leave)
        try:
            await server.run_on(_Pipes(server))
        finally:
            server.close()

    asyncio.run(serve())
