"""A repository's remotes and branches, and which of them is the mainline."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from mcp_augment.config.models.agents import GitConfig
from mcp_augment.config.policy import Policy
from mcp_augment.core import GitError, cached_property, real, suggest
from mcp_augment.git.queries import Git

HEADS = "refs/heads/"


class GitSettings:
    """Git's config. A later entry overrides an earlier one."""

    def __init__(self, entries: list[tuple[str, str]]) -> None:
        self.entries = [(_fold_key(key), value) for key, value in entries]

    def values(self, key: str) -> list[str]:
        key = _fold_key(key)
        return [value for name, value in self.entries if name == key]

    def value(self, key: str) -> str:
        return next(reversed(self.values(key)), "")

    def is_on(self, key: str) -> bool:
        return self.value(key).lower() not in ("", "false", "no", "off", "0")

    def set(self, key: str, *values: str) -> None:
        key = _fold_key(key)
        self.entries = [entry for entry in self.entries if entry[0] != key] + [(key, value) for value in values]

    def remotes(self) -> list[str]:
        keys = (key for key, _ in self.entries if key.startswith("remote.") and key.endswith((".url", ".pushurl")))
        return list(dict.fromkeys(key.removeprefix("remote.").rpartition(".")[0] for key in keys))

    def fetch_urls(self, remote: str) -> list[str]:
        """The URLs that git fetches from, after `insteadOf`. `remote` is a remote's name, a URL or a path."""
        return [self._rewritten(url, "insteadof") or url for url in self.values(f"remote.{remote}.url") or [remote]]

    def push_urls(self, remote: str) -> list[str]:
        if urls := self.values(f"remote.{remote}.pushurl"):
            return [self._rewritten(url, "insteadof") or url for url in urls]
        urls = self.values(f"remote.{remote}.url") or [remote]
        return list(filter(None, (self._rewritten(url, "pushinsteadof") for url in urls))) or self.fetch_urls(remote)

    def _rewritten(self, url: str, kind: str) -> str:
        rules = [(old, key) for key, old in self.entries if key.startswith("url.") and key.endswith("." + kind)]
        old, key = max((rule for rule in rules if url.startswith(rule[0])), key=lambda r: len(r[0]), default=("", ""))
        return key and key.removeprefix("url.").rpartition(".")[0] + url.removeprefix(old)


def _fold_key(key: str) -> str:
    """A config key in git's normal form: its section and name in lower case, and its subsection as it is."""
    section, _, rest = key.partition(".")
    middle, dot, name = rest.rpartition(".")
    return f"{section.lower()}.{middle}{dot}{name.lower()}"


@dataclass(eq=False)
class Repository:
    """A repository's config, refs and branch, each read on first use, which may raise GitError. Empty with no `git`."""

    folder: str
    git: Git | None

    def ask(self, *arguments: str) -> str:
        return self.git.ask(self.folder, *arguments, may_fail=True) if self.git else ""

    def commit(self, name: str) -> str | None:
        return self.git.commit(self.folder, name) if self.git else None

    @cached_property
    def settings(self) -> GitSettings:
        entries = (entry.partition("\n") for entry in self.ask("config", "-z", "--list").split("\0") if entry)
        return GitSettings([(key, value if has_value else "true") for key, has_value, value in entries])

    @cached_property
    def refs(self) -> dict[str, str]:
        """Each local and remote-tracking branch, with the ref that it stands for: itself, unless it is symbolic."""
        listed = self.ask("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
        rows = (line.partition(" ") for line in listed.split("\n") if line)
        return {name: target or name for name, _, target in rows}

    @cached_property
    def branch(self) -> str:
        """Empty when HEAD is detached."""
        return self.ask("symbolic-ref", "--quiet", "HEAD").rstrip("\n").removeprefix(HEADS)


class Mainline(NamedTuple):
    remote: str
    """Empty in a repository that has none."""
    branch: str

    @property
    def ref(self) -> str:
        """The local ref for the mainline: its remote-tracking branch, or the branch itself if there is no remote."""
        return f"refs/remotes/{self.remote}/{self.branch}" if self.remote else HEADS + self.branch

    @property
    def label(self) -> str:
        return f"{self.remote}/{self.branch}" if self.remote else self.branch


def find_mainline(repository: Repository, policy: Policy) -> Mainline:
    """The branch that the config names, else the remote's HEAD, else `main` or `master`.

    Raises GitError if git fails, or if the config names a remote that is not there.
    """
    table, remotes = policy.features.git or GitConfig.model_construct(), repository.settings.remotes()
    remote = table.remote or ("origin" if "origin" in remotes else next(iter(remotes), ""))
    if remotes and remote not in remotes:
        raise GitError(f"git.remote is '{remote}', and there is no such remote ({suggest(remote, remotes)})")
    remote = remote if remotes else ""
    if table.mainline:
        return Mainline(remote, table.mainline.removeprefix(HEADS))
    refs, tracking = repository.refs, f"refs/remotes/{remote}/"
    if (head := refs.get(tracking + "HEAD", "").removeprefix(tracking)) not in ("", "HEAD"):
        return Mainline(remote, head)
    found = (name for prefix in (tracking, HEADS) for name in ("main", "master") if prefix + name in refs)
    return Mainline(remote, next(found, "main"))


def address_of(url: str, folder: str) -> str:
    """One spelling for all the URLs or paths of a repository. A path is taken from `folder`."""
    scheme, has_scheme, rest = url.partition("://")
    if has_scheme and scheme != "file":
        host, _, path = rest.partition("/")
    elif not has_scheme and re.match(r"[^/]+:", url):
        host, _, path = url.partition(":")
    else:
        path = os.path.join(folder, rest.removeprefix("localhost") if has_scheme else url).rstrip("/")
        guesses = (path + suffix for suffix in ("/.git", "", ".git/.git", ".git"))
        return real(next((guess for guess in guesses if os.path.isfile(f"{guess}/HEAD")), path))
    host = re.sub(r":\d*$", "", host.rpartition("@")[2])
    # The large hosts ignore the case of a path too.
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()
