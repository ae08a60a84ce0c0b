"""Plans a `sync`, which an agent may run. So files and variables in its reach can add entries, but never weaken one."""

import json
import os
import re
import shlex

from mcp_augment.config.layers import Layer
from mcp_augment.config.sources import as_stored, read_sources
from mcp_augment.config.trust_record import read_trusted
from mcp_augment.core import ConfigError, UsageError
from mcp_augment.install.ledger import Choices, ManagedEntry, read_ledger
from mcp_augment.install.lock import NAME, LockFile, lock_path, read_lock
from mcp_augment.install.plan import InstallPlan, PlanRequest, make_plan
from mcp_augment.install.scope import InstallScope, apply_policy, layers_of, layers_on_disk, wanted
from mcp_augment.install.service import Service
from mcp_augment.install.settings_file import canonical
from mcp_augment.install.wired import options_conflict, unconfirmed_choices
from mcp_augment.install.writing import carry_out, install_lock
from mcp_augment.system.settings import read_bytes, read_settings
from mcp_augment.system.state import http_token


def not_set_up(scope: InstallScope) -> UsageError:
    where = "your home folder" if scope.is_user else scope.project.root
    return UsageError(f"no client is wired in {where}; run {scope.command('init')}")


def plan_sync(scope: InstallScope, *, is_forced: bool, keeps_old_form: bool) -> tuple[InstallPlan, str]:
    """The plan, and a notice if the config on disk is not the one in force. Raises AugmentError."""
    ledger = read_ledger(scope.project)
    here = ledger.scopes.get(scope.name)
    lock = read_lock(scope, here)
    scope = scope.as_chosen(here)
    layers, is_current = _in_force(scope)
    choices = _options(scope, here, lock)
    from_policy = choices if layers is None else apply_policy(choices, layers, keeps_old_form=keeps_old_form)
    # After a pull, the lock may be for a newer policy than the trusted one. Rewriting the committed files from the
    # trusted one would then undo a colleague's work.
    does_committed = layers is not None and (is_current or not lock or lock.choices.policy == from_policy.policy)
    if does_committed:
        choices = from_policy._replace(is_confirmed=True)
    if not (here or lock or choices.events):
        raise not_set_up(scope)
    if not here:
        _require_usual_folders(scope)
    is_confirmed = bool(here and here.is_confirmed)
    entries = _accepted_entries(scope, lock, choices, is_confirmed=is_confirmed) if lock and does_committed else []
    request = PlanRequest(scope, choices, entries, is_forced, is_confirmed, does_committed)
    plan = make_plan(request._replace(keeps_old_form=keeps_old_form), ledger)
    plan.problems.extend(
        f"{write.name}: a symlink to {write.path}, outside the project; run {scope.command('init')} to agree to that"
        for write in plan.writes
        if write.leaves_project and write.path not in choices.links
    )
    if is_current:
        return plan, ""
    state = "is not trusted" if layers is None else "has changed since it was trusted"
    outcome = "the trusted copy was used" if does_committed else "the project's committed files were left as they are"
    config = scope.project.show(scope.config_path)
    return plan, f"{config} {state}, so {outcome}; the user can run `mcp-augment trust`, then `mcp-augment sync`"


def record_policy(scope: InstallScope) -> bool:
    """Sync only if the one write due is the lock's policy hash, and say if so. Raises AugmentError and OSError."""
    if scope.name not in read_ledger(scope.project).scopes:
        return False
    with install_lock(scope.project):
        plan, notice = plan_sync(scope, is_forced=False, keeps_old_form=True)
        path = lock_path(scope)
        if notice or plan.problems or [write.path for write in plan.writes] != [os.path.realpath(path)]:
            return False
        record = json.loads(plan.writes[0].after or b"{}")
        if read_settings(path, NAME) | {"policy": record["policy"]} != record:
            return False
        carry_out(plan)
    return True


def _in_force(scope: InstallScope) -> tuple[list[Layer] | None, bool]:
    """The layers that the person has trusted, if any, and whether the config on disk is the same."""
    if scope.is_user:
        if not os.path.exists(scope.config_path):
            raise ConfigError(f"there is no {scope.project.show(scope.config_path)}; run {scope.command('init')}")
        return layers_on_disk(scope), True
    trusted = read_trusted(scope.project)
    if trusted is None:
        return None, False
    config = {name: text for name, text in trusted["sources"].items() if not name.endswith(".json")}
    return layers_of(trusted["sources"]), as_stored(read_sources(scope.project, [scope.config_path]), config) == config


def _options(scope: InstallScope, here: Choices | None, lock: LockFile | None) -> Choices:
    choices = here or unconfirmed_choices(scope, lock)._replace(env=scope.folder_variables())
    if lock:
        if conflict := options_conflict(choices, lock.choices):
            raise ConfigError(conflict)
        choices = choices._replace(is_exclusive=lock.choices.is_exclusive, is_required=lock.choices.is_required)
    if choices.port:
        running = Service(scope.project).running()
        choices = choices._replace(token=running.token if running else choices.token or http_token(scope.project))
    return choices


def _accepted_entries(
    scope: InstallScope, lock: LockFile, choices: Choices, *, is_confirmed: bool
) -> list[ManagedEntry]:
    """The lock's entries that we accept as ours.

    An edited lock must not make us remove a setting of the user's, or entries that do not fit its own options.
    """

    def found_in(entry: ManagedEntry, choices: Choices) -> bool:
        forms = (*wanted(scope, choices), *wanted(scope, choices, is_old_form=True))
        return any(canonical(entry[:4]) == canonical(each[:4]) for each, _ in forms)

    return [
        entry
        for entry in lock.entries
        if found_in(entry, choices)
        or ((entry.names_us or entry.is_shared) and (is_confirmed or found_in(entry, lock.choices)))
    ]


def _require_usual_folders(scope: InstallScope) -> None:
    """Refuse other XDG folders than the launcher's, as rewriting it would move every client's config and state."""
    project = scope.project
    script = read_bytes(project.launcher, project.show(project.launcher))
    if script is None:
        return
    exported = re.findall(r"(?m)\|\| export (XDG_\w+)=(.*)$", os.fsdecode(script))
    usual = project._replace(env={name: "".join(shlex.split(value)) for name, value in exported})
    if (usual.user_config, usual.state_folder) != (project.user_config, project.state_folder):
        problem = "XDG_CONFIG_HOME or XDG_STATE_HOME is not as it was when the clients were wired"
        raise UsageError(f"{problem}; set it back, or run {scope.command('init')}")
