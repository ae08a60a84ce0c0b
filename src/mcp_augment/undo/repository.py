"""What the user's repository ignores, and whether its HEAD or stash has moved. Nothing in it is written."""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from mcp_augment.core import GitError, Json
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import pointed_at
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.states import parents_of, stamp_of, status_at
from mcp_augment.undo.store import UndoStore

_LAST_LINE_BYTES = 1 << 16


@dataclass
class Ignores:
    """Git itself is asked, so every kind of ignore rule counts."""

    _store: UndoStore
    _git: PrivateGit
    _folders: Json
    _cache: Json
    """Git's answers, kept until an ignore rule changes. It is stored with the checkpoint."""

    def __post_init__(self) -> None:
        self._root = self._store.project.root
        self._top = find_top(self._root)

    def among(self, names: Sequence[str]) -> set[str]:
        """The names that are ignored, and that neither are tracked nor hold a tracked file."""
        matched = self._matching(names) if names else set()
        return matched - self._tracked() if matched else matched

    def fingerprint(self) -> int:
        """A number that changes whenever `among` may give a different answer."""
        return zlib.crc32(ascii([self._rules(), sorted(self._tracked())]).encode())

    def _matching(self, names: Sequence[str]) -> set[str]:
        # The `./` keeps a name that starts with a colon from being read as a special pathspec, such as `:(top)`.
        arguments, given = ("check-ignore", "--no-index", "-z", "--stdin"), [f"./{name}" for name in names]
        found = None
        if self._top:
            with suppress(GitError):
                is_inside = self._top != self._root
                found = self._git.answer(self._git.start(arguments, {}, given + ["."] * is_inside), may_fail=True)
        # Use our own git folder if there is no repository, or it ignores the whole project, as one for dotfiles may.
        if found is None or "." in found:
            try:
                found = self._git.answer(self._git.start(arguments, self._git.as_repository, given), may_fail=True)
            except GitError:
                self._git.repair()
                found = self._git.answer(self._git.start(arguments, self._git.as_repository, given), may_fail=True)
        return {name[2:] for name in found}

    def _folders_with(self, name: str) -> list[str]:
        return [folder for folder, listing in self._folders.items() if name in listing["entries"]]

    def _rules(self) -> int:
        project = self._store.project
        config = project.env.get("XDG_CONFIG_HOME") or f"{project.home}/.config"
        settings = [project.env.get("GIT_CONFIG_GLOBAL") or f"{project.home}/.gitconfig", f"{config}/git/config"]
        rules = [self._store.path_of(f"{folder}.gitignore") for folder in self._folders_with(".gitignore")]
        rules.append(f"{config}/git/ignore")
        if self._top:
            common = _common_folder(self._top)
            above = [each for each in parents_of(self._root) if len(each) >= len(self._top)]
            settings.append(f"{common}/config")
            rules += [f"{common}/info/exclude", *(f"{each}/.gitignore" for each in above)]
        settings_key = self._stamps(settings)
        if self._cache.get("settings") != settings_key:
            named: list[str] = []
            with suppress(GitError):
                child = self._git.start(("config", "-z", "--path", "--get", "core.excludesFile"), {})
                named = [os.path.join(self._root, each) for each in self._git.answer(child, may_fail=True)]
            self._cache |= {"settings": settings_key, "excludes": named}
        return self._stamps(rules + self._cache["excludes"])

    def _stamps(self, paths: Sequence[str]) -> int:
        found = []
        for path in sorted(paths):
            with suppress(OSError):
                found.append((path, stamp_of(os.stat(path))))
        return zlib.crc32(ascii(found).encode())

    def _tracked(self) -> set[str]:
        """The files that some repository tracks although they match a rule, and the folders above them."""
        rules, known = self._rules(), self._cache.get("tracked", {})
        tops = {folder: self._store.path_of(folder) for folder in self._folders_with(".git")}
        tracked: Json = {}
        for folder, top in (tops | ({"": self._top} if self._top else {})).items():
            key = [rules, *stamp_of(status_at(f"{_git_folder(top)}/index"))]
            tracked[folder] = known[folder] if known.get(folder, [None])[0] == key else [key, self._list(folder)]
        self._cache["tracked"] = tracked
        names = [folder + name for folder, (_, listed) in tracked.items() for name in listed]
        return {*names, *(parent for name in names for parent in parents_of(name))}

    def _list(self, folder: str) -> list[str]:
        arguments = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        # A repository that git cannot read is treated as tracking no files.
        with suppress(GitError, FileNotFoundError):
            return self._git.answer(self._git.start(arguments, {}, cwd=self._store.path_of(folder)))
        return []


def _git_folder(top: str) -> str:
    return pointed_at(f"{top}/.git") or f"{top}/.git"


def _common_folder(top: str) -> str:
    """The git folder that linked worktrees share."""
    own = _git_folder(top)
    return pointed_at(f"{own}/commondir") or own


def has_moved(root: str, since: float) -> bool:
    """Whether HEAD or the stash has moved since a time, by the reflogs."""
    if not (top := find_top(root)):
        return False
    refs, head = f"{_common_folder(top)}/logs/refs", f"{_git_folder(top)}/logs/HEAD"
    # Git deletes the stash's log when the last stash is dropped. That shows only in the time of the log's folder.
    if any(status and status.st_mtime >= since for status in map(status_at, (f"{refs}/stash", refs))):
        return True
    with suppress(OSError, LookupError, ValueError), open(head, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _LAST_LINE_BYTES, 0))
        # A plain `git reset --hard` is logged too, from a commit to the same one.
        old, new = file.read().splitlines()[-1].split()[:2]
        return old != new and os.fstat(file.fileno()).st_mtime >= since
    return False
