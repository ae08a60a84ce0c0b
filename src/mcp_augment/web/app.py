"""The page's server.

Its secret lives in this process and in the address's fragment, which a browser never sends. The script passes it as a
header, and there are no cookies, so no other page can make a request that counts.
"""

import asyncio
import hmac
import os
import secrets
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mcp_augment.audit import open_calls, writing
from mcp_augment.config.loading import LivePolicy, Loader
from mcp_augment.coordination.admin import SessionAdmin
from mcp_augment.core import Answer, AugmentError, Json, Project, StateError, describe, encodable
from mcp_augment.guards.registry import GUARDS
from mcp_augment.review.card import answer_with
from mcp_augment.review.inbox import Inbox
from mcp_augment.system import loopback
from mcp_augment.tools.hook_management import describe_policy
from mcp_augment.undo import history
from mcp_augment.undo.open_steps import open_keys
from mcp_augment.undo.store import UndoStore
from mcp_augment.web.activity import activity, preview_undo, steps_of, undo, undo_history

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_POLL_SECONDS = 0.2
_LONG_POLL_SECONDS = 20
# How long the page counts as watched between two of its polls.
_LINGER_SECONDS = 3
_CODE_SECONDS = 60

_Endpoint = Callable[[Json], object]


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, AugmentError | OSError):
        return PlainTextResponse(encodable(describe(error)), 503)
    return PlainTextResponse("The request is not in the expected form.", 400)


def _api_route(method: str, name: str, endpoint: _Endpoint) -> Route:
    """The endpoint runs in a thread. It is given the request's JSON body or else its query, and its result is JSON."""

    async def handle(request: Request) -> Response:
        given = await request.json() if await request.body() else dict(request.query_params)
        return JSONResponse(encodable(await run_in_threadpool(endpoint, given)))

    return Route(f"/api/{name}", handle, methods=[method])


class Page:
    def __init__(self, project: Project, port: int) -> None:
        self._project = project
        self._port = port
        self._secret = secrets.token_urlsafe(32)
        self._code, self._code_expires = "", 0.0
        self._inbox = Inbox(project)
        self._live = LivePolicy(project, GUARDS)
        views: dict[str, _Endpoint] = {
            "questions": lambda given: [entry._asdict() for entry in self._inbox.entries()],
            "activity": lambda given: activity(project, given),
            "history": lambda given: undo_history(self._store()),
            "agents": lambda given: self._agents_status(),
            "policy": lambda given: self._policy(),
        }
        actions: dict[str, _Endpoint] = {
            "answer": self._answer,
            "steps": lambda given: steps_of(str(given["command"]), str(given["cwd"]), project),
            "undo/preview": lambda given: preview_undo(self._store(), str(given["id"])),
            "undo": lambda given: undo(self._store(), str(given["id"]), str(given["plan_hash"])),
            "agents/pause": self._pause,
            "agents/resume": lambda given: {"was_paused": self._admin().resume()},
        }
        routes = [
            Route("/session", self._session, methods=["POST"]),
            Route("/api/changes", self._changes),
            *(_api_route("GET", name, endpoint) for name, endpoint in views.items()),
            *(_api_route("POST", name, endpoint) for name, endpoint in actions.items()),
            Mount("/", StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"), html=True)),
        ]
        expected = (AugmentError, OSError, ValueError, LookupError, TypeError, AttributeError)
        self._routes = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _error_response))

    def address(self) -> str:
        return f"http://127.0.0.1:{self._port}/#{self._secret}"

    def single_use_address(self) -> str:
        """An address that works once, to be put on a browser's command line, where any process can read it."""
        self._code, self._code_expires = secrets.token_urlsafe(32), time.monotonic() + _CODE_SECONDS
        return f"http://127.0.0.1:{self._port}/#once:{self._code}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None
        if scope["type"] != "lifespan":
            refusal = loopback.refuse_foreign(Headers(scope=scope), self._port)
            if not refusal and scope["path"].startswith("/api/"):
                refusal = loopback.refuse_without(self._secret, Headers(scope=scope))
        await (refusal or self._routes)(scope, receive, send_with_headers)

    async def _session(self, request: Request) -> Response:
        given = await request.body()
        if time.monotonic() > self._code_expires or not hmac.compare_digest(given, self._code.encode()):
            return PlainTextResponse("This address has been used, or has expired.", 401)
        self._code_expires = 0
        return PlainTextResponse(self._secret)

    def _stamps(self) -> Json:
        """A checksum of the state behind each view, by which the page tells what to load again."""
        log = (0, 0)
        with suppress(OSError):
            status = os.stat(writing.log_path(self._project))
            log = (status.st_ino, status.st_size)
        states: Json = {"questions": self._inbox.states(), "policy": self._live.current()}
        states["activity"] = (log, sorted(open_calls.keys(self._project)))
        states["agents"] = self._agents_status()
        states["history"] = (history.position(self._store()), sorted(open_keys(self._store())))
        return {name: f"{zlib.crc32(ascii(state).encode()):x}" for name, state in states.items()}

    async def _changes(self, request: Request) -> Response:
        """A long poll that ends when a stamp differs from the given one. Meanwhile the inbox counts as watched."""
        with ExitStack() as stack:
            stack.enter_context(self._inbox.watching())
            deadline = time.monotonic() + _LONG_POLL_SECONDS
            while (stamps := await run_in_threadpool(self._stamps)) == dict(request.query_params):
                if time.monotonic() > deadline or await request.is_disconnected():
                    break
                await asyncio.sleep(_POLL_SECONDS)
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, stack.pop_all().close)
        return JSONResponse(stamps)

    def _answer(self, given: Json) -> Json:
        question_id, action, note = str(given["id"]), given["action"], str(given.get("note", ""))
        if action not in ("accept", "decline"):
            raise ValueError(action)
        cards = [entry.card for entry in self._inbox.entries() if entry.id == question_id]
        answer = (
            answer_with(cards[0], given.get("fields", {}), given.get("scope"))
            if cards and action == "accept"
            else Answer("decline")
        )
        return {"message": self._inbox.answer(question_id, answer._replace(note=note), "page")}

    def _store(self) -> UndoStore:
        return UndoStore(self._project, self._live.current())

    def _admin(self) -> SessionAdmin:
        # With the off switch set, the live policy is empty. The page still shows the agents, by the configured policy.
        policy = self._live.current()
        return SessionAdmin(self._project, Loader(self._project, GUARDS).policy() if policy.off else policy)

    def _agents_status(self) -> Json:
        admin = self._admin()
        try:
            return admin.status()
        except StateError as error:
            return admin.outline() | {"error": str(error)}

    def _pause(self, given: Json) -> Json:
        self._admin().pause(str(given.get("reason", "")))
        return {}

    def _policy(self) -> Json:
        policy = self._live.current()
        details = {
            "project": self._project.root,
            "notices": [*policy.notices, *filter(None, [policy.refusal])],
            "summaries": {guard.name: guard.summary for guard in GUARDS},
        }
        return describe_policy(policy, self._project) | details
