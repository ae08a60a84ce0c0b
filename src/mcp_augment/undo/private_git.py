"""Runs git for undo: with the store's own git folder, or in the user's repository with none of its programs."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence

from mcp_augment.core import GitError, describe, one_line
from mcp_augment.git.queries import quiet_env
from mcp_augment.system.process import ChildProcess
from mcp_augment.undo.store import UndoStore

_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A git process that has started gets this long to finish, even when the checkpoint's time is used up.
_LEAST_SECONDS = 5


def lines_for(items: Iterable[str], ending: str = "\0") -> bytes:
    """The input for a git command that reads names."""
    return os.fsencode("".join(item + ending for item in items))


def items_of(output: bytes) -> list[str]:
    """What a git command printed with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


class PrivateGit:
    """Each method raises GitError, and TimeoutError if git is too slow."""

    def __init__(self, store: UndoStore, seconds: float = 120) -> None:
        self._store = store
        self._deadline = time.monotonic() + seconds

    def own_folder(self, **variables: str) -> dict[str, str]:
        """The variables that make git use the store's folder, and nobody's settings."""
        if not os.path.exists(f"{self._store.git_folder}/HEAD"):
            self._store.repair_git_folder()
        return _NO_CONFIG | {"GIT_DIR": self._store.git_folder} | variables

    def start(
        self, arguments: Sequence[str], env: Mapping[str, str], stdin: bytes = b"", cwd: str = "/"
    ) -> ChildProcess:
        if not (program := self._store.project.find_program("git")):
            raise GitError("git is not on PATH; the user can install it")
        env = quiet_env(self._store.project.env) | dict(env)
        try:
            return ChildProcess([program, *_SETTINGS, *arguments], cwd=cwd, env=env, stdin=stdin, keep_bytes=1 << 31)
        except OSError as error:
            raise GitError(f"git could not be run in {cwd}: {describe(error)}") from error

    def output_of(self, child: ChildProcess, highest_status: int = 0) -> bytes:
        done = child.finish(child.wait(max(self._deadline, time.monotonic() + _LEAST_SECONDS), lambda: False))
        if done.ending != "exited":
            raise TimeoutError(0, "git did not answer in time; raise undo.budget_seconds")
        if done.exit_code > highest_status:
            raise GitError(f"git said: {one_line(done.stderr.text()).rstrip('.') or done.exit_code}")
        return done.stdout.data()

    def run(
        self, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"", cwd: str = "/", highest_status: int = 0
    ) -> bytes:
        """What git prints. If it fails with the store's own folder, that is repaired and git is run once more."""
        try:
            return self.output_of(self.start(arguments, env, stdin, cwd), highest_status)
        except GitError:
            if env.get("GIT_DIR") != self._store.git_folder:
                raise
        self._store.repair_git_folder()
        return self.output_of(self.start(arguments, env, stdin, cwd), highest_status)

    def sizes_of(self, objects: Iterable[str], env: Mapping[str, str]) -> dict[str, int]:
        """The size of each of these objects that exists."""
        query = "--batch-check=%(objectname) %(objectsize)"
        output = self.run("cat-file", query, "--buffer", env=env, stdin=lines_for(objects, "\n"))
        pairs = (line.split() for line in output.decode().splitlines())
        return {name: int(size) for name, size in pairs if size.isdigit()}
