"""The places that a sandboxed command can write, and so the links and programs that it could have planted."""

import os
import re
from collections.abc import Iterable, Sequence

from mcp_augment.config.policy import Policy
from mcp_augment.core import CallError, Project, absolute, is_within, real, resolve_parent
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import pointed_at
from mcp_augment.sandbox.backend import Profile, default_backend, profiles
from mcp_augment.secrets.files import start_of

_MAX_LINKS = 40


def is_in_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def path_and_parents(path: str) -> list[str]:
    """A path and the folders above it, from the top down and without the root."""
    parts = path.strip("/").split("/")
    return ["/" + "/".join(parts[: count + 1]) for count in range(len(parts))]


def links_to(path: str) -> list[str]:
    """Each symlink that is followed on the way to a path."""
    links: list[str] = []
    while len(links) < _MAX_LINKS and (link := next(filter(os.path.islink, path_and_parents(path)), None)):
        links.append(resolve_parent(link))
        path = os.path.join(os.path.dirname(link), os.readlink(link)) + path[len(link) :]
    return links


def temp_folders(project: Project) -> list[str]:
    named = project.env.get("TMPDIR", "")
    fixed = [real(path) for path in ("/tmp", "/var/tmp")]
    own = safe_real_paths([named] if os.path.isabs(named) else [], project, [project.root, *fixed])
    own = [path for path in own if not is_within(project.home, path)]
    return [path for path in (*fixed, *own) if os.path.isdir(path)]


def safe_real_paths(listed: Iterable[str], project: Project, writable: Sequence[str]) -> list[str]:
    """The real paths of a profile's list, less those behind a link that a sandboxed command could have made."""
    paths = (absolute(each, project.root, project.home) for each in listed)
    safe = (path for path in paths if not any(is_in_any(os.path.dirname(link), writable) for link in links_to(path)))
    return [real(path) for path in safe]


def git_folders(project: Project) -> list[str]:
    """The project's git folder, and for a linked worktree also the one that it shares."""
    top = find_top(project.root)
    marker = os.path.join(top, ".git") if top else ""
    if not top or os.path.islink(marker):
        return []
    if os.path.isdir(marker):
        return [marker]
    # A sandboxed command could have written the `.git` file, so the folder that it names must name the project in turn.
    if not (own := pointed_at(marker)):
        return []
    worktrees = os.path.dirname(own)
    shared = os.path.dirname(worktrees)
    if os.path.basename(worktrees) == "worktrees" and os.path.isdir(os.path.join(shared, "objects")):
        return [own, shared] if pointed_at(f"{own}/gitdir") == marker else []
    # A submodule's git folder names its checkout in its config.
    setting = re.search(rb"(?m)^\s*worktree = ([^\0\n]*)$", start_of(f"{own}/config").encode("latin-1"))
    return [own] if setting and real(os.path.join(own, os.fsdecode(setting[1].strip()))) == top else []


def always_writable(project: Project) -> list[str]:
    return [*temp_folders(project), project.root, *git_folders(project)]


def writable_by_any(project: Project, among: Iterable[Profile]) -> list[str]:
    """Every place that a command in one of these profiles may have written."""
    listed = [absolute(path, project.root, project.home) for profile in among for path in profile.writable]
    base = always_writable(project)
    return [*base, *safe_real_paths(listed, project, base)]


def find_unwritable_program(name: str, project: Project, policy: Policy) -> str | None:
    """The first program on PATH that no sandboxed command can have put there."""
    writable = writable_by_any(project, profiles(policy).values())
    for path in project.programs_named(name):
        if not any(is_in_any(each, writable) for each in (real(path), *links_to(path))):
            return path
    return None


def program_to_run_outside(name: str, project: Project, policy: Policy) -> str:
    """A program on PATH; with the sandbox on, only one that no sandboxed command can write. Raises CallError."""
    is_sandboxed = default_backend(policy).profile is not None
    if path := find_unwritable_program(name, project, policy) if is_sandboxed else project.find_program(name):
        return path
    raise CallError(f"{name} is not on PATH" + ", outside the folders that the sandbox can write" * is_sandboxed)
