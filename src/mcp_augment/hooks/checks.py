"""`checks`: commands whose complaints are passed to the agent. They never block."""

import os
import shlex
import time
from collections.abc import Iterator, Sequence

from mcp_augment.config.layers import Pins
from mcp_augment.config.models.hooks import EditCheck, StopCheck
from mcp_augment.config.policy import Handler
from mcp_augment.config.scripts import changed_scripts, with_project_root
from mcp_augment.core import describe, is_within, name_some
from mcp_augment.hooks.runner import HookRunner
from mcp_augment.system import globs, process

_KEPT_BYTES = 4000


def check_after_edit(runner: HookRunner, path: str) -> None:
    project, last_checked = runner.project, runner.caller.last_checked
    for check in runner.policy.edit_checks if is_within(path, project.root) else ():
        is_covered = not check.spec.files or any(each.matches_path(path, project) for each in check.spec.files)
        for argv, pins in _commands_for(check, path, runner) if is_covered else ():
            key, now = shlex.join(argv), time.time()
            if key not in last_checked or now - last_checked[key] >= check.spec.debounce_seconds:
                last_checked[key] = now
                _run(runner, check, argv, pins)


def _commands_for(check: Handler[EditCheck], path: str, runner: HookRunner) -> Iterator[tuple[list[str], Pins]]:
    argv = [word.replace("{file}", path) for word in check.spec.command]
    if check.spec.validator_glob is None:
        yield argv, check.pins
        return
    for validator in sorted(globs.expand(os.path.join(runner.project.root, check.spec.validator_glob))):
        if is_within(path, os.path.dirname(validator)):
            # A validator that appeared after the config was trusted has no hash, and so counts as changed.
            pins = check.pins if check.is_users else {validator: None, **check.pins}
            yield [word.replace("{validator}", validator) for word in argv], pins


def check_on_stop(runner: HookRunner) -> None:
    for check in runner.policy.stop_checks:
        if check.spec.command:
            _run(runner, check, check.spec.command, check.pins)
    if runner.policy.checks_drift:
        _report_drift(runner)


def _report_drift(runner: HookRunner) -> None:
    """Say which of our own files no longer match the policy that was compiled from them."""
    policy, project = runner.policy, runner.project
    pins = {path: digest for each in policy.handlers for path, digest in each.pins.items()}
    drifted = [project.config_file()] * (policy.trust == "changed") + changed_scripts(pins)
    if drifted:
        names = name_some(map(project.show, drifted))
        runner.trace.note("context", f"Changed and not in force: {names}. Tell the user to run `mcp-augment trust`.")


def _run(runner: HookRunner, check: Handler[EditCheck | StopCheck], argv: Sequence[str], pins: Pins) -> None:
    project, started = runner.project, time.monotonic()
    timeout_seconds = check.spec.timeout or runner.policy.settings.default_timeout
    subject = f"The check `{runner.name(check)}`"
    failure, outcome = runner.untrusted(pins), "failed"
    if not failure:
        try:
            done = process.run(
                [with_project_root(word, project) for word in argv],
                cwd=project.root,
                env=project.child_env() | runner.caller.command_env,
                timeout_seconds=timeout_seconds,
                keep_bytes=_KEPT_BYTES,
                interrupted=runner.cancelled,
            )
            failure = "" if done.ending == "exited" else f"did not finish within {timeout_seconds:g} s"
        except (OSError, ValueError) as error:
            failure = f"could not be started: {describe(error)}"
    if failure:
        runner.trace.note("warnings", f"{subject} {failure}.")
    else:
        outcome = "complained" if done.exit_code else "ok"
        if done.exit_code:
            output = (done.stdout.text() + done.stderr.text()).strip()
            runner.trace.note("context", f"{subject} failed with status {done.exit_code}:\n{output}".rstrip(":\n"))
    runner.record(check, outcome, started)
