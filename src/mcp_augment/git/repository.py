"""Finds a project's checkout, the main checkout and the linked worktrees from git's own files, with no process."""

import os
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.core import Project, folder_name, real
from mcp_augment.git.queries import find_top


class Checkout(NamedTuple):
    top: str
    common: str
    """The git directory that all worktrees share. Outside a repository, the project's root."""
    is_linked: bool = False

    @property
    def main_top(self) -> str | None:
        """The main checkout's top. A bare repository has none."""
        return os.path.dirname(self.common) if os.path.basename(self.common) == ".git" else None

    def linked_tops(self) -> list[str]:
        with suppress(OSError):
            folder = f"{self.common}/worktrees"
            links = [pointed_at(f"{folder}/{name}/gitdir") for name in sorted(os.listdir(folder))]
            return [os.path.dirname(link) for link in links if os.path.isfile(link)]
        return []


def pointed_at(path: str) -> str:
    """The real path written in a `.git`, `gitdir` or `commondir` file. Empty if there is no such file."""
    if os.path.isfile(path):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            target = os.fsdecode(file.read(8192)).removeprefix("gitdir: ").rstrip("\r\n")
            return real(os.path.join(os.path.dirname(path), target))
    return ""


def git_folders_of(top: str) -> tuple[str, str]:
    """A checkout's own git folder, and the one that it shares with the repository's other worktrees."""
    own = pointed_at(f"{top}/.git") or real(f"{top}/.git")
    return own, pointed_at(f"{own}/commondir") or own


def checkout_of(project: Project) -> Checkout:
    top = find_top(project.root)
    if top is None:
        return Checkout(project.root, project.root)
    own = pointed_at(f"{top}/.git")
    # A `.git` file can name any repository, so this is a linked worktree only if that repository lists it too.
    is_listed = own and pointed_at(f"{own}/gitdir") == f"{top}/.git"
    if is_listed and os.path.dirname(own) == pointed_at(f"{own}/commondir") + "/worktrees":
        return Checkout(top, os.path.dirname(os.path.dirname(own)), True)
    return Checkout(top, own or real(f"{top}/.git"))


def shared_state_folder(project: Project) -> str:
    checkout = checkout_of(project)
    return os.path.join(project.state_folder, "repositories", folder_name(checkout.main_top or checkout.common))


def main_project(project: Project) -> Project | None:
    """For a project in a linked worktree, the same folder in the main checkout."""
    checkout = checkout_of(project)
    if not checkout.is_linked or checkout.main_top is None:
        return None
    return project._replace(root=checkout.main_top + project.root.removeprefix(checkout.top))
