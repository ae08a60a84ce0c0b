"""Checks the features that a config can switch on: the sandbox and routes, sessions, and toolsets."""

from collections.abc import Iterator

from mcp_augment.config.loading import off_notice
from mcp_augment.coordination.admin import SessionAdmin
from mcp_augment.core import CallError, StateError, one_line
from mcp_augment.doctor.context import Check, DoctorContext
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import Backend, CannotRun, backend_of, default_backend, routes
from mcp_augment.system import process
from mcp_augment.tools.toolsets import TOOLSETS, switched_on
from mcp_augment.tools.toolsets.programs import INSTALL, locate

_SECONDS = 15
_WORD = "it's  here"


def check_backends(context: DoctorContext) -> Iterator[Check]:
    default = default_backend(context.policy)
    backends = [default] if default.name else []
    for route in routes(context.policy):
        try:
            backend = backend_of(route, context.policy)
            if backend not in backends:
                backends.append(backend)
        except CannotRun as error:
            yield Check("routes", "fail", error.reason, error.instead)
    for backend in backends:
        yield _try(backend, context)


def _try(backend: Backend, context: DoctorContext) -> Check:
    """Run `echo` through a backend, and check that its awkwardly quoted text comes back unchanged."""
    project, topic = context.project, "routes" if backend.via else "sandbox"
    try:
        launch.check(backend, project.root, project, context.policy)
        if backend.via and context.is_for_agent:
            return Check(topic, "note", f"`{backend.name}` has its program. Only the user's own doctor starts it.")
        start = launch.prepare(backend, f'echo "{_WORD}"', project.root, project, context.policy)
    except CannotRun as error:
        return Check(topic, "fail", error.reason, error.instead)
    done = process.run(start.argv, cwd=start.start_in, env=project.child_env(), timeout_seconds=_SECONDS)
    if done.exit_code == 0 and _WORD in done.stdout.text():
        return Check(topic, "ok", f"`{backend.name}` ran a test command.")
    said = one_line(done.stderr.text()) if done.ending == "exited" else f"no answer in {_SECONDS} s"
    fix = "Start what it connects to, or correct `routes`." if backend.via else "Correct the paths under `sandbox`."
    said = said or f"exit {done.exit_code}"
    return Check(topic, "fail", f"`{backend.name}` did not run a test command: {said}.", fix)


def check_sessions(context: DoctorContext) -> Iterator[Check]:
    """The off switch, any pause, and the state that agents share."""
    if notice := off_notice(context.project):
        yield Check("switch", "fail", notice.partition(" The user")[0], "Run `mcp-augment sessions on`.")
    try:
        status = SessionAdmin(context.project, context.policy).status()
    except StateError as error:
        yield Check("sessions", "fail", f"Agents' shared state: {error}.", "Run `mcp-augment sessions sweep`.")
        return
    if paused := status["paused"]:
        fix = f"Run `mcp-augment sessions resume{'' if paused['repository'] else ' --user'}`."
        yield Check("sessions", "warn", f"All agents are paused {paused['where']}.", fix)


def check_toolsets(context: DoctorContext) -> Iterator[Check]:
    for name in switched_on(context.policy):
        for program in TOOLSETS[name].programs:
            try:
                yield Check("toolsets", "ok", f"`{name}` has {locate(program, context.project, context.policy)}.")
            except CallError:
                yield Check("toolsets", "warn", f"`{name}` lacks {program}.", f"Install it with {INSTALL[program]}.")
