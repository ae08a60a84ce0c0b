"""A back end that is an argv prefix, such as `docker compose exec -T app` or `ssh devbox`."""

import os
import shlex

from mcp_augment.config.policy import Policy
from mcp_augment.config.scripts import changed_scripts, with_project_root
from mcp_augment.core import AGENT_VARIABLE, CallError, Project, absolute, is_program, is_within, name_some
from mcp_augment.sandbox.backend import Backend, CannotRun
from mcp_augment.sandbox.writable_paths import program_to_run_outside

_NAME = "mcp-augment"
# The start of this script catches a prefix that joins its arguments, as ssh does, on a route without `joins: true`.
# Then `-c` gets only the colon, and the remote login shell runs the rest, where the test of `$0` fails. So a command is
# never split again into other words than those that were judged.
_SCRIPT = (
    f': ; [ "$0" = {_NAME} ] || {{ echo "{_NAME}: this route joins its arguments, so it needs joins: true" >&2; '
    f'exit 125; }}; CDPATH= cd -- "$1" && export {AGENT_VARIABLE}=1 && exec "$2" -c -- "$3"; exit 125'
)


def program_of(backend: Backend, project: Project, policy: Policy) -> str:
    """The file that starts a prefix. Raises CannotRun if it is missing, or is not what the user trusted."""
    about = f"The route through `{backend.name}` cannot be taken"
    if changed := name_some(map(project.show, changed_scripts(backend.pins))):
        reason = f"{about}: {changed} changed or appeared since the config was trusted."
        raise CannotRun("routes", reason, "The user can accept it with `mcp-augment trust`.")
    name = with_project_root(backend.via[0], project)
    if "/" in name:
        path = absolute(name, project.root, project.home)
        if is_program(path):
            return path
        problem = f"{project.show(path)} is {'not executable' if os.path.exists(path) else 'missing'}"
    else:
        try:
            return program_to_run_outside(name, project, policy)
        except CallError as error:
            problem = str(error)
    raise CannotRun("routes", f"{about}: {problem}.", "The user can install it, or correct `routes`.")


def folder_of(backend: Backend, cwd: str, project: Project) -> str:
    """The working folder as the other side knows it. Raises CannotRun."""
    cwd = os.path.realpath(cwd)
    if not is_within(cwd, project.root):
        shown = project.show(cwd)
        reason = f"The route through `{backend.name}` knows only the project, and cwd {shown} is outside it."
        raise CannotRun("routes", reason, "Give a cwd in the project.")
    # No shell expands the tilde, and a login starts in the home folder.
    workdir = "." + backend.workdir[1:] if backend.workdir.partition("/")[0] == "~" else backend.workdir
    return os.path.normpath(os.path.join(with_project_root(workdir, project), os.path.relpath(cwd, project.root)))


def argv_for(backend: Backend, command: str, cwd: str, project: Project, policy: Policy) -> list[str]:
    """The argv that runs a command through the prefix, to be started in the project's root. Raises CannotRun."""
    prefix = [program_of(backend, project, policy), *(with_project_root(word, project) for word in backend.via[1:])]
    inner = [backend.shell, "-c", _SCRIPT, _NAME, folder_of(backend, cwd, project), backend.shell, command]
    return [*prefix, shlex.join(inner)] if backend.joins else [*prefix, *inner]
