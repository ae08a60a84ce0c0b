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
from contextlib import ExitStack, suppress

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mcp_augment.audit import writing
from mcp_augment.config.loading import LivePolicy, Loader
from mcp_augment.coordination.board import Board
from mcp_augment.core import Answer, Json
from mcp_augment.core.errors import AugmentError, StateError, describe
from mcp_augment.core.project import Project
from mcp_augment.core.text import encodable
from mcp_augment.guards.registry import GUARDS
from mcp_augment.review.card import answer_with
from mcp_augment.review.inbox import Inbox
from mcp_augment.system import loopback
from mcp_augment.tools.hook_management import describe_policy
from mcp_augment.undo import history
from mcp_augment.undo.recording import open_keys
from mcp_augment.undo.store import UndoStore
from mcp_augment.web import undoing
from mcp_augment.web.activity import activity, steps_of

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


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, AugmentError | OSError):
        return PlainTextResponse(encodable(describe(error)), 503)
    return PlainTextResponse("The request is not in the expected form.", 400)


class Page:
    def __init__(self, project: Project, port: int) -> None:
        self._project = project
        self._port = port
        self._secret = secrets.token_urlsafe(32)
        self._code, self._code_expires = "", 0.0
        self._inbox = Inbox(project)
        self._live = LivePolicy(project, GUARDS)
        routes = [
            Route("/session", self._session, methods=["POST"]),
            Route("/api/changes", self._changes),
            Route("/api/questions", self._questions),
            Route("/api/answer", self._answer, methods=["POST"]),
            Route("/api/activity", self._activity),
            Route("/api/steps", self._steps, methods=["POST"]),
            Route("/api/history", self._history),
            Route("/api/undo/preview", self._preview, methods=["POST"]),
            Route("/api/undo", self._undo, methods=["POST"]),
            Route("/api/agents", self._agents),
            Route("/api/agents/pause", self._pause, methods=["POST"]),
            Route("/api/agents/resume", self._resume, methods=["POST"]),
            Route("/api/policy", self._policy),
            Mount("/", StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"), html=True)),
        ]
        expected = (AugmentError, OSError, ValueError, LookupError, TypeError, AttributeError)
        self._routes = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _error_response))

    def address(self) -> str:
        return f"http://127.0.0.1:{self._port}/#{self._secret}"

    def single_use_address(self) -> str:
        """An address for a browser's command line, which any process can read."""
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
        log = (0, 0)
        with suppress(OSError):
            status = os.stat(writing.log_path(self._project))
            log = (status.st_ino, status.st_size)
        states: Json = {"questions": self._inbox.states(), "activity": log, "policy": self._live.current()}
        states["agents"] = self._agents_status()
        states["history"] = (history.position(self._store()), sorted(open_keys(self._store())))
        return {name: f"{zlib.crc32(ascii(state).encode()):x}" for name, state in states.items()}

    async def _changes(self, request: Request) -> Response:
        """Answers once something differs from the given stamps. A person is watching for as long as the page asks."""
        with ExitStack() as stack:
            stack.enter_context(self._inbox.watching())
            deadline = time.monotonic() + _LONG_POLL_SECONDS
            while (stamps := await run_in_threadpool(self._stamps)) == dict(request.query_params):
                if time.monotonic() > deadline or await request.is_disconnected():
                    break
                await asyncio.sleep(_POLL_SECONDS)
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, stack.pop_all().close)
        return JSONResponse(stamps)

    def _questions(self, request: Request) -> Response:
        return JSONResponse([entry._asdict() for entry in self._inbox.entries()])

    async def _answer(self, request: Request) -> Response:
        given = await request.json()
        question_id, action, note = str(given["id"]), given["action"], str(given.get("note", ""))
        if action not in ("accept", "decline"):
            raise ValueError(action)
        cards = [entry.card for entry in await run_in_threadpool(self._inbox.entries) if entry.id == question_id]
        answer = answer_with(cards[0], given.get("fields", {})) if cards and action == "accept" else Answer("decline")
        return JSONResponse(
            {"message": await run_in_threadpool(self._inbox.answer, question_id, answer._replace(note=note))}
        )

    def _activity(self, request: Request) -> Response:
        return JSONResponse(encodable(activity(self._project, request.query_params)))

    async def _steps(self, request: Request) -> Response:
        given = await request.json()
        return JSONResponse(
            encodable(await run_in_threadpool(steps_of, str(given["command"]), str(given["cwd"]), self._project))
        )

    def _store(self) -> UndoStore:
        return UndoStore(self._project, self._live.current())

    def _history(self, request: Request) -> Response:
        return JSONResponse(encodable(undoing.listing(self._store())))

    async def _preview(self, request: Request) -> Response:
        step_id = str((await request.json())["id"])
        return JSONResponse(encodable(await run_in_threadpool(undoing.preview, self._store(), step_id)))

    async def _undo(self, request: Request) -> Response:
        given = await request.json()
        return JSONResponse(await run_in_threadpool(undoing.undo, self._store(), str(given["id"]), str(given["seal"])))

    def _board(self) -> Board:
        # The off switch suspends the controls, and their state is still worth seeing.
        policy = self._live.current()
        return Board(self._project, Loader(self._project, GUARDS).policy() if policy.off else policy)

    def _agents_status(self) -> Json:
        board = self._board()
        try:
            return board.status()
        except StateError as error:
            return board.outline() | {"error": str(error)}

    def _agents(self, request: Request) -> Response:
        return JSONResponse(encodable(self._agents_status()))

    async def _pause(self, request: Request) -> Response:
        await run_in_threadpool(self._board().pause, str((await request.json()).get("reason", "")))
        return JSONResponse({})

    def _resume(self, request: Request) -> Response:
        return JSONResponse({"was_paused": self._board().resume()})

    def _policy(self, request: Request) -> Response:
        policy = self._live.current()
        details = {
            "project": self._project.root,
            "notices": [*policy.notices, *filter(None, [policy.refusal])],
            "summaries": {guard.name: guard.load().summary for guard in GUARDS},
        }
        return JSONResponse(encodable(describe_policy(policy, self._project) | details))
