"""Shows a plan and asks about it, for `init`, `sync` and `uninstall`."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator

from mcp_augment import clients
from mcp_augment.cli.terminal import confirm, say, warn
from mcp_augment.clients.client import Client
from mcp_augment.core import HOOK_COMMAND, TOKEN_VARIABLE, ConfigError, Project
from mcp_augment.install.client_rules import CANNOT_READ, COPY_THEM, ClientRules
from mcp_augment.install.launcher import launcher_text
from mcp_augment.install.ledger import Choices, read_ledger
from mcp_augment.install.local import ignore_path
from mcp_augment.install.lock import lock_path, read_lock
from mcp_augment.install.plan import InstallPlan, PlanRequest, make_plan
from mcp_augment.install.scope import InstallScope
from mcp_augment.install.service import Service, token_export, url_at
from mcp_augment.system.settings import read_bytes
from mcp_augment.system.state import stored_token


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", action="store_true", help="in your home folder, for every project")
    parser.add_argument("--force", action="store_true", help="discard edits that were made by hand to our entries")


def plan_from_disk(scope: InstallScope, choices: Choices | None, *, is_forced: bool) -> InstallPlan:
    """A plan from the ledger and the lock as they are now. With no choices, it takes everything out."""
    ledger = read_ledger(scope.project)
    lock = read_lock(scope, choices or ledger.scopes.get(scope.name))
    return make_plan(PlanRequest(scope, choices, lock.entries if lock else (), is_forced), ledger)


def has_problems(plan: InstallPlan) -> bool:
    """Report whatever stops the plan."""
    warn(*plan.problems)
    if plan.problems:
        say("Nothing was changed.")
    return bool(plan.problems)


def launcher_lines(project: Project) -> list[str]:
    name = project.show(project.launcher)
    old = read_bytes(project.launcher, name)
    if old is not None and os.fsdecode(old) == launcher_text(project):
        return []
    return [f"{name}: {'create' if old is None else 'update'} the launcher, by which clients find this installation"]


def show(lines: Iterable[str]) -> None:
    for line in lines:
        say(f"  {line}")


def agrees(arguments: argparse.Namespace) -> bool:
    """Raises UsageError where there is nobody to ask."""
    if arguments.yes or confirm("Go ahead?"):
        return True
    say("Nothing was changed.")
    return False


def planned_again(shown: InstallPlan, plan: Callable[[], InstallPlan]) -> InstallPlan:
    """Plan again after the person has agreed, since a client may have rewritten its settings meanwhile."""
    fresh = plan()
    if fresh.problems or not {each.describe() for each in fresh.writes} <= {each.describe() for each in shown.writes}:
        raise ConfigError("the files changed after the plan was shown, so nothing was done; run this again")
    return fresh


def changes_a_client(plan: InstallPlan) -> bool:
    """Whether an open client would have to be restarted. None reads our config, our lock or git's exclusions."""
    exclusions = (entry.path for entry in (*plan.old.entries, *plan.new.entries) if entry.kind == "line")
    ours = (plan.scope.config_path, lock_path(plan.scope), ignore_path(plan.scope))
    unread = set(map(os.path.realpath, (*ours, *exclusions)))
    return any(write.path not in unread for write in plan.writes)


def restart_advice(plan: InstallPlan) -> str:
    return " Restart any client that is open." * changes_a_client(plan)


def upgraded_hooks(plan: InstallPlan) -> Iterator[tuple[Client, str]]:
    """Each client whose hook commands the plan changes to the new form, and the file that they are in."""
    for write in plan.writes:
        if any(label.startswith("hooks.") for label in write.upgrades):
            for client in clients.load_all():
                if f"{HOOK_COMMAND} {client.name} ".encode() in (write.before or b""):
                    yield client, write.name


def say_steps(plan: InstallPlan, names: Iterable[str], first: Iterable[str] = ()) -> None:
    steps = list(first)
    for client, file in upgraded_hooks(plan):
        if client.after_upgrade:
            steps.append(f"{client.title}: Our hooks in {file} have changed. {client.after_upgrade}")
    for client in map(clients.load, names):
        gaps = ClientRules(plan.scope.project).read(client)[1] if client.read_rules else [CANNOT_READ]
        steps += [f"{client.title}: {step}" for step in (*client.steps, *(f"{gap} {COPY_THEM}" for gap in gaps))]
    if steps:
        say("\nLeft for you:")
        show(steps)


def say_http_steps(project: Project, choices: Choices) -> None:
    running, start = Service(project).running(), f"mcp-augment service start --port {choices.port}"
    say(f"\nThe clients look for the server at {url_at(choices.port)}.")
    if running is None:
        say(f"It is not running. Start it with:\n  {start}")
    elif running.port != choices.port:
        say(f"It is running on port {running.port} instead. Move it with:\n  mcp-augment service stop; {start}")
    if choices.token == stored_token(project):
        say("Start each client with the token in its environment:")
        say(f"  {token_export(project)}")
    else:
        say(f"Start each client with the same {TOKEN_VARIABLE} as the server.")
