"""Checks that the sandbox and each route can run a command."""

from collections.abc import Iterator

from mcp_augment.core import one_line
from mcp_augment.doctor.context import Check, DoctorContext
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import Backend, CannotRun, backend_of, default_backend, routes
from mcp_augment.system import process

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
    return Check(
        topic, "fail", f"`{backend.name}` did not run a test command: {said or f'exit {done.exit_code}'}.", fix
    )
