"""A small MCP client, with which `doctor`, `demo` and `service` call our own server over stdio or HTTP.

It does without the SDK, which only `server/` may import.
"""

import http.client
import itertools
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from mcp_augment import __version__
from mcp_augment.core import AugmentError, Json, decode_text, describe, one_line
from mcp_augment.system.process import signal_group
from mcp_augment.system.settings import list_at, object_at, value_at

_PROTOCOL = "2025-11-25"
_ANSWER_SECONDS = 60
_EXIT_SECONDS = 5
_MAX_LINE_BYTES = 1 << 24


class TokenRefusedError(AugmentError):
    """An HTTP server answered 401."""


class ToolReply(NamedTuple):
    text: str
    data: Json


class McpClient:
    """One session. `send` delivers a message, and returns the response if the message has an id."""

    def __init__(self, send: Callable[[Json], object], name: str, *, can_elicit: bool = False) -> None:
        self._send = send
        self._ids = itertools.count(1)
        info = {"name": name, "version": __version__}
        capabilities: Json = {"elicitation": {"form": {}}} if can_elicit else {}
        self._request("initialize", {"protocolVersion": _PROTOCOL, "capabilities": capabilities, "clientInfo": info})
        send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _request(self, method: str, params: Json) -> Json:
        response = self._send({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})
        if problem := value_at(response, "error", "message"):
            raise AugmentError(one_line(str(problem)))
        return object_at(response, "result")

    def tool_names(self) -> list[str]:
        return [value_at(tool, "name") for tool in list_at(self._request("tools/list", {}), "tools")]

    def call(self, tool: str, arguments: Json) -> ToolReply:
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(value_at(block, "text") or "" for block in list_at(result, "content"))
        return ToolReply(text, object_at(result, "structuredContent"))


@contextmanager
def over_stdio(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], name: str, agrees: Callable[[str], bool] | None = None
) -> Iterator[McpClient]:
    """Start a server, and stop it at the end. `agrees` answers its questions. Raises OSError and AugmentError."""
    with tempfile.TemporaryFile() as log:
        pipe = subprocess.PIPE
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)

        def send(message: Json) -> object:
            response = _exchange(child, message, message.get("id"))
            while question := value_at(response, "params", "message"):
                answer = {"action": "accept", "content": {}} if agrees and agrees(question) else {"action": "decline"}
                reply = {"jsonrpc": "2.0", "id": value_at(response, "id"), "result": answer}
                response = _exchange(child, reply, message["id"])
            return response

        try:
            yield McpClient(send, name, can_elicit=agrees is not None)
        except (BrokenPipeError, ValueError) as error:
            log.seek(0)
            last_line = decode_text(log.read()).strip().rpartition("\n")[2]
            raise AugmentError(one_line(last_line) or "it gave no MCP answer") from error
        finally:
            # Closing its input lets the server end its session as it does when a client leaves.
            with child, suppress(subprocess.TimeoutExpired):
                try:
                    child.communicate(timeout=_EXIT_SECONDS)
                finally:
                    signal_group(child.pid, signal.SIGKILL)


def _exchange(child: subprocess.Popen[bytes], message: Json, awaited_id: int | None) -> object:
    """Write a message, then read up to the awaited response or a question. Raises ValueError if the server ends."""
    assert child.stdin and child.stdout
    timer = threading.Timer(_ANSWER_SECONDS, signal_group, [child.pid, signal.SIGKILL])
    timer.start()
    try:
        os.write(child.stdin.fileno(), json.dumps(message).encode() + b"\n")
        while awaited_id is not None:
            received = json.loads(child.stdout.readline(_MAX_LINE_BYTES))
            method = value_at(received, "method")
            if method == "elicitation/create" or (method is None and value_at(received, "id") == awaited_id):
                return received
        return None
    finally:
        timer.cancel()


@contextmanager
def over_http(url: str, authorization: str, name: str, timeout_seconds: float = _ANSWER_SECONDS) -> Iterator[McpClient]:
    """Open a session, and close it at the end. Raises AugmentError."""
    address = urlsplit(url)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = authorization if authorization.isascii() and authorization.isprintable() else ""

    def send(message: Json) -> object:
        connection.request("POST", address.path, json.dumps(message), headers)
        response = connection.getresponse()
        body = decode_text(response.read())
        if response.status >= 300:
            raise (TokenRefusedError if response.status == 401 else AugmentError)(f"HTTP status {response.status}")
        if session := response.getheader("mcp-session-id"):
            headers["Mcp-Session-Id"] = session
        # The body is JSON, or a stream of events of which the last is the response.
        return json.loads((re.findall(r"(?m)^data: ?(.*\S)", body) or [body])[-1]) if "id" in message else None

    try:
        with closing(http.client.HTTPConnection(address.netloc, timeout=timeout_seconds)) as connection:
            yield McpClient(send, name)
            connection.request("DELETE", address.path, headers=headers)
            connection.getresponse().read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise AugmentError(describe(error)) from error
