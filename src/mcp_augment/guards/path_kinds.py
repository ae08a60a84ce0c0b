"""Classifies a path: vital to the machine or the project, temporary, or free for the agent to change."""

import os

from mcp_augment.clients import work_folders
from mcp_augment.core import Project, is_within, is_within_on_disk, real
from mcp_augment.shell.unknowns import is_known

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/private/var/folders")
_SYSTEM_FOLDERS = frozenset(
    """bin boot dev etc home lib lib32 lib64 media mnt nix opt private proc root run sbin snap srv sys tmp usr var
    applications library system users volumes""".split()
)
# The folders directly under these are vital too: `/usr/bin`, `/var/lib`, another user's home.
_DEEP_SYSTEM_FOLDERS = frozenset("boot etc home lib private usr var library system users".split())


def vital_name(path: str, project: Project | None) -> str:
    """A description of the path if it must never be deleted, else "". `project` is None for another machine's path."""
    parts = path.lower().strip("/").split("/")
    if path == "/":
        return "the root of the file system"
    if project and path == project.home:
        return "the home folder"
    if project and path == project.root:
        return "the whole project"
    if project and (is_within(project.root, path) or is_within(project.home, path)):
        return f"{path}, which holds the {'project' if is_within(project.root, path) else 'home folder'}"
    is_near = not project or is_within(path, project.root) or is_within(project.root, os.path.dirname(path))
    if parts[-1] == ".git" and is_near and not (project and is_future_repository(path, project)):
        return "the repository's history (.git)"
    if project and is_within(path, project.root):
        return ""
    is_system = parts[0] in {1: _SYSTEM_FOLDERS, 2: _DEEP_SYSTEM_FOLDERS}.get(len(parts), ())
    return f"the system folder {path}" if is_system else ""


def is_future_repository(path: str, project: Project) -> bool:
    """Whether a path is a `.git` in a folder of the project that does not exist yet, as in `git clone URL x; rm -r
    x/.git`. It holds none of the user's history."""
    folder, name = os.path.split(path)
    return name == ".git" and is_within(folder, project.root) and is_known(path) and not os.path.lexists(folder)


def is_temporary(path: str, project: Project) -> bool:
    """Whether a resolved path lies in a temp folder. A project or a home folder that lives there is not temporary."""
    named = project.env.get("TMPDIR", "")
    own = [real(named)] if len(named) > 1 and named[0] == "/" else []
    folders = [folder for folder in (*_TEMP_FOLDERS, *own) if is_within(path, folder) and path != folder]
    kept = [place for place in (project.root, project.home) if is_within(path, place)]
    return any(all(is_within(folder, place) and folder != place for place in kept) for folder in folders)


def is_ours_to_change(path: str, project: Project) -> bool:
    """Whether a resolved path is in the project, a temp folder or a client's own working folders."""
    if is_within(path, project.root) or is_temporary(path, project):
        return True
    return any(is_within_on_disk(os.path.dirname(path), f"{project.home}/{folder}") for folder in work_folders())
