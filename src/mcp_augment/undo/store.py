"""One project's undo store: its folders, its limits and its locks, and the names that it gives to paths.

    history.jsonl     a step a line; a later line replaces one with the same id
    points.jsonl      the prompts
    sessions/, tell/  each session's latest point; what a session is still to be told
    git/              a bare git folder with no commits, whose loose blobs are the small copies
    large/            the larger copies, each named by its blob id; `secret-copies/` has the secret ones
    mirrors/          links to each repository's objects
    checkpoints/      for each tree, what was last seen there and a git index; both can be made again
    open/KEY.json     a step whose call has not ended; `KEY.settled` is one that is listed as unfinished, and is kept
                      for a day in case its end still comes
    tmp/              files that are being written
    growth.cache      the growth since the last pruning
    usage.json        the store's size, for the other projects' pruning

Records of version 1 are read as they are. They have no session, and only changes to files.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from mcp_augment.config.models.file import UndoConfig
from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, cached_property, is_within, spelled
from mcp_augment.secrets.files import SECRET_COPIES
from mcp_augment.system.storage import locked, make_private_folder, remove_file, replace_file
from mcp_augment.undo.states import ROOT, parents_of, status_at

FORMAT = 2
BLOCK_BYTES = 4096
STAGED_PREFIX = ".mcp-augment-"
_GIT_FILES = {
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tfilemode = true\n\tprotectNTFS = false\n"
    "\tprotectHFS = false\n[gc]\n\tauto = 0\n",
    "HEAD": "ref: refs/heads/unused\n",
}
_DEFAULTS = UndoConfig.model_construct()
_FLOOR_BYTES, _FLOOR_SHARE = 1_000_000_000, 0.05


def folder_for(project: Project) -> str:
    return f"{project.own_state_folder}/undo"


class UndoStore:
    def __init__(self, project: Project, policy: Policy, folder: str = "") -> None:
        """`folder` is for pruning, which opens the stores of other projects too."""
        self.project, self.policy = project, policy
        self.config = config = policy.features.undo or _DEFAULTS
        self.max_age_seconds = config.max_age_days * 86400
        self.max_bytes = int(config.max_store_mb * 1e6)
        self.budget_seconds = config.budget_seconds
        self.folder = folder or folder_for(project)
        self.git_folder = f"{self.folder}/git"
        self.objects_folder = f"{self.git_folder}/objects"
        self.large_folder = f"{self.folder}/large"
        self.secrets_folder = f"{self.folder}/{SECRET_COPIES}"
        self.mirrors_folder = f"{self.folder}/mirrors"
        self.checkpoints_folder = f"{self.folder}/checkpoints"
        self.open_folder = f"{self.folder}/open"
        self.staging_folder = f"{self.folder}/tmp"
        self.history_path = f"{self.folder}/history.jsonl"
        self.growth_path = f"{self.folder}/growth.cache"
        self.state_folder = self.folder.rsplit("/", 3)[0]
        self.added_blocks = 0
        """Written by this instance, and not yet counted towards the next pruning."""
        self._prefix = project.root.rstrip("/") + "/"

    def prepare(self) -> None:
        if all(os.access(each, os.F_OK) for each in (self.objects_folder, self.open_folder, self.staging_folder)):
            return
        # If the copies are gone, the checkpoints would promise what is not there.
        shutil.rmtree(self.checkpoints_folder, ignore_errors=True)
        for folder in (self.objects_folder, self.open_folder, self.staging_folder):
            make_private_folder(folder)
        self.repair_git_folder()

    def repair_git_folder(self) -> None:
        for name in ("refs", "info"):
            make_private_folder(f"{self.git_folder}/{name}")
        for name, text in _GIT_FILES.items():
            replace_file(f"{self.git_folder}/{name}", text.encode(), is_durable=False)

    def history_lock(self) -> AbstractContextManager[int]:
        """Held from storing a copy until a record refers to it, so that pruning cannot delete it as unused."""
        return locked(self.open_folder, timeout_seconds=self.budget_seconds + 20)

    def checkpoint_lock(self, timeout_seconds: float | None = None) -> AbstractContextManager[int]:
        """Held while the project is scanned. Whoever needs both locks takes this one first."""
        patience = 2 * self.budget_seconds + 3 if timeout_seconds is None else timeout_seconds
        return locked(self.git_folder, timeout_seconds=patience)

    @cached_property
    def spare_bytes(self) -> int:
        """How much more may be written before the disk is down to `undo.min_free_mb`. Negative if it is below."""
        disk, given_mb = shutil.disk_usage(self.folder), self.config.min_free_mb
        return int(disk.free - (min(_FLOOR_BYTES, disk.total * _FLOOR_SHARE) if given_mb is None else given_mb * 1e6))

    def lift_floor(self) -> None:
        """An undo may use the disk to its end, since the person is getting work back."""
        self.spare_bytes = 1 << 62

    @contextmanager
    def staging(self) -> Iterator[str]:
        """A path for a file that is renamed into place when it is whole. Pruning removes what a kill leaves there."""
        staged = f"{self.staging_folder}/{os.urandom(8).hex()}"
        try:
            yield staged
        finally:
            remove_file(staged)

    def write(self, path: str, data: bytes) -> None:
        """Put a whole file in place. Raises OSError."""
        with self.staging() as staged:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(data)
            try:
                os.rename(staged, path)
            except FileNotFoundError:
                make_private_folder(os.path.dirname(path))
                os.rename(staged, path)
        self.added_blocks += len(data) // BLOCK_BYTES + 1

    def path_of(self, name: str) -> str:
        return name if name.startswith("/") else self.project.root if name == ROOT else self._prefix + name

    def name_of(self, path: str) -> str:
        """The name of a resolved path."""
        return ROOT if path == self.project.root else path.removeprefix(self._prefix)

    def spelling_of(self, name: str) -> str:
        """The name by which the disk now lists what this one leads to."""
        return self.name_of(spelled(self.path_of(name)))

    def is_ours(self, path: str) -> bool:
        return is_within(path, self.state_folder) or (f"/{STAGED_PREFIX}" in path and path.endswith(".tmp"))

    def status_of(self, name: str) -> os.stat_result | None:
        """A path's `lstat`. None if it is missing, or if a folder above it is a symlink.

        None too if the disk lists it in another spelling. So a rename that changes only the case is like any other.
        """
        if self.spelling_of(name) != name:
            return None
        for parent in parents_of(name):
            if not (status := status_at(self.path_of(parent))) or not stat.S_ISDIR(status.st_mode):
                return None
        return status_at(self.path_of(name))


def names_in(folder: str) -> list[str]:
    """Nothing, for a folder that is missing or cannot be read."""
    with suppress(OSError):
        return os.listdir(folder)
    return []
