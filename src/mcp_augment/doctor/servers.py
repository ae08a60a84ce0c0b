"""Starts or calls each registered server."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from mcp_augment.clients.caller import DOCTOR_CLIENT
from mcp_augment.clients.client import Client
from mcp_augment.core import AugmentError, Project, describe
from mcp_augment.doctor.context import RESTORE, Check, DoctorContext, RegisteredServer, argv_of, repair_of
from mcp_augment.doctor.enforcement import client_env, why_not_start
from mcp_augment.install.service import Service, token_export
from mcp_augment.system.mcp_client import McpClient, TokenRefusedError, over_http, over_stdio
from mcp_augment.system.settings import object_at, value_at
from mcp_augment.system.state import http_token

_HTTP_SECONDS = 15


def check_servers(context: DoctorContext) -> Iterator[Check]:
    servers = [(wiring.client, server) for wiring in context.wirings for server in wiring.servers]
    started: dict[str, Future[Check]] = {}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        proofs = []
        for client, server in servers:
            way = [server.settings.get(key) for key in ("env", "environment", "cwd")]
            key = json.dumps([argv_of(server.settings), way, _url(server), _header(server)], default=str)
            key += server.path * server.is_edited
            if key not in started:
                started[key] = pool.submit(_prove_http if _url(server) else _prove_stdio, context, client, server)
            proofs.append(started[key])
    for (client, server), proof in zip(servers, proofs, strict=True):
        check = proof.result()
        text = f"The server in {context.project.show(server.path)} {check.text}."
        yield check._replace(text=text, client=client.name)


def _url(server: RegisteredServer) -> str:
    return str(server.settings.get("url") or server.settings.get("serverUrl") or "")


def _header(server: RegisteredServer) -> str:
    variable = server.settings.get("bearer_token_env_var")
    return f"Bearer ${{{variable}}}" if variable else str(value_at(server.settings, "headers", "Authorization") or "")


def _count_our_tools(session: McpClient) -> int:
    names = session.tool_names()
    if "get_hooks_config" not in names:
        raise AugmentError("what answered does not list our tools")
    return len(names)


def _prove_stdio(context: DoctorContext, client: Client, server: RegisteredServer) -> Check:
    project, settings = context.project, server.settings
    argv = [word.replace("${workspaceFolder}", project.root) for word in argv_of(settings)]
    fix = repair_of(client, server)
    if not argv:
        return Check("server", "fail", "has neither a command nor a URL", RESTORE)
    if server.is_edited and (reason := why_not_start(context, server.path, shlex.join(argv))):
        return Check("server", "fail", f"is not as we write it, and was not started: {reason}", fix)
    added = object_at(settings, "env") | object_at(settings, "environment")
    env = client_env(client, project) | {name: str(value) for name, value in added.items()}
    cwd = os.path.join(project.root, str(settings.get("cwd") or ""))
    try:
        with over_stdio(argv, cwd, env, DOCTOR_CLIENT) as session:
            count = _count_our_tools(session)
    except (OSError, ValueError, AugmentError) as error:
        return Check("server", "fail", f"does not start: {describe(error)}", fix)
    return Check("server", "ok", f"started and listed {count} tools")


def _prove_http(context: DoctorContext, client: Client, server: RegisteredServer) -> Check:
    project, url, header = context.project, _url(server), _header(server)
    if not re.fullmatch(r"http://(127\.0\.0\.1|localhost|\[::1\]):\d{1,5}/mcp/?", url):
        return Check("server", "warn", "is not at a loopback address of ours, so it was not called", RESTORE)
    variable = re.search(r"[${](?:\{?env:|\{)?(\w+)", header)
    lacks_token = bool(variable and not project.env.get(variable[1]))
    running = Service(project).running()
    if variable:
        # Our own token is sent, whichever variable the file names. Otherwise a file could have any secret sent out.
        stored = running.token if running and (lacks_token or context.is_for_agent) else http_token(project)
        header = f"Bearer {stored}"
    export = token_export(project)
    try:
        with over_http(url, header, DOCTOR_CLIENT, _HTTP_SECONDS) as session:
            count = _count_our_tools(session)
    except TokenRefusedError:
        fix = f"Run `{export}`." if variable and running and running.url == url else _http_fix(project, url)
        return Check("server", "fail", f"is at {url}, where the token is refused", fix)
    except AugmentError as error:
        return Check("server", "fail", f"does not answer at {url}: {describe(error)}", _http_fix(project, url))
    if lacks_token:
        text = f"answers at {url}, but the variable with its token is not set here"
        return Check("server", "warn", text, f"Run `{export}` where you start the client.")
    return Check("server", "ok", f"answered at {url} and listed {count} tools")


def _http_fix(project: Project, url: str) -> str:
    if running := Service(project).running():
        return f"This project's server is at {running.url}. Run `mcp-augment init --http` to register it."
    port = url.rpartition(":")[2].partition("/")[0]
    return f"Run `mcp-augment service start --port {port}`, or `service install` to have it at each login."
