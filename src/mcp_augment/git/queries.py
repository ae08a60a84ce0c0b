"""Read-only questions to git. They take no locks, and run none of the repository's configured programs."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mcp_augment.core import GitError, composed, describe, ignores_case, one_line, spelled
from mcp_augment.system.process import ChildProcess

BUDGET_SECONDS = 3.0
_MAX_OUTPUT_BYTES = 16 << 20
_TOO_SLOW = "git did not answer within {:g} s"
_STATUS_FLAGS = ("--porcelain=v2", "-z", "-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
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
    """Absolute paths in the disk's spelling, by their state. A file that was only deleted is in none of them."""

    staged: list[str]
    modified: list[str]
    conflicted: list[str]
    untracked: list[str]
    ignored: list[str]
    """An ignored folder stands for all that is in it."""
    repositories: list[str]
    """Submodules and other repositories inside this one. Their own state is not looked at."""
    submodules: list[str]
    staged_blobs: dict[str, str]
    saved_blobs: set[str]
    """What HEAD has for the files that differ from it."""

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


def paths_on_disk(top: str) -> Callable[[str], str]:
    """Gives the path of a name from git, which keeps the case that it first saw and on a Mac composes accents."""
    may_differ_in_case = ignores_case(top)

    def path_of(name: str) -> str:
        path = os.path.join(top, name)
        return spelled(path) if may_differ_in_case or not name.isascii() else path

    return path_of


def pathspecs_for(name: str) -> list[str]:
    """Pathspecs for a name on the disk, however git's index spells it. They may match more."""
    return [f":(literal,icase){each}" for each in dict.fromkeys((name, composed(name)))]


class Git:
    """Runs queries under one time limit, and caches them. Each raises GitError when it has no sure answer."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = quiet_env(env)
        self._deadline = time.monotonic() + BUDGET_SECONDS
        self._answers: dict[tuple[str, ...], str] = {}
        self._statuses: dict[tuple[str, ...], Status] = {}

    def ask(
        self, cwd: str, *arguments: str, settings: Mapping[str, str] = {}, may_fail: bool = False, stdin: str = ""
    ) -> str:
        """What git prints. With `may_fail`, exit status 1 is an answer too."""
        if (key := (cwd, stdin, *arguments)) not in self._answers:
            self._answers[key] = self._output_of(self._start(cwd, arguments, settings, stdin), may_fail)
        return self._answers[key]

    def _start(
        self, cwd: str, arguments: Sequence[str], settings: Mapping[str, str] = {}, stdin: str = ""
    ) -> ChildProcess:
        settings = _SETTINGS | dict(settings)
        env = self._env | {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        if time.monotonic() >= self._deadline:
            raise GitError(_TOO_SLOW.format(BUDGET_SECONDS))
        try:
            argv, data = ["git", *arguments], os.fsencode(stdin)
            return ChildProcess(argv, cwd=cwd, env=env, stdin=data, keep_bytes=_MAX_OUTPUT_BYTES)
        except (OSError, ValueError) as error:
            raise GitError(f"git could not be run in {cwd}: {describe(error)}") from error

    def _output_of(self, child: ChildProcess, may_fail: bool = False) -> str:
        done = child.finish(child.wait(self._deadline, lambda: False))
        if done.ending != "exited":
            raise GitError(_TOO_SLOW.format(BUDGET_SECONDS))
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

    def is_committed(self, path: str) -> bool:
        """Whether a file is exactly as HEAD has it. In doubt, it is not."""
        with suppress(GitError, OSError):
            committed = self.committed_text(path)
            return committed is not None and _lines_of(committed) == _lines_of(os.fsdecode(Path(path).read_bytes()))
        return False

    def committed_text(self, path: str) -> str | None:
        if not (top := find_top(os.path.dirname(path))) or "\n" in path:
            return None
        name = path[len(top) + 1 :]
        for each in (name, composed(name)):
            if each == name or spelled(f"{top}/{each}") == path:
                header, _, text = self.ask(top, "cat-file", "--batch", stdin=f"HEAD:{each}\n").partition("\n")
                if header.split()[1:2] == ["blob"]:
                    return text[:-1]
        return None

    def status(self, cwd: str, pathspecs: Sequence[str] = ()) -> Status:
        if (top := find_top(cwd)) is None:
            raise GitError(f"{cwd} is not in a git repository")
        if (key := (cwd, *pathspecs)) not in self._statuses:
            settings, status = self.without_filters(top), Status([], [], [], [], [], [], [], {}, set())
            # The two run side by side, since starting git is most of the time that either takes.
            listing = self._start(cwd, ("ls-files", "-z", "-v", "--stage", "--full-name", "--", *(pathspecs or [":/"])))
            try:
                report = self.ask(cwd, "status", *_STATUS_FLAGS, "--", *pathspecs, settings=settings)
            finally:
                listed = self._output_of(listing)
            path_of = paths_on_disk(top)
            for entry in filter(None, report.split("\0")):
                _add_entry(status, entry, path_of)
            self._add_hidden_changes(status, top, listed)
            self._statuses[key] = status
        return self._statuses[key]

    def _add_hidden_changes(self, status: Status, top: str, listed: str) -> None:
        """Add submodules, and changes to files marked assume-unchanged or skip-worktree, which `status` passes over."""
        marked = {}
        for tag, mode, blob, name in re.findall(r"(?:^|\0)(?!H 1[02])(.) (\d+) (\w+) \d\t([^\0]*)", listed):
            if mode == "160000":
                status.submodules.append(spelled(os.path.join(top, name)))
            elif (tag.islower() or tag == "S") and os.path.isfile(path := os.path.join(top, name)):
                marked[spelled(path)] = blob
        status.repositories.extend(status.submodules)
        if marked:
            actual = self.ask(top, "hash-object", "--no-filters", "--", *marked).split()
            status.modified.extend(path for path, blob in zip(marked, actual, strict=True) if marked[path] != blob)

    def settings(self, cwd: str) -> dict[str, tuple[str, str]]:
        """Each alias and filter that git is configured with, as its value and the file that gives it."""
        home, top = self._env.get("HOME", ""), find_top(cwd)
        user_folder = self._env.get("XDG_CONFIG_HOME") or f"{home}/.config"
        paths = (f"{top}/.git/config", f"{home}/.gitconfig", f"{user_folder}/git/config", "/etc/gitconfig")
        key = (paths, tuple(map(_stamp, paths)), tuple(map(self._env.get, _KEPT_VARIABLES)))
        if cached := _remembered_settings(key):
            return cached[0]
        query = ("config", "-z", "--show-origin", "--get-regexp", r"^(filter|alias|include|includeif|extensions)\.")
        items = self.ask(top or cwd, *query, may_fail=True).split("\0")
        pairs = ((entry.partition("\n"), origin) for origin, entry in zip(items[::2], items[1::2], strict=False))
        found = {name: (value, os.path.join(top or cwd, at.removeprefix("file:"))) for (name, _, value), at in pairs}
        # The answer can be used again only if it comes from these files alone.
        reads_others = any(name.startswith(("include", "extensions")) for name in found)
        is_moved = "GIT_CONFIG_GLOBAL" in self._env or "GIT_CONFIG_SYSTEM" in self._env
        if os.path.isfile(paths[0]) and not reads_others and not is_moved:
            cached.append(found)
        return found

    def without_filters(self, top: str) -> dict[str, str]:
        """Settings that blank each clean filter, which `git status` would run on a file whose timestamp changed."""
        drivers = {key.rpartition(".")[0] for key in self.settings(top) if key.startswith("filter.")}
        blanks = {"clean": "", "process": "", "required": "false"}
        return {f"{driver}.{key}": value for driver in drivers for key, value in blanks.items()}


@lru_cache(64)
def _remembered_settings(key: object) -> list[dict[str, tuple[str, str]]]:
    """A place for one answer, for as long as the config files stay as they are."""
    return []


def _stamp(path: str) -> tuple[int, ...]:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns
    return ()


def _lines_of(text: str) -> str:
    """Git may check a file out with other line ends than it stores."""
    return text.replace("\r\n", "\n")


def _add_entry(status: Status, entry: str, path_of: Callable[[str], str]) -> None:
    """Take in one line of `git status --porcelain=v2`."""
    kind, *fields, name = entry.split(" ", {"1": 8, "u": 10}.get(entry[0], 1))
    path = path_of(name.rstrip("/"))
    if kind == "?":
        (status.repositories if name.endswith("/") else status.untracked).append(path)
    elif kind == "!":
        status.ignored.append(path)
    elif kind == "u":
        status.conflicted.append(path)
    elif kind == "1":
        in_index, in_tree, committed, staged = fields[0][0], fields[0][1], *fields[-2:]
        status.saved_blobs.add(committed)
        if in_index not in ".D":
            status.staged.append(path)
            status.staged_blobs[path] = staged
        if in_tree not in ".D":
            status.modified.append(path)
