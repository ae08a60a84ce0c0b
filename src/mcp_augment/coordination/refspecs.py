"""Whether one push reaches a branch, by git's rules for remotes and refspecs."""

import glob
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from mcp_augment.coordination.mainline import HEADS, GitSettings, Repository
from mcp_augment.shell.git_command import verb_options
from mcp_augment.shell.options import Options, read_options

UNKNOWN = "?"
"""Stands for text that is known only when the command runs. No ref has it in its name."""


def could_be(text: str, name: str) -> bool:
    """Whether `text` may turn out to be `name`, when each UNKNOWN in it can be any text."""
    pieces = text.split(UNKNOWN)
    return len("".join(pieces)) <= len(name) and fnmatchcase(name, "*".join(map(glob.escape, pieces)))


def is_head(name: str) -> bool:
    # On a file system that ignores case, git takes `head` for HEAD.
    return name.upper() in ("HEAD", "@")


def _is_given(options: Options, long: str, short: str = "") -> bool:
    """Whether a flag is on. Git accepts an abbreviated long flag, and a later `--no-` form turns it off."""
    is_on = False
    for flag, _ in options.flags:
        positive = re.sub("^--no-", "--", flag)
        if flag == short or (len(positive) > 2 and long.startswith(positive)):
            is_on = flag == positive
    return is_on


def read_push(verb: str, arguments: Sequence[str]) -> Options | None:
    """The arguments of `push`, `subtree` or `send-pack`, read as those of `git push`. None if nothing is sent."""
    if verb == "subtree":
        options = verb_options(verb, arguments)
        if len(options.operands) != 3 or options.operands[0] != "push" or options.has("-h --help"):
            return None
        branch = re.split("^[+]|:", options.operands[2])[-1]
        return read_options(["--", options.operands[1], f"{UNKNOWN}:{HEADS}{branch}"])
    options = verb_options("push", arguments)
    if verb == "send-pack" and len(options.operands) == 1:
        options.operands.append(UNKNOWN if options.has("--stdin") else ":")
    is_idle = options.has("-h --help") or options.value("--recurse-submodules") == "only"
    return None if is_idle or _is_given(options, "--dry-run", "-n") else options


class Push:
    def __init__(self, options: Options, repository: Repository, settings: GitSettings, branch: str) -> None:
        """`branch` is the one that is checked out, if any."""
        self._options, self._repository, self._settings, self._branch = options, repository, settings, branch
        named = next(iter(options.operands), None) or options.value("--repo")
        chosen = settings.value(f"branch.{branch}.pushRemote") or settings.value("remote.pushDefault")
        self.remote = named or chosen or self._upstream_remote()
        self._configured = settings.values(f"remote.{self.remote}.push")
        self._default = settings.value("push.default").replace("tracking", "upstream") or "simple"

    def _upstream_remote(self) -> str:
        remotes = self._settings.remotes()
        return self._settings.value(f"branch.{self._branch}.remote") or (remotes[0] if len(remotes) == 1 else "origin")

    def destinations(self, wanted: str) -> Iterator[str]:
        """The refs that it names on the remote, as spelt. Wildcards are tried only against the ref `wanted`."""
        options, given = self._options, self._options.operands[1:]
        if _is_given(options, "--mirror") or (not given and self._settings.is_on(f"remote.{self.remote}.mirror")):
            yield wanted
        elif _is_given(options, "--all") or _is_given(options, "--branches"):
            yield from self._of_refspec(HEADS + "*", wanted)
        elif _is_given(options, "--delete", "-d"):
            yield from given
        elif options.operands == [UNKNOWN]:
            # In `git push $ARGUMENTS`, the one unknown word may be both a remote and a refspec.
            yield UNKNOWN
        elif given or _is_given(options, "--tags"):
            words = iter(given)
            for word in words:
                if word == "tag":
                    next(words, "")
                else:
                    yield from self._of_refspec(self._completed(word), wanted)
        else:
            for refspec in self._configured or self._by_default():
                yield from self._of_refspec(refspec, wanted)

    def _by_default(self) -> list[str]:
        if self._default == "matching":
            return [":"]
        if self._default == "nothing" or not self._branch:
            return []
        if self._default == "upstream" and UNKNOWN not in self._branch:
            upstream = self._settings.value(f"branch.{self._branch}.merge")
            if upstream and self.remote == self._upstream_remote():
                return [f"HEAD:{upstream}"]
        return ["HEAD"]

    def _local_ref(self, name: str) -> str:
        return next((ref for ref in (name, f"refs/{name}", HEADS + name) if ref in self._repository.refs), "")

    def _completed(self, refspec: str) -> str:
        """A refspec that is only a branch's name, with the destination that git's config gives it, if any."""
        if not (ref := self._local_ref(refspec.removeprefix("+"))):
            return refspec
        for configured in self._configured:
            source, _, destination = configured.removeprefix("+").partition(":")
            if destination and (middle := _wildcard_part(source, ref)) is not None:
                return f"{ref}:{destination.replace('*', middle)}"
        upstream = self._settings.value(f"branch.{ref.removeprefix(HEADS)}.merge")
        return f"{ref}:{upstream}" if upstream and self._default == "upstream" else refspec

    def _of_refspec(self, refspec: str, wanted: str) -> Iterator[str]:
        refspec, refs = refspec.removeprefix("+"), self._repository.refs
        if refspec.startswith("^"):
            return
        source, has_destination, destination = (HEADS + "*" if refspec == ":" else refspec).rpartition(":")
        if "*" in destination and UNKNOWN not in refspec:
            if (middle := _wildcard_part(destination, wanted)) is not None:
                source = (source or destination).replace("*", middle)
                if source in refs or _is_given(self._options, "--prune") or self._repository.commit(source):
                    yield wanted
        elif has_destination:
            yield destination.replace("*", UNKNOWN)
        else:
            ref = (self._branch and HEADS + self._branch) if is_head(destination) else self._local_ref(destination)
            yield refs.get(ref, ref) or destination.replace("*", UNKNOWN)


def _wildcard_part(pattern: str, name: str) -> str | None:
    """What the pattern's `*` stands for in the name, if it matches."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if pattern == name else None
    rest = name.removeprefix(start)
    return rest.removesuffix(end) if name.startswith(start) and rest.endswith(end) else None
