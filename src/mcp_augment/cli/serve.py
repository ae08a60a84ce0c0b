"""`mcp-augment serve` runs the MCP server."""

import argparse
import gc
import socket

from mcp_augment.cli.terminal import port_number, warn
from mcp_augment.core import TOKEN_VARIABLE, Project, UsageError
from mcp_augment.install.service import DEFAULT_PORT, listen, url_at
from mcp_augment.system.state import http_token, token_path
from mcp_augment.tools.toolbox import Toolbox


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--http", action="store_true", help="serve streamable HTTP on loopback, and not stdio")
    about = f"with --http; {DEFAULT_PORT} unless given, and 0 for any free one"
    parser.add_argument("--port", type=port_number, help=about)
    parser.add_argument(
        "--text-only",
        action="store_true",
        help="leave structuredContent out, for clients that show it in place of the text",
    )
    about = "do not exit when started outside a project; each tool then refuses"
    parser.add_argument("--anywhere", action="store_true", help=about)
    # How `service start` hands over the socket that it bound.
    parser.add_argument("--socket", type=int, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace, project: Project) -> None:
    if arguments.port is not None and not arguments.http:
        raise UsageError("--port goes with --http; add that, or leave the port out")
    # The SDK takes a second to import, so only this verb loads it. Its objects all stay, so none is collected.
    gc.disable()
    from mcp_augment.server.app import GuardedServer

    gc.freeze()
    gc.enable()

    toolbox = Toolbox(project)
    toolbox.policy()
    server = GuardedServer(toolbox, text_only=arguments.text_only)
    if not arguments.http:
        from mcp_augment.server.stdio import serve_stdio

        serve_stdio(server)
        return
    from mcp_augment.server.http import serve_http

    token = http_token(project)
    port = DEFAULT_PORT if arguments.port is None else arguments.port
    listener = listen(port) if arguments.socket is None else socket.socket(fileno=arguments.socket)
    where = TOKEN_VARIABLE if project.env.get(TOKEN_VARIABLE) else token_path(project)
    warn(f"guarding {project.root} at {url_at(listener.getsockname()[1])} (the bearer token is in {where})")
    serve_http(server, listener, token)
