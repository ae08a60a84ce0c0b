"""Serving over streamable HTTP, on loopback only and behind a bearer token."""

import hmac
import signal
import socket

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_augment.server.app import GuardedServer

MAX_REQUEST_BYTES = 32 << 20


class Gate:
    """Refuses a request that is not plainly from a local client with the token.

    The SDK's own check would let in a page on any other localhost port.
    """

    def __init__(self, app: ASGIApp, server: GuardedServer, port: int, token: str) -> None:
        self._app = app
        self._server = server
        self._hosts = {f"{host}:{port}" for host in ("127.0.0.1", "localhost", "[::1]")}
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        refusal = self._refusal(headers)
        await (refusal or self._app)(scope, receive, send)
        if not refusal and scope.get("method") == "DELETE":
            self._server.sessions.end(headers.get("mcp-session-id", ""))

    def _refusal(self, headers: Headers) -> Response | None:
        if headers.get("host", "").lower() not in self._hosts:
            return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.", 421)
        if "origin" in headers and headers["origin"].lower() not in {f"http://{host}" for host in self._hosts}:
            return PlainTextResponse("Requests from web pages are refused.", 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode("latin-1"), self._token):
            return PlainTextResponse(
                "Send the token as `Authorization: Bearer TOKEN`.", 401, {"WWW-Authenticate": "Bearer"}
            )
        return None


def serve_http(server: GuardedServer, listener: socket.socket, token: str) -> None:
    """Serve on a socket that is already bound, until SIGINT or SIGTERM."""
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(max_request_body_size=MAX_REQUEST_BYTES, transport_security=unchecked)
    gate = Gate(app, server, listener.getsockname()[1], token)
    config = uvicorn.Config(gate, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
    # uvicorn raises the signal again once it has stopped, which would end the process before the clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    try:
        uvicorn.Server(config).run(sockets=[listener])
    finally:
        server.close()
