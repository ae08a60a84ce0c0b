"""Takes the checkpoints of the folder trees that a call may change, and finds out afterwards what it did to them.

Whoever calls a method here holds the checkpoint lock. Each raises StateError and OSError.
"""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mcp_augment.core import StateError, checksum_of_text, is_within
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import git_folders_of
from mcp_augment.system.process_identity import boot_id
from mcp_augment.undo import checkpoint as checkpoints
from mcp_augment.undo import copies
from mcp_augment.undo.checkpoint import LATE, PENDING, Checkpoint, Row, reason_of
from mcp_augment.undo.coverage import Coverage, is_git_folder
from mcp_augment.undo.git_state import GitChanges
from mcp_augment.undo.git_watch import WORTH_A_PROCESS, write_index
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.scan import CheckpointScan
from mcp_augment.undo.states import ABSENT, UNKNOWN, Changes, blob_of, parents_of, stamp_of, status_at
from mcp_augment.undo.store import UndoStore

Marks = dict[str, list[Any]]
"""For each tree's root, its checkpoint's token and a place in its journal."""
# Making such a path loses nothing, and happens all the time.
_QUIET_WHEN_MADE = ("rebuilt", "git", "ours", "journal", "worktree", "log", "excluded")
_QUIET_WHEN_LOST = ("git", "ours", "journal")
NOTICEABLE_FILES = 5_000


class TreeChanges(NamedTuple):
    files: Changes
    git: Changes
    uncovered: dict[str, str]
    contested: set[str]
    """The names that changed after one of the calls that began later had taken its checkpoint."""


class Trees:
    def __init__(self, store: UndoStore) -> None:
        self._store = store
        self.problem = ""
        """Why a checkpoint is incomplete."""
        self.untidy: dict[str, int] = {}
        """The roots for which `tidy` has work, each with the count of files that git reports in vain."""

    def _scan(self, checkpoint: Checkpoint, deadline: float, *, is_before: bool, first: Iterable[str] = ()) -> None:
        root = checkpoint.root
        names = [path[len(root) + 1 :] for path in first if path.startswith(f"{root}/")]
        scan = CheckpointScan(self._store, checkpoint, deadline, is_before=is_before, first=names)
        scan.run()
        self.problem = self.problem or scan.problem
        checkpoint.facts.setdefault("ignores", _ignore_stamp(root))
        has_new_rules = checkpoint.facts["ignores"] != _ignore_stamp(root)
        if has_new_rules or checkpoint.count_unindexed() + scan.stale_count >= WORTH_A_PROCESS:
            self.untidy[root] = scan.stale_count

    def mark(self, roots: Sequence[str], in_use: Sequence[Marks], first: Iterable[str] = ()) -> Marks:
        """Bring each tree's checkpoint up to date. `in_use` are the marks of the steps that are still open."""
        store, marks = self._store, {}
        deadline = time.monotonic() + store.budget_seconds
        config, limits = store.config, (store.config.max_file_mb, store.max_bytes)
        rules = checksum_of_text(ascii((config.secrets, config.exclude, store.policy.secret_patterns, limits)))
        for root in roots:
            path, places = checkpoints.path_for(store, root), [each[root][1] for each in in_use if root in each]
            with checkpoints.opened(path, root) as checkpoint:
                if checkpoint.facts.setdefault("rules", rules) != rules and not places:
                    checkpoint.facts |= {"rules": rules, "index": None}
                    checkpoint.remove("")
                checkpoint.facts["day"] = int(time.time() // 86400)
                self._check_copies(checkpoint)
                self._scan(checkpoint, deadline, is_before=True, first=first)
                marks[root] = [checkpoint.facts["token"], checkpoint.place()]
                checkpoint.trim_journal(min(places, default=checkpoint.place()))
        return marks

    def _check_copies(self, checkpoint: Checkpoint) -> None:
        """A power cut can spoil the copies that were written last. The files whose copies are spoilt are read again."""
        facts, store = checkpoint.facts, self._store
        has_restarted = facts.setdefault("boot", boot_id()) != boot_id()
        if has_restarted:
            checkpoint.check_after_restart()
        if has_restarted or not all(copies.is_present(store, blob) for blob in facts.get("recent", ())):
            rows = checkpoint.files("copied_bytes")
            checkpoint.read_again(row.name for row in rows if not copies.is_whole(store, blob_of(row.entry)))
            facts |= {"boot": boot_id(), "recent": []}

    def can_wait(self, marks: Marks) -> bool:
        """Whether finding a call's changes would take a noticeable time, and a quick look shows that none is a loss."""
        count = 0
        for root, (token, place) in marks.items():
            with checkpoints.opened(checkpoints.path_for(self._store, root)) as checkpoint:
                facts, scan = checkpoint.facts, CheckpointScan(self._store, checkpoint, 0, is_before=False)
                count += facts.get("indexed", 0) if facts.get("index") else 0
                # The project's own tree comes first, and is the large one if any is.
                if count < NOTICEABLE_FILES or (facts["token"], checkpoint.place()) != (token, place):
                    return False
                if scan.may_have_lost_files():
                    return False
        return bool(count)

    def changes_since(self, marks: Marks, git_folders: Sequence[str], later: Sequence[Marks]) -> TreeChanges:
        """`git_folders` are those of the checkouts among the trees. `later` are the marks of calls that began since."""
        store, found = self._store, TreeChanges({}, {}, {}, set())
        deadline = time.monotonic() + store.budget_seconds
        for root, (token, place) in marks.items():
            with checkpoints.opened(checkpoints.path_for(store, root)) as checkpoint:
                if checkpoint.facts["token"] != token:
                    raise StateError("its checkpoint was damaged or removed")
                self._scan(checkpoint, deadline, is_before=False)
                if entries := checkpoint.changes_since(place):
                    self._add_changes(found, checkpoint, entries, git_folders)
                    for each in (each[root][1] for each in later if each.get(root, [None])[0] == token):
                        found.contested.update(
                            store.name_of(_path(root, name)) for name in checkpoint.changes_since(each)
                        )
        return found

    def _add_changes(
        self, found: TreeChanges, checkpoint: Checkpoint, entries: Changes, git_folders: Sequence[str]
    ) -> None:
        store, root = self._store, checkpoint.root

        def entry_at(path: str, side: int) -> str:
            if not is_within(path, root):
                return ABSENT
            name = path[len(root) + 1 :]
            return entries[name][side] if name in entries else checkpoint.entry(name)

        changes, uncovered = _sorted_out(entries)
        git = GitChanges(store, lambda path: entry_at(path, 0), lambda path: entry_at(path, 1), git_folders)
        by_path = {_path(root, name): pair for name, pair in changes.items()}
        plain, facts = git.split(by_path, all_are_gits=is_git_folder(root))
        found.files.update((store.name_of(path), pair) for path, pair in plain.items())
        found.git.update(facts)
        found.uncovered.update((store.name_of(_path(root, name)), reason) for name, reason in uncovered.items())

    def tidy(self) -> None:
        """The work that keeps later scans quick and right, and that no call has to wait for."""
        for root, stale_count in self.untidy.items():
            with checkpoints.opened(checkpoints.path_for(self._store, root)) as checkpoint:
                if checkpoint.facts.get("ignores") != (stamp := _ignore_stamp(root)):
                    checkpoint.facts["ignores"] = stamp
                    self._reconsider(checkpoint)
                write_index(self._store, checkpoint, stale_count)
        self.untidy = {}

    def _reconsider(self, checkpoint: Checkpoint) -> None:
        """Let the next scan cover what is no longer ignored, or now holds a tracked file."""
        names = [row.name for row in checkpoint.left_out() if reason_of(row.entry) in ("rebuilt", "crowded")]
        found = {name: os.path.isdir(f"{checkpoint.root}/{name}") for name in names}
        still = Coverage(self._store, PrivateGit(self._store), checkpoint.root).left_out(found)
        checkpoint.put(Row(name, LATE, PENDING) for name in names if name not in still)

    def left_out(self) -> Mapping[str, str]:
        """What the project's checkpoint does not cover, and why."""
        root = self._store.project.root
        with checkpoints.opened(checkpoints.path_for(self._store, root)) as checkpoint:
            reasons = {
                self._store.name_of(_path(root, row.name)): reason_of(row.entry) for row in checkpoint.left_out()
            }
        return {name: reason for name, reason in sorted(reasons.items()) if reason not in _QUIET_WHEN_LOST}


def _path(root: str, name: str) -> str:
    return f"{root}/{name}" if name else root


def _ignore_stamp(root: str) -> int:
    """Changes when the commonest ignore rules do, or the files that git tracks."""
    own, common = git_folders_of(find_top(root) or root)
    return hash(
        tuple(stamp_of(status_at(path)) for path in (f"{root}/.gitignore", f"{common}/info/exclude", f"{own}/index"))
    )


def _sorted_out(entries: Changes) -> tuple[Changes, dict[str, str]]:
    """The changes that can be undone, and those that cannot.

    A path that was left out before is never taken for a new one, whatever has happened to the rules since.
    """
    changes: Changes = {}
    uncovered: dict[str, str] = {}
    were_out, are_out = ({name for name, pair in entries.items() if reason_of(pair[side])} for side in (0, 1))
    for name, (old, new) in entries.items():
        above = parents_of(name) if were_out or are_out else ()
        if not were_out.isdisjoint(above):
            continue
        if reason := reason_of(old):
            # The entry of a file that is left out ends in a number, which changes when the file does.
            is_disturbed = new == ABSENT or (" " in old and reason not in ("moved", "disk", "log"))
            uncovered |= {name: reason} if is_disturbed and reason not in _QUIET_WHEN_LOST else {}
        elif (reason := reason_of(new)) and (old == ABSENT or reason in ("secret", "journal", "log")):
            uncovered |= {name: reason} if reason not in _QUIET_WHEN_MADE else {}
        else:
            changes[name] = [old, UNKNOWN if reason or not are_out.isdisjoint(above) else new]
    return changes, uncovered
