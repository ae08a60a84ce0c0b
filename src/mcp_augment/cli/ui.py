"""`mcp-augment ui` serves the local page."""

import argparse
import sys
from contextlib import closing, suppress

from mcp_augment.cli.terminal import port_number, require_person, say
from mcp_augment.core import Project
from mcp_augment.install.service import listen
from mcp_augment.system import loopback, process
from mcp_augment.web.app import Page


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port_number, default=0, help="by default, any free port")
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace, project: Project) -> None:
    require_person(project, "ui")
    with listen(arguments.port) as listener, closing(Page(project, listener.getsockname()[1])) as page:
        say(f"The page is at {page.address()}")
        say("Whoever has that address can approve calls, so keep it from the agent. Press Ctrl-C to stop.")
        sys.stdout.flush()
        has_desktop = sys.platform == "darwin" or "DISPLAY" in project.env or "WAYLAND_DISPLAY" in project.env
        opener = project.find_program("open" if sys.platform == "darwin" else "xdg-open")
        if opener and has_desktop and not arguments.no_open:
            with suppress(OSError):
                process.launch([opener, page.single_use_address()], cwd="/", env=project.child_env())
        loopback.serve(page.server, listener)
