"""Serving over streamable HTTP, on loopback only and behind a bearer token."""

import socket

from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from mcp_augment.server.app import GuardedServer
from mcp_augment.system import loopback

MAX_REQUEST_BYTES = 32 << 20


def serve_http(server: GuardedServer, listener: socket.socket, token: str) -> None:
    # The SDK's own check of Host and Origin would let in a page on any other localhost port, so `gate` replaces it.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(max_request_body_size=MAX_REQUEST_BYTES, transport_security=unchecked)
    port = listener.getsockname()[1]

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        refusal = loopback.refuse_foreign(headers, port) or loopback.refuse_without(token, headers)
        await (refusal or app)(scope, receive, send)
        if not refusal and scope.get("method") == "DELETE":
            server.sessions.end(headers.get("mcp-session-id", ""))

    try:
        loopback.serve(loopback.server_for(gate), listener)
    finally:
        server.close()
