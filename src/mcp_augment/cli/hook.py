"""`mcp-augment hook`. Clients reach the relay without passing through here; this gives the verb its help."""

import argparse
import sys

from mcp_augment import native
from mcp_augment.core import Project
from mcp_augment.resident.options import FLAGS, VALUES


def configure(parser: argparse.ArgumentParser) -> None:
    for name, (metavar, summary) in VALUES.items():
        if name != "--project":
            parser.add_argument(name, metavar=metavar, help=summary)
    for name, summary in FLAGS.items():
        parser.add_argument(name, action="store_true", help=summary)


def run(arguments: argparse.Namespace, project: Project) -> int:
    native.main(["--project", project.root, *sys.argv[sys.argv.index("hook") + 1 :]])
