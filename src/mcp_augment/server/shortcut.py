"""Answers a quick call over stdio from its own thread. The SDK's dispatch takes several times as long as such a call.

The SDK still decides what is valid and how a reply looks: a request takes the shortcut only if the SDK has served one
with the same envelope, and the reply is dressed as that one's was. A call that asks a question or is not done in a
moment goes on under the SDK, with its cancellation and progress.
"""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from pydantic_core import from_json, to_json

from mcp_augment.core import Json, Question
from mcp_augment.core.text import encodable
from mcp_augment.server.app import GuardedServer
from mcp_augment.tools.tool import Response

_MOMENT_SECONDS = 0.02
_PLAIN_KEYS = {"name", "arguments", "_meta"}
_OWN_KEYS = ("content", "structuredContent", "isError")


class _Precedent(NamedTuple):
    envelope: Json
    extras: Json
    """What the protocol adds to each result."""
    is_structured: bool


def _is_plain(params: Json) -> bool:
    arguments, meta = params.get("arguments", {}), params.get("_meta", {})
    return (
        params.keys() <= _PLAIN_KEYS
        and (type(params.get("name")), type(arguments), type(meta)) == (str, dict, dict)
        and type(meta.get("progressToken", "")) in (str, int)
    )


class Shortcut:
    def __init__(self, server: GuardedServer, write: Callable[[bytes], None]) -> None:
        self._server = server
        self._write = write
        self._precedent: _Precedent | None = None
        self._awaited: tuple[object, Json] | None = None
        self._slow: Future[Question | Response] | None = None

    def takes(self, line: bytes) -> bool:
        """Whether a message has been answered here. If not, the SDK must get it."""
        try:
            message = from_json(line, allow_inf_nan=False)
        except ValueError:
            return False
        match message:
            case {"method": "tools/call", "jsonrpc": "2.0", "id": request_id, "params": dict(params), **rest}:
                return (
                    not rest and type(request_id) in (str, int) and _is_plain(params) and self._call(request_id, params)
                )
            case {"method": "initialize"}:
                self._precedent = self._awaited = None
            case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                self._server.cancel_begun(request_id)
        return False

    def _call(self, request_id: object, params: Json) -> bool:
        precedent, meta = self._precedent, params.get("_meta", {})
        envelope = {key: value for key, value in meta.items() if key.startswith("io.modelcontextprotocol/")}
        if not precedent or precedent.envelope != envelope:
            self._awaited = (request_id, envelope)
            return False
        # Waiting here holds up the next message, so a burst of slow calls waits only once.
        if self._slow and not self._slow.done():
            return False
        work = self._server.begin(params["name"], params.get("arguments", {}))
        if work is None:
            return False
        # Whoever takes the first of these answers the request. The worker gives the second back when it is done.
        claim, running = threading.Lock(), threading.Lock()
        running.acquire()

        def answer(step: Question | Response) -> None:
            if isinstance(step, Response) and not step.image:
                reply = self._reply(request_id, step, precedent)
                if claim.acquire(blocking=False):
                    self._write(reply)
            running.release()

        future = work.start(answer)
        running.acquire(timeout=_MOMENT_SECONDS)
        if not claim.acquire(blocking=False):
            return True
        self._slow, self._server.begun[request_id] = future, work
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
