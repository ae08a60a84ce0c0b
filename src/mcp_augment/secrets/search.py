"""Finds a project's secret files, cheaply enough to do so for every result."""

import os
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from mcp_augment import __version__
from mcp_augment.core import Json
from mcp_augment.core.errors import GitError, StateError
from mcp_augment.core.project import Project
from mcp_augment.git.queries import Git
from mcp_augment.secrets.files import is_template, may_be_secret
from mcp_augment.system.storage import read_record, write_record

MAX_FOLDERS = 2000
SKIPPED_FOLDERS = frozenset(
    """.git .hg .svn node_modules site-packages __pycache__ .venv .tox .nox .cache .mypy_cache .pytest_cache
    .ruff_cache .gradle .next .terraform Pods""".split()
)
# A folder's time may not move for a change that comes within one tick of the last.
_SETTLED_NANOSECONDS = 50_000_000


class SecretSearch:
    """Lists a folder again only when its time has changed. Only names are stored."""

    def __init__(self, project: Project, extra_patterns: Sequence[str]) -> None:
        self._root = project.root
        self._patterns = list(extra_patterns)
        self._key = [__version__, self._patterns]
        self._path = os.path.join(project.own_state_folder, "secret-files.cache")
        self._folders: Json = {}
        # Each write has its folder listed again, and the names in it are mostly the same.
        self._may_be_secret = lru_cache(20_000)(lambda path: may_be_secret(path, self._patterns))
        with suppress(StateError, KeyError):
            record = read_record(self._path, 1)
            self._folders = dict(record["folders"]) if record and record["key"] == self._key else {}

    def candidates(self) -> list[str]:
        """The files that are named like secret ones, in the folders nearest the root."""
        folders: Json = {}
        found: list[str] = []
        waiting, needs_saving = deque([self._root]), False
        while waiting and len(folders) < MAX_FOLDERS:
            folder = waiting.popleft()
            try:
                changed_at, listing = os.stat(folder).st_mtime_ns, self._folders.get(folder)
                if not listing or listing[0] != changed_at:
                    is_settled = time.time_ns() - changed_at > _SETTLED_NANOSECONDS
                    listing = [changed_at if is_settled else 0, *self._list(folder)]
                    needs_saving |= is_settled
            except OSError:
                continue
            folders[folder] = listing
            for name in listing[1]:
                waiting.append(f"{folder}/{name}")
            for name in listing[2]:
                found.append(f"{folder}/{name}")
        self._folders = folders
        # For a small project, the search is quicker than the write.
        if needs_saving and len(folders) > 20:
            with suppress(StateError):
                write_record(self._path, 1, {"key": self._key, "folders": folders}, is_durable=False)
        return found

    def is_common(self, word: str, env: Mapping[str, str]) -> bool:
        """Whether git tracks the word in a template, in a file's name, or in several files that are not secret."""
        with suppress(GitError):
            git = Git(env)
            if word in "/".join(git.items(self._root, "ls-files", "-z")).replace(".", "/").split("/"):
                return True
            found = git.ask(self._root, "grep", "--cached", "-IlwzF", "-f", "-", may_fail=True, stdin=word).split("\0")
            paths = [name for name in found if name and not may_be_secret(f"{self._root}/{name}", self._patterns)]
            return len(paths) > 2 or any(map(is_template, paths))
        return False

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        folders, files = [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.name] * (entry.name not in SKIPPED_FOLDERS)
                elif self._may_be_secret(entry.path):
                    files.append(entry.name)
        return sorted(folders), sorted(files)
