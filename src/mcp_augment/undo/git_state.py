"""A repository's HEAD, branches, tags, stash and index, read from kept copies of its files.

A git folder is checkpointed like any other. But git moves the same facts from file to file (`gc` packs the branches,
`status` rewrites the index), so a step records the facts. Each has a key, `GIT FOLDER//ITEM`, and a text for a value:

    HEAD             `ref: refs/heads/main`, or a commit
    refs/heads/NAME  a commit, and likewise for `refs/tags/NAME`
    stash            a line of its reflog for each entry, oldest first, without the line's first word;
                     only the commit, for an entry whose line has expired
    index/PATH       `TAG MODE BLOB STAGE` as `git ls-files -v --stage` has it, with commas between the stages
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from mcp_augment.core import GitError, StateError, cached_property
from mcp_augment.git.repository import pointed_at
from mcp_augment.undo import copies, files
from mcp_augment.undo.private_git import PrivateGit, items_of
from mcp_augment.undo.states import Changes, NotCovered, blob_of, in_git_folder, is_folder, is_objects
from mcp_augment.undo.store import UndoStore, names_in

HEAD, STASH, INDEX = "HEAD", "stash", "index/"
OWN_REFS = ("refs/heads/", "refs/tags/")
_BETWEEN = "//"
# The files of a git folder that are restored as files. The rest is git's to keep: reflogs, remote branches, caches.
_PLAIN_FILES = re.compile(
    r"(config|config\.worktree|hooks|info/(exclude|attributes|sparse-checkout)|MERGE_(HEAD|MSG|MODE)|SQUASH_MSG"
    r"|(CHERRY_PICK|REVERT|REBASE)_HEAD|BISECT_\w+|rebase-merge|rebase-apply|sequencer|reftable)(/.*)?"
)
_VALID_HEAD = re.compile(r"ref: refs/.+|[0-9a-f]{40,64}")

StateAt = Callable[[str], str]
"""Gives the state of an absolute path."""


def key_for(folder_name: str, item: str) -> str:
    return f"{folder_name}{_BETWEEN}{item}"


def parts_of(key: str) -> tuple[str, str]:
    """The name of the git folder, and the item."""
    folder_name, _, item = key.partition(_BETWEEN)
    return folder_name, item


class GitFacts:
    """One git folder at one moment. Its methods raise StateError, GitError and OSError."""

    def __init__(self, store: UndoStore, folder: str, state_at: StateAt) -> None:
        self._store, self._folder, self._state_at = store, folder, state_at

    def state(self, name: str) -> str:
        return self._state_at(f"{self._folder}/{name}")

    def _text(self, name: str) -> str:
        return os.fsdecode(copies.load(self._store, blob)) if (blob := blob_of(self.state(name))) else ""

    @property
    def is_worktrees(self) -> bool:
        """Whether this is the git folder of a linked worktree, which has only a HEAD and an index of its own."""
        return bool(self.state("commondir"))

    @property
    def is_git_folder(self) -> bool:
        return self.is_worktrees or (bool(self.state("objects")) and bool(self.state(HEAD) or self.state("config")))

    @property
    def is_usable(self) -> bool:
        has_its_parts = self.is_worktrees or (bool(self.state("objects")) and is_folder(self.state("refs")))
        return has_its_parts and _VALID_HEAD.fullmatch(self.value(HEAD)) is not None

    @cached_property
    def packed_refs(self) -> dict[str, str]:
        pairs = (line.split(" ", 1) for line in self._text("packed-refs").split("\n") if line[:1] not in "#^")
        return {pair[-1]: pair[0] for pair in pairs}

    def has_several_branches(self) -> bool:
        loose = (OWN_REFS[0] + name for name in names_in(f"{self._folder}/{OWN_REFS[0]}"))
        return len({*loose, *(name for name in self.packed_refs if name.startswith(OWN_REFS[0]))}) > 1

    @cached_property
    def index_lines(self) -> set[str]:
        if not (blob := blob_of(self.state("index"))):
            return set()
        store, git = self._store, PrivateGit(self._store)
        with store.staging() as staged:
            with open(staged, "xb") as file:
                copies.write_to(store, blob, file)
            # The repository's own folder says which hash it uses, and may hold half of a split index.
            env = {"GIT_DIR": self._folder} if os.path.isfile(f"{self._folder}/{HEAD}") else git.own_folder()
            env |= {"GIT_INDEX_FILE": staged, "GIT_WORK_TREE": store.staging_folder}
            return set(items_of(git.run("ls-files", "-z", "-v", "--stage", env=env, cwd=store.staging_folder)))

    @cached_property
    def _index(self) -> dict[str, str]:
        return _by_path(self.index_lines)

    def value(self, item: str) -> str:
        if item.startswith(INDEX):
            return self._index.get(item.removeprefix(INDEX), "")
        if item == STASH:
            newest = self.value("refs/stash")
            lines = [line.partition(" ")[2] for line in self._text("logs/refs/stash").split("\n") if line and newest]
            return "\n".join(lines if lines and lines[-1].startswith(newest) else [*lines, newest])
        return self._text(item).strip() or ("" if item == HEAD else self.packed_refs.get(item, ""))


def _by_path(lines: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for details, _, path in sorted((line.partition("\t") for line in lines), key=lambda parts: parts[0][-1]):
        found[path] = f"{found[path]},{details}" if path in found else details
    return found


def on_disk(store: UndoStore) -> StateAt:
    def state_at(path: str) -> str:
        try:
            return files.state_of(store, store.name_of(path), keeps=True)
        except NotCovered as reason:
            raise StateError(f"{path} cannot be read ({reason})") from reason

    return state_at


def values_of(store: UndoStore, keys: Iterable[str], state_at: StateAt) -> dict[str, str]:
    """Raises StateError, GitError and OSError."""
    parts = {key: parts_of(key) for key in keys}
    facts = {name: GitFacts(store, store.path_of(name), state_at) for name, _ in parts.values()}
    return {key: facts[name].value(item) for key, (name, item) in parts.items()}


class GitChanges:
    """Turns the changes to the files in git folders into changes of facts. All paths here are absolute."""

    def __init__(self, store: UndoStore, before: StateAt, after: StateAt, scanned: Collection[str]) -> None:
        """`scanned` are the git folders of the checkouts whose files the step covers."""
        self._store, self._before, self._after, self._scanned = store, before, after, scanned
        self._folders: dict[str, str] = {}

    def _git_folder_of(self, path: str) -> str:
        """The innermost git folder that is, or holds, a folder. Empty if there is none."""
        if path not in self._folders:
            is_one = any(GitFacts(self._store, path, each).is_git_folder for each in (self._before, self._after))
            self._folders[path] = path if is_one else "" if path == "/" else self._git_folder_of(os.path.dirname(path))
        return self._folders[path]

    def split(self, changes: Changes, *, all_are_gits: bool) -> tuple[Changes, Changes]:
        """The changes that stay changes of files, and the changes of facts."""
        plain: Changes = {}
        by_folder: dict[str, Changes] = {}
        for path, pair in changes.items():
            start = path if is_folder(pair[0]) or is_folder(pair[1]) else os.path.dirname(path)
            folder = self._git_folder_of(start) if all_are_gits or in_git_folder(path) else ""
            (by_folder.setdefault(folder, {}) if folder else plain)[path] = pair
        facts: Changes = {}
        for folder, own in by_folder.items():
            own_plain, own_facts = self._split_one(folder, own)
            plain |= own_plain
            facts |= {key_for(self._store.name_of(folder), item): pair for item, pair in own_facts.items()}
        return plain, facts

    def _split_one(self, folder: str, changes: Changes) -> tuple[Changes, Changes]:
        old, new = (GitFacts(self._store, folder, each) for each in (self._before, self._after))
        if not (old.is_usable and new.is_usable):
            # It was made, deleted or broken. A new worktree stays, and so must its git folder.
            is_new_worktrees = new.is_worktrees and not old.is_worktrees
            has_no_objects = any(each.state("objects").startswith("!") for each in (old, new))
            return {} if is_new_worktrees or has_no_objects else changes, {}
        if new.is_worktrees and self._is_elsewhere(folder, new):
            return {}, {}
        inner = {path[len(folder) + 1 :]: pair for path, pair in changes.items()}
        kept = {name for name, pair in inner.items() if _PLAIN_FILES.fullmatch(name) or all(map(is_objects, pair))}
        facts = self._facts(folder, old, new, inner.keys(), kept)
        return {f"{folder}/{name}": inner[name] for name in kept}, facts

    def _is_elsewhere(self, folder: str, facts: GitFacts) -> bool:
        """Whether the folder's HEAD and index belong to a checkout that the step does not cover."""
        is_shared = any(pointed_at(f"{each}/commondir") == folder for each in self._scanned)
        return folder not in self._scanned and (is_shared or facts.is_worktrees)

    def _facts(self, folder: str, old: GitFacts, new: GitFacts, changed: Collection[str], kept: set[str]) -> Changes:
        refs = set(changed) | (old.packed_refs.keys() | new.packed_refs.keys() if "packed-refs" in changed else set())
        items = {name for name in refs if name.startswith(OWN_REFS)} - set(self._checked_out_elsewhere(folder, new))
        items |= {STASH} if {"refs/stash", "logs/refs/stash"} & refs else set()
        is_own = not self._is_elsewhere(folder, new)
        found = {item: [old.value(item), new.value(item)] for item in items}
        # A branch that is another name for a branch has no commit of its own.
        found = {item: pair for item, pair in found.items() if not any(each.startswith("ref:") for each in pair)}
        if is_own and HEAD in changed:
            found[HEAD] = [old.value(HEAD), new.value(HEAD)]
        if is_own and "index" in changed:
            try:
                found |= _index_changes(old.index_lines, new.index_lines)
            except GitError:
                kept.add("index")
        return {item: pair for item, pair in sorted(found.items()) if pair[0] != pair[1]}

    def _checked_out_elsewhere(self, folder: str, facts: GitFacts) -> Iterator[str]:
        """Such a branch is moved by whoever works there, and moving it back would leave their files at odds with it."""
        others = [f"{folder}/worktrees/{name}" for name in names_in(f"{folder}/worktrees")]
        others = [each for each in others if each not in self._scanned] + [folder] * self._is_elsewhere(folder, facts)
        for each in others:
            with suppress(OSError), open(f"{each}/{HEAD}", "rb") as file:
                yield os.fsdecode(file.read()).removeprefix("ref: ").strip()


def _index_changes(old: set[str], new: set[str]) -> Changes:
    paths = {line.partition("\t")[2] for line in old ^ new}
    were, are = (_by_path(line for line in lines if line.partition("\t")[2] in paths) for lines in (old, new))
    return {INDEX + path: [were.get(path, ""), are.get(path, "")] for path in paths}


def describe_item(key: str) -> str:
    """As in `branch main`. All entries of one index have the same description."""
    folder_name, item = parts_of(key)
    kinds = {OWN_REFS[0]: "branch", OWN_REFS[1]: "tag"}
    named = (f"{kind} {item.removeprefix(start)}" for start, kind in kinds.items() if item.startswith(start))
    text = next(named, "the index" if item.startswith(INDEX) else "the stash" if item == STASH else item)
    return text if folder_name == ".git" else f"{text} of {folder_name}"
