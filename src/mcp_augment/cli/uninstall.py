"""`mcp-augment uninstall` takes our entries out of the clients' settings."""

import argparse
import os
import shlex
from contextlib import suppress
from functools import partial

from mcp_augment.cli import planning
from mcp_augment.cli.terminal import require_person, say
from mcp_augment.clients import load_all
from mcp_augment.clients.wiring import has_plugin
from mcp_augment.core import GitError, Project, name_some
from mcp_augment.install.ledger import USER, Choices, Ledger, existing_scopes
from mcp_augment.install.local import tracked
from mcp_augment.install.lock import lock_path
from mcp_augment.install.plan import InstallPlan
from mcp_augment.install.scope import InstallScope
from mcp_augment.install.service import Service
from mcp_augment.install.writing import carry_out, install_lock
from mcp_augment.system import resident_control


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask")
    planning.add_shared_options(parser)


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "uninstall")
    scope = InstallScope(project, arguments.user)

    plan = partial(planning.plan_from_disk, scope, None, is_forced=arguments.force)
    shown = plan()
    if planning.has_problems(shown):
        return 1
    if shown.writes:
        say("The plan:")
        planning.show(write.describe() for write in shown.writes)
        _say_what_git_tracks(shown)
        say()
        if not planning.agrees(arguments):
            return 1
    if shown.writes or scope.name in shown.old.scopes:
        with install_lock(project):
            carry_out(planning.planned_again(shown, plan))
        kept = f" {project.show(scope.config_path)} was kept." * os.path.exists(scope.config_path)
        say(f"Done.{kept}{planning.restart_advice(shown)}")
        if not existing_scopes(shown.new.scopes) and resident_control.stop_all(project.env):
            say("Nothing on this machine is wired now, so the resident process was stopped.")
    else:
        say(f"No client is wired in {'your home folder' if scope.is_user else project.root}.")
    needed = {entry.path for entry in shown.new.entries if not entry.is_theirs}
    for path in sorted(needed & {entry.path for entry in shown.old.entries if scope.name in entry.owners}):
        say(f"{project.show(path)} keeps the entries that are still needed elsewhere.")
    if shown.old.scopes.get(scope.name, Choices({})).is_local and os.path.exists(lock_path(scope)):
        say("Only this clone's own wiring was taken out. The committed one stays, until you run this again.")
    if USER in shown.new.scopes:
        say("Every project is still guarded from your home folder. `mcp-augment uninstall --user` ends that.")
    _say_what_plugins_guard(project)
    if not scope.is_user and Service(project).running():
        say("The HTTP server is still running. `mcp-augment service stop` ends it.")
    _say_what_is_kept(project, shown.new)
    return 0


def _say_what_git_tracks(plan: InstallPlan) -> None:
    project = plan.scope.project
    with suppress(GitError):
        if not plan.scope.is_user and (paths := tracked(project, (write.path for write in plan.writes))):
            names = name_some(sorted(map(project.show, paths)))
            say(f"Git tracks {names}. If you commit this change, your teammates lose the guards too.")


def _say_what_plugins_guard(project: Project) -> None:
    for client in load_all():
        if client.plugin and has_plugin(client, project):
            say(f"{client.title} is still guarded by our {client.plugin.noun}, until you uninstall that too.")


def _size_bytes(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _say_what_is_kept(project: Project, ledger: Ledger) -> None:
    # The launcher is outside the state directory if XDG_STATE_HOME is set.
    launcher_folder = os.path.dirname(os.path.dirname(project.launcher))
    folders = list(filter(os.path.isdir, dict.fromkeys((project.state_folder, launcher_folder))))
    if not folders:
        return
    size = sum(map(_size_bytes, folders))
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"
    say(f"\nKept in {' and '.join(map(project.show, folders))} ({amount}), for all of your projects:")
    say("  undo's copies of your files, backups of settings, the audit log, trusted configs and the launcher.")
    if wired := ["your home folder" if name == USER else name for name in existing_scopes(ledger.scopes)]:
        say(f"It is still needed by {name_some(wired)}. Run `mcp-augment uninstall` for each before you remove it.")
        return
    say("No project is wired now. If you have used `service`, run `service uninstall` and `service stop` first.")
    say("Then this removes it all:")
    say(f"  rm -rf {shlex.join(folders)}")
