"""Runs git with the undo store's own git folder. Its index lets one process find the changed files among very many."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence

from mcp_augment.core import GitError, one_line
from mcp_augment.git.queries import quiet_env
from mcp_augment.system.process import ChildProcess
from mcp_augment.system.storage import make_private_folder, remove_file, replace_file
from mcp_augment.undo.states import Stamp, stamp_of, status_at
from mcp_augment.undo.store import UndoStore, duplicate

_FILES = {
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tfilemode = true\n\tprotectNTFS = false\n"
    "\tprotectHFS = false\n[gc]\n\tauto = 0\n",
    "HEAD": "ref: refs/heads/unused\n",
}
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A git process that has started gets this long to finish, even when the checkpoint's time is used up.
_LEAST_SECONDS = 3


class PrivateGit:
    """Each method raises GitError or OSError."""

    def __init__(self, store: UndoStore, deadline: float) -> None:
        self._store = store
        self._deadline = deadline
        self._index = f"{store.git_folder}/index"
        if not store.project.find_program("git"):
            raise GitError("git is not on PATH; the user can install it")
        self._env = quiet_env(store.project.env)
        self.as_repository = {"GIT_DIR": store.git_folder, "GIT_WORK_TREE": store.project.root}
        if not os.path.exists(f"{store.git_folder}/HEAD"):
            self.repair()

    def repair(self) -> None:
        for name in ("refs", "info"):
            make_private_folder(f"{self._store.git_folder}/{name}")
        for name, text in _FILES.items():
            replace_file(f"{self._store.git_folder}/{name}", text.encode(), is_durable=False)

    def start(
        self, arguments: Sequence[str], env: Mapping[str, str], names: Iterable[str] = (), cwd: str = ""
    ) -> ChildProcess:
        return ChildProcess(
            ["git", *_SETTINGS, *arguments],
            cwd=cwd or self._store.project.root,
            env={**self._env, **env},
            stdin=os.fsencode("".join(f"{name}\0" for name in names)),
            keep_bytes=1 << 30,
        )

    def answer(self, child: ChildProcess, *, may_fail: bool = False) -> list[str]:
        """The items that git prints with `-z`. With `may_fail`, exit status 1 is an answer too."""
        done = child.finish(child.wait(max(self._deadline, time.monotonic() + _LEAST_SECONDS), lambda: False))
        if done.ending != "exited":
            raise TimeoutError(0, "git did not answer in time; raise undo.budget_seconds")
        if done.exit_code > may_fail:
            raise GitError(f"git said: {one_line(done.stderr.text()).rstrip('.') or done.exit_code}")
        return os.fsdecode(done.stdout.data()).split("\0")[:-1]

    def index_stamp(self) -> Stamp:
        return stamp_of(status_at(self._index))[:3]

    def start_finding_changes(self) -> ChildProcess | None:
        """Unlike `git status`, this names a file whose ctime alone has moved, as after `chmod 600`."""
        arguments = ("diff-files", "--name-only", "-z", "--no-renames", "--ignore-submodules=none")
        return self.start(arguments, self.as_repository | _NO_CONFIG) if self.index_stamp() else None

    def update_index(self, added: Sequence[str], removed: Sequence[str]) -> None:
        """Add and remove paths. Git works on a copy, so that if we are killed no lock or half-made index is left."""
        staged = self._store.staging_path()
        env = self.as_repository | _NO_CONFIG | {"GIT_INDEX_FILE": staged}
        try:
            if self.index_stamp():
                duplicate(self._index, staged)
            for flags, names in ((["--force-remove"], removed), (["--add", "--replace", "--info-only"], added)):
                if names:
                    self.answer(self.start(["update-index", *flags, "-z", "--stdin"], env, names))
            os.rename(staged, self._index)
        finally:
            remove_file(staged)
