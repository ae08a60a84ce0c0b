"""Finds the secret files that a sandbox hides. A boundary must miss none, so no size ends this search early."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment import __version__
from mcp_augment.core import Json
from mcp_augment.core.errors import StateError
from mcp_augment.core.project import Project
from mcp_augment.secrets.files import is_secret, is_template, may_be_secret
from mcp_augment.system.storage import read_record, write_record

# What these hold came from a registry, and packages need their own files of any name.
_SKIPPED = frozenset((".git", "node_modules", "site-packages", "__pycache__"))
_HOME_GROUPS = (".config", ".local/share")
_HOME_FOLDERS = ("Library", ".cache/huggingface")
_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")
# A folder's time may not move for a change that comes within one tick of the last.
_SETTLED_NANOSECONDS = 50_000_000


def find_secrets(project: Project, patterns: Sequence[str]) -> list[str]:
    """The secret files and folders of the project, the home folder and the system. Some may be symlinks."""
    lister = _Lister(project, patterns)
    found = [*_in_project(lister, project), *_in_home(lister, project), *filter(os.path.exists, _SYSTEM)]
    lister.save()
    return found


def _in_project(lister: "_Lister", project: Project) -> Iterator[str]:
    waiting = [project.root]
    while waiting:
        folder = waiting.pop()
        try:
            folders, secrets = lister.look(folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            # Nothing says that it holds no secret.
            yield folder
            continue
        yield from secrets
        waiting += folders


def _in_home(lister: "_Lister", project: Project) -> Iterator[str]:
    """Tools keep their credentials at the top of a folder of their own."""
    home = project.home
    places = [os.path.join(home, name) for name in _HOME_FOLDERS]
    for group in (home, *(os.path.join(home, name) for name in _HOME_GROUPS)):
        with suppress(OSError):
            yield from lister.look(group)[1]
            places += [os.path.join(group, name) for name in os.listdir(group) if group != home or name[0] == "."]
    for place in places:
        with suppress(OSError):
            yield from lister.look(place)[1] if os.path.isdir(place) and not is_secret(place) else ()


class _Lister:
    """Lists a folder again only when its change time has moved, which no program can set back."""

    def __init__(self, project: Project, patterns: Sequence[str]) -> None:
        self._patterns = list(patterns)
        self._key = [__version__, self._patterns]
        self._path = os.path.join(project.own_state_folder, "sandbox-secrets.cache")
        self._known: Json = {}
        self._seen: Json = {}
        with suppress(StateError, KeyError):
            record = read_record(self._path, 1)
            self._known = dict(record["folders"]) if record and record["key"] == self._key else {}

    def look(self, folder: str) -> tuple[list[str], list[str]]:
        """The folders to search next, and the secrets. Raises OSError."""
        status = os.stat(folder)
        stamp, listing = [status.st_ino, status.st_ctime_ns], self._known.get(folder)
        is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
        if not listing or listing[0] != stamp:
            listing = [stamp, *self._list(folder)]
        if is_settled:
            self._seen[folder] = listing
        paths = [f"{folder}/{name}" for name in listing[2]]
        secrets = [path for path in paths if is_secret(path, self._patterns) and not _is_stand_in(path)]
        return [path for name in listing[1] if (path := f"{folder}/{name}") not in secrets], secrets

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        with os.scandir(folder) as found:
            entries = list(found)
        return (
            [each.name for each in entries if each.is_dir(follow_symlinks=False) and each.name not in _SKIPPED],
            [each.name for each in entries if may_be_secret(each.path, self._patterns)],
        )

    def save(self) -> None:
        if self._seen != self._known:
            with suppress(StateError):
                write_record(self._path, 1, {"key": self._key, "folders": self._seen}, is_durable=False)


def _is_stand_in(path: str) -> bool:
    return os.path.islink(path) and is_template(os.path.realpath(path))
