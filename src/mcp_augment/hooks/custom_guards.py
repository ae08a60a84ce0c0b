"""`custom_guards`: programs with a small JSON contract and a bare environment. Any failure refuses."""

import json
import time
from collections.abc import Iterator
from typing import cast

from mcp_augment.config.models.hooks import CustomGuard
from mcp_augment.config.policy import Handler
from mcp_augment.config.scripts import with_project_root
from mcp_augment.core import CallError, Finding, Json, Verdict, describe, encodable, one_line, shorten
from mcp_augment.hooks.runner import HookRunner
from mcp_augment.system import process

PROTOCOL = 1
_MAX_FINDINGS = 20


def custom_findings(runner: HookRunner, event: str, fields: Json) -> Iterator[Finding]:
    if not any(guard.event == event for guard in runner.policy.custom_guards):
        return
    caller = runner.caller
    request = {"protocol": PROTOCOL, "runtime": caller.runtime, "event": event, "session": caller.session_id}
    stdin = json.dumps(encodable(request | {"command": "", "cwd": runner.project.root} | fields)).encode() + b"\n"
    for guard in runner.policy.custom_guards:
        mode, targets = guard.spec.mode, guard.spec.targets
        # A client that is not recognised may be any of the targets.
        if (
            guard.event != event
            or mode == "off"
            or (targets and caller.is_recognised and caller.runtime not in targets)
        ):
            continue
        name, started = f"custom.{guard.spec.name}", time.monotonic()
        try:
            reason = _objection(guard, stdin, runner)
        except CallError as error:
            runner.record(guard, "failed", started)
            yield Finding(
                name, "deny", f"The custom guard {guard.spec.name} {error}.", observed=mode == "observe", final=True
            )
            continue
        runner.record(guard, "deny" if reason else "ok", started)
        if reason:
            verdict = "deny" if mode in ("graded", "observe") else cast(Verdict, mode)
            yield Finding(name, verdict, reason, observed=mode == "observe")


def _objection(guard: Handler[CustomGuard], stdin: bytes, runner: HookRunner) -> str:
    """Why the guard objects, or nothing. Raises CallError if it fails in any way."""
    if why := runner.untrusted(guard.pins):
        raise CallError(why)
    argv = [with_project_root(word, runner.project) for word in guard.spec.command]
    version = guard.spec.version
    if version is not None and version not in _output([argv[0], "--version"], b"", guard, runner).split():
        raise CallError(f"needs version {version} of {argv[0]}, and another is installed")
    try:
        answer = json.loads(_output(argv, stdin, guard, runner))
        decision, reason = answer["decision"], answer.get("reason") or "A custom guard refused this."
        details = [
            f"{f.get('path', '')}:{f.get('line', '')}: {f['message']}"
            for f in answer.get("findings", [])[:_MAX_FINDINGS]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        decision = None
    if decision not in ("allow", "deny"):
        raise CallError('did not print {"decision": "allow"} or {"decision": "deny"}')
    return shorten("\n".join([str(reason), *details]), 10_000) if decision == "deny" else ""


def _output(argv: list[str], stdin: bytes, guard: Handler[CustomGuard], runner: HookRunner) -> str:
    project, timeout_ms = runner.project, guard.spec.timeout_ms
    env = {name: project.env[name] for name in ("PATH", "LANG") if name in project.env}
    try:
        done = process.run(
            argv,
            cwd=project.root,
            env=env,
            stdin=stdin,
            timeout_seconds=timeout_ms / 1000,
            interrupted=runner.cancelled,
        )
    except (OSError, ValueError) as error:
        raise CallError(f"could not be started: {describe(error)}") from error
    if done.ending != "exited":
        raise CallError(f"did not answer within {timeout_ms:g} ms")
    if done.exit_code:
        raise CallError(f"exited with status {done.exit_code}: {one_line(done.stderr.text())}".rstrip(": "))
    return done.stdout.text()
