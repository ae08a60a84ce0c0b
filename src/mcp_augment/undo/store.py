"""One project's undo store: its limits, its locks, and file contents as loose git objects.

Objects are written here and not by git, so a file tool starts no process and git is never handed a secret file.
"""

import os
import shutil
import stat
import zlib
from contextlib import AbstractContextManager, suppress
from hashlib import sha1

from mcp_augment.config.models.file import UndoConfig
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, StateError, is_within
from mcp_augment.secrets.files import is_secret
from mcp_augment.system.storage import locked, make_private_folder, remove_file
from mcp_augment.undo.states import ABSENT, NotCovered, describe_file, parents_of, status_at

FORMAT = 1
BLOCK_BYTES = 4096
STAGED_PREFIX = ".mcp-augment-"


class UndoStore:
    def __init__(self, project: Project, policy: Policy) -> None:
        self.project = project
        config = policy.features.undo or UndoConfig.model_construct()
        self.max_age_seconds = config.max_age_days * 86400
        self.max_bytes = int(config.max_store_mb * 1e6)
        self.max_file_bytes = int(config.max_file_mb * 1e6)
        self.budget_seconds = config.budget_seconds
        self.secret_patterns = policy.secret_patterns
        self.folder = f"{project.own_state_folder}/undo"
        self.git_folder = f"{self.folder}/git"
        self.objects_folder = f"{self.git_folder}/objects"
        self.open_folder = f"{self.folder}/open"
        self.staging_folder = f"{self.folder}/tmp"
        self.history_path = f"{self.folder}/history.jsonl"
        self.checkpoint_path = f"{self.git_folder}/checkpoint.json"
        self.growth_path = f"{self.folder}/growth.cache"
        self.added_blocks = 0
        """Written by this instance, and not yet counted towards the next pruning."""
        self._state_folder = self.folder.rsplit("/", 3)[0]
        self._prefix = project.root.rstrip("/") + "/"

    def prepare(self) -> None:
        if all(os.access(each, os.F_OK) for each in (self.objects_folder, self.open_folder, self.staging_folder)):
            return
        self.forget_checkpoint()
        for folder in (self.objects_folder, self.open_folder, self.staging_folder):
            make_private_folder(folder)

    def history_lock(self) -> AbstractContextManager[int]:
        """Held from storing an object until a record refers to it, so that pruning cannot delete it as unused."""
        return locked(self.open_folder)

    def checkpoint_lock(self, timeout_seconds: float | None = None) -> AbstractContextManager[int]:
        """Held while the project is scanned. Whoever needs both locks takes this one first."""
        patience = self.budget_seconds + 3 if timeout_seconds is None else timeout_seconds
        return locked(self.git_folder, timeout_seconds=patience)

    def forget_checkpoint(self) -> None:
        """Make the next checkpoint read every file again."""
        remove_file(self.checkpoint_path)

    def staging_path(self) -> str:
        return f"{self.staging_folder}/{os.urandom(8).hex()}"

    def write(self, path: str, data: bytes) -> None:
        """Put a whole file in place, by way of the staging folder, which pruning empties. Raises OSError."""
        staged = self.staging_path()
        try:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(data)
            os.rename(staged, path)
        except OSError:
            with suppress(OSError):
                os.unlink(staged)
            raise

    def path_of(self, name: str) -> str:
        return self._prefix + name

    def name_of(self, path: str) -> str:
        """A resolved path from the project root. Raises NotCovered."""
        if not is_within(path, self.project.root):
            raise NotCovered("outside")
        return path[len(self.project.root) :].lstrip("/")

    def check_covered(self, name: str) -> None:
        """Raises NotCovered for a path that is neither copied nor written, whatever git's rules say."""
        path = self.path_of(name)
        if "/.git/" in f"/{name.lower()}/":
            raise NotCovered("git")
        if is_within(path, self._state_folder) or (f"/{STAGED_PREFIX}" in path and path.endswith(".tmp")):
            raise NotCovered("ours")
        if is_secret(path, self.secret_patterns):
            raise NotCovered("secret")

    def read(self, name: str, status: os.stat_result) -> bytes:
        """A file's bytes or a symlink's target. Raises NotCovered."""
        self.check_covered(name)
        try:
            if stat.S_ISLNK(status.st_mode):
                return os.readlink(os.fsencode(self.path_of(name)))
            if not stat.S_ISREG(status.st_mode):
                raise NotCovered("special")
            if status.st_size > self.max_file_bytes:
                raise NotCovered("large")
            with open(os.open(self.path_of(name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                return file.readall()
        except OSError as error:
            raise NotCovered("unreadable") from error

    def status_of(self, name: str) -> os.stat_result | None:
        """A path's `lstat`. None if it is missing, or if a folder above it is a symlink."""
        for parent in parents_of(name):
            if not (status := status_at(self.path_of(parent))) or not stat.S_ISDIR(status.st_mode):
                return None
        return status_at(self.path_of(name))

    def state_of(self, name: str, *, keeps: bool) -> str:
        """What is at a path now. Raises NotCovered, and OSError if it cannot be stored."""
        status = self.status_of(name)
        if status is None:
            return ABSENT
        if stat.S_ISDIR(status.st_mode):
            return f"{status.st_mode:o}"
        data = self.read(name, status)
        return describe_file(status, len(data), self.keep(data) if keeps else _blob(data)[0])

    def object_path(self, blob: str) -> str:
        return f"{self.objects_folder}/{blob[:2]}/{blob[2:]}"

    def keep(self, data: bytes) -> str:
        """Store contents, and give their id. Raises OSError."""
        blob, whole = _blob(data)
        path = self.object_path(blob)
        # A power cut can leave an empty object.
        if (status := status_at(path)) and status.st_size:
            return blob
        # A small object takes a block or two of the disk either way, so it is not compressed.
        packed = zlib.compress(whole, 1 if len(whole) > 2 * BLOCK_BYTES else 0)
        make_private_folder(os.path.dirname(path))
        self.write(path, packed)
        self.added_blocks += len(packed) // BLOCK_BYTES + 1
        return blob

    def load(self, blob: str) -> bytes:
        """Raises StateError. A damaged object is removed, so that the same contents can be kept afresh."""
        with suppress(FileNotFoundError, zlib.error), open(self.object_path(blob), "rb") as file:
            whole = zlib.decompress(file.read())
            if sha1(whole).hexdigest() == blob:
                return whole.partition(b"\0")[2]
        remove_file(self.object_path(blob))
        self.forget_checkpoint()
        raise StateError("its kept copy is damaged or missing")


def _blob(data: bytes) -> tuple[str, bytes]:
    whole = b"blob %d\0%b" % (len(data), data)
    return sha1(whole).hexdigest(), whole


def duplicate(source: str, target: str) -> None:
    """A second name for a file that is only ever replaced whole; a copy where there are no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
