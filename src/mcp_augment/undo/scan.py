"""Brings the checkpoint up to date with the project, reading only what has changed.

A folder is listed again only when its stamp has changed. We compare a file's stamp ourselves until it has been
unchanged for a while. Then it goes into git's index, which checks faster but may compare times only to the second.
"""

import json
import os
import stat
import time
from contextlib import suppress

from mcp_augment.core import GitError, Json, StateError, cached_property, describe
from mcp_augment.system.storage import remove_file
from mcp_augment.undo import checkpoint
from mcp_augment.undo.checkpoint import FOLDER, IGNORED, LATE, LEFT_OUT, entries_of, split
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.repository import Ignores
from mcp_augment.undo.states import NotCovered, Stamp, blob_of, describe_file, size_of, stamp_of, status_at
from mcp_augment.undo.store import FORMAT, UndoStore

STILL_NANOSECONDS = 2_000_000_000
_WORTH_A_PROCESS = 200
# Even past its deadline, a scan reads this many known files or one new one, so that every scan makes progress.
_GRACE_ENTRIES = 200
_BATCH = 4000
_MAX_INDEXED_BYTES = 100_000
# A file's times may stay the same if it changes twice within one tick of the file system's clock.
_TICK_NANOSECONDS, _COARSE_TICK_NANOSECONDS = 20_000_000, 2_000_000_000


def _trusted_stamp(status: os.stat_result) -> Stamp:
    """A path's stamp. If it changed within the last tick, the ctime is 0, so that the next scan reads it again."""
    tick = _TICK_NANOSECONDS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NANOSECONDS
    return stamp_of(status) if time.time_ns() - status.st_ctime_ns > tick else [*stamp_of(status)[:3], 0]


def _left_out_stamp(status: os.stat_result) -> Stamp:
    """The stamp of an entry that is left out. A folder's has -1 for its size, and no ctime."""
    return [status.st_ino, -1, status.st_mtime_ns, 0] if stat.S_ISDIR(status.st_mode) else stamp_of(status)


class CheckpointScan:
    """The caller holds the checkpoint lock."""

    def __init__(self, store: UndoStore, *, is_before: bool) -> None:
        """`is_before` says that the call has not run yet.

        Only that scan applies new ignore rules and adds what earlier scans had no time for. In the scan after the
        call, those would look like changes that the call made.
        """
        self._store = store
        self._is_before = is_before
        self._deadline = time.monotonic() + store.budget_seconds
        self._git = PrivateGit(store, self._deadline)
        self._diff_process = self._git.start_finding_changes()
        try:
            self.checkpoint = checkpoint.load(store.checkpoint_path)
        except StateError:
            self.checkpoint = checkpoint.empty()
        self._folders: Json = self.checkpoint["folders"]
        self._stamps: dict[str, Stamp] = self.checkpoint["stamps"]
        self._ignores = Ignores(store, self._git, self._folders, self.checkpoint["ignores"])
        self._left_out: dict[tuple[int, ...], str] = {}
        self._has_changed = False
        self._grace = _GRACE_ENTRIES
        self.problem = ""
        """Why some of the project was not reached."""

    def run(self) -> Json:
        """Raises GitError and OSError, and then the stored checkpoint is as it was."""
        remembered = json.dumps(self.checkpoint["ignores"])
        try:
            new = self._list_changed_folders()
        finally:
            flagged = self._flagged_by_git()
        self._deadline = max(self._deadline, time.monotonic() + self._store.budget_seconds / 2)
        self._recheck(flagged)
        self._add_all(new)
        if self._is_before:
            self._apply_new_rules()
            self._add_all([name for name in self._stamps if self._entry(name) == LATE])
        self._move_to_index(flagged)
        if self._has_changed or remembered != json.dumps(self.checkpoint["ignores"]):
            stored = json.dumps(self.checkpoint | {"version": FORMAT}, separators=(",", ":"))
            self._store.write(self._store.checkpoint_path, stored.encode())
        return self.checkpoint

    def _entry(self, name: str) -> str:
        folder, last = split(name)
        return str(self._folders[folder]["entries"].get(last, "")) if folder in self._folders else ""

    def _set(self, name: str, entry: str, stamp: Stamp | None = None) -> None:
        """Replace an entry, and all beneath it. An empty one is removed."""
        folder, last = split(name)
        was = self._entry(name)
        if folder not in self._folders or (was, self._stamps.get(name)) == (entry, stamp):
            return
        self._has_changed = True
        waiting = [f"{name}/"] * (was == FOLDER)
        for inner in waiting:
            for inner_last, inner_entry in self._folders.pop(inner)["entries"].items():
                self._stamps.pop(inner + inner_last, None)
                waiting += [f"{inner}{inner_last}/"] * (inner_entry == FOLDER)
        self._folders[folder]["entries"][last] = entry
        self._stamps[name] = stamp or []
        if not entry:
            del self._folders[folder]["entries"][last]
        if not stamp:
            del self._stamps[name]

    def _list_changed_folders(self) -> list[str]:
        """List again each folder whose stamp has changed, and give the names that are new."""
        for name, stamp in self._stamps.items():
            if (entry := self._entry(name)).startswith(LEFT_OUT) and entry != LATE:
                self._left_out[tuple(stamp[:3])] = entry
        self._folders.setdefault("", {"state": "", "stamp": [], "entries": {}})
        new: list[str] = []
        root = self._store.path_of("")
        # A folder is always stored after the one that holds it.
        for folder, listing in list(self._folders.items()):
            if folder in self._folders:
                status = status_at(root + folder[:-1])
                if not status or not stat.S_ISDIR(status.st_mode):
                    if not folder:
                        raise FileNotFoundError(0, "the project's folder is gone")
                    self._set(folder[:-1], "")
                    new.append(folder[:-1])
                elif stamp_of(status) != listing["stamp"]:
                    new += self._list(folder, status)
        return new

    def _list(self, folder: str, status: os.stat_result) -> list[str]:
        stamp, listing = _trusted_stamp(status), self._folders[folder]
        try:
            present = set(os.listdir(self._store.path_of(folder)))
        except OSError:
            if not folder:
                raise
            self._set(folder[:-1], "!unreadable", _left_out_stamp(status))
            return []
        self._has_changed = True
        listing |= {"state": f"{status.st_mode:o}", "stamp": stamp}
        for last in listing["entries"].keys() - present:
            self._set(folder + last, "")
        return [folder + last for last in sorted(present - listing["entries"].keys())]

    def _flagged_by_git(self) -> list[str]:
        """The files that differ from git's index. If it is unusable, all its files are checked by stamp again."""
        is_expected = self._git.index_stamp() == self.checkpoint["index"]
        with suppress(GitError):
            flagged = self._git.answer(self._diff_process) if self._diff_process else []
            if is_expected:
                return flagged
        self._git.repair()
        remove_file(f"{self._store.git_folder}/index")
        self.checkpoint["index"], self._has_changed = [], True
        self._stamps |= {n: [0] for n, entry in entries_of(self.checkpoint) if blob_of(entry) and n not in self._stamps}
        return []

    def _recheck(self, flagged: list[str]) -> None:
        """Update the entry of each file that git flagged, and of each path whose stamp has changed."""
        root, replaced = self._store.path_of(""), []
        for name in [*self._stamps, *(name for name in flagged if name not in self._stamps)]:
            entry, stamp = self._entry(name), self._stamps.get(name, [0])
            if entry in ("", FOLDER):
                continue
            status = status_at(root + name)
            if status is None:
                self._set(name, "")
            elif stat.S_ISDIR(status.st_mode) != (stamp[1:2] == [-1]):
                self._set(name, "")
                replaced.append(name)
            elif entry in (IGNORED, LATE, "!git", "!ours"):
                # The contents of `.git` and of our own folder change at nearly every call, so their stamps are kept.
                if not stat.S_ISDIR(status.st_mode) or entry == IGNORED:
                    self._set(name, entry, _left_out_stamp(status))
            elif entry == "!unreadable" or (entry == "!moved" and self._is_before):
                self._set(name, LATE if self._is_before else entry, _left_out_stamp(status))
            elif stamp != (_left_out_stamp(status) if entry.startswith(LEFT_OUT) else stamp_of(status)):
                replaced += self._add(name, status)
        self._add_all(replaced)

    def _add_all(self, names: list[str]) -> None:
        """Cover new names, a level at a time, so that an ignored folder is never entered."""
        while names:
            ignored = set() if self._must_stop() else self._ignores.among(names)
            inner: list[str] = []
            for name in names:
                if split(name)[0] not in self._folders:
                    continue
                if status := status_at(self._store.path_of(name)):
                    inner += self._add(name, status, is_ignored=name in ignored)
                else:
                    self._set(name, "")
            names = inner

    def _must_stop(self) -> bool:
        if not self.problem and self._grace <= 0 and time.monotonic() > self._deadline:
            self.problem = f"it ran out of its {self._store.budget_seconds:g} s (undo.budget_seconds)"
        return bool(self.problem)

    def _add(self, name: str, status: os.stat_result, *, is_ignored: bool = False) -> list[str]:
        """Cover one entry, or say why not. For a folder, gives the names in it."""
        try:
            if self._must_stop():
                raise NotCovered("late")
            self._grace -= _GRACE_ENTRIES if self._entry(name) in ("", LATE) else 1
            self._store.check_covered(name)
            if is_ignored:
                raise NotCovered("ignored")
            # A file renamed from a path that is left out must not count as new: undo would delete its only copy.
            origin = self._left_out.get(tuple(_left_out_stamp(status)[:3]))
            if origin == "!secret" or (origin and not self._is_before and not self._entry(name)):
                raise NotCovered("secret" if origin == "!secret" else "moved")
            if stat.S_ISDIR(status.st_mode):
                self._set(name, FOLDER)
                self._folders[f"{name}/"] = {"state": "", "stamp": [], "entries": {}}
                return self._list(f"{name}/", status)
            self._keep(name, status)
        except NotCovered as reason:
            self._set(name, f"{LEFT_OUT}{reason}", _left_out_stamp(status))
        return []

    @cached_property
    def _room_bytes(self) -> int:
        """How much more the checkpoint may keep. It gets half of the store's limit, and the history the rest."""
        listings = self._folders.values()
        return self._store.max_bytes // 2 - sum(size_of(e) for each in listings for e in each["entries"].values())

    def _keep(self, name: str, status: os.stat_result) -> None:
        stamp, data = _trusted_stamp(status), self._store.read(name, status)
        if growth := len(data) - size_of(self._entry(name)):
            if growth > max(self._room_bytes, 0):
                raise NotCovered("full")
            self._room_bytes -= growth
        try:
            self._set(name, describe_file(status, len(data), self._store.keep(data)), stamp)
        except OSError as error:
            self.problem = f"{self._store.folder} could not be written ({describe(error)})"
            raise NotCovered("late") from error

    def _apply_new_rules(self) -> None:
        """If an ignore rule, a secret pattern or a size limit has changed, decide again which paths are left out."""
        store = self._store
        rules = [self._ignores.fingerprint(), store.secret_patterns, store.max_file_bytes, store.max_bytes]
        if self.checkpoint["rules"] not in (None, rules):
            entries = dict(entries_of(self.checkpoint))
            ignored = self._ignores.among(list(entries))
            for name, entry in entries.items():
                try:
                    store.check_covered(name)
                    is_too_large = size_of(entry) > store.max_file_bytes
                    wanted = LATE if is_too_large or entry in (IGNORED, "!large", "!full", "!secret") else entry
                    wanted = IGNORED if name in ignored else wanted
                except NotCovered as reason:
                    wanted = f"{LEFT_OUT}{reason}"
                if wanted != entry and (status := status_at(store.path_of(name))):
                    self._set(name, wanted, _left_out_stamp(status))
        self._has_changed |= self.checkpoint["rules"] != rules
        self.checkpoint["rules"] = rules

    def _move_to_index(self, flagged: list[str]) -> None:
        """Let git's index watch the files that have stopped changing, if there are enough to be worth a process."""
        if len(self._stamps) + len(flagged) < _WORTH_A_PROCESS:
            return
        still = time.time_ns() - STILL_NANOSECONDS
        added = [
            name
            for name, stamp in self._stamps.items()
            if len(stamp) == 4 and 0 < stamp[3] < still and stamp[1] < _MAX_INDEXED_BYTES and blob_of(self._entry(name))
            # `git update-index` silently skips some names that look like `.git`, so those would go unwatched.
            if ".git" not in name.lower()
        ]
        removed = [name for name in flagged if not blob_of(self._entry(name))]
        # A file that does not get into the index is still checked by its stamp, so a failure here loses nothing.
        with suppress(GitError, OSError):
            while len(added) + len(removed) >= _WORTH_A_PROCESS and time.monotonic() < self._deadline:
                batch, added = added[:_BATCH], added[_BATCH:]
                self._git.update_index(batch, removed)
                self.checkpoint["index"], self._has_changed, removed = self._git.index_stamp(), True, []
                for name in batch:
                    if stamp_of(status_at(self._store.path_of(name))) == self._stamps[name]:
                        del self._stamps[name]
