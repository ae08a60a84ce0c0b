"""mcp-augment trust"""

import argparse

from mcp_augment.cli.terminal import confirm, require_person, say, warn
from mcp_augment.config import trust
from mcp_augment.guards.registry import GUARDS
from mcp_augment.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "trust")
    return 0 if offer_trust(project, asks=not arguments.yes) else 1


def offer_trust(project: Project, *, asks: bool) -> bool:
    """Show what trusting would change, and do it. False if the person says no."""
    proposal, trusted = trust.read_proposal(project, GUARDS), trust.in_force(project)
    for warning in proposal.warnings:
        warn(warning)
    if trusted and (trusted.sources, trusted.pins) == (proposal.sources, proposal.pins):
        missing = f"There is no {project.show(project.config_file())}, so the defaults are in force."
        say("Nothing has changed: the config is in force." if proposal.sources else missing)
        return True
    for line in trust.describe_changes(trusted or trust.Proposal({}, {}), proposal, project):
        say(line)
    if asks and not confirm("Put this in force? Its commands will run as you."):
        say("Nothing was changed.")
        return False
    trust.store(project, proposal)
    say("Trusted. It is in force now, in running servers too.")
    return True
