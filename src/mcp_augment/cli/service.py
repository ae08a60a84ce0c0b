"""`mcp-augment service` manages the background HTTP server."""

import argparse
import shlex
import sys

from mcp_augment.cli.terminal import port_number, require_person, say, warn
from mcp_augment.core import AugmentError, Project, UsageError
from mcp_augment.install import autostart
from mcp_augment.install.mcp_config import FILE_NAME, merge_entry
from mcp_augment.install.service import DEFAULT_PORT, RunningServer, Service

_NEXT = """
Next, connect a client. With Claude Code, in the project's folder:
  claude --mcp-config {config}
Other clients take the same URL and Authorization header; see docs/reference/tools.md.

See the guards at work:   {program} demo
See what the agent did:   {program} log --project {root}
Stop the server:          {program} service stop --project {root}"""


def configure(parser: argparse.ArgumentParser) -> None:
    about = "install starts the server now and at each login; run is only for launchd and systemd"
    parser.add_argument("action", choices=("start", "stop", "status", "install", "uninstall", "run"), help=about)
    about = f"with start: the first port to try ({DEFAULT_PORT}); with install: the port"
    parser.add_argument("--port", type=port_number, help=about)
    about = f"with start or install: put the URL and token in the project's {FILE_NAME}"
    parser.add_argument("--mcp-config", action="store_true", help=about)


def run(arguments: argparse.Namespace, project: Project) -> int:
    action, service = arguments.action, Service(project)
    if action in ("stop", "install", "uninstall"):
        require_person(project, f"service {action}")
    if action == "status":
        return _status(project, service)
    if action == "start":
        _start(arguments, project, service)
    elif action == "stop":
        ended = service.stop()
        say(f"Stopped the server at {ended.url} (process {ended.pid})." if ended else "The server is not running.")
        _say_if_installed(project, service)
    elif action == "install":
        running = autostart.install(project, arguments.port)
        say(f"Installed {_described(running, project)}.")
        _say_if_installed(project, service)
        _write_config(arguments, project, running)
    elif action == "uninstall":
        removed, complaints = autostart.uninstall(project)
        warn(*complaints)
        if removed:
            say(f"Stopped the server, and removed {project.show(removed.manager.path)}.")
        else:
            say(f"No service is installed for {project.root}.")
    else:
        service.become_server(DEFAULT_PORT if arguments.port is None else arguments.port)
        warn("the server is running already")
    return 0


def _status(project: Project, service: Service) -> int:
    if running := service.running():
        service.require_answer(running)
        say(f"Running: {_described(running, project)}.")
    else:
        say(f"The server is not running for {project.root}. Start it with `mcp-augment service start`.")
    _say_if_installed(project, service)
    return 0 if running else 1


def _say_if_installed(project: Project, service: Service) -> None:
    if installed := service.installed():
        manager = installed.manager
        say(f"{manager.title} starts it at each login, on port {installed.port} ({project.show(manager.path)}).")


def _start(arguments: argparse.Namespace, project: Project, service: Service) -> None:
    installed = service.installed()
    if installed and arguments.port not in (None, installed.port):
        advice = "leave --port out, or use `service install --port`"
        raise UsageError(f"the installed service has port {installed.port}; {advice}")
    running, is_new = service.start(DEFAULT_PORT if arguments.port is None else arguments.port)
    try:
        service.require_answer(running)
    except AugmentError:
        if is_new:
            service.stop()
        raise
    say(f"{'Started' if is_new else 'Reusing'} {_described(running, project)}.")
    _write_config(arguments, project, running)


def _write_config(arguments: argparse.Namespace, project: Project, running: RunningServer) -> None:
    if arguments.mcp_config:
        path = merge_entry(project, running)
        say(f"Its URL and token are in {path}, which is private and kept out of git.")
        say(_NEXT.format(config=shlex.quote(path), program=shlex.quote(sys.argv[0]), root=shlex.quote(project.root)))


def _described(running: RunningServer, project: Project) -> str:
    return f"the server at {running.url} (process {running.pid}), guarding {project.root}"
