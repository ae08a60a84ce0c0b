"""Runs a judged command on its back end."""

import os

from mcp_augment.core import Call, Decision, Finding, Result
from mcp_augment.pipeline.engine import Engine
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import Backend, CannotRun, default_backend, routes
from mcp_augment.sandbox.routing import choose
from mcp_augment.secrets.files import is_secret
from mcp_augment.shell.effects import effects_of
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system import globs
from mcp_augment.tools.operations import bash


def obstacles(engine: Engine, call: Call) -> list[Finding]:
    """Why a call's back end cannot take it. No person's yes would change that."""
    try:
        if call.tool == "Bash":
            launch.check(_backend(call, engine), call.cwd, engine.project, engine.policy)
    except CannotRun as error:
        return [Finding(error.key, "deny", error.reason, instead=error.instead, final=True)]
    return []


def run(call: Call, engine: Engine) -> Result:
    """Raises CallError and OSError, as `run_bash` does."""
    try:
        return _run(call, engine)
    except CannotRun as error:
        return Result({"blocked": True, "guard": error.key, "reason": error.reason, "error": str(error)})


def _run(call: Call, engine: Engine) -> Result:
    project, command, backend = engine.project, call.input["command"], _backend(call, engine)
    revealed = _revealed(call, engine) if backend.profile else []
    start = launch.prepare(backend, command, call.cwd, project, engine.policy, revealed)
    try:
        data = bash.run_bash(
            call, project, engine.caller.command_env, engine.cancelled, start.argv, start.start_in
        ).data
    finally:
        for warning in start.clean_up(project):
            engine.trace.note("warnings", warning)
    if not backend.name:
        return Result(data)
    notes = [f"Ran through `{backend.name}`."] if backend != default_backend(engine.policy) else []
    notes += ["It may still be running on the other side."] if backend.via and "error" in data else []
    notes += launch.remarks(start, command, data, project)
    return Result(data | {"backend": backend.name} | ({"note": " ".join(notes)} if notes else {}))


def _backend(call: Call, engine: Engine) -> Backend:
    return choose(engine.steps(call), engine.policy) if routes(engine.policy) else default_backend(engine.policy)


def _revealed(call: Call, engine: Engine) -> list[str]:
    """The files that a command is seen to read, if a person has let it read a secret. Other secrets stay hidden."""
    has_leave = engine.trace.answers or any(rule.verdict == "allow" for rule in engine.policy.rules)
    if not has_leave or not engine.reveals_secret(Decision(call, tuple(engine.guard_findings(call)))):
        return []
    command = engine.steps(call)
    effects = [effect for step in command.all for effect in effects_of(step, command.unknowns)]
    named = [effect.path for effect in effects if effect.action in ("read", "send") and is_known(effect.path)]
    paths = [os.path.realpath(path) for pattern in named for path in globs.expand(pattern)]
    # The person was told of the secret that is named, and not of those that a search of a folder would meet.
    return [path for path in paths if not os.path.isdir(path) or is_secret(path)]
