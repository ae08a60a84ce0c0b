"""`mcp-augment trust` shows what changed in the project's config, and puts it in force."""

import argparse

from mcp_augment.cli.rule_examples import try_examples
from mcp_augment.cli.terminal import confirm, require_person, say, warn
from mcp_augment.config import kept_scripts, trust
from mcp_augment.config.layers import compile_sources
from mcp_augment.config.loading import Loader
from mcp_augment.core import AugmentError, Project, describe
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install.lock import NAME
from mcp_augment.install.scope import InstallScope
from mcp_augment.install.syncing import record_policy
from mcp_augment.install.wired import stale_events


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "trust")
    if not offer_trust(project, asks=not arguments.yes):
        return 1
    follow_trust(project)
    return 0


def follow_trust(project: Project) -> None:
    """After trusting, update the lock if that is all that `sync` would do, and say if a `sync` is still needed."""
    try:
        if record_policy(InstallScope(project)):
            say(f"Updated the policy's hash in {NAME}; commit it with the config.")
    except (AugmentError, OSError) as error:
        warn(f"{NAME} was not brought up to date: {describe(error)}")
    say_if_stale(project)


def say_if_stale(project: Project) -> None:
    """Say if the wiring is out of date, since a hook on an event that no client sends us would never run."""
    for line in stale_events(project, Loader(project, GUARDS).policy()):
        say(line)


def offer_trust(project: Project, *, asks: bool) -> bool:
    """Show what trusting would change, and do it. False if the person says no, or a rule's example fails."""
    proposal, trusted = trust.read_proposal(project, GUARDS), trust.in_force(project)
    warn(*proposal.warnings)
    if failures := try_examples(compile_sources(proposal.sources, GUARDS), project).failures:
        warn(*failures, "nothing was trusted; correct the rules or their examples")
        return False
    if trusted and (trusted.sources, trusted.pins) == (proposal.sources, proposal.pins):
        # The files that the scripts use may have changed, and a copy may be damaged.
        kept_scripts.keep(project, proposal.pins)
        missing = f"There is no {project.show(project.config_file())}, so the defaults are in force."
        say("Nothing has changed: the config is in force." if proposal.sources else missing)
        return True
    for line in trust.describe_changes(trusted, proposal, project):
        say(line)
    if asks and not confirm("Put this in force? Its commands will run as you."):
        say("Nothing was changed.")
        return False
    trust.store(project, proposal)
    say("Trusted. It is in force now, in running servers too.")
    return True
