"""Reports which clients are wired now, and whether their entries still match the policy. Nothing here writes."""

from collections.abc import Iterator, Sequence

from mcp_augment.clients.wiring import events_in_use
from mcp_augment.config.layers import Layer
from mcp_augment.config.policy import Policy
from mcp_augment.core import AugmentError, Project
from mcp_augment.install.launcher import launcher_fault
from mcp_augment.install.ledger import Choices, read_ledger
from mcp_augment.install.local import is_marked_local
from mcp_augment.install.lock import NAME, LockFile, read_lock
from mcp_augment.install.plan import PlanRequest, make_plan
from mcp_augment.install.scope import InstallScope, WiredClient, apply_policy, clients_in, refuses_everywhere, wirings


def _scopes(project: Project) -> list[InstallScope]:
    return [InstallScope(project)] * (not project.is_none) + [InstallScope(project, is_user=True)]


def _choices(scope: InstallScope) -> Choices | None:
    """The choices on record for this machine or, in a fresh clone, those in the lock file."""
    if here := read_ledger(scope.project).scopes.get(scope.name):
        return here
    lock = read_lock(scope)
    return lock.choices if lock else None


def unconfirmed_choices(scope: InstallScope, lock: LockFile | None) -> Choices:
    """The choices for a scope that was never wired on this machine. An edited lock cannot make them less required."""
    choices = lock.choices if lock else Choices({}, is_local=is_marked_local(scope))
    return choices._replace(is_required=choices.is_required or (not choices.is_exclusive and refuses_everywhere(scope)))


def wired(project: Project) -> list[WiredClient]:
    """Each client of the project's scope, then of the user's, with the entries that it should have.

    Raises ConfigError for a damaged lock, and StateError.
    """
    chosen = ((scope, _choices(scope)) for scope in _scopes(project))
    return [each for scope, choices in chosen if choices for each in wirings(scope.as_chosen(choices), choices)]


def drift(project: Project, policy: Policy) -> list[str]:
    """A line for each file that `sync` would change or refuse, and for what cannot be read. Each names its file."""
    lines = []
    for scope in _scopes(project):
        layers = [layer for layer in policy.layers if layer.is_users == scope.is_user]
        # Until a config is trusted, `sync` keeps to what was wired last.
        is_in_force = scope.is_user or policy.trust in ("trusted", "changed")
        try:
            if _choices(scope) or (is_in_force and clients_in(layers)):
                found = scope_drift(scope, layers if is_in_force else None)
                lines += [line if "; " in line else f"{line}; run {scope.command('sync')}" for line in found]
        except AugmentError as error:
            lines.append(str(error))
    return lines


def scope_drift(scope: InstallScope, layers: Sequence[Layer] | None) -> list[str]:
    """`drift` for one scope. If it was never wired here, only committed files count. Raises AugmentError."""
    ledger = read_ledger(scope.project)
    here = ledger.scopes.get(scope.name)
    lock = read_lock(scope, here)
    scope = scope.as_chosen(here)
    choices = here or unconfirmed_choices(scope, lock)
    choices = choices if layers is None else apply_policy(choices, layers, keeps_old_form=True)
    if here and lock:
        choices = choices._replace(is_required=here.is_required or lock.choices.is_required)
    request = PlanRequest(scope, choices, lock.entries if lock else (), does_local=bool(here) or scope.is_user)
    plan = make_plan(request._replace(keeps_old_form=True), ledger)
    lines = list(plan.problems)
    lines += [f"{write.name}: out of date (to do: {write.summary.replace(';', ',')})" for write in plan.writes]
    if here and lock and (conflict := options_conflict(here, lock.choices)):
        lines = [conflict]
    if here and (fault := launcher_fault(scope.project)):
        lines.append(f"{scope.project.show(scope.project.launcher)}: {fault}, so no client can run the guards")
    return lines


def in_old_form(project: Project) -> Iterator[str]:
    """A line for each scope with entries that work, and that `sync` would upgrade. Raises AugmentError."""
    for scope in _scopes(project):
        if choices := _choices(scope):
            plan = make_plan(PlanRequest(scope.as_chosen(choices), choices), read_ledger(project))
            if names := [write.name for write in plan.writes if write.upgrades]:
                risk = "which lets every call through if a crash leaves the launcher empty"
                yield f"Our entries in {', '.join(names)} are in the old form, {risk}; run {scope.command('sync')}"


def options_conflict(here: Choices, locked: Choices) -> str:
    """A message if the lock's options could be weaker than this machine's, since only a person may accept those."""
    if here.port == locked.port and here.is_exclusive <= locked.is_exclusive and here.is_required <= locked.is_required:
        return ""
    return f"{NAME}: its options are not those of this machine; restore it, or run `mcp-augment init` to take them up"


def stale_events(project: Project, policy: Policy) -> Iterator[str]:
    """Advice for a person whose policy has just changed, if the wiring or the lock is now out of date."""
    try:
        wirings_now = wired(project)
        choices = _choices(InstallScope(project)) if not project.is_none else None
        lock = read_lock(InstallScope(project), choices)
    except AugmentError as error:
        yield str(error)
        return
    layers = [layer for layer in policy.layers if not layer.is_users]
    now = apply_policy(choices or Choices({}), layers, keeps_old_form=True)
    if policy.trust in ("trusted", "changed") and choices:
        if dict(choices.events) != now.events:
            yield "The clients or events that are wired are now out of date. Run `mcp-augment sync`."
            return
        if lock and lock.choices.policy != now.policy:
            yield f"Run `mcp-augment sync` to record this policy in {NAME}."
    yield from _unsent_events(project, policy, wirings_now)


def _unsent_events(project: Project, policy: Policy, wirings_now: Sequence[WiredClient]) -> Iterator[str]:
    """Advice for each client that sends some event of the policy's in neither the project's scope nor the user's."""
    for client in {each.client.name: each.client for each in wirings_now}.values():
        own = [each.setup for each in wirings_now if each.client.name == client.name]
        if missing := [e for e in events_in_use(client, policy) if all(e not in setup.events for setup in own)]:
            is_users = not all(setup.is_user for setup in own)
            verb = "sync" if len(own) > 1 else f"init --client {client.name}"
            whose, command = "your own" if is_users else "the project", InstallScope(project, is_users).command(verb)
            yield f"{client.title} does not send us {', '.join(missing)}, which {whose} config uses. Run {command}."
