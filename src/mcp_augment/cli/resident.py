"""`mcp-augment resident`: shows or stops the process that answers native hooks."""

import argparse
import json
import time

from mcp_augment.cli.terminal import say
from mcp_augment.core import Project
from mcp_augment.system import resident_control


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The first hook starts it, and it ends by itself. MCP_AUGMENT_RESIDENT=0 does without it."
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    status = actions.add_parser("status", help="show whether it is running; exits 1 if it is not")
    status.add_argument("--json", action="store_true", help="print JSON")
    actions.add_parser("stop", help="end it; the next hook starts another")


def run(arguments: argparse.Namespace, project: Project) -> int:
    if arguments.action == "stop":
        stopped = resident_control.stop_all(project.env)
        say("\n".join(f"Stopped the resident (process {pid})." for pid in stopped) or "No resident is running.")
        return 0
    stem = resident_control.resident_stem(project.env)
    running = resident_control.status(stem)
    failure = "" if running else resident_control.failure_to_start(stem)
    if arguments.json:
        facts = running._asdict() if running else {"pid": None} | ({"error": failure} if failure else {})
        say(json.dumps({"running": running is not None, **facts}))
    elif running:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(running.started))
        say(f"The resident is running: process {running.pid}, version {running.version}, since {since}.")
    else:
        why = f"It could not start: {failure}" if failure else "A hook starts one."
        say(f"No resident is running. {why}")
    return 0 if running else 1
