"""Reads what is at one path, and keeps a copy of it."""

import os
import stat
from collections.abc import Iterable
from fnmatch import fnmatchcase

from mcp_augment.core import composed, folded, ignores_case
from mcp_augment.secrets.files import is_secret
from mcp_augment.undo import copies, databases
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.states import ABSENT, NotCovered, blob_of, describe_file, in_git_folder, is_log, parents_of
from mcp_augment.undo.store import UndoStore

# Unless `undo.max_file_mb` is set. A file that is copied only when a call names it, or by a clone, can be larger.
_ORDINARY_BYTES, _DATABASE_BYTES, _NAMED_BYTES = 10_000_000, 100_000_000, 250_000_000
_LOG_BYTES = 1_000_000
_NOT_ON_A_DISK = ("/dev/", "/proc/", "/sys/")


def is_secret_file(store: UndoStore, name: str, *states: str) -> bool:
    """Whether a file is secret by its name, or has the contents of one that is."""
    is_named_so = is_secret(store.path_of(name), store.policy.secret_patterns)
    return is_named_so or any(copies.is_secret_copy(store, blob_of(state)) for state in states)


def is_objects_folder(store: UndoStore, path: str) -> bool:
    """Whether a path is where a repository keeps its objects."""
    folder, last = os.path.split(path)
    if last != "objects":
        return False
    # A submodule's git folder is inside `.git`. A bare repository is one only if a scan has mirrored it.
    is_in_dot_git = folder.endswith("/.git") or (in_git_folder(folder) and os.path.isfile(f"{folder}/HEAD"))
    return is_in_dot_git or os.path.isdir(Mirror(store, path).folder)


def check_covered(store: UndoStore, name: str) -> None:
    """Raises NotCovered for a path that is never copied and never written."""
    path = store.path_of(name)
    if store.is_ours(path):
        raise NotCovered("ours")
    if path.startswith(_NOT_ON_A_DISK) and not path.startswith("/dev/shm/"):
        raise NotCovered("special")
    if store.config.exclude and _is_excluded(store, name):
        raise NotCovered("excluded")
    if not store.config.secrets and is_secret(path, store.policy.secret_patterns):
        raise NotCovered("secret")


def _is_excluded(store: UndoStore, name: str) -> bool:
    patterns = store.config.exclude
    if _matches_any(composed(name), map(composed, patterns)):
        return True
    return _matches_any(folded(name), map(folded, patterns)) and ignores_case(store.path_of(name))


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    """A pattern with no slash inside it matches a name at any depth, as in `.gitignore`."""
    for given in patterns:
        pattern = given.rstrip("/").removeprefix("./")
        for each in (*parents_of(name), name):
            if fnmatchcase(each, pattern) or fnmatchcase(each, pattern.lstrip("/")):
                return True
            if "/" not in pattern and not in_git_folder(name) and fnmatchcase(os.path.basename(each), pattern):
                return True
    return False


def check_size(store: UndoStore, name: str, size: int, *, is_named: bool) -> bool:
    """Whether the file may be kept only by a clone. Raises NotCovered if it is too large even for that."""
    given_mb = store.config.max_file_mb
    if is_log(name) and size > _LOG_BYTES and not is_named:
        raise NotCovered("log")
    if size > (_NAMED_BYTES if given_mb is None else given_mb * 1e6) and not in_git_folder(name):
        raise NotCovered("large")
    if given_mb is not None or is_named or size <= _ORDINARY_BYTES or in_git_folder(name):
        return False
    return size > _DATABASE_BYTES or not databases.is_database(store.path_of(name))


def file_state(store: UndoStore, name: str, status: os.stat_result, *, keeps: bool, is_named: bool) -> str:
    """The state of anything but a folder. Raises NotCovered, and OSError if the copy cannot be stored."""
    check_covered(store, name)
    path, mode = store.path_of(name), status.st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):
        raise NotCovered("special")
    if databases.database_of(path):
        raise NotCovered("journal")
    only_by_clone = check_size(store, name, status.st_size, is_named=is_named)
    secret = keeps and store.config.secrets and is_secret(path, store.policy.secret_patterns)
    if stat.S_ISLNK(mode) or status.st_size <= copies.LARGE_BYTES or (secret and not only_by_clone):
        data = read(path, mode)
        if not (data.startswith(b"SQLite") and databases.has_log(path)):
            return describe_file(
                mode, len(data), copies.keep(store, data, is_secret=secret) if keeps else copies.id_of(data)
            )
    if secret and only_by_clone:
        raise NotCovered("large")
    if not os.access(path, os.R_OK):
        raise NotCovered("unreadable")
    if not only_by_clone and databases.has_log(path) and databases.is_database(path):
        with databases.consistent_copy(store, path) as copy:
            return describe_file(mode, *_whole_file(store, copy, keeps, secret))
    return describe_file(mode, *_whole_file(store, path, keeps, secret, only_by_clone))


def _whole_file(store: UndoStore, path: str, keeps: bool, secret: bool, only_by_clone: bool = False) -> tuple[int, str]:
    try:
        if not keeps:
            return copies.id_of_file(path)
        if (size := os.stat(path).st_size) > copies.LARGE_BYTES and not secret:
            return copies.keep_large(store, path, size, only_by_clone=only_by_clone)
    except FileNotFoundError as error:
        raise NotCovered("unreadable") from error
    data = read(path, stat.S_IFREG)
    return len(data), copies.keep(store, data, is_secret=secret)


def read(path: str, mode: int) -> bytes:
    """A file's bytes or a symlink's target. Raises NotCovered."""
    try:
        if stat.S_ISLNK(mode):
            return os.readlink(os.fsencode(path))
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
            return file.readall()
    except OSError as error:
        raise NotCovered("unreadable") from error


def state_of(store: UndoStore, name: str, *, keeps: bool) -> str:
    """What is now at a path that a call or a step names. Raises NotCovered, and OSError if it cannot be stored."""
    status = store.status_of(name)
    if status is None:
        return ABSENT
    if not stat.S_ISDIR(status.st_mode):
        return file_state(store, name, status, keeps=keeps, is_named=True)
    if is_objects_folder(store, path := store.path_of(name)):
        return Mirror(store, path).update()
    return f"{status.st_mode:o}"
