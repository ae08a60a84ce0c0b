"""The server over real HTTP, and the SDK's client for it."""

import asyncio
import re
import subprocess
from contextlib import contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.scratch import PROGRAM

TOKEN = "a-token-for-tests"


@contextmanager
def http_server(scratch, **env):
    argv = [*PROGRAM, "serve", "--http", "--port", "0"]
    with subprocess.Popen(argv, cwd=scratch.root, env=scratch.env | env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)/mcp", process.stderr.readline())[1])
        finally:
            process.terminate()
            process.communicate(timeout=30)


def with_client(port, mode, work, **options):
    async def connect():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60) as http,
            Client(
                streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http), mode=mode, **options
            ) as client,
        ):
            return await work(client)

    return asyncio.run(connect())
