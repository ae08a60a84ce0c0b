"""Asks git which strings the project has committed outside its secret files. Masking cannot keep those secret."""

import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from mcp_augment.core import GitError
from mcp_augment.git.queries import Git, find_top
from mcp_augment.secrets.files import may_be_secret
from mcp_augment.secrets.matching import SHORT_CHARACTERS

# Git searches the tree once for each string. The shortest are asked about, since they are the likeliest to be words.
_MAX_ASKED = 200
_MAX_REMEMBERED = 20_000
_PLAIN_OUTPUT = dict.fromkeys(("grep.lineNumber", "grep.column", "grep.fullName", "submodule.recurse"), "false")


class TrackedText:
    """Only HEAD counts, and not the index or the working tree. Answers are kept until HEAD moves."""

    def __init__(self, root: str, secret_patterns: Sequence[str]) -> None:
        self._root = root
        self._patterns = secret_patterns
        self._commit = ""
        self._answers: dict[str, bool] = {}
        self._lock = threading.Lock()

    def head(self, env: Mapping[str, str]) -> str:
        """The commit to ask about. Empty if there is none, or git does not say."""
        with suppress(GitError):
            return (find_top(self._root) and Git(env).commit(self._root, "HEAD")) or ""
        return ""

    def among(self, strings: Collection[str], commit: str, env: Mapping[str, str]) -> set[str]:
        """Those that the commit holds. One that git gives no answer about in time is taken not to be there."""
        asked = sorted(filter(str.isprintable, strings), key=lambda each: (len(each), each))[:_MAX_ASKED]
        with self._lock:
            if commit != self._commit or len(self._answers) > _MAX_REMEMBERED:
                self._commit, self._answers = commit, {}
            if new := [each for each in asked if each not in self._answers]:
                self._answers |= dict.fromkeys(new, False)
                with suppress(GitError):
                    self._search(Git(env), new)
            return {each for each in asked if self._answers[each]}

    def _search(self, git: Git, strings: list[str]) -> None:
        words = [each for each in strings if len(each) < SHORT_CHARACTERS]
        # To git an underscore is part of a word, and to masking it is not.
        joined = {form: word for word in words for form in (f"_{word}", f"{word}_")}
        long = [each for each in strings if len(each) >= SHORT_CHARACTERS]
        found = self._matches(git, [*long, *joined])
        self._answers |= {each: True for each in long if each in found}
        self._answers |= {word: True for form, word in joined.items() if form in found}
        found = self._matches(git, [word for word in words if not self._answers[word]], "-w")
        self._answers |= {word: True for word in words if f"\n{word}\n" in found}
        if names := [each for each in strings if not self._answers[each] and len(each) < 30 and each[0].isalpha()]:
            paths = git.items(self._root, "ls-tree", "-r", "-z", "--name-only", self._commit)
            self._answers |= dict.fromkeys(set(names).intersection("/".join(paths).replace(".", "/").split("/")), True)

    def _matches(self, git: Git, strings: list[str], *options: str) -> str:
        """What git finds in files that are not secret, each between two line ends."""
        if not strings:
            return ""
        query = ("grep", "--no-color", "-IFoz", *options, "-f", "-", self._commit, "--")
        output = git.ask(self._root, *query, settings=_PLAIN_OUTPUT, may_fail=True, stdin="\n".join(strings))
        found: set[str] = set()
        # Each match is `COMMIT:PATH`, a null and the text. The path may hold a line end, and the text cannot.
        for entry in set(f"\n{output}".split(f"\n{self._commit}:")[1:]):
            path, _, text = entry.partition("\0")
            if text not in found and not may_be_secret(f"{self._root}/{path}", self._patterns):
                found.add(text)
        return "\n".join(["", *found, ""])
