"""Serving one client over stdin and stdout."""

import asyncio
import os
import signal

from mcp_augment.server.app import GuardedServer


def serve_stdio(server: GuardedServer) -> None:
    def leave() -> None:
        server.close()
        # The SDK's thread that reads stdin cannot be interrupted, and would keep the process alive.
        os._exit(0)

    async def serve() -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, leave)
        try:
            await server.run_stdio_async()
        finally:
            server.close()

    asyncio.run(serve())
