"""mcp-augment uninstall"""

import argparse
import os

from mcp_augment.cli import planning
from mcp_augment.cli.terminal import require_person, say
from mcp_augment.install.ledger import USER, read_ledger
from mcp_augment.install.lock import read_lock
from mcp_augment.install.plan import Plan, Request, make_plan
from mcp_augment.install.projection import Scope
from mcp_augment.install.service import Service
from mcp_augment.install.writing import alone, carry_out
from mcp_augment.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask")
    planning.add_shared_options(parser)


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "uninstall")
    scope = Scope(project, arguments.user)

    def plan() -> Plan:
        lock = read_lock(scope)
        return make_plan(Request(scope, None, lock.claims if lock else (), arguments.force), read_ledger(project))

    shown = plan()
    if planning.has_problems(shown):
        return 1
    if shown.writes:
        say("The plan:")
        planning.show(write.describe() for write in shown.writes)
        say()
        if not planning.agrees(arguments):
            return 1
    if shown.writes or scope.name in shown.old.scopes:
        with alone(project):
            carry_out(planning.planned_again(shown, plan))
        kept = f" {project.show(scope.config_path)} was kept." * os.path.exists(scope.config_path)
        say(f"Done.{kept} Restart any client that is open.")
    else:
        say(f"No client is wired in {'your home folder' if scope.is_user else project.root}.")
    needed = {claim.path for claim in shown.new.claims if not claim.is_theirs}
    for path in sorted(needed & {claim.path for claim in shown.old.claims if scope.name in claim.owners}):
        say(f"{project.show(path)} keeps the entries that are still needed elsewhere.")
    if USER in shown.new.scopes:
        say("Every project is still guarded from your home folder. `mcp-augment uninstall --user` ends that.")
    if not scope.is_user and Service(project).running():
        say("The HTTP server is still running. `mcp-augment service stop` ends it.")
    return 0
