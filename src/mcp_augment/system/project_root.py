"""Finds the project that a command or a client was started in."""

import os
from collections.abc import Mapping
from contextlib import suppress

from mcp_augment.core import CONFIG_NAMES, Project, UsageError, absolute, real, spelled
from mcp_augment.system.storage import make_private_folder


def working_folder(env: Mapping[str, str]) -> str:
    """This process's folder. If that has been deleted, the shell still knows what it was. Raises UsageError."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        if env.get("PWD", "").startswith("/"):
            return env["PWD"]
        raise UsageError("the current folder has been deleted; go to another, and pass --project DIR") from None


def has_undo_store(project: Project) -> bool:
    return os.path.isdir(f"{project.own_state_folder}/undo")


def find_project(given: str | None, env: Mapping[str, str], cwd: str, *, may_be_gone: bool = False) -> Project:
    """The project named by `--project` or `PROJECT_DIR`, else the one around `cwd`. Raises UsageError.

    With `may_be_gone`, a project that has been deleted still counts, if undo can bring it back.
    """
    home = real(env.get("HOME") or os.path.expanduser("~"))
    named = given or env.get("PROJECT_DIR")
    if named:
        root = os.path.realpath(absolute(named, cwd, home))
        project = _in_disks_spelling(Project(root, home, env))
        if not os.path.isdir(root) and not (may_be_gone and has_undo_store(project)):
            source = "--project" if given else "PROJECT_DIR"
            raise UsageError(f"{source} names {root}, which is not a folder; give the project's root")
        return project
    folder = start = os.path.realpath(cwd)
    while spelled(folder) not in ("/", home):
        is_gone = may_be_gone and not os.path.lexists(folder) and has_undo_store(Project(folder, home, env))
        if is_gone or any(os.path.lexists(os.path.join(folder, name)) for name in (*CONFIG_NAMES, ".git")):
            return _in_disks_spelling(Project(folder, home, env))
        folder = os.path.dirname(folder)
    if spelled(start) in ("/", home):
        raise UsageError(f"{start} is too broad to be taken for a project; run this in one, or pass --project DIR")
    return _in_disks_spelling(Project(start, home, env))


def _in_disks_spelling(typed: Project) -> Project:
    """One folder is one project, however it is spelled. Version 0.1.0 kept state by the typed path, so that follows."""
    project = typed._replace(root=spelled(typed.root))
    if project.root != typed.root:
        old, new = typed.own_state_folder, project.own_state_folder
        with suppress(OSError):
            for name in os.listdir(old):
                if not os.path.lexists(f"{new}/{name}"):
                    make_private_folder(new)
                    os.rename(f"{old}/{name}", f"{new}/{name}")
    return project


def project_or_none(given: str | None, env: Mapping[str, str], cwd: str, *, may_be_gone: bool = False) -> Project:
    """Like `find_project`, but outside any project it gives a placeholder, since a client may be started anywhere."""
    try:
        return find_project(given, env, cwd, may_be_gone=may_be_gone)
    except UsageError:
        if given or env.get("PROJECT_DIR"):
            raise
    project = find_project("/", env, cwd)
    make_private_folder(project.no_project_root)
    return project._replace(root=project.no_project_root)
