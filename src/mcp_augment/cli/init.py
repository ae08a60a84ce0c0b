"""`mcp-augment init` writes a config, trusts it, and wires the coding clients."""

import argparse
import shlex
from collections.abc import Sequence

from mcp_augment import clients
from mcp_augment.cli import planning
from mcp_augment.cli.choosing import choose_clients, options_for, uncommitted
from mcp_augment.cli.terminal import require_person, say, warn
from mcp_augment.cli.trust import say_if_stale
from mcp_augment.clients import CLIENTS
from mcp_augment.config import trust
from mcp_augment.config.sources import read_text
from mcp_augment.core import ConfigError, GitError, Project, UsageError
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install import client_list, local
from mcp_augment.install.launcher import write_launcher
from mcp_augment.install.ledger import Choices, backups_folder
from mcp_augment.install.plan import InstallPlan, PlannedWrite, write_of
from mcp_augment.install.scope import InstallScope, apply_policy, clients_in, layers_on_disk
from mcp_augment.install.service import DEFAULT_PORT, Service, url_at
from mcp_augment.install.settings_file import encode_like
from mcp_augment.install.wired import wired
from mcp_augment.install.writing import carry_out, install_lock
from mcp_augment.system.settings import read_bytes, read_plain_json
from mcp_augment.system.state import http_token

_AIDER = "aider"


def configure(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(CLIENTS)
    about = f"one of {names}; may be repeated. Otherwise those in the config, or else you pick among those installed"
    parser.add_argument(
        "--client", action="append", default=[], type=str.lower, choices=(*CLIENTS, _AIDER), metavar="NAME", help=about
    )
    planning.add_shared_options(parser)
    switch = argparse.BooleanOptionalAction
    parser.add_argument("--exclusive", action=switch, help="also switch the clients' own shell and file tools off")
    parser.add_argument("--http", action=switch, help="register the background HTTP server in place of a stdio one")
    parser.add_argument("--required", action=switch, help="refuse every call on a machine that lacks mcp-augment")
    parser.add_argument("--local", action=switch, help="wire this clone alone, and leave nothing to commit")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "init")
    if arguments.user and arguments.http:
        raise UsageError("--user and --http do not go together, since the HTTP server guards one project; drop one")
    if arguments.user and arguments.local:
        raise UsageError("--user is for every project, and --local for one clone; drop one")
    scope = InstallScope(project, arguments.user)
    if _AIDER in arguments.client:
        _explain_aider(project)
        if set(arguments.client) == {_AIDER}:
            return 1
    return _install(scope, arguments)


def _install(scope: InstallScope, arguments: argparse.Namespace) -> int:
    project = scope.project
    proposal = None if scope.is_user else trust.read_proposal(project, GUARDS)
    name = project.show(scope.config_path)
    old_text = proposal.sources.get(name) if proposal else read_text(scope.config_path, name)
    text, config_writes, choices = _choose(scope, arguments, old_text)

    def plan() -> InstallPlan:
        made = planning.plan_from_disk(scope, choices, is_forced=arguments.force)
        links = sorted({*choices.links, *(write.path for write in made.writes if write.leaves_project)})
        scopes = {**made.new.scopes, scope.name: choices._replace(links=tuple(links))}
        return made._replace(writes=config_writes + made.writes, new=made.new._replace(scopes=scopes))

    shown = plan()
    if planning.has_problems(shown):
        return 1
    trusted = proposal and proposal._replace(sources=proposal.sources | {name: text})
    needs_trust = trusted is not None and trusted[:2] != (trust.in_force(project) or ())[:2]
    launcher = planning.launcher_lines(project)
    lines = [write.describe() for write in shown.writes] + launcher
    lines += [f"{name}: trust it, so that it is in force and its commands run as you"] * needs_trust
    _show(scope, choices, proposal, lines)
    if arguments.dry_run:
        say("This was a dry run, so nothing was changed.")
        return 0
    if lines and not planning.agrees(arguments):
        return 1
    if choices.port and not Service(project).running():
        choices = choices._replace(token=http_token(project))
    with install_lock(project):
        final = planning.planned_again(shown, plan)
        # First, since a client whose hook cannot be run blocks every call.
        write_launcher(project)
        carry_out(final)
        if trusted and needs_trust:
            trust.store(project, trusted)
    _conclude(final, choices, has_changed=bool(lines), needs_restart=bool(launcher) or planning.changes_a_client(final))
    return 0


def _explain_aider(project: Project) -> None:
    running = Service(project).running()
    say("Aider has neither MCP nor hooks, so it cannot be guarded.")
    say(f"A fork that has MCP can use the HTTP server at {url_at(running.port if running else DEFAULT_PORT)}.")
    say("`mcp-augment service start --mcp-config` starts it, and writes its address and token to mcp_config.json.")


def _choose(
    scope: InstallScope, arguments: argparse.Namespace, text: str | None
) -> tuple[str, list[PlannedWrite], Choices]:
    """The config's new text, the writes in its folder, and the choices."""
    name, choices = scope.project.show(scope.config_path), options_for(scope, arguments)
    listed = clients_in(layers_on_disk(scope, {} if text is None else {name: text}))
    asked_for = [each for each in arguments.client if each != _AIDER]
    earlier = [*listed, *choices.local_clients]
    chosen = [*choices.local_clients, *choose_clients(scope, choices, arguments, asked_for, earlier)]
    added = [each for each in dict.fromkeys(chosen) if each not in listed]
    writes: list[PlannedWrite] = []
    if text is not None and choices.is_local and local.tracked(scope.project, [scope.config_path]):
        choices = choices._replace(local_clients=tuple(added))
    else:
        text, writes = _config(scope, text, added)
        choices = choices._replace(local_clients=())
        if change := local.ignore_change(scope, is_local=choices.is_local):
            writes.insert(0, write_of(scope, local.ignore_path(scope), *change))
    return text, writes, apply_policy(choices, layers_on_disk(scope, {name: text}))


def _config(scope: InstallScope, text: str | None, added: Sequence[str]) -> tuple[str, list[PlannedWrite]]:
    """The config with more clients in it, and the write that makes it so."""
    path = scope.config_path
    name = scope.project.show(path)
    if text is None:
        text = client_list.starter(scope, added)
        return text, [write_of(scope, path, None, text.encode(), "create, with the recommended guards")]
    if not added:
        return text, []
    before = read_bytes(path, name) or b""
    if read_text(path, name) != text:
        raise ConfigError(f"{name} changed just now, so nothing was done; run this again")
    text = client_list.with_clients(text, name, added)
    after = encode_like(before, text)
    return text, [write_of(scope, path, before, after, f"add {', '.join(added)} to its clients")]


def _titles(names: Sequence[str]) -> str:
    return ", ".join(clients.load(name).title for name in names)


def _without_us(choices: Choices) -> str:
    if choices.is_exclusive:
        return "has every call refused, since --exclusive leaves no other tools"
    if choices.is_required:
        return "has every call refused; with --no-required they would run, with a notice"
    return "is told so, and their calls run unguarded; --required would refuse them"


def _show(scope: InstallScope, choices: Choices, proposal: trust.ProposedConfig | None, lines: Sequence[str]) -> None:
    project = scope.project
    where = "in every project" if scope.is_user else f"in {project.root}"
    options = [", with their own tools off"] * choices.is_exclusive + [", over HTTP"] * bool(choices.port)
    options += [", with nothing to commit"] * choices.is_local
    unguarded = {gap.client for gap in local.gaps(scope, choices) if gap.is_unguarded}
    say(f"Guarding {_titles([name for name in choices.events if name not in unguarded])} {where}{''.join(options)}.")
    if not (scope.is_user or choices.is_local):
        say(f"If you commit this, a teammate without mcp-augment {_without_us(choices)}.")
    if proposal:
        warn(*proposal.warnings)
        if unseen := list(trust.describe_changes(trust.in_force(project), proposal, project)):
            say("\nYou have not trusted this yet:")
            planning.show(unseen)
    if lines:
        say("\nThe plan:")
        planning.show(lines)
        say()


def _commit_step(plan: InstallPlan) -> list[str]:
    risk = "Until then, `git stash -u` or `git clean` takes the guards away."
    try:
        names = [plan.scope.project.show(path) for path in uncommitted(plan.scope, plan.new)]
    except GitError as error:
        return [f"Git: see that the files above are committed, which could not be checked ({error}). {risk}"]
    return [f"Git: commit these files. {risk}", f"  {shlex.join(names)}"] if names else []


def _conclude(plan: InstallPlan, choices: Choices, *, has_changed: bool, needs_restart: bool) -> None:
    scope, project = plan.scope, plan.scope.project
    say("Done." if has_changed else "Everything is in place already.")
    if any(write.before is not None for write in plan.writes):
        say(f"The files as they were are in {project.show(backups_folder(project))}.")
    if others := [name for name in client_list.installed(scope) if name not in choices.events]:
        say(f"Also installed: {_titles(others)}. Add one with {scope.command(f'init --client {others[0]}')}.")
    say_if_stale(project)
    for each in (each for each in wired(project) if each.client.json_comments == "rejected"):
        for path in {entry.path for entry in each.entries if entry.path.endswith(".json")}:
            try:
                read_plain_json(path)
            except ConfigError as error:
                warn(f"{error}; until you take that out, {each.client.title} ignores the file, our entries included")
    first = [gap.text for gap in local.gaps(scope, choices)] if choices.is_local else _commit_step(plan)
    planning.say_steps(plan, choices.events, first)
    if choices.port:
        planning.say_http_steps(project, choices)
    restart = "Restart any client that is open. Then " * needs_restart
    say(f"\n{restart}`mcp-augment doctor` proves that each one is guarded.")
