"""Finds secret files: quickly for masking, which looks before every result, and completely for the sandbox."""

import glob
import math
import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mcp_augment import __version__
from mcp_augment.core import Json, Project, StateError, cached_property
from mcp_augment.secrets.files import is_secret, is_template, may_be_secret
from mcp_augment.system.storage import read_record, write_record

MAX_FOLDERS = 2000
"""How many folders, nearest the root first, masking checks at every look."""
MAX_FOLDERS_IN_ALL = 100_000
_FAR_BUDGET_SECONDS = 2.0
# The other folders are checked after a rest that grows with their number. The first thousand are too quick to need one.
_REST_SECONDS_PER_FOLDER = 0.0005
_FOLDERS_WITHOUT_REST = 1000
_MAX_REST_SECONDS = 30.0
# The sandbox skips only git's data and installed code. Packages need their own files, whatever those are called.
_ALWAYS_SKIPPED = frozenset((".git", "node_modules", "site-packages", "__pycache__"))
_SKIPPED_FOR_MASKING = _ALWAYS_SKIPPED.union(
    ".hg .svn .venv .tox .nox .cache .mypy_cache .pytest_cache .ruff_cache .gradle .next .terraform Pods".split()
)
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")
# From the home folder: Chromium's family at either depth, and Firefox.
_BROWSER_PROFILES = (
    *(
        f"{parent}/{browser}/{profile}"
        for parent in ("Library/Application Support", ".config")
        for browser in ("*", "Google/*", "BraveSoftware/*", "Arc/*")
        for profile in ("Default", "Profile [0-9]*")
    ),
    "Library/Application Support/Firefox/Profiles/*",
    ".mozilla/firefox/*",
)
# File times move in ticks, so two changes in one tick leave the same time. A folder changed this lately is not cached.
SETTLED_NANOSECONDS = 50_000_000
# Each write has its folder listed again, and the names in it are mostly the same.
_may_be_secret = lru_cache(20_000)(may_be_secret)


class _FolderWalker:
    """Lists a folder again only when its change time has moved, which no program can set back. It stores only names."""

    def __init__(self, cache_path: str, patterns: Sequence[str], skipped: Collection[str]) -> None:
        self._skipped = skipped
        self._key = [__version__, list(patterns)]
        self._path = cache_path
        self._patterns = tuple(patterns)
        self._cached: Json = {}
        self._seen: Json = {}
        with suppress(StateError, KeyError):
            record = read_record(self._path, 1)
            self._cached = dict(record["folders"]) if record and record["key"] == self._key else {}

    def walk(
        self, waiting: deque[str], is_wanted: Callable[[str], bool], max_folders: float = math.inf
    ) -> Iterator[str]:
        """The wanted paths among those named like secrets, nearest first. A wanted folder is not entered.

        A folder that cannot be listed is given too, since nothing shows that it holds no secret. The folders that
        were not reached are left in `waiting`.
        """
        while waiting and max_folders > 0:
            folder, max_folders = waiting.popleft(), max_folders - 1
            try:
                _, subfolders, names = self._listing(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                yield folder
                continue
            found = [name for name in names if is_wanted(f"{folder}/{name}")] if names else ()
            for name in found:
                yield f"{folder}/{name}"
            for name in subfolders:
                if name not in found:
                    waiting.append(f"{folder}/{name}")

    def _listing(self, folder: str) -> list[Any]:
        """The folder's inode and change time, the subfolders to search, and the names that may be secret."""
        status = os.stat(folder)
        stamp, listing = [status.st_ino, status.st_ctime_ns], self._cached.get(folder)
        is_settled = True
        if not listing or listing[0] != stamp:
            is_settled = time.time_ns() - status.st_ctime_ns > SETTLED_NANOSECONDS
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            subfolders = [e.name for e in entries if e.is_dir(follow_symlinks=False) and e.name not in self._skipped]
            listing = [stamp, subfolders, [e.name for e in entries if _may_be_secret(e.path, self._patterns)]]
        if is_settled:
            self._seen[folder] = listing
        return listing

    @property
    def folders_seen(self) -> int:
        return len(self._seen)

    def save(self, min_folders: int = 0) -> None:
        """Make the folders that were seen since the last save the cache, and store it if any of them is new."""
        cached, seen = self._cached, self._seen
        self._cached, self._seen = seen, {}
        if len(seen) > min_folders and not seen.items() <= cached.items():
            with suppress(StateError):
                write_record(self._path, 1, {"key": self._key, "folders": seen}, is_durable=False)


class SecretSearch:
    """The search for masking, which is bounded. One thread may use it at a time."""

    def __init__(self, root: str, cache_folder: str, extra_patterns: Sequence[str]) -> None:
        self._root = root
        self._cache_folder = cache_folder
        self._patterns = extra_patterns
        self._walker = _FolderWalker(f"{cache_folder}/secret-files.cache", extra_patterns, _SKIPPED_FOR_MASKING)

    @cached_property
    def _far_walker(self) -> _FolderWalker:
        return _FolderWalker(f"{self._cache_folder}/far-folders.cache", self._patterns, _SKIPPED_FOR_MASKING)

    def candidates(self) -> tuple[list[str], bool]:
        """The paths that may be secret files, nearest first, and whether every folder was searched."""
        waiting = deque([self._root])
        near = list(self._walker.walk(waiting, os.path.isfile, MAX_FOLDERS))
        # For a small project, the search is quicker than the write.
        self._walker.save(min_folders=20)
        if not waiting:
            return near, True
        # The last whole search is stored, since without the resident each event has a process of its own.
        path, key = f"{self._cache_folder}/far-secret-files.cache", [__version__, list(self._patterns)]
        with suppress(StateError, KeyError, TypeError):
            last = read_record(path, 1)
            if last and last["key"] == key and 0 <= time.time() - last["time"] < last["rest_seconds"]:
                return list(dict.fromkeys(near + last["paths"])), bool(last["is_complete"])
        far, rest_seconds = self._search_far(waiting)
        if rest_seconds > 0:
            record = {"key": key, "time": time.time(), "rest_seconds": rest_seconds, "is_complete": not waiting}
            with suppress(StateError):
                write_record(path, 1, record | {"paths": near + far}, is_durable=False)
        return near + far, not waiting

    def _search_far(self, waiting: deque[str]) -> tuple[list[str], float]:
        """What it finds, and the rest that is due. A search that ran out of time gets further when it is repeated."""
        found: list[str] = []
        deadline, batch = time.monotonic() + _FAR_BUDGET_SECONDS, 500
        for _ in range(MAX_FOLDERS, MAX_FOLDERS_IN_ALL, batch):
            if waiting and time.monotonic() < deadline:
                found += self._far_walker.walk(waiting, os.path.isfile, batch)
        rest_seconds = (self._far_walker.folders_seen - _FOLDERS_WITHOUT_REST) * _REST_SECONDS_PER_FOLDER
        self._far_walker.save()
        return found, _MAX_REST_SECONDS if waiting else min(rest_seconds, _MAX_REST_SECONDS)


def find_all_secrets(project: Project, patterns: Sequence[str]) -> list[str]:
    """The secret files and folders of the project, the home folder and the system. Some may be symlinks.

    The sandbox hides these. It is a boundary and must miss none, so no size of project ends this search early.
    """

    def is_wanted(path: str) -> bool:
        return is_secret(path, patterns) and not (os.path.islink(path) and is_template(os.path.realpath(path)))

    walker = _FolderWalker(f"{project.own_state_folder}/sandbox-secrets.cache", patterns, _ALWAYS_SKIPPED)
    found = list(walker.walk(deque([project.root]), is_wanted))
    for folder in _tool_folders(project.home):
        found += [path for path in walker.walk(deque([folder]), is_wanted, max_folders=1) if path != folder]
    walker.save()
    return [*found, *filter(os.path.exists, _SYSTEM_SECRETS)]


def _tool_folders(home: str) -> list[str]:
    """The folders at whose top level tools keep credentials. One that is secret as a whole is found in its parent."""
    parents = [home, f"{home}/.config", f"{home}/.local/share"]
    folders = [f"{home}/Library", f"{home}/.cache/huggingface"]
    folders += [path for pattern in _BROWSER_PROFILES for path in glob.glob(f"{glob.escape(home)}/{pattern}")]
    for parent in parents:
        with suppress(OSError):
            folders += [f"{parent}/{name}" for name in os.listdir(parent) if parent != home or name[0] == "."]
    return [*parents, *(folder for folder in folders if os.path.isdir(folder) and not is_secret(folder))]
