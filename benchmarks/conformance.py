"""The protocol's own checkers: the conformance scenarios that apply, and the inspector's strict check of the schemas.

python -m benchmarks.conformance

Both need Node 22.19 or later.
"""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from benchmarks.harness import npm_program
from tests.conftest import outside_temp
from tests.over_http import TOKEN, http_server
from tests.scratch import Scratch

CONFORMANCE = "@modelcontextprotocol/conformance@0.1.16"
INSPECTOR = "@modelcontextprotocol/inspector@2.12.0"
# The others need the suite's own tools, or features that we do not offer. None knows the 2026-07-28 protocol.
SCENARIOS = ("server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection")
ERAS = ("legacy", "modern")
STRICT = ("--strict", "--connect-timeout", "90000")
USUAL_TOOLS = 17


def show(label: str, is_met: bool, detail: str, output: str) -> bool:
    print(f"{label:<52}{'passed' if is_met else 'FAILED'}   {detail}", flush=True)
    if not is_met:
        print(output[-3000:])
    return is_met


def run(argv: Sequence[str], scratch: Scratch) -> subprocess.CompletedProcess[str]:
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(argv, cwd=scratch.temp, env=scratch.env, check=False, **options)


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int) -> None:
    """Pass a connection on with the token, which the suite cannot send. A foreign Host or Origin stays as it is."""
    own_port = writer.get_extra_info("sockname")[1]
    replies, server = await asyncio.open_connection("127.0.0.1", port)

    async def forward() -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).replace(b"127.0.0.1:%d" % own_port, b"127.0.0.1:%d" % port)
                server.write(head[:-2] + f"Authorization: Bearer {TOKEN}\r\n\r\n".encode())
                if length := re.search(rb"(?im)^content-length: *(\d+)", head):
                    server.write(await reader.readexactly(int(length[1])))
                elif re.search(rb"(?im)^transfer-encoding: *chunked", head):
                    server.write(await reader.readuntil(b"\r\n0\r\n\r\n"))
        server.close()

    forwarding = asyncio.create_task(forward())
    # A stream that the suite left open is cancelled at the end, which Python 3.11 would report as a crash.
    with suppress(ConnectionError, asyncio.CancelledError):
        while data := await replies.read(1 << 16):
            writer.write(data)
    writer.close()
    forwarding.cancel()
    server.close()


async def check_scenarios(scratch: Scratch, port: int) -> list[bool]:
    program, met = npm_program(CONFORMANCE, "conformance"), []
    async with await asyncio.start_server(lambda *ends: relay(*ends, port), "127.0.0.1", 0) as proxy:
        url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}/mcp"
        for name in SCENARIOS:
            done = await asyncio.to_thread(run, [program, "server", "--url", url, "--scenario", name], scratch)
            counts = re.search(r"Passed: [1-9]\d*/\d+, 0 failed, 0 warnings", done.stdout)
            is_met = done.returncode == 0 and counts is not None
            met.append(show(f"  {name}", is_met, counts[0] if counts else "", done.stdout + done.stderr))
    return met


def check_schemas(scratch: Scratch, port: int, *, has_toolsets: bool) -> list[bool]:
    program, met = npm_program(INSPECTOR, "mcp-inspector"), []
    scratch.script("serve.sh", f'exec "{sys.executable}" -P -m mcp_augment serve --project "{scratch.root}"')
    targets = {
        "stdio": [str(scratch / "serve.sh")],
        "HTTP": [f"http://127.0.0.1:{port}/mcp", "--header", f"Authorization: Bearer {TOKEN}"],
    }
    for transport, target in targets.items():
        for era in ERAS:
            done = run([program, "--cli", *target, "--protocol-era", era, "--method", "tools/list", *STRICT], scratch)
            tools = 0 if done.returncode else len(json.loads(done.stdout)["tools"])
            # A mere warning leaves the exit status at 0, and shows only on stderr.
            is_met = (tools > USUAL_TOOLS if has_toolsets else tools == USUAL_TOOLS) and not done.stderr.strip()
            met.append(show(f"  Strict schemas, {transport}, {era}", is_met, f"{tools} tools", done.stderr))
    return met


def main() -> bool:
    met = []
    for config in ("preset: recommended", "toolsets: [search, tmux]"):
        print(config)
        with outside_temp() as base:
            scratch = Scratch(base)
            scratch.configure(config)
            with http_server(scratch, MCP_AUGMENT_TOKEN=TOKEN) as port:
                met += asyncio.run(check_scenarios(scratch, port))
                met += check_schemas(scratch, port, has_toolsets="toolsets" in config)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
