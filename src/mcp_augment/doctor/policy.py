"""Checks the config, whether it is trusted, and the scripts that it runs."""

import os
import shlex
from collections.abc import Iterator

from mcp_augment.config.kept_scripts import is_kept
from mcp_augment.config.layers import compile_sources, errors_in
from mcp_augment.config.policy import AnyHandler
from mcp_augment.config.scripts import changed_scripts, pin_scripts
from mcp_augment.config.sources import read_sources
from mcp_augment.config.trust import read_proposal
from mcp_augment.core import ConfigError, Project
from mcp_augment.doctor.context import Check, DoctorContext
from mcp_augment.guards.registry import GUARDS
from mcp_augment.hooks.script_checks import static_checks
from mcp_augment.shell.steps import find_steps

_TRUST = "Review it with `mcp-augment trust`."


def _errors(project: Project) -> Iterator[str]:
    """The errors in the config files on disk. The policy does not show them while an earlier good copy is in force."""
    try:
        yield from errors_in(compile_sources(read_sources(project, [project.user_config]), GUARDS))
    except ConfigError as error:
        yield str(error)
    try:
        read_proposal(project, GUARDS)
    except ConfigError as error:
        yield str(error)


def check_config(context: DoctorContext) -> Iterator[Check]:
    project, policy = context.project, context.policy
    if policy.refusal:
        yield Check("config", "fail", f"Every call is refused. {policy.refusal}", "Run `mcp-augment trust`.")
        return
    errors = list(dict.fromkeys([*_errors(project), *policy.errors]))
    for error in errors:
        yield Check("config", "fail", f"{error}.", "Correct it, and for a project's file run `mcp-augment trust`.")
    for notice in policy.notices:
        text, asks_for_trust, _ = notice.partition(" The user can review it")
        if not any(error.partition(" (and ")[0] in notice for error in errors):
            yield Check("config", "warn", text, _TRUST if asks_for_trust else "Correct it.")
    if not errors and policy.trust in ("trusted", "none"):
        sources = ", ".join(layer.source for layer in policy.layers) or "the defaults"
        count = sum(setting.mode not in ("off", "observe") for setting in policy.guards.values())
        yield Check("config", "ok", f"In force: {sources}, with {count} of {len(policy.guards)} guards on.")


def check_scripts(context: DoctorContext) -> Iterator[Check]:
    policy, project = context.policy, context.project
    seen: set[str] = set()
    faults: list[Check] = []
    for handler in (each for each in policy.handlers if each.spec.command):
        for path in {**pin_scripts(handler.spec, project), **handler.pins}:
            # Skip paths that need not exist: the other candidates for a `python -m`, and a glob beside its matches.
            if os.path.isfile(path) or handler.pins.get(path) or os.path.basename(path) in handler.label:
                seen.add(path)
                faults += _script_faults(path, handler, project)
    yield from dict.fromkeys(faults)
    if seen and not faults:
        yield Check("scripts", "ok", f"No fault in the scripts that the config runs ({len(seen)}).")


def _script_faults(path: str, handler: AnyHandler, project: Project) -> Iterator[Check]:
    name, trusted = project.show(path), handler.pins.get(path)
    if trusted and path in changed_scripts(handler.pins) and is_kept(project, path, trusted):
        yield Check("scripts", "warn", f"{name} has changed or gone, so its trusted copy runs.", _TRUST)
        return
    if not os.path.isfile(path) and "*" not in path:
        fix = f"Put it back, or take it out of {handler.source}; then run `mcp-augment trust`."
        yield Check("scripts", "fail", f"{name} does not exist.", fix)
        return
    if path in changed_scripts(handler.pins):
        yield Check("scripts", "fail", f"{name} has changed since it was trusted, so it does not run.", _TRUST)
    if not os.path.isfile(path):
        return
    results = static_checks(path, project)
    mend = "Correct it, then run `mcp-augment trust`."
    if results["executable"]["pass"] is False and _is_executed(path, handler, project):
        if os.access(path, os.X_OK):
            yield Check("scripts", "fail", f"{name}: {results['executable']['detail']}.", mend)
        else:
            yield Check("scripts", "fail", f"{name} is not executable.", f"Run `chmod +x {shlex.quote(path)}`.")
    if results["bash_syntax"]["pass"] is False:
        yield Check("scripts", "fail", f"{name}: {results['bash_syntax']['detail']}.", mend)
    elif results["silent"]["pass"] is False:
        yield Check("scripts", "warn", f"{name}: {results['silent']['detail']}.", mend)


def _is_executed(path: str, handler: AnyHandler, project: Project) -> bool:
    """Whether the system starts a script by itself, and no interpreter is named for it."""
    steps = find_steps(handler.label, project.root, project.child_env() | {"HOME": project.home}).all
    return any(
        os.path.basename(step.argv[0]) == os.path.basename(path)
        and not (step.parent and (step.parent.script or "run" in step.parent.arguments[:1]))
        for step in steps
        if step.argv
    )
