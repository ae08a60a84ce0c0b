"""Keeps the paths that a call names, one by one. That needs no checkpoint, so it is quick in a project of any size."""

import os
import stat
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcp_augment.core import is_within
from mcp_augment.undo import files
from mcp_augment.undo.copies import LARGE_BYTES
from mcp_augment.undo.coverage import Coverage
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.reach import TOUCH
from mcp_augment.undo.states import (
    ABSENT,
    UNKNOWN,
    Changes,
    NotCovered,
    blob_of,
    identity_of,
    in_git_folder,
    parents_of,
    status_at,
)
from mcp_augment.undo.store import UndoStore, names_in

_MAX_ENTRIES = 200


class NamedPaths(NamedTuple):
    before: dict[str, str]
    """The state of each name that was kept."""
    others: dict[str, list[Any]]
    """For each name that was not, the reason and its identity."""
    unfinished: list[str]
    """The paths that only a checkpoint can cover: large folders, and git's own."""

    def keep(self, store: UndoStore, name: str) -> None:
        """Raises OSError."""
        if (listed := store.spelling_of(name)) != name:
            self.keep(store, listed)
        status, reason = status_at(store.path_of(name)), ""
        try:
            files.check_covered(store, name)
            self.before[name] = files.state_of(store, name, keeps=True)
            missing = (each for each in parents_of(name) if not status and not store.status_of(each))
            self.before.update(dict.fromkeys(missing, ABSENT))
            reason = "linked" if status and status.st_nlink > 1 and blob_of(self.before[name]) else ""
        except NotCovered as error:
            reason = str(error)
        if reason:
            self.others[name] = [reason, identity_of(status)]


def keep_files(store: UndoStore, paths: Mapping[str, str]) -> NamedPaths:
    """For a file tool, or an undo: each path, whatever it is. Raises OSError."""
    kept = NamedPaths({}, {}, [])
    for path in paths:
        kept.keep(store, store.name_of(path))
    return kept


def keep_for_command(store: UndoStore, claims: Mapping[str, str]) -> NamedPaths:
    """Each path, and what is in it, as long as that is little. Raises OSError."""
    kept, room = NamedPaths({}, {}, []), _MAX_ENTRIES
    for path, kind in claims.items():
        status = status_at(path)
        is_inside = is_within(path, store.project.root)
        if in_git_folder(path) or (room <= 0 and is_inside):
            kept.unfinished.append(path)
        elif not status or kind == TOUCH or (not stat.S_ISDIR(status.st_mode) and status.st_size <= LARGE_BYTES):
            room -= 1
            # A change of mode loses no contents, so it is not worth the copy of a large file.
            if not status or status.st_size <= LARGE_BYTES:
                kept.keep(store, store.name_of(path))
        elif (found := _walk(store, path, room if is_inside else _MAX_ENTRIES)) is None:
            kept.unfinished.append(path)
        else:
            room -= len(found)
            for each, reason in found.items():
                if reason:
                    kept.others[store.name_of(each)] = [reason, identity_of(status_at(each))]
                else:
                    kept.keep(store, store.name_of(each))
    return kept


def _walk(store: UndoStore, path: str, room: int) -> dict[str, str] | None:
    """Each path from this one down, with the reason to leave it out, if any. None if there is too much."""
    root = store.project.root if path.startswith(f"{store.project.root}/") else os.path.dirname(path).rstrip("/")
    coverage, found = Coverage(store, PrivateGit(store, store.budget_seconds), root), dict[str, str]()
    level, room_bytes = [path[len(root) + 1 :]], store.max_bytes // 2
    while level:
        if len(found) + len(level) > room or any(map(in_git_folder, level)):
            return None
        statuses = {name: status for name in level if (status := status_at(f"{root}/{name}"))}
        reasons = coverage.left_out({name: stat.S_ISDIR(status.st_mode) for name, status in statuses.items()})
        if "worktree" in reasons.values():
            return None
        level = []
        for name, status in statuses.items():
            found[f"{root}/{name}"] = reasons.get(name, "full" if status.st_size > room_bytes else "")
            if not found[f"{root}/{name}"]:
                room_bytes -= status.st_size
                level += [f"{name}/{last}" for last in names_in(f"{root}/{name}")] * stat.S_ISDIR(status.st_mode)
    return found


def changes_to(store: UndoStore, kept: NamedPaths) -> tuple[Changes, dict[str, str]]:
    """What has become of the paths: the changes that can be undone, and those that cannot. Raises OSError."""
    changes: Changes = {}
    uncovered: dict[str, str] = {}
    for name, old in kept.before.items():
        try:
            new = files.state_of(store, name, keeps=True)
        except NotCovered as error:
            new = UNKNOWN if blob_of(old) and str(error) != "secret" else old
            if new == old:
                uncovered[name] = str(error)
        if new != old:
            changes[name] = [old, new]
    for name, (reason, identity) in kept.others.items():
        status = status_at(store.path_of(name))
        # Only a write through a hard link changes the other links. A delete or a replacement does not.
        is_lost = reason != "linked" or (status is not None and status.st_nlink > 1)
        if identity_of(status) != identity and is_lost and reason != "journal":
            uncovered[name] = reason
    return changes, uncovered
