"""Answers a quick call over stdio from its own thread. The SDK's dispatch takes several times as long as such a call.

The SDK still decides what is valid and how a reply looks: a request takes the shortcut only if the SDK has served one
with the same envelope, and the reply is dressed as that one's was. A call that asks a question or is not done in a
moment goes on under the SDK, with its cancellation and progress.
"""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from mcp.types import CallToolRequestParams, JSONRPCNotification, JSONRPCRequest, jsonrpc_message_adapter
from pydantic_core import to_json

from mcp_augment.model import Json, Question
from mcp_augment.server.app import GuardedServer
from mcp_augment.text import encodable
from mcp_augment.tools.tool import Response

_MOMENT_SECONDS = 0.02
_PLAIN_KEYS = {"name", "arguments", "_meta"}
_OWN_KEYS = ("content", "structuredContent", "isError")


class _Precedent(NamedTuple):
    envelope: Json
    extras: Json
    """What the protocol adds to each result."""
    is_structured: bool


class Shortcut:
    def __init__(self, server: GuardedServer, write: Callable[[bytes], None]) -> None:
        self._server = server
        self._write = write
        self._precedent: _Precedent | None = None
        self._awaited: tuple[object, Json] | None = None
        self._slow: Future[Question | Response] | None = None

    def takes(self, line: bytes) -> bool:
        """Whether a message has been answered here. If not, the SDK must get it."""
        with suppress(ValueError):
            message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            if isinstance(message, JSONRPCRequest) and message.method == "tools/call":
                return self._call(message)
            if isinstance(message, JSONRPCRequest) and message.method == "initialize":
                self._precedent = self._awaited = None
            elif isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
                self._server.cancel_begun((message.params or {}).get("requestId"))
        return False

    def _call(self, request: JSONRPCRequest) -> bool:
        given, precedent = request.params or {}, self._precedent
        params = CallToolRequestParams.model_validate(given, by_name=False)
        if not given.keys() <= _PLAIN_KEYS:
            return False
        meta = given.get("_meta") or {}
        envelope = {key: value for key, value in meta.items() if key.startswith("io.modelcontextprotocol/")}
        if not precedent or precedent.envelope != envelope:
            self._awaited = (request.id, envelope)
            return False
        # Waiting here holds up the next message, so a burst of slow calls waits only once.
        if (self._slow and not self._slow.done()) or not (
            work := self._server.begin(params.name, params.arguments or {})
        ):
            return False
        answering, settled, is_answered = threading.Lock(), threading.Event(), []

        def answer(step: Question | Response) -> None:
            reply = self._reply(request.id, step, precedent) if isinstance(step, Response) and not step.image else b""
            with answering:
                is_answered.append(bool(reply) and not settled.is_set())
                settled.set()
            if is_answered[0]:
                self._write(reply)

        future = work.start(answer)
        settled.wait(_MOMENT_SECONDS)
        with answering:
            settled.set()
            if any(is_answered):
                return True
        self._slow, self._server.begun[request.id] = future, work
        return False

    def _reply(self, request_id: object, response: Response, precedent: _Precedent) -> bytes:
        result: Json = {"content": [{"type": "text", "text": encodable(response.text)}], "isError": response.is_error}
        if precedent.is_structured:
            result["structuredContent"] = encodable(response.data)
        reply = {"jsonrpc": "2.0", "id": request_id, "result": result | precedent.extras}
        return to_json(reply, inf_nan_mode="null") + b"\n"

    def sees(self, line: str) -> None:
        """Learn from what the SDK sends."""
        if not (awaited := self._awaited):
            return
        message = json.loads(line)
        if message.get("id") == awaited[0] and "method" not in message:
            self._awaited, result = None, message.get("result", {})
            if [block["type"] for block in result.get("content", ())] == ["text"]:
                extras = {key: value for key, value in result.items() if key not in _OWN_KEYS}
                self._precedent = _Precedent(awaited[1], extras, "structuredContent" in result)
