"""What can still be known about the day of a call: which of git's answers hold, and which scripts are unchanged."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from mcp_augment.core import GitError, real
from mcp_augment.git.queries import Git
from mcp_augment.guards.past import THAT_DAY
from mcp_augment.system.process import ChildProcess

# Which files are committed, and which are ignored, seldom changes.
_LASTING_QUERIES = ("cat-file", "check-ignore")


class PastGit(Git):
    """Answers what lasts as it is today, and the current branch from the transcript. Any other query fails."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self.branch = ""

        def today(cwd: str, stdin: str, may_fail: bool, *arguments: str) -> str:
            return Git(env).ask(cwd, *arguments, may_fail=may_fail, stdin=stdin)

        self._today: Callable[..., str] = lru_cache(256)(today)

    def ask(
        self, cwd: str, *arguments: str, settings: Mapping[str, str] = {}, may_fail: bool = False, stdin: str = ""
    ) -> str:
        if arguments[0] in _LASTING_QUERIES:
            return self._today(cwd, stdin, may_fail, *arguments)
        if arguments == ("symbolic-ref", "--quiet", "--short", "HEAD") and self.branch not in ("", "HEAD"):
            return self.branch
        return super().ask(cwd, *arguments)

    def _start(
        self, cwd: str, arguments: Sequence[str], settings: Mapping[str, str] = {}, stdin: str = ""
    ) -> ChildProcess:
        raise GitError(f"what git would have said {THAT_DAY}")

    def has_committed(self, path: str) -> bool:
        with suppress(GitError):
            return os.path.lexists(path) and self.committed_text(real(path)) is not None
        return False


def is_unchanged_since(path: str, time: str) -> bool:
    """By the file's change time, which no program can set back."""
    with suppress(OSError, ValueError, OverflowError):
        return os.stat(path).st_ctime < datetime.fromisoformat(time).timestamp()
    return False
