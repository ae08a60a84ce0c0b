"""What is known, before a call runs, of where it may change things, and so which folder trees need a checkpoint."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import Project, is_within
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import checkout_of, git_folders_of
from mcp_augment.undo.coverage import is_git_folder, is_linked_worktree
from mcp_augment.undo.states import is_under

DELETE, WRITE, TOUCH = "delete", "write", "touch"
"""What a call says that it does to a path. The first two hold for all that is inside a folder too."""
_MAX_OTHER_TREES = 3


class Reach(NamedTuple):
    claims: dict[str, str]
    """The resolved paths that the call names."""
    folders: Sequence[str] = ()
    """Where its programs run."""
    is_confined: bool = False
    """It changes nothing but what it claims."""
    is_exact: bool = False
    """Nor does it make any path that it does not name, so that it can do without a checkpoint."""

    def claim(self, path: str, kind: str) -> None:
        known = self.claims.get(path, TOUCH)
        self.claims[path] = kind if known in (TOUCH, kind) else known if kind == TOUCH else WRITE


def joined(reaches: Sequence[Reach]) -> Reach:
    folders = [folder for each in reaches for folder in each.folders]
    whole = Reach({}, folders, all(each.is_confined for each in reaches), all(each.is_exact for each in reaches))
    for each in reaches:
        for path, kind in each.claims.items():
            whole.claim(path, kind)
    return whole


def claim_on(name: str, claims: Mapping[str, str]) -> str:
    """What some claims, which are by name, say of a name. Empty if they say nothing."""
    if name in claims:
        return claims[name]
    while name := name.rpartition("/")[0] or ("." if name[0] != "/" and name != "." else ""):
        if claims.get(name, TOUCH) != TOUCH:
            return claims[name]
    return ""


def is_too_broad(project: Project, folder: str) -> bool:
    """Whether a folder holds the home folder, or stands in for a project where there is none."""
    return is_within(project.home, folder) or folder == project.no_project_root


def trees_for(project: Project, folders: Iterable[str], named: Sequence[str] = ()) -> list[str]:
    """The roots of the trees to checkpoint: the project, other checkouts, and the git folders that those lack.

    `folders` are where a call runs. `named` are the folders that it names and that were too large to copy at once.
    """
    own_top = find_top(project.root)
    tops = (
        find_top(folder) for folder in folders if not is_within(folder, project.root) or find_top(folder) != own_top
    )
    worktrees = [top for top in checkout_of(project).linked_tops() if is_under(top, named)] if named else []
    others = [*filter(None, tops), *worktrees, *(each for each in named if not is_within(project.root, each))]
    wanted = [each for each in dict.fromkeys([project.root, *others]) if not is_too_broad(project, each)]
    # A tree leaves out the linked worktrees that are inside it.
    roots = [each for each in wanted if not any(_covers(outer, each) for outer in wanted)][: 1 + _MAX_OTHER_TREES]
    shared = (git_folders_of(top)[1] for root in roots if (top := find_top(root)))
    missing = (each for each in shared if os.path.isdir(each) and not is_under(each, roots))
    return list(dict.fromkeys([*roots, *missing]))


def _covers(outer: str, inner: str) -> bool:
    if outer == inner or not is_within(inner, outer):
        return False
    top = find_top(inner)
    return not (top and top != outer and is_within(top, outer) and is_linked_worktree(top))


def git_folders_for(roots: Iterable[str]) -> list[str]:
    """The git folders whose HEAD and index go with the files of these trees."""
    tops = (find_top(root) for root in roots if not is_git_folder(root))
    return [git_folders_of(top)[0] for top in tops if top]
