"""The page's server.

Its secret lives in this process and in the address's fragment, which a browser never sends. The script passes it as a
header, and there are no cookies, so no other page can make a request that counts.
"""

import asyncio
import hmac
import os
import secrets
import time
from contextlib import ExitStack

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from mcp_augment.core import AugmentError, Project, describe, encodable
from mcp_augment.system import loopback
from mcp_augment.web.api import Api, Endpoint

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


def _api_route(method: str, name: str, endpoint: Endpoint) -> Route:
    """The endpoint runs in a thread."""

    async def handle(request: Request) -> Response:
        given = await request.json() if await request.body() else dict(request.query_params)
        return JSONResponse(encodable(await run_in_threadpool(endpoint, given)))

    return Route(f"/api/{name}", handle, methods=[method])


class Page:
    def __init__(self, project: Project, port: int) -> None:
        self._port = port
        self._secret = secrets.token_urlsafe(32)
        self._code, self._code_expires = "", 0.0
        self.server = loopback.server_for(self)
        self._api = api = Api(project)
        routes = [
            Route("/session", self._session, methods=["POST"]),
            Route("/api/changes", self._changes),
            *(_api_route("GET", name, endpoint) for name, endpoint in api.views.items()),
            *(_api_route("POST", name, endpoint) for name, endpoint in api.actions.items()),
            Mount("/", StaticFiles(directory=os.path.join(os.path.dirname(__file__), "static"), html=True)),
        ]
        expected = (AugmentError, OSError, ValueError, LookupError, TypeError, AttributeError)
        self._routes = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _error_response))

    def close(self) -> None:
        self._api.index.close()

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

    async def _changes(self, request: Request) -> Response:
        """A long poll that ends when a stamp differs from the given one. Meanwhile the inbox counts as watched."""
        with ExitStack() as stack:
            stack.enter_context(self._api.inbox.watching())
            deadline = time.monotonic() + _LONG_POLL_SECONDS
            while (stamps := await run_in_threadpool(self._api.stamps)) == dict(request.query_params):
                if time.monotonic() > deadline or self.server.should_exit or await request.is_disconnected():
                    break
                await asyncio.sleep(_POLL_SECONDS)
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, stack.pop_all().close)
        return JSONResponse(stamps)
