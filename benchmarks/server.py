"""The stdio server beside unguarded ones: file tools, a shell command, and the start.

python -m benchmarks.server
"""

import itertools
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from benchmarks.harness import FILESYSTEM_SERVER, interleave, npm_program, report
from tests.conftest import outside_temp
from tests.scratch import PROGRAM, Scratch

EMPTY = "from mcp.server.mcpserver import MCPServer\nserver = MCPServer('bare')\n"
BARE_BASH = """
import asyncio
@server.tool(structured_output=False)
async def bash(command: str) -> str:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec("bash", "-c", command, stdout=pipe, stderr=pipe)
    return (await child.communicate())[0].decode()
"""
TEXT = "".join(f"const value{n:03} = compute({n:03}, 'some ordinary text');\n" for n in range(80))[:4090]


class Server:
    """The least client there can be, so that its own time hides nothing."""

    def __init__(self, argv: Sequence[str], scratch: Scratch) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(argv, cwd=scratch.root, env=scratch.env, **pipes)
        self._ids = itertools.count()
        info = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info})
        self._send({"method": "notifications/initialized"})
        self.request("tools/list", {})

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._send({"id": next(self._ids), "method": method, "params": params})
        while "result" not in (reply := json.loads(self.process.stdout.readline())):
            assert "method" in reply, reply
        return reply["result"]

    def call(self, tool: str, **arguments: Any) -> None:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result

    def close(self) -> None:
        with self.process:
            self.process.kill()


def compare_calls(scratch: Scratch, stack: ExitStack) -> list[bool]:
    programs = (
        [*PROGRAM, "serve"],
        [npm_program(*FILESYSTEM_SERVER), str(scratch.root)],
        [sys.executable, "-c", f"{EMPTY}{BARE_BASH}server.run()"],
    )
    ours, files, bare = servers = [Server(argv, scratch) for argv in programs]
    for server in servers:
        stack.callback(server.close)
    mine, theirs = str(scratch / "src/ours.js"), str(scratch / "src/theirs.js")
    count = itertools.count(100_000)
    flips = [itertools.cycle([("value007", "VALUE007"), ("VALUE007", "value007")]) for _ in range(2)]
    work = {
        "safe_write of 4 KB": (
            lambda: ours.call("safe_write", file_path=mine, content=f"{TEXT}{next(count)}"),
            lambda: files.call("write_file", path=theirs, content=f"{TEXT}{next(count)}"),
            2.5,
        ),
        "safe_edit of 4 KB": (
            lambda: ours.call(
                "safe_edit", file_path=mine, **dict(zip(("old_string", "new_string"), next(flips[0]), strict=True))
            ),
            lambda: files.call(
                "edit_file", path=theirs, edits=[dict(zip(("oldText", "newText"), next(flips[1]), strict=True))]
            ),
            2.5,
        ),
        "safe_read of 4 KB": (
            lambda: ours.call("safe_read", file_path=mine),
            lambda: files.call("read_text_file", path=theirs),
            2.5,
        ),
        "safe_bash of echo hi": (
            lambda: ours.call("safe_bash", command="echo hi"),
            lambda: bare.call("bash", command="echo hi"),
            1.5,
        ),
    }
    met = []
    for label, (our_work, their_work, target) in work.items():
        times = interleave({"ours": our_work, "theirs": their_work}, 500, warm_up=50)
        met.append(report(label, times["ours"], times["theirs"], target))
    return met


def compare_starts(scratch: Scratch) -> bool:
    programs = {"ours": [*PROGRAM, "serve"], "theirs": [sys.executable, "-c", f"{EMPTY}server.run()"]}
    times = interleave(
        {name: lambda argv=argv: Server(argv, scratch).close() for name, argv in programs.items()}, 20, 1
    )
    return report("Start to the first tools/list", times["ours"], times["theirs"], 1.15)


def main() -> bool:
    with outside_temp() as base, ExitStack() as stack:
        scratch = Scratch(base).with_unsaved_work()
        scratch.write(
            ".env", "PORT=3000\n" + "".join(f"SERVICE{n}_KEY=k{n}Zr2LmX9vB4nT8wK3sD6fH1jP5\n" for n in range(5))
        )
        scratch.configure("preset: recommended")
        return all([*compare_calls(scratch, stack), compare_starts(scratch)])


if __name__ == "__main__":
    sys.exit(not main())
