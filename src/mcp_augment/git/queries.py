"""Read-only questions to git. They take no locks, and run none of the repository's configured programs."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import GitError, describe, one_line
from mcp_augment.system.process import run

BUDGET_SECONDS = 3.0
_MAX_OUTPUT_BYTES = 16 << 20
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "protocol.allow": "never",
    "status.submoduleSummary": "false",
    "log.showSignature": "false",
}
_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class Status(NamedTuple):
    """Absolute paths, by their state. A file that was only deleted is in none of them."""

    staged: list[str]
    modified: list[str]
    conflicted: list[str]
    untracked: list[str]
    ignored: list[str]
    """An ignored folder stands for all that is in it."""
    repositories: list[str]
    """Submodules and other repositories inside this one. Their own state is not looked at."""

    def uncommitted(self) -> list[str]:
        return [*self.modified, *self.staged, *self.conflicted]


def quiet_env(env: Mapping[str, str]) -> dict[str, str]:
    """An environment that names no repository, and in which git takes no optional lock and asks nothing."""
    return {name: value for name, value in env.items() if not name.startswith("GIT_") or name in _KEPT_VARIABLES} | _ENV


def find_top(folder: str) -> str | None:
    """The top of the working tree that holds a folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


class Git:
    """Runs queries under one time limit, and caches them. Each raises GitError when it has no sure answer."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = quiet_env(env)
        self._deadline = time.monotonic() + BUDGET_SECONDS
        self._answers: dict[tuple[str, ...], str] = {}

    def ask(
        self, cwd: str, *arguments: str, settings: Mapping[str, str] = {}, may_fail: bool = False, stdin: str = ""
    ) -> str:
        """What git prints. With `may_fail`, exit status 1 is an answer too."""
        if (key := (cwd, stdin, *arguments)) not in self._answers:
            self._answers[key] = self._run(cwd, arguments, _SETTINGS | dict(settings), may_fail, stdin)
        return self._answers[key]

    def _run(self, cwd: str, arguments: Sequence[str], settings: Mapping[str, str], may_fail: bool, stdin: str) -> str:
        env = self._env | {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        too_slow = GitError(f"git did not answer within {BUDGET_SECONDS:g} s")
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise too_slow
        try:
            argv, data = ["git", *arguments], os.fsencode(stdin)
            done = run(argv, cwd=cwd, env=env, timeout_seconds=seconds, stdin=data, keep_bytes=_MAX_OUTPUT_BYTES)
        except (OSError, ValueError) as error:
            raise GitError(f"git could not be run in {cwd}: {describe(error)}") from error
        if done.ending != "exited":
            raise too_slow
        if done.stdout.cut_bytes:
            raise GitError("git's answer is too long to read")
        if done.exit_code not in ((0, 1) if may_fail else (0,)):
            message = one_line(done.stderr.text().partition("\n")[0]).rstrip(".")
            raise GitError(f"git said: {message}" if message else f"git ended with status {done.exit_code}")
        return os.fsdecode(done.stdout.data())

    def items(self, cwd: str, *arguments: str) -> list[str]:
        """The items of a query that is given `-z`."""
        return [item for item in self.ask(cwd, *arguments).split("\0") if item]

    def commit(self, cwd: str, name: str) -> str | None:
        """The commit that a name stands for, if there is one."""
        query = ("rev-parse", "--quiet", "--verify", "--end-of-options", name + "^{commit}")
        return self.ask(cwd, *query, may_fail=True).strip() or None

    def ignores(self, top: str, path: str) -> bool:
        return bool(self.ask(top, "check-ignore", "--", path, may_fail=True))

    def status(self, cwd: str, pathspecs: Sequence[str] = ()) -> Status:
        top = find_top(cwd)
        if top is None:
            raise GitError(f"{cwd} is not in a git repository")
        status = Status([], [], [], [], [], [])
        flags = ("--porcelain=v1", "-z", "-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
        report = self.ask(cwd, "status", *flags, "--", *pathspecs, settings=self.without_filters(top))
        for entry in filter(None, report.split("\0")):
            code, path = entry[:2], os.path.join(top, entry[3:].rstrip("/"))
            if code == "??":
                (status.repositories if entry.endswith("/") else status.untracked).append(path)
            elif code == "!!":
                status.ignored.append(path)
            elif "U" in code or code in ("AA", "DD"):
                status.conflicted.append(path)
            else:
                if code[0] not in " D":
                    status.staged.append(path)
                if code[1] not in " D":
                    status.modified.append(path)
        self._add_hidden_changes(status, cwd, top, pathspecs)
        return status

    def _add_hidden_changes(self, status: Status, cwd: str, top: str, pathspecs: Sequence[str]) -> None:
        """Add submodules, and changes to files marked assume-unchanged or skip-worktree, which `status` passes over."""
        marked = {}
        for entry in self.items(cwd, "ls-files", "-z", "-v", "--stage", "--full-name", "--", *(pathspecs or [":/"])):
            details, _, name = entry.partition("\t")
            tag, mode, blob, _ = details.split()
            if mode == "160000":
                status.repositories.append(os.path.join(top, name))
            elif (tag.islower() or tag == "S") and os.path.isfile(path := os.path.join(top, name)):
                marked[path] = blob
        if marked:
            actual = self.ask(top, "hash-object", "--no-filters", "--", *marked).split()
            status.modified.extend(path for path, blob in zip(marked, actual, strict=True) if marked[path] != blob)

    def without_filters(self, top: str) -> dict[str, str]:
        """Settings that blank each clean filter, which `git status` would run on a file whose timestamp changed."""
        keys = self.ask(top, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        drivers = {key.rpartition(".")[0] for key in keys.split("\0") if key}
        blanks = {"clean": "", "process": "", "required": "false"}
        return {f"{driver}.{key}": value for driver in drivers for key, value in blanks.items()}
