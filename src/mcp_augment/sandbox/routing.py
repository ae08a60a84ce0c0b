"""Routes: picks one back end for a whole command, and builds the argv for one that is a prefix, such as `ssh box`.

With `joins`, the login shell on the other side must quote as POSIX shells do.
"""

import os
import shlex

from mcp_augment.config.policy import Policy
from mcp_augment.config.scripts import with_project_root
from mcp_augment.config.trusted_command import trusted_argv
from mcp_augment.core import AGENT_VARIABLE, CallError, Project, absolute, is_program, is_within, real
from mcp_augment.sandbox.backend import Backend, CannotRun, Route, backend_of, default_backend, routes
from mcp_augment.sandbox.writable_paths import program_to_run_outside
from mcp_augment.shell.effects import redirect_effects
from mcp_augment.shell.options import names, read_options
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step, Steps
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system.globs import has_wildcard

_IDLE = names(": cd true false exit pwd echo sleep")
_PLAIN_WRAPPERS = names("timeout nice time")
# For each filter: the flags that take a value, the flags that make it open files, and how many operands are not files.
_FILTERS = {
    "head": ("-n -c", "", 0),
    "tail": ("-n -c", "", 0),
    "cat": ("", "", 0),
    "wc": ("", "--files0-from", 0),
    "grep": ("-A -B -C -m", "-e --regexp -f --file -r -R --recursive --dereference-recursive -d --directories", 1),
}
_ALONE = "Run `{}` in a call of its own, and the rest in another."
_NAME = "mcp-augment"
# The start of this script catches a prefix that joins its arguments, as ssh does, on a route without `joins: true`.
# Then `-c` gets only the colon, and the remote login shell runs the rest, where the test of `$0` fails. So a command is
# never split again into other words than those that were judged.
_SCRIPT = (
    f': ; [ "$0" = {_NAME} ] || {{ echo "{_NAME}: this route joins its arguments, so it needs joins: true" >&2; '
    f'exit 125; }}; CDPATH= cd -- "$1" && export {AGENT_VARIABLE}=1 && exec "$2" -c -- "$3"; exit 125'
)


def choose(command: Steps, policy: Policy) -> Backend:
    """The back end of the first route that matches, else the default. Raises CannotRun if the steps disagree."""
    default, known = default_backend(policy), routes(policy)
    matched: dict[Step, Route] = {}
    covered: set[Step] = set()
    for step in command.all:
        if step.parent in covered:
            covered.add(step)
        elif route := next((each for each in known if _matches(each, step)), None):
            matched[step] = route
            covered.add(step)
    if not matched:
        return default
    first, route = next(iter(matched.items()))
    backend = backend_of(route, policy)
    where = f"`{command.describe(first)}` is routed to `{backend.name}`"
    alone = _ALONE.format(command.unknowns.show(" ".join(first.argv))[:200])
    for step, other in matched.items():
        if backend_of(other, policy) != backend:
            raise CannotRun("routes", f"{where}, and `{command.describe(step)}` to another back end.", alone)
    is_looser = bool(default.profile and (not backend.profile or backend.profile.grants_more_than(default.profile)))
    if backend.profile and not is_looser:
        return backend
    if command.problem:
        raise CannotRun("routes", f"{where}, and the rest cannot be read: {command.problem}.", alone)
    for step in command.all:
        if step not in covered and not _is_harmless_alone(step, is_looser):
            raise CannotRun("routes", f"{where}, and `{command.unknowns.show(step.program)}` is not.", alone)
        if is_looser and (extra := _unrouted_effect(step, matched.get(step))):
            reason = f"{where}, which the default sandbox does not confine, so it cannot take {extra}."
            raise CannotRun("routes", reason, "Run it without that.")
    return backend


def _matches(route: Route, step: Step) -> bool:
    # A step that the command itself sends to a container or to another machine is not routed again.
    return bool(step.argv) and not step.remote and any(each.matches_command(step.argv) for each in route.entry.match)


def _is_harmless_alone(step: Step, is_looser: bool) -> bool:
    """Whether a step that no route matches does nothing by itself, wherever it runs."""
    if not step.argv:
        return True
    if step.only_wraps:
        is_plain_shell = step.argv[0] in ("bash", "sh") and step.arguments[:-1] == ("-c",)
        return not is_looser or (is_read_only(step) and (is_plain_shell or step.argv[0] in _PLAIN_WRAPPERS))
    words = "".join(step.arguments)
    if step.argv[0] in _IDLE:
        return not is_looser or not has_wildcard(words)
    if step.argv[0] not in _FILTERS or not is_known(words):
        return False
    values, opens_files, operands = _FILTERS[step.argv[0]]
    options = read_options(step.arguments, values)
    return len(options.operands) <= operands and not options.has(opens_files, abbreviated=True)


def _unrouted_effect(step: Step, route: Route | None) -> str:
    """The part of a step that would do more on a less confined back end than its route allows, or nothing."""
    if step.argv and not step.program:
        return "a shell function"
    if step.env or not (step.argv or step.redirects):
        return "a variable"
    if any(redirect_effects(step)) or step.uses_socket():
        return "a redirection to or from a file"
    if route and "/" in step.argv[0]:
        # A pattern also matches by base name, and a sandboxed command can create a program of any name.
        named = (each.specifier.replace(":*", " ").split()[:1] for each in route.entry.match)
        if not any(first in ([], [step.argv[0]]) for first in named):
            return "a program given by its path"
    return ""


def _prefix(backend: Backend, project: Project, policy: Policy) -> list[str]:
    """The prefix as it was trusted, with its program's full path. Raises CannotRun if that is not to be had."""
    about = f"The route through `{backend.name}` cannot be taken"
    try:
        name, *arguments = trusted_argv(backend.via, backend.pins, project)
    except CallError as error:
        raise CannotRun("routes", f"{about}: it {error}.", "Tell the user.") from error
    if "/" in name:
        path = absolute(name, project.root, project.home)
        if is_program(path):
            return [path, *arguments]
        problem = f"{project.show(path)} is {'not executable' if os.path.exists(path) else 'missing'}"
    else:
        try:
            return [program_to_run_outside(name, project, policy), *arguments]
        except CallError as error:
            problem = str(error)
    raise CannotRun("routes", f"{about}: {problem}.", "The user can install it, or correct `routes`.")


def _remote_folder(backend: Backend, cwd: str, project: Project) -> str:
    """The working folder as the other side knows it. Raises CannotRun."""
    cwd = real(cwd)
    if not is_within(cwd, project.root):
        shown = project.show(cwd)
        reason = f"The route through `{backend.name}` knows only the project, and cwd {shown} is outside it."
        raise CannotRun("routes", reason, "Give a cwd in the project.")
    # No shell expands the tilde, and a login starts in the home folder.
    workdir = "." + backend.workdir[1:] if backend.workdir.partition("/")[0] == "~" else backend.workdir
    return os.path.normpath(os.path.join(with_project_root(workdir, project), os.path.relpath(cwd, project.root)))


def argv_for(backend: Backend, command: str, cwd: str, project: Project, policy: Policy) -> list[str]:
    """The argv that runs a command through the prefix, to be started in the project's root. Raises CannotRun."""
    prefix = _prefix(backend, project, policy)
    inner = [backend.shell, "-c", _SCRIPT, _NAME, _remote_folder(backend, cwd, project), backend.shell, command]
    return [*prefix, shlex.join(inner)] if backend.joins else [*prefix, *inner]
