"""Brings a checkpoint up to date with its folder tree, reading only what has changed.

A folder is listed again only when its stamp has changed. Files are then kept in the order of what would hurt most to
lose, since time can run out: what the call names, unsaved work, what git ignores, and last what git has committed.
"""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress

from mcp_augment.core import GitError, cached_property, describe
from mcp_augment.git.queries import find_top
from mcp_augment.git.repository import git_folders_of
from mcp_augment.undo import databases, files
from mcp_augment.undo.checkpoint import BY_GIT, BY_STAMP, LATE, PENDING, UNWATCHED, Checkpoint, Row, reason_of
from mcp_augment.undo.copies import LARGE_BYTES
from mcp_augment.undo.coverage import Coverage
from mcp_augment.undo.git_watch import GitWatch
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.states import (
    NotCovered,
    blob_of,
    describe_file,
    identity_of,
    is_folder,
    is_objects,
    is_under,
    parents_of,
    size_of,
    status_at,
    trusted_stamp,
)
from mcp_augment.undo.store import UndoStore, names_in

# What is left out for one of these reasons stays so when it changes.
_LASTING = ("rebuilt", "crowded", "worktree", "git", "ours", "excluded", "moved")
# What is left out for one of these is tried again before the next call.
_RETRIED = ("late", "disk", "moved")
# Asking git which files it holds pays from this many files or bytes on: in a first scan, and in any other.
_WORTH_ASKING_AT_FIRST, _WORTH_ASKING_LATER = (50, 250_000), (2_000, 20_000_000)
# Even past its deadline, a scan reads this many known files or a few new ones, so that every scan makes progress.
_GRACE_ENTRIES, _COST_OF_A_NEW_ENTRY = 400, 100
_RECENT_COPIES = 16


class CheckpointScan:
    def __init__(
        self, store: UndoStore, checkpoint: Checkpoint, deadline: float, *, is_before: bool, first: Sequence[str] = ()
    ) -> None:
        """`is_before` says that no call is ending now. Only then is work that earlier scans left taken up again.

        `first` are the paths that the call names.
        """
        self._store, self._checkpoint, self._root = store, checkpoint, checkpoint.root
        self._is_before, self._first = is_before, first
        self._deadline = deadline
        self._git = PrivateGit(store, deadline - time.monotonic())
        self._coverage = Coverage(store, self._git, self._root)
        self._found: dict[str, bool] = {}
        """The paths that have no entry yet, each with whether it is a folder."""
        self._files: dict[str, Row | None] = {}
        """The files to read, each with the row that it has."""
        self._objects: set[str] = set()
        self._vanished: dict[int, str] = {}
        """The reason of each path that was left out and is gone, by its identity."""
        self._is_catching_up = False
        self._grace = _GRACE_ENTRIES
        self.problem = ""
        """Why some of the tree was not reached."""
        self.stale_count = 0
        """How many files git reports, and will go on reporting until its index is written again."""

    def run(self) -> None:
        """Raises OSError."""
        changed = self._changed_names()
        if not self._checkpoint.entry(""):
            self._is_catching_up = True
            changed.add("")
        for name in sorted(changed):
            self._revisit(name)
        for name in self._checkpoint.pending() if self._is_before else ():
            self._is_catching_up = True
            if status := status_at(self._path(name)):
                self._found[name] = stat.S_ISDIR(status.st_mode)
            else:
                self._checkpoint.remove(name)
        self._walk()
        self._keep_files()
        self._update_mirrors()

    def may_have_lost_files(self) -> bool:
        """A quick look, which changes nothing. It sees any deletion, but misses an emptied file that git watches."""
        for name in self._with_new_stamps():
            status = status_at(self._path(name))
            if not status or (is_folder(self._checkpoint.entry(name)) and not stat.S_ISDIR(status.st_mode)):
                return True
            if stat.S_ISDIR(status.st_mode):
                if not self._checkpoint.children(name).issubset(names_in(self._path(name))):
                    return True
            elif not status.st_size and size_of(self._checkpoint.entry(name)):
                return True
        return False

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}" if name else self._root

    def _changed_names(self) -> set[str]:
        watch = GitWatch(self._store, self._git, self._checkpoint)
        try:
            changed = self._with_new_stamps()
        finally:
            flagged = watch.changed()
        if flagged is None:
            return self._with_new_stamps()
        # The index may still list a file that we have taken back from it.
        own = [name for name in flagged if (row := self._checkpoint.row(name)) and row.watch == BY_GIT]
        self.stale_count = len(flagged)
        return changed.union(own)

    def _with_new_stamps(self) -> set[str]:
        """This loop is all that a scan of an unchanged tree does in Python, so it calls nothing of ours."""
        root, changed, lstat = os.fsencode(self._root) + b"/", set(), os.lstat
        for name, stamp in self._checkpoint.stamps():
            try:
                status = lstat(root + name)
                # This is `stamp_of`, written out because it runs once for each file of the project.
                if hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)) == stamp:
                    continue
            except OSError:
                pass
            changed.add(os.fsdecode(name))
        return changed

    def _revisit(self, name: str) -> None:
        """Take note of a known path that has changed. Its folder has been looked at already."""
        row, status = self._checkpoint.row(name), status_at(self._path(name))
        if row is None and name:
            return
        self._note_neighbours(name)
        is_folder_now, entry = status is not None and stat.S_ISDIR(status.st_mode), row.entry if row else ""
        if status is None or (not name and not is_folder_now):
            self._remove(name)
        elif is_folder_now and (is_folder(entry) or not name):
            self._list(name, status)
        elif reason_of(entry) in _LASTING:
            self._leave_out(name, reason_of(entry), status)
        elif is_folder_now or is_folder(entry) or is_objects(entry):
            self._checkpoint.remove_inside(name)
            self._found[name] = is_folder_now
        else:
            self._files[name] = row

    def _note_neighbours(self, name: str) -> None:
        """A change to a database's log changes the database. One in a git folder may come with new objects."""
        row = self._checkpoint.row(name.rpartition("-")[0]) if name.endswith(databases.COMPANIONS) else None
        if row and not is_folder(row.entry) and reason_of(row.entry) not in _LASTING and row.watch != PENDING:
            self._files[row.name] = row
        if self._coverage.is_gits(name):
            candidates = (f"{folder}/objects".lstrip("/") for folder in ("", *parents_of(name)))
            self._objects.update(each for each in candidates if self._is_objects_folder(each))

    def _is_objects_folder(self, name: str) -> bool:
        is_roots = name == "objects" and self._coverage.is_gits(name)
        return is_roots or (self._coverage.is_gits(name) and files.is_objects_folder(self._store, self._path(name)))

    def _remove(self, name: str) -> None:
        self._vanished |= {
            row.identity: reason_of(row.entry) for row in self._checkpoint.left_out(name) if row.identity
        }
        self._checkpoint.remove(name)

    def _list(self, name: str, status: os.stat_result) -> None:
        stamp, prefix = trusted_stamp(status), f"{name}/" if name else ""
        try:
            with os.scandir(self._path(name)) as entries:
                present = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            if not name:
                raise
            self._checkpoint.remove_inside(name)
            self._leave_out(name, "unreadable", status)
            return
        known = self._checkpoint.children(name)
        self._checkpoint.put([Row(name, f"{status.st_mode:o}", BY_STAMP, stamp)])
        for last in known - present.keys():
            self._note_neighbours(prefix + last)
            self._remove(prefix + last)
        for last in present.keys() - known:
            self._found[prefix + last] = present[last]

    def _leave_out(self, name: str, reason: str, status: os.stat_result | None) -> None:
        is_file = status is not None and not stat.S_ISDIR(status.st_mode)
        entry, identity = f"!{reason}", identity_of(status)
        if is_file and reason not in ("rebuilt", "git", "ours", "journal", "late"):
            entry += f" {identity}"
        is_unwatched = reason in ("git", "ours") or (reason == "rebuilt" and is_file)
        watch = PENDING if reason in _RETRIED else UNWATCHED if is_unwatched else BY_STAMP
        self._checkpoint.put([Row(name, entry, watch, trusted_stamp(status) if status else 0, identity)])

    def _must_stop(self, cost: int = _COST_OF_A_NEW_ENTRY, spare_seconds: float = 0) -> bool:
        self._grace -= cost
        if self._grace >= 0 or time.monotonic() + spare_seconds < self._deadline:
            return False
        self.problem = self.problem or f"it ran out of its {self._store.budget_seconds:g} s (undo.budget_seconds)"
        return True

    def _put_off(self, names: Sequence[str]) -> None:
        self._checkpoint.put(Row(name, LATE, PENDING) for name in names)

    def _moved_reason(self, name: str, status: os.stat_result) -> str:
        """What was renamed from a path that is left out must not count as new: undo would delete its only copy."""
        origin = self._vanished.get(identity_of(status), "") if self._vanished else ""
        return "secret" if origin == "secret" else "moved" if origin and not self._is_before else ""

    def _walk(self) -> None:
        """Cover new paths a level at a time, so that a folder that is left out is never entered."""
        while self._found:
            level, self._found = self._found, {}
            reasons = self._coverage.left_out(level)
            for name, is_a_folder in level.items():
                if name in reasons:
                    self._leave_out(name, reasons[name], status_at(self._path(name)))
                elif is_a_folder:
                    self._enter(name)
                else:
                    self._files[name] = None
                    if name.endswith(databases.COMPANIONS) or self._coverage.is_gits(name):
                        self._note_neighbours(name)
        self._grace = _GRACE_ENTRIES

    def _enter(self, name: str) -> None:
        status = status_at(self._path(name))
        if not status or not stat.S_ISDIR(status.st_mode):
            self._put_off([name])
        elif self._is_objects_folder(name):
            self._objects.add(name)
        elif reason := self._moved_reason(name, status):
            self._leave_out(name, reason, status)
        # Half of the time is kept for reading the files that have been found.
        elif self._must_stop(spare_seconds=self._store.budget_seconds / 2) and not self._leads_to_first(name):
            self._put_off([name])
        else:
            self._list(name, status)

    def _leads_to_first(self, name: str) -> bool:
        is_related = is_under(name, self._first) or any(is_under(each, [name]) for each in self._first)
        return is_related and time.monotonic() < self._deadline

    def _keep_files(self) -> None:
        statuses = {}
        for name in self._files:
            if (status := status_at(self._path(name))) and not stat.S_ISDIR(status.st_mode):
                statuses[name] = status
            elif status:
                self._put_off([name])
            else:
                self._checkpoint.remove(name)
        self._checkpoint.count_unindexed(sum(self._files[name] is None for name in statuses))
        least_count, least_bytes = _WORTH_ASKING_AT_FIRST if self._is_catching_up else _WORTH_ASKING_LATER
        is_worth_asking = len(statuses) >= least_count or sum(s.st_size for s in statuses.values()) >= least_bytes
        committed = self._coverage.committed(statuses) if is_worth_asking else {}
        unsaved = [name for name in statuses if name not in committed]
        unsaved.sort(key=lambda name: self._rank(name, statuses[name]))
        self._copy(unsaved, statuses)
        self._copy(self._refer_to_git(committed, statuses), statuses)

    def _rank(self, name: str, status: os.stat_result) -> tuple[bool, ...]:
        is_ignored = self._coverage.is_in_ignored_folder(name)
        return not is_under(name, self._first), status.st_size > LARGE_BYTES, is_ignored, self._coverage.is_gits(name)

    def _refer_to_git(self, committed: dict[str, str], statuses: dict[str, os.stat_result]) -> list[str]:
        """Cover the files whose blobs the mirror holds, with no copy. Gives the other files."""
        if not committed or not (top := find_top(self._root)):
            return list(committed)
        mirror, sizes = Mirror(self._store, f"{git_folders_of(top)[1]}/objects"), {}
        with suppress(NotCovered):
            mirror.update(self._deadline)
        with suppress(GitError):
            env = self._git.own_folder(GIT_OBJECT_DIRECTORY=mirror.objects)
            sizes = self._git.sizes_of(set(committed.values()), env)
        config, rows = self._store.config, {}
        for name, blob in committed.items():
            status = statuses[name]
            if sizes.get(blob) == status.st_size and f"{name}-wal" not in statuses:
                with suppress(NotCovered):
                    if config.exclude or not config.secrets:
                        files.check_covered(self._store, self._store.name_of(self._path(name)))
                    entry = describe_file(status.st_mode, status.st_size, blob)
                    rows[name] = Row(name, entry, BY_STAMP, trusted_stamp(status))
        self._checkpoint.put(rows.values())
        return [name for name in committed if name not in rows]

    @cached_property
    def _room_bytes(self) -> int:
        """How much more the checkpoint may copy. It gets half of the store's limit, and the history the rest."""
        return self._store.max_bytes // 2 - self._checkpoint.copied_bytes()

    def _copy(self, names: list[str], statuses: dict[str, os.stat_result]) -> None:
        for at, name in enumerate(names):
            old = self._files[name]
            if self._must_stop(1 if old else _COST_OF_A_NEW_ENTRY):
                self._put_off(names[at:])
                return
            try:
                self._copy_one(name, statuses[name], old)
            except NotCovered as reason:
                self._leave_out(name, str(reason), statuses[name])
            except OSError as error:
                self.problem = f"{self._store.folder} could not be written ({describe(error)})"
                self._put_off([name])

    def _copy_one(self, name: str, status: os.stat_result, old: Row | None) -> None:
        if reason := self._moved_reason(name, status) if old is None else "":
            raise NotCovered(reason)
        if old and reason_of(old.entry) == "secret" and old.identity == identity_of(status):
            raise NotCovered("secret")
        stamp, step_name = trusted_stamp(status), self._store.name_of(self._path(name))
        held_bytes = old.copied_bytes if old else 0
        if status.st_size - held_bytes > max(self._room_bytes, 0):
            files.check_size(self._store, step_name, status.st_size, is_named=False)
            raise NotCovered("full")
        entry = files.file_state(self._store, step_name, status, keeps=True, is_named=False)
        self._room_bytes -= size_of(entry) - held_bytes
        self._checkpoint.put([Row(name, entry, BY_STAMP, stamp, 0, size_of(entry))])
        if not old or old.entry != entry:
            facts = self._checkpoint.facts
            facts["recent"] = [*facts.get("recent", [])[1 - _RECENT_COPIES :], blob_of(entry)]

    def _update_mirrors(self) -> None:
        for name in sorted(self._objects):
            status = status_at(self._path(name))
            if (
                not status
                or not stat.S_ISDIR(status.st_mode)
                or not is_folder(self._checkpoint.entry(os.path.dirname(name)))
            ):
                continue
            try:
                stamp = trusted_stamp(status)
                state = Mirror(self._store, self._path(name)).update(max(self._deadline, time.monotonic() + 0.05))
                self._checkpoint.put([Row(name, state, BY_STAMP, stamp)])
            except NotCovered as reason:
                if str(reason) == "late":
                    self._grace = 0
                    self._must_stop()
                self._leave_out(name, str(reason), status)
