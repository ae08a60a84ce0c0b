"""Decides which of the paths that a walk finds are left out, and which need no copy because git holds them.

A change to the ignore rules counts from the next call.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from mcp_augment.core import GitError, folded
from mcp_augment.core.rebuilt import is_marked_as_rebuilt, is_output_name, is_rebuilt_name
from mcp_augment.git.queries import Git, find_top, pathspecs_for
from mcp_augment.git.repository import git_folders_of, pointed_at
from mcp_augment.undo.files import check_covered
from mcp_augment.undo.private_git import PrivateGit, items_of, lines_for
from mcp_augment.undo.states import NotCovered, in_git_folder, parents_of, status_at
from mcp_augment.undo.store import UndoStore

MAX_IGNORED_FILES = 10_000
_MAX_PATHSPECS = 100


def _is_crowded(folder: str) -> bool:
    count, waiting = 0, [folder]
    for each in waiting:
        with suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                if (count := count + 1) > MAX_IGNORED_FILES:
                    return True
                waiting += [entry.path] * (entry.is_dir(follow_symlinks=False) and not is_rebuilt_name(entry.name))
    return False


def is_git_folder(root: str) -> bool:
    return in_git_folder(root) or all(os.path.exists(f"{root}/{name}") for name in ("HEAD", "objects", "refs"))


def is_linked_worktree(folder: str) -> bool:
    return os.path.isfile(f"{pointed_at(f'{folder}/.git') or folder + '/.git'}/commondir")


class Coverage:
    """For the paths under one root, each given from there. Without git, nothing counts as ignored or as tracked."""

    def __init__(self, store: UndoStore, git: PrivateGit, root: str) -> None:
        self._store, self._git, self._root = store, git, root
        self._is_git_folder = is_git_folder(root)
        self._ignored_folders: set[str] = set()

    def is_gits(self, name: str) -> bool:
        return self._is_git_folder or in_git_folder(name)

    def is_in_ignored_folder(self, name: str) -> bool:
        """Known only for what `left_out` has been given the folder of."""
        return name.rpartition("/")[0] in self._ignored_folders

    def left_out(self, found: Mapping[str, bool]) -> dict[str, str]:
        """The reason for each path that is not covered. `found` says of each whether it is a folder."""
        reasons = {name: reason for name, is_folder in found.items() if (reason := self._plain_reason(name, is_folder))}
        rest = {name: is_folder for name, is_folder in found.items() if name not in reasons and not self.is_gits(name)}
        named, outputs = self._with_part(rest, is_rebuilt_name), self._with_part(rest, is_output_name)
        folders = [name for name, is_folder in rest.items() if is_folder and name not in named]
        ignored = self._ignored({*folders, *outputs} - named)
        rebuilt = (
            named | (outputs & ignored) | {name for name in folders if is_marked_as_rebuilt(f"{self._root}/{name}")}
        )
        outermost = (name for name in ignored.intersection(folders) - rebuilt if not self.is_in_ignored_folder(name))
        crowded = {name for name in outermost if _is_crowded(f"{self._root}/{name}")}
        self._ignored_folders |= ignored.intersection(folders)
        tracked = self._tracked(rebuilt | crowded)
        return reasons | dict.fromkeys(rebuilt - tracked, "rebuilt") | dict.fromkeys(crowded - tracked, "crowded")

    @staticmethod
    def _with_part(names: Iterable[str], matches: Callable[[str], bool]) -> set[str]:
        """The names of which some part matches. Each folder is looked at once."""
        folders: dict[str, bool] = {}
        found = set()
        for name in names:
            folder, _, last = name.rpartition("/")
            if folder not in folders:
                folders[folder] = any(map(matches, folder.split("/")))
            if folders[folder] or matches(last):
                found.add(name)
        return found

    def _plain_reason(self, name: str, is_folder: bool) -> str:
        path = f"{self._root}/{name}"
        if self.is_gits(name):
            return "git" if name.endswith((".lock", "/lfs/objects", "/lfs/tmp")) or name == "lfs/objects" else ""
        if not is_folder:
            return ""
        try:
            check_covered(self._store, self._store.name_of(path))
        except NotCovered as reason:
            return str(reason)
        return "worktree" if is_linked_worktree(path) else ""

    def _ignored(self, names: set[str]) -> set[str]:
        """Git itself is asked, so every kind of ignore rule counts."""
        inherited = {name for name in names if self.is_in_ignored_folder(name)}
        if not (asked := names - inherited):
            return inherited
        # The `./` keeps a name that starts with a colon from being read as a special pathspec, such as `:(top)`.
        query, given = ("check-ignore", "--no-index", "-z", "--stdin"), [f"./{name}" for name in asked]
        top, found = find_top(self._root), ["."]
        with suppress(GitError):
            if top:
                stdin = lines_for(given + ["."] * (top != self._root))
                found = items_of(self._git.run(*query, stdin=stdin, cwd=self._root, highest_status=1))
        # Use our own git folder if there is no repository, or it ignores the whole project, as one for dotfiles may.
        if "." in found:
            found = []
            with suppress(GitError):
                env = self._git.own_folder(GIT_WORK_TREE=self._root)
                found = items_of(
                    self._git.run(*query, env=env, stdin=lines_for(given), cwd=self._root, highest_status=1)
                )
        return inherited | {name[2:] for name in found}

    def _tracked(self, names: set[str]) -> set[str]:
        """Those that some repository tracks, or that hold a file which one does."""
        by_top: dict[str, list[str]] = {}
        for name in names:
            if top := find_top(os.path.dirname(f"{self._root}/{name}")):
                by_top.setdefault(max(top, self._root, key=len), []).append(f"{self._root}/{name}")
        tracked: set[str] = set()
        for top, paths in by_top.items():
            few = paths if len(paths) <= _MAX_PATHSPECS else []
            pathspecs = [each for path in few for each in pathspecs_for(path[len(top) + 1 :])]
            with suppress(GitError):
                listed = items_of(self._git.run("ls-files", "-z", "--", *pathspecs, cwd=top))
                # Git may spell a name otherwise than the disk does. A wrong match only keeps more.
                listed = list(map(folded, listed))
                folders = {name.rpartition("/")[0] for name in listed}
                held = {*listed, *folders, *(parent for folder in folders for parent in parents_of(folder))}
                tracked |= {path[len(self._root) + 1 :] for path in paths if folded(path[len(top) + 1 :]) in held}
        return tracked

    def committed(self, statuses: Mapping[str, os.stat_result]) -> dict[str, str]:
        """The blob of each of these files that is as git's index has it. The caller must still compare their sizes.

        Only a conversion of line ends could make such a file differ from its blob, and that changes its size.
        """
        top = find_top(self._root)
        if self._is_git_folder or not top or not (index := status_at(f"{git_folders_of(top)[0]}/index")):
            return {}
        with suppress(GitError):
            settings = Git(self._store.project.env).without_filters(top) | {"core.trustctime": "true"}
            options = [
                word for pair in (settings | {"core.checkStat": "default"}).items() for word in ("-c", "=".join(pair))
            ]
            query = ("diff-files", "--name-only", "-z", "--relative", "--ignore-submodules=all")
            changed = set(items_of(self._git.run(*options, *query, cwd=self._root)))
            unconverted = ":(attr:!filter !ident !working-tree-encoding)"
            listed = items_of(self._git.run("ls-files", "-z", "-v", "--stage", "--", unconverted, cwd=self._root))
            # A line is `H MODE BLOB 0<tab>NAME`. Another letter marks a file that git has been told not to look at.
            blobs = {line[52:]: line[9:49] for line in listed if line[0] == "H" and line[49:52] == " 0\t"}
            # Git compares whole seconds, so it can miss a change that came just after it wrote its index.
            older = (name for name, status in statuses.items() if status.st_ctime_ns <= index.st_mtime_ns)
            return {name: blobs[name] for name in older if name in blobs and name not in changed}
        return {}
