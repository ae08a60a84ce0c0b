import asyncio
import http.client
import json
import socket
import stat
from contextlib import closing

import pytest

from mcp_augment.system.state import http_token
from tests.over_http import TOKEN, http_server, with_client
from tests.scratch import Scratch, is_alive, wait_until
from tests.wire import read_pid


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("http"))
    with http_server(scratch, MCP_AUGMENT_TOKEN=TOKEN) as port:
        yield port, scratch


def status_of(port, **headers):
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening})
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        connection.request("POST", "/mcp", body, usual | headers)
        with connection.getresponse() as response:
            return response.status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": f"Bearer {TOKEN}"}, 200),
        ({"Authorization": f"bearer {TOKEN}", "Host": "localhost:PORT", "Origin": "http://localhost:PORT"}, 200),
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Authorization": f"Bearer {TOKEN}", "Host": "example.com:PORT"}, 421),
        ({"Authorization": f"Bearer {TOKEN}", "Origin": "https://example.com"}, 403),
        ({"Authorization": f"Bearer {TOKEN}", "Origin": "http://localhost:3000"}, 403),
        ({"Authorization": f"Bearer {TOKEN}", "Origin": "null"}, 403),
    ],
)
def test_only_a_local_client_with_the_token_gets_in(site, headers, status):
    port, _ = site
    assert status_of(port, **{name: value.replace("PORT", str(port)) for name, value in headers.items()}) == status


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_calls_are_guarded_and_commands_do_not_get_the_token(site, mode):
    port, scratch = site

    async def work(client):
        refused = await client.call_tool("safe_write", {"file_path": ".env", "content": "x"})
        await client.call_tool("safe_write", {"file_path": mode, "content": "x" * 5_000_000})
        return refused, await client.call_tool("safe_bash", {"command": "env"})

    refused, listing = with_client(port, mode, work)
    assert refused.is_error
    assert not (scratch / ".env").exists()
    assert (scratch / mode).stat().st_size == 5_000_000
    assert "MCP_AUGMENT_AGENT=1" in listing.structured_content["stdout"]
    assert TOKEN not in listing.structured_content["stdout"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_progress_is_sent_and_cancelling_ends_the_command(site, mode):
    port, scratch = site

    async def work(client):
        progressed = asyncio.Event()

        async def on_progress(*_):
            progressed.set()

        arguments = {"command": f"sleep 60 & echo $! > {mode}.pid; wait", "timeout": 90}
        call = asyncio.create_task(client.call_tool("safe_bash", arguments, progress_callback=on_progress))
        await asyncio.wait_for(progressed.wait(), 30)
        sleeper = await asyncio.to_thread(read_pid, scratch / f"{mode}.pid")
        assert is_alive(sleeper)
        call.cancel()
        await asyncio.to_thread(wait_until, lambda: not is_alive(sleeper), 10)

    with_client(port, mode, work)


def test_a_token_is_made_for_each_project_and_kept_private(scratch):
    with http_server(scratch) as port:
        (token,) = scratch.state.glob("projects/*/token")
        assert (stat.S_IMODE(token.stat().st_mode), stat.S_IMODE(scratch.state.stat().st_mode)) == (0o600, 0o700)
        assert status_of(port, Authorization=f"Bearer {token.read_text().strip()}") == 200
        assert status_of(port, Authorization=f"Bearer {http_token(Scratch(scratch.base, 'other').project())}") == 401


def test_a_taken_port_is_one_clear_line(scratch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = scratch.cli("serve", "--http", "--port", port)
    assert (done.returncode, done.stderr) == (1, f"mcp-augment: port {port} is in use; pass another --port\n")
