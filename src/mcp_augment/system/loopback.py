"""What the MCP server over HTTP and the local page share: they answer only their own address on this machine."""

import hmac
import signal
import socket

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp


def refuse_foreign(headers: Headers, port: int) -> Response | None:
    """A refusal, if the request names another host or comes from another page, even one on another local port."""
    hosts = [f"{host}:{port}" for host in ("127.0.0.1", "localhost", "[::1]")]
    if headers.get("host", "").lower() not in hosts:
        return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.", 421)
    if "origin" in headers and headers["origin"].lower() not in [f"http://{host}" for host in hosts]:
        return PlainTextResponse("Requests from other pages are refused.", 403)
    return None


def refuse_without(token: str, headers: Headers) -> Response | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
        return None
    return PlainTextResponse("Send the token as `Authorization: Bearer TOKEN`.", 401, {"WWW-Authenticate": "Bearer"})


def server_for(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
    )


def serve(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serve on a socket that is already bound, until SIGINT or SIGTERM."""
    # uvicorn raises the signal again once it has stopped, which would end the process before the caller's clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    server.run(sockets=[listener])
