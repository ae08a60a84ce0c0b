"""mcp-augment service"""

import argparse
import shlex
import sys

from mcp_augment.cli.serve import port_number
from mcp_augment.cli.terminal import require_person, say
from mcp_augment.errors import AugmentError
from mcp_augment.install.mcp_config import FILE_NAME, merge_entry
from mcp_augment.install.service import DEFAULT_PORT, Running, Service
from mcp_augment.project import Project

_NEXT = """
Next, connect a client. With Claude Code, in the project's folder:
  claude --mcp-config {config}
Other clients take the same URL and Authorization header; see docs/clients.md.

See the guards at work:   {program} demo
See what the agent did:   {program} log{project}
Stop the server:          {program} service stop{project}"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("start", "stop", "status"))
    parser.add_argument("--port", type=port_number, default=DEFAULT_PORT, help="with start: the first port to try")
    parser.add_argument(
        "--mcp-config", action="store_true", help=f"with start: put the URL and token in the project's {FILE_NAME}"
    )


def run(arguments: argparse.Namespace, project: Project) -> int:
    service = Service(project)
    if arguments.action == "start":
        return _start(arguments, project, service)
    if arguments.action == "stop":
        require_person(project, "service stop")
        stopped = service.stop()
        say(
            f"Stopped the server at {stopped.url} (process {stopped.pid})." if stopped else "The server is not running."
        )
        return 0
    if running := service.running():
        _prove(running, service)
        say(f"Running: {_described(running, project)}.")
        return 0
    say(f"The server is not running for {project.root}. Start it with `mcp-augment service start`.")
    return 1


def _start(arguments: argparse.Namespace, project: Project, service: Service) -> int:
    running, is_new = service.start(arguments.port)
    try:
        _prove(running, service)
    except AugmentError:
        if is_new:
            service.stop()
        raise
    say(f"{'Started' if is_new else 'Reusing'} {_described(running, project)}.")
    if arguments.mcp_config:
        path = merge_entry(project, running)
        say(f"Its URL and token are in {path}, which is private and kept out of git.")
        say(
            _NEXT.format(
                config=shlex.quote(path),
                program=shlex.quote(sys.argv[0]),
                project=f" --project {shlex.quote(project.root)}",
            )
        )
    return 0


def _described(running: Running, project: Project) -> str:
    return f"the server at {running.url} (process {running.pid}), guarding {project.root}"


def _prove(running: Running, service: Service) -> None:
    from mcp_augment.server.client import call_over_http

    try:
        (reply,) = call_over_http(running.url, running.token, [("get_hooks_config", {})])
        if "config" not in reply.data:
            raise AugmentError(f"the server gave a strange answer ({reply.text})")
    except AugmentError as error:
        raise AugmentError(f"{error}; see {service.log}") from error
