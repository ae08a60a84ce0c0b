"""10,000 mixed calls from 20 HTTP clients at once: what the server holds meanwhile, and one audit record for each.

python -m benchmarks.soak [CALLS]
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.conftest import outside_temp
from tests.over_http import TOKEN
from tests.scratch import PROGRAM, Scratch

CLIENTS = 20
CALLS_A_CONNECTION = 100
SAMPLES = 10
MAX_GROWTH = 1.1
TEXT = "an ordinary line of text\n" * 160
CONFIG = """
rules:
  - {deny: "Bash(echo forbidden *)"}
hooks:
  PreToolUse:
    - matcher: Bash
      hooks: [{type: command, command: "if grep -q objectionable; then echo no >&2; exit 2; fi"}]
"""


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    outcome: str
    says: str = ""


class Usage(NamedTuple):
    resident_mb: float
    descriptors: int
    threads: int
    children: int


def calls_of(client: int) -> Iterator[Call]:
    """Each call of a round names the round, so that its audit record can be told from all others."""
    for number in count():
        name = f"call-{client}-{number}"
        path = {"file_path": f"out/{name}.txt"}
        yield Call("safe_write", path | {"content": f"{TEXT}old {name}"}, "done")
        yield Call("safe_edit", path | {"old_string": "old call", "new_string": "new call"}, "done")
        yield Call("safe_read", path, "done", f"new {name}")
        yield Call("safe_edit", path | {"old_string": "absent", "new_string": ""}, "failed")
        yield Call("safe_bash", {"command": f"echo {name} >> out/{client}.log; echo said"}, "done", "said")
        yield Call("safe_bash", {"command": f"echo forbidden {name}"}, "refused", "BLOCKED")
        yield Call("safe_write", {"file_path": f".env.{name}", "content": "A=1"}, "refused", "Protected file")
        if number % 2:
            yield Call("safe_bash", {"command": f"echo objectionable {name}"}, "refused", "BLOCKED")
        else:
            yield Call("safe_bash", {"command": f"echo {name}; exit 3"}, "done", name)
        yield Call("safe_delete", path, "done")
        yield Call("safe_read", path, "failed")


def usage_of(pid: int) -> Usage:
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    parents = subprocess.run(["ps", "-Ao", "ppid="], capture_output=True, text=True, check=True).stdout.split()
    descriptors = len(list((folder / "fd").iterdir()))
    return Usage(int(status["VmRSS"].split()[0]) / 1024, descriptors, int(status["Threads"]), parents.count(str(pid)))


def show(label: str, usage: Usage) -> Usage:
    row = f"{usage.resident_mb:9.1f} MB{usage.descriptors:6} descriptors{usage.threads:5} threads{usage.children:4}"
    print(f"{label:<24}{row} children", flush=True)
    return usage


def key_of(tool: str, arguments: dict[str, Any], outcome: str) -> tuple[str, str, str]:
    subject = arguments.get("command") or arguments["file_path"]
    return tool, re.search(r"(forbidden |objectionable )?call-\d+-\d+(; exit)?", subject)[0], outcome


class Load:
    def __init__(self, pid: int, port: int, total: int) -> None:
        self.sent: Counter[tuple[str, str, str]] = Counter()
        self.wrong: list[str] = []
        self.samples: list[Usage] = []
        self._pid, self._url, self._total = pid, f"http://127.0.0.1:{port}/mcp", total
        self._done = 0

    async def run(self) -> None:
        await asyncio.gather(*map(self._client, range(CLIENTS)))

    async def _client(self, number: int) -> None:
        calls = islice(calls_of(number), self._total // CLIENTS)
        while batch := list(islice(calls, CALLS_A_CONNECTION)):
            async with (
                httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=120) as http,
                Client(streamable_http_client(self._url, http_client=http), mode=("legacy", "auto")[number % 2]) as mcp,
            ):
                for call in batch:
                    self._note(call, await mcp.call_tool(call.tool, call.arguments))

    def _note(self, call: Call, result: Any) -> None:
        text = result.content[0].text
        if result.is_error != (call.outcome != "done") or call.says not in text:
            self.wrong.append(f"{key_of(*call[:3])}: {text[:300]}")
        self.sent[key_of(*call[:3])] += 1
        self._done += 1
        if self._done % (self._total // SAMPLES) == 0:
            self.samples.append(show(f"After {self._done:,} calls", usage_of(self._pid)))


def at_rest(pid: int, idle: Usage) -> Usage:
    """The last sessions take a moment to end."""
    deadline = time.monotonic() + 10
    while True:
        usage = usage_of(pid)
        if (usage.descriptors <= idle.descriptors and not usage.children) or time.monotonic() > deadline:
            return usage
        time.sleep(0.1)


def soak(scratch: Scratch, pid: int, port: int, total: int) -> dict[str, bool]:
    # The server opens a few descriptors of its own just after it names its port.
    httpx2.get(f"http://127.0.0.1:{port}/mcp", trust_env=False)
    time.sleep(0.5)
    idle, load, started = show("Before", usage_of(pid)), Load(pid, port, total), time.monotonic()
    asyncio.run(load.run())
    seconds = time.monotonic() - started
    after = show("At rest", at_rest(pid, idle))
    records = [json.loads(line) for log in scratch.state.glob("audit.jsonl*") for line in log.read_text().splitlines()]
    logged = Counter(key_of(record["tool"], record["input"], record["outcome"]) for record in records)
    appended = sum(len(log.read_text().splitlines()) for log in (scratch / "out").glob("*.log"))
    print(f"{load.sent.total():,} calls in {seconds:.0f} s, {len(records):,} audit records", *load.wrong[:5], sep="\n")
    return {
        "Each call gave the result expected": not load.wrong,
        "Each command ran once, and no refused write did": appended == total // 10
        and not list(scratch.root.glob("call-*")),
        "One audit record for each call": logged == load.sent and len({each["id"] for each in records}) == len(records),
        f"Memory at most {MAX_GROWTH:g}x that after a fifth of the calls": (
            after.resident_mb <= load.samples[1].resident_mb * MAX_GROWTH
        ),
        "No descriptor left": after.descriptors <= idle.descriptors,
        "No child process left": not after.children,
        "At most a few threads for each client": after.threads <= idle.threads + 2 * CLIENTS,
    }


def main(total: int = 10_000) -> bool:
    if sys.platform != "linux":
        print("Not run: the soak reads /proc, which only Linux has.")
        return False
    with outside_temp() as base:
        scratch = Scratch(base).with_unsaved_work()
        scratch.configure(CONFIG)
        argv, env = [*PROGRAM, "serve", "--http", "--port", "0"], scratch.env | {"MCP_AUGMENT_TOKEN": TOKEN}
        with subprocess.Popen(argv, cwd=scratch.root, env=env, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)/mcp", server.stderr.readline())[1])
                checks = soak(scratch, server.pid, port, total)
            finally:
                server.terminate()
                complaints = server.communicate(timeout=30)[1]
    print(complaints[:2000], end="")
    checks["Nothing on the server's stderr"] = not complaints
    for label, is_met in checks.items():
        print(f"{label:<60}{'met' if is_met else 'MISSED'}")
    return all(checks.values())


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
