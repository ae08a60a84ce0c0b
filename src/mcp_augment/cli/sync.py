"""`mcp-augment sync` brings the clients' settings up to date with the trusted config."""

import argparse
import os
import sys

from mcp_augment.cli import planning
from mcp_augment.cli.terminal import require_person, say, warn
from mcp_augment.cli.trust import say_if_stale
from mcp_augment.core import AGENT_VARIABLE, Project, UsageError
from mcp_augment.install.launcher import write_launcher
from mcp_augment.install.ledger import read_ledger
from mcp_augment.install.local import gaps
from mcp_augment.install.lock import lock_path
from mcp_augment.install.plan import InstallPlan
from mcp_augment.install.scope import InstallScope, clients_in, layers_on_disk
from mcp_augment.install.syncing import not_set_up, plan_sync
from mcp_augment.install.wired import scope_drift
from mcp_augment.install.writing import carry_out, install_lock


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if any file is out of date")
    planning.add_shared_options(parser)


def run(arguments: argparse.Namespace, project: Project) -> int:
    scope = InstallScope(project, arguments.user)
    if arguments.check:
        if arguments.force:
            raise UsageError("--check writes nothing, so there is nothing to --force; drop one")
        return _check(scope)
    if arguments.force:
        require_person(project, "sync --force")
    with install_lock(project):
        plan, notice = plan_sync(scope, is_forced=arguments.force, keeps_old_form=False)
        # Codex skips a hook whose command has changed, so by this upgrade an agent could switch its own guards off.
        skipping = _would_skip(plan)
        if skipping and not arguments.force and (project.env.get(AGENT_VARIABLE) or not sys.stdin.isatty()):
            plan, notice = plan_sync(scope, is_forced=False, keeps_old_form=True)
            if _would_skip(plan):
                problem = f"the lock changes our hooks, which {skipping[0]} would skip until the user approves them"
                raise UsageError(f"{problem}; the user can run {scope.command('sync')} in a terminal")
            say(f"The hooks keep their old form: {skipping[0]} would skip new ones until the user approves them.")
            say(f"To upgrade them, the user can run {scope.command('sync')} in a terminal.")
        if planning.has_problems(plan):
            return 1
        project = plan.scope.project
        lines = planning.launcher_lines(project) + [write.describe() for write in plan.writes]
        planning.show(lines)
        write_launcher(project)
        carry_out(plan)
    say(f"Done.{planning.restart_advice(plan)}" if lines else "Everything is up to date.")
    if notice:
        warn(notice)
    else:
        say_if_stale(project)
    old, new = plan.old.scopes.get(scope.name), plan.new.scopes[scope.name]
    changed = (name for name, events in new.events.items() if not old or old.events.get(name) != events)
    planning.say_steps(plan, changed, (gap.text for gap in gaps(plan.scope, new) if gap.is_unguarded))
    if new.port and not old:
        planning.say_http_steps(project, new)
    return 0


def _would_skip(plan: InstallPlan) -> list[str]:
    return [client.title for client, _ in planning.upgraded_hooks(plan) if client.skips_changed_hooks]


def _check(scope: InstallScope) -> int:
    """`sync --check`. It uses the config on disk, since nothing is trusted in CI, and runs none of its commands."""
    here = read_ledger(scope.project).scopes.get(scope.name)
    layers = layers_on_disk(scope.as_chosen(here))
    if not (here or clients_in(layers) or (not scope.is_user and os.path.exists(lock_path(scope)))):
        raise not_set_up(scope)
    lines = scope_drift(scope, layers)
    for line in lines:
        say(line)
    trust = "" if scope.is_user else "`mcp-augment trust` if the config has changed, then "
    say(f"Run {trust}{scope.command('sync')}." if lines else "Everything is up to date.")
    return 1 if lines else 0
