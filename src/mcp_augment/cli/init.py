"""`mcp-augment init` writes a config, trusts it, and wires the coding clients."""

import argparse
import os
import shlex
from collections.abc import Sequence

from mcp_augment import clients
from mcp_augment.cli import planning
from mcp_augment.cli.terminal import require_person, say, warn
from mcp_augment.cli.trust import say_if_stale
from mcp_augment.clients import CLIENTS
from mcp_augment.config import trust
from mcp_augment.config.sources import read_text
from mcp_augment.core import TOKEN_VARIABLE, ConfigError, GitError, Project, UsageError, is_within
from mcp_augment.git.queries import Git, find_top
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install import client_list
from mcp_augment.install.launcher import write_launcher
from mcp_augment.install.ledger import Choices, backups_folder, read_ledger
from mcp_augment.install.lock import lock_path, read_lock
from mcp_augment.install.plan import InstallPlan, PlannedWrite, write_of
from mcp_augment.install.scope import InstallScope, apply_policy, clients_in, layers_on_disk
from mcp_augment.install.service import DEFAULT_PORT, Service, listen, url_at
from mcp_augment.install.settings_file import encode_like
from mcp_augment.install.wired import wired
from mcp_augment.install.writing import carry_out, install_lock
from mcp_augment.system.settings import read_bytes, read_plain_json
from mcp_augment.system.state import http_token, stored_token

_AIDER = "aider"


def configure(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(CLIENTS)
    about = f"one of {names}; may be repeated. Otherwise those in the config, or else all that are installed"
    parser.add_argument(
        "--client", action="append", default=[], type=str.lower, choices=(*CLIENTS, _AIDER), metavar="NAME", help=about
    )
    planning.add_shared_options(parser)
    switch = argparse.BooleanOptionalAction
    parser.add_argument("--exclusive", action=switch, help="also switch the clients' own shell and file tools off")
    parser.add_argument("--http", action=switch, help="register the background HTTP server in place of a stdio one")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")


def run(arguments: argparse.Namespace, project: Project) -> int:
    require_person(project, "init")
    if arguments.user and arguments.http:
        raise UsageError("--user and --http do not go together, since the HTTP server guards one project; drop one")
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
    text, config_writes = _config(scope, old_text, [each for each in arguments.client if each != _AIDER])
    choices = apply_policy(_options(scope, arguments), layers_on_disk(scope, {name: text}))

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


def _config(scope: InstallScope, text: str | None, asked_for: Sequence[str]) -> tuple[str, list[PlannedWrite]]:
    """The config with the chosen clients in it, and the write that makes it so."""
    path = scope.config_path
    name = scope.project.show(path)
    listed = clients_in(layers_on_disk(scope, {} if text is None else {name: text}))
    chosen = asked_for or listed or client_list.installed(scope)
    if not chosen:
        raise UsageError(f"no coding client was found; name yours with --client: {', '.join(CLIENTS)}")
    added = [each for each in dict.fromkeys(chosen) if each not in listed]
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


def _options(scope: InstallScope, arguments: argparse.Namespace) -> Choices:
    """The options on the command line, and for the rest those of the last `init`."""
    project, lock = scope.project, read_lock(scope)
    here = read_ledger(project).scopes.get(scope.name, Choices({}))
    last = lock.choices if lock else here
    port, token = 0 if arguments.http is False else last.port, ""
    if port or arguments.http:
        running = Service(project).running()
        if running and arguments.http:
            port = running.port
        elif not port:
            with listen(DEFAULT_PORT, tries=100) as free:
                port = free.getsockname()[1]
        given = running.token if running else project.env.get(TOKEN_VARIABLE, "").strip()
        # With no token yet, a placeholder serves for the plan. The real one is made once the person agrees.
        token = given or stored_token(project) or os.urandom(8).hex()
    is_exclusive = last.is_exclusive if arguments.exclusive is None else arguments.exclusive
    return Choices({}, "", is_exclusive, port, token, scope.folder_variables(), here.links, is_confirmed=True)


def _titles(names: Sequence[str]) -> str:
    return ", ".join(clients.load(name).title for name in names)


def _show(scope: InstallScope, choices: Choices, proposal: trust.ProposedConfig | None, lines: Sequence[str]) -> None:
    project = scope.project
    where = "in every project" if scope.is_user else f"in {project.root}"
    options = [", with their own tools off"] * choices.is_exclusive + [", over HTTP"] * bool(choices.port)
    say(f"Guarding {_titles(list(choices.events))} {where}{''.join(options)}.")
    if proposal:
        warn(*proposal.warnings)
        if unseen := list(trust.describe_changes(trust.in_force(project), proposal, project)):
            say("\nYou have not trusted this yet:")
            planning.show(unseen)
    if lines:
        say("\nThe plan:")
        planning.show(lines)
        say()


def _uncommitted(plan: InstallPlan) -> list[str]:
    """The files that the project's guards rest on, and that a stash or a clean would take. Raises GitError."""
    scope, project = plan.scope, plan.scope.project
    top = None if scope.is_user else find_top(project.root)
    if top is None:
        return []
    trusted = trust.in_force(project)
    scripts = [path for path, digest in trusted.scripts().items() if digest] if trusted else []
    managed = [entry.path for entry in plan.new.entries if entry.is_committed and scope.name in entry.owners]
    paths = map(os.path.realpath, (scope.config_path, lock_path(scope), *managed, *scripts))
    inside = [path for path in dict.fromkeys(paths) if is_within(path, top)]
    status = Git(project.env).status(top, [f":(literal){os.path.relpath(path, top)}" for path in inside])
    loose = {*status.untracked, *status.uncommitted()}
    return [path for path in inside if path in loose]


def _commit_step(plan: InstallPlan) -> list[str]:
    risk = "Until then, `git stash -u` or `git clean` takes the guards away."
    try:
        names = [plan.scope.project.show(path) for path in _uncommitted(plan)]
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
    planning.say_steps(plan, choices.events, _commit_step(plan))
    if choices.port:
        planning.say_http_steps(project, choices)
    restart = "Restart any client that is open. Then " * needs_restart
    say(f"\n{restart}`mcp-augment doctor` proves that each one is guarded.")
