"""A bare MCP client on a real stdio pipe, so that tests see exactly what a client would."""

import itertools
import json
import subprocess
import tempfile
import threading
from typing import NamedTuple

from tests.scratch import PROGRAM, wait_until

LEGACY, MODERN = "2025-11-25", "2026-07-28"
ERAS = (LEGACY, MODERN)


class ToolResult(NamedTuple):
    text: str
    data: dict
    is_error: bool
    raw: dict

    @classmethod
    def of(cls, raw):
        text = "".join(block["text"] for block in raw["content"] if block["type"] == "text")
        return cls(text, raw.get("structuredContent"), raw.get("isError", False), raw)


class Wire:
    def __init__(
        self, scratch, protocol=MODERN, *arguments, env=None, client="test", capabilities=None, program=PROGRAM
    ):
        self.protocol = protocol
        self.messages = []
        self._ids = itertools.count(1)
        self._info, self._capabilities = {"name": client, "version": "1"}, capabilities or {}
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._arrived = threading.Condition()
        self.process = subprocess.Popen(
            [*program, "serve", *arguments],
            cwd=scratch.root,
            env=scratch.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if protocol != MODERN:
            opening = {"protocolVersion": protocol, "capabilities": self._capabilities, "clientInfo": self._info}
            self.greeting = self.request("initialize", opening)["result"]
            self.send({"method": "notifications/initialized"})
        else:
            self.greeting = self.request("server/discover")["result"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.close()
        finally:
            self.process.kill()
            self.process.wait()
            self._reader.join()
            self.process.stdout.close()
            self._stderr.close()

    def close(self):
        self.process.stdin.close()
        return self.process.wait(timeout=30)

    def _read(self):
        for line in self.process.stdout:
            if line.endswith(b"\n"):
                with self._arrived:
                    self.messages.append(json.loads(line))
                    self._arrived.notify_all()

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode()

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def begin(self, method, params=None):
        """Send a request, and give its id."""
        request_id = f"r{next(self._ids)}"
        meta = {"progressToken": request_id}
        if self.protocol == MODERN:
            given = {"protocolVersion": MODERN, "clientInfo": self._info, "clientCapabilities": self._capabilities}
            meta |= {f"io.modelcontextprotocol/{key}": value for key, value in given.items()}
        self.send({"id": request_id, "method": method, "params": {**(params or {}), "_meta": meta}})
        return request_id

    def take(self, wanted, seconds=60):
        """Wait for the first message that `wanted` accepts, and take it off the list."""
        with self._arrived:
            message = self._arrived.wait_for(lambda: next(filter(wanted, self.messages), None), seconds)
            assert message, f"no such message came; stderr: {self.stderr()}"
            self.messages.remove(message)
        return message

    def reply_to(self, request_id):
        return self.take(lambda message: message.get("id") == request_id and "method" not in message)

    def request(self, method, params=None):
        return self.reply_to(self.begin(method, params))

    def begin_call(self, tool, /, **arguments):
        return self.begin("tools/call", {"name": tool, "arguments": arguments})

    def result_of(self, request_id):
        reply = self.reply_to(request_id)
        assert "result" in reply, reply
        return ToolResult.of(reply["result"])

    def call(self, tool, /, **arguments):
        return self.result_of(self.begin_call(tool, **arguments))

    def cancel(self, request_id):
        self.send({"method": "notifications/cancelled", "params": {"requestId": request_id}})


def read_pid(path):
    """The process id that a command writes to a file, once it has."""
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))
