"""Runs a judged command on its back end."""

import os

from mcp_augment.core import AGENT_VARIABLE, Call, CallError, Decision, Finding, Json, Result, real
from mcp_augment.core.arguments import MAX_COMMAND_BYTES
from mcp_augment.pipeline.context import CallContext
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import Backend, CannotRun, default_backend, routes
from mcp_augment.sandbox.routing import choose
from mcp_augment.secrets.files import is_secret
from mcp_augment.shell.effects import effects_of
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system import globs, process

DEFAULT_TIMEOUT_SECONDS = 30
_KEPT_BYTES = 18_000
"""Of each stream."""
# Each would make bash do something that the guards did not see in the command.
DROPPED_VARIABLES = ("BASH_ENV", "CDPATH", "GLOBIGNORE", "BASHOPTS", "SHELLOPTS", "OLDPWD")


def obstacles(context: CallContext, call: Call) -> list[Finding]:
    """Why a call's back end cannot run it. The findings are final, since approval would not make it work."""
    try:
        if call.tool == "Bash":
            launch.check(_backend(call, context), call.cwd, context.project, context.policy)
    except CannotRun as error:
        return [Finding(error.key, "deny", error.reason, instead=error.instead, final=True)]
    return []


def run(call: Call, context: CallContext) -> Result:
    """Raises CallError and OSError."""
    try:
        return _run(call, context)
    except CannotRun as error:
        return Result({"blocked": True, "guard": error.key, "reason": error.reason, "error": str(error)})


def _run(call: Call, context: CallContext) -> Result:
    project, command, backend = context.project, call.input["command"], _backend(call, context)
    revealed = _revealed(call, context) if backend.profile else []
    start = launch.prepare(backend, command, call.cwd, project, context.policy, revealed)
    try:
        data = _run_process(call, context, start)
    finally:
        for warning in start.clean_up(project):
            context.trace.note("warnings", warning)
    if not backend.name:
        return Result(data)
    notes = [f"Ran through `{backend.name}`."] if backend != default_backend(context.policy) else []
    notes += ["It may still be running on the other side."] if backend.via and "error" in data else []
    notes += launch.remarks(start, command, data, project)
    return Result(data | {"backend": backend.name} | ({"note": " ".join(notes)} if notes else {}))


def _backend(call: Call, context: CallContext) -> Backend:
    return choose(context.steps(call), context.policy) if routes(context.policy) else default_backend(context.policy)


def _revealed(call: Call, context: CallContext) -> list[str]:
    """The files that a command is seen to read, if a person has let it read a secret. Other secrets stay hidden."""
    may_be_allowed = context.trace.answers or any(rule.allow for rule in context.policy.rules) or context.grants()
    if not may_be_allowed or not context.reveals_secret(Decision(call, tuple(context.judge(call).findings))):
        return []
    command = context.steps(call)
    effects = [effect for step in command.all for effect in effects_of(step, command.unknowns)]
    named = [effect.path for effect in effects if effect.action in ("read", "send") and is_known(effect.path)]
    paths = [real(path) for pattern in named for path in globs.expand(pattern)]
    # The person approved the secret that the command names, and not other secrets inside a folder that it names.
    return [path for path in paths if not os.path.isdir(path) or is_secret(path)]


def check_size(command: str) -> None:
    if (size := len(command.encode("utf-8", "replace"))) > MAX_COMMAND_BYTES:
        raise CallError(
            f"command has {size:,} bytes and the limit is {MAX_COMMAND_BYTES:,}; put the text in a file with safe_write"
        )


def _run_process(call: Call, context: CallContext, start: launch.Launch) -> Json:
    project = context.project
    check_size(call.input["command"])
    if not os.path.isdir(call.cwd):
        raise CallError(f"cwd {project.show(call.cwd)} is not a folder")
    seconds = call.input.get("timeout", DEFAULT_TIMEOUT_SECONDS * 1000) / 1000
    env = {name: value for name, value in project.child_env().items() if name not in DROPPED_VARIABLES}
    env |= {**context.caller.command_env, "PWD": start.start_in, AGENT_VARIABLE: "1"}
    argv, cwd, cancelled = start.argv, start.start_in, context.cancelled
    done = process.run(argv, cwd=cwd, env=env, timeout_seconds=seconds, keep_bytes=_KEPT_BYTES, interrupted=cancelled)
    data: Json = {"exit_code": done.exit_code, "stdout": done.stdout.text(), "stderr": done.stderr.text()}
    if done.stdout.cut_bytes or done.stderr.cut_bytes:
        data["truncated"] = True
    if done.ending == "timeout":
        data["error"] = f"Command timed out after {seconds:g}s; give a larger timeout, or start it in the background"
    elif done.ending == "interrupted":
        data["error"] = "Command cancelled"
    return data
