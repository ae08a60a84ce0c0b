"""Runs a judged command on its back end."""

import os

from mcp_augment.core import Call, Decision, Finding, Result
from mcp_augment.pipeline.context import CallContext
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import Backend, CannotRun, default_backend, routes
from mcp_augment.sandbox.routing import choose
from mcp_augment.secrets.files import is_secret
from mcp_augment.shell.effects import effects_of
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system import globs
from mcp_augment.tools.operations import bash


def obstacles(context: CallContext, call: Call) -> list[Finding]:
    """Why a call's back end cannot take it. No person's yes would change that."""
    try:
        if call.tool == "Bash":
            launch.check(_backend(call, context), call.cwd, context.project, context.policy)
    except CannotRun as error:
        return [Finding(error.key, "deny", error.reason, instead=error.instead, final=True)]
    return []


def run(call: Call, context: CallContext) -> Result:
    """Raises CallError and OSError, as `run_bash` does."""
    try:
        return _run(call, context)
    except CannotRun as error:
        return Result({"blocked": True, "guard": error.key, "reason": error.reason, "error": str(error)})


def _run(call: Call, context: CallContext) -> Result:
    project, command, backend = context.project, call.input["command"], _backend(call, context)
    revealed = _revealed(call, context) if backend.profile else []
    start = launch.prepare(backend, command, call.cwd, project, context.policy, revealed)
    try:
        data = bash.run_bash(
            call, project, context.caller.command_env, context.cancelled, start.argv, start.start_in
        ).data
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
    has_leave = context.trace.answers or any(rule.verdict == "allow" for rule in context.policy.rules)
    if not has_leave or not context.reveals_secret(Decision(call, tuple(context.judge(call).findings))):
        return []
    command = context.steps(call)
    effects = [effect for step in command.all for effect in effects_of(step, command.unknowns)]
    named = [effect.path for effect in effects if effect.action in ("read", "send") and is_known(effect.path)]
    paths = [os.path.realpath(path) for pattern in named for path in globs.expand(pattern)]
    # The person was told of the secret that is named, and not of those that a search of a folder would meet.
    return [path for path in paths if not os.path.isdir(path) or is_secret(path)]
