"""`mcp-augment doctor` prints the checks' report."""

import argparse
import json

from mcp_augment.cli.terminal import say
from mcp_augment.config.loading import Loader
from mcp_augment.core import AGENT_VARIABLE, Project
from mcp_augment.doctor import run_checks
from mcp_augment.doctor.report import as_lines
from mcp_augment.guards.registry import GUARDS

_COLOURS = {"heading": "1", "ok": "32", "warn": "33", "fail": "1;31"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace, project: Project) -> int:
    report = run_checks(project, Loader(project, GUARDS).policy(), is_for_agent=bool(project.env.get(AGENT_VARIABLE)))
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        for line, status in as_lines(report):
            say(line, colour=_COLOURS.get(status))
    return 0 if report["ok"] else 1
