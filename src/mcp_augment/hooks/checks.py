"""The user's `checks` and `custom_guards`.

A check's complaints are passed to the agent, and never block. A custom guard is a program with a small JSON contract
and a bare environment, and a failure of it refuses the call, except as `broken_scripts.py` says.
"""

import json
import os
import shlex
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import cast

from mcp_augment.config.layers import Pins
from mcp_augment.config.models.hooks import CustomGuard, EditCheck, StopCheck
from mcp_augment.config.policy import Handler
from mcp_augment.config.scripts import changed_scripts, files_run_by, with_project_root
from mcp_augment.core import CallError, Finding, Json, Verdict, is_within
from mcp_augment.core.text import encodable, name_some, one_line, shorten
from mcp_augment.hooks.broken_scripts import REMEDY, is_broken, may_run_unchecked
from mcp_augment.hooks.runner import HookRunner
from mcp_augment.secrets.masking import mask
from mcp_augment.system import globs

_KEPT_BYTES = 4000
PROTOCOL = 1
_MAX_FINDINGS = 20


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
    project, pattern = runner.project, check.spec.validator_glob
    trusted = {each for each in check.pins if fnmatchcase(project.show(each), pattern)}
    validators = trusted.union(globs.expand(os.path.join(project.root, pattern)))
    for validator in sorted(each for each in validators if is_within(path, os.path.dirname(each))):
        if check.is_users or validator in check.pins:
            pins = {each: digest for each, digest in check.pins.items() if each == validator or each not in validators}
            yield [word.replace("{validator}", validator) for word in argv], pins
        else:
            cause = "it appeared since the config was trusted; the user can accept it with `mcp-augment trust`"
            runner.trace.note("warnings", f"The validator {project.show(validator)} did not run, because {cause}.")


def check_on_stop(runner: HookRunner) -> None:
    for check in runner.policy.stop_checks:
        if check.spec.command:
            _run(runner, check, check.spec.command, check.pins)
    if runner.policy.checks_drift:
        _report_drift(runner)


def _report_drift(runner: HookRunner) -> None:
    """Name the config and the scripts that have changed since the user trusted them."""
    policy, project = runner.policy, runner.project
    pins = {path: digest for each in policy.handlers for path, digest in each.pins.items()}
    drifted = [project.config_file()] * (policy.trust == "changed") + changed_scripts(pins)
    if drifted:
        names = name_some(map(project.show, drifted))
        runner.trace.note("context", f"Changed and not in force: {names}. Tell the user to run `mcp-augment trust`.")


def _run(runner: HookRunner, check: Handler[EditCheck | StopCheck], argv: Sequence[str], pins: Pins) -> None:
    subject, started = f"The check `{runner.name(check)}`", time.monotonic()
    seconds = check.spec.timeout or runner.policy.settings.default_timeout
    env = runner.project.child_env() | runner.caller.command_env
    try:
        done = runner.run_program(argv, pins, env=env, timeout_seconds=seconds, keep_bytes=_KEPT_BYTES)
        if done.ending != "exited":
            raise CallError(f"did not finish within {seconds:g} s")
    except CallError as error:
        runner.trace.note("warnings", f"{subject} {error}.")
        runner.record(check, "failed", started)
        return
    if done.exit_code:
        output = (done.stdout.text() + done.stderr.text()).strip()
        runner.trace.note("context", f"{subject} failed with status {done.exit_code}:\n{output}".rstrip(":\n"))
    runner.record(check, "complained" if done.exit_code else "ok", started)


def custom_findings(runner: HookRunner, event: str, fields: Json) -> Iterator[Finding]:
    if not any(guard.event == event for guard in runner.policy.custom_guards):
        return
    caller = runner.caller
    request = {"protocol": PROTOCOL, "runtime": caller.runtime, "event": event, "session": caller.session_id}
    stdin = json.dumps(encodable(request | {"command": "", "cwd": runner.project.root} | fields)).encode() + b"\n"
    for guard in runner.policy.custom_guards:
        mode, targets = guard.spec.mode, guard.spec.targets
        # A client that is not recognised may be any of the targets.
        is_targeted = not targets or not caller.is_recognised or caller.runtime in targets
        if guard.event != event or mode == "off" or not is_targeted:
            continue
        name, started = f"custom.{guard.spec.name}", time.monotonic()
        try:
            reason = _objection(guard, stdin, runner)
        except CallError as error:
            runner.record(guard, "failed", started)
            reason = f"The custom guard {guard.spec.name} {error}."
            if is_broken(guard.pins, guard.label):
                yield from _without_its_script(guard, reason, fields, runner)
            else:
                yield Finding(name, "deny", reason, observed=mode == "observe", final=True)
            continue
        runner.record(guard, "deny" if reason else "ok", started)
        if reason:
            verdict = "deny" if mode in ("graded", "observe") else cast(Verdict, mode)
            yield Finding(name, verdict, reason, observed=mode == "observe")


def _without_its_script(
    guard: Handler[CustomGuard], reason: str, fields: Json, runner: HookRunner
) -> Iterator[Finding]:
    """A question, or else only a warning, for a guard that failed while its script is not the trusted one."""
    project, mode = runner.project, guard.spec.mode
    reason += "" if "mcp-augment trust" in reason else f" {REMEDY}"
    could_stop_a_call = guard.event == "before_shell" and mode not in ("warn", "observe")
    if could_stop_a_call and not may_run_unchecked("Bash", fields["command"], fields["cwd"], project):
        yield Finding(f"custom.{guard.spec.name}", "ask", reason)
    else:
        runner.trace.note("warnings", mask(reason, project.env))


def _objection(guard: Handler[CustomGuard], stdin: bytes, runner: HookRunner) -> str:
    """Why the guard objects, or nothing. Raises CallError if it fails in any way."""
    argv, version = guard.spec.command, guard.spec.version
    if version is not None and version not in _version_of(guard, runner).split():
        program = with_project_root(argv[0], runner.project)
        raise CallError(f"needs version {version} of {program}, and another is installed")
    try:
        answer = json.loads(_output(argv, stdin, guard, runner))
        decision, reason = answer["decision"], answer.get("reason") or "A custom guard refused this."
        findings = answer.get("findings", [])[:_MAX_FINDINGS]
        details = [f"{f.get('path', '')}:{f.get('line', '')}: {f['message']}" for f in findings]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        decision = None
    if decision not in ("allow", "deny"):
        raise CallError('did not print {"decision": "allow"} or {"decision": "deny"}')
    return shorten("\n".join([str(reason), *details]), 10_000) if decision == "deny" else ""


def _version_of(guard: Handler[CustomGuard], runner: HookRunner) -> str:
    argv = [with_project_root(guard.spec.command[0], runner.project), "--version"]
    named = files_run_by(shlex.join(argv), runner.project)
    return _output(
        argv, b"", guard._replace(pins={path: guard.pins[path] for path in named if path in guard.pins}), runner
    )


def _output(argv: Sequence[str], stdin: bytes, guard: Handler[CustomGuard], runner: HookRunner) -> str:
    project, timeout_ms = runner.project, guard.spec.timeout_ms
    env = {name: project.env[name] for name in ("PATH", "LANG") if name in project.env}
    done = runner.run_program(argv, guard.pins, env=env, stdin=stdin, timeout_seconds=timeout_ms / 1000)
    if done.ending != "exited":
        raise CallError(f"did not answer within {timeout_ms:g} ms")
    if done.exit_code:
        raise CallError(f"exited with status {done.exit_code}: {one_line(done.stderr.text())}".rstrip(": "))
    return done.stdout.text()
