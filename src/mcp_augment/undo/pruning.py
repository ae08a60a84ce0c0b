"""Holds the stores to their limits of age and size: this project's, and all projects' together.

A project's present files may fill half of `max_store_mb`. The oldest steps go first, and then the stores of the
projects that were used longest ago.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from mcp_augment.config.policy import build_policy
from mcp_augment.core import AugmentError, GitError, StateError
from mcp_augment.system.storage import is_locked, read_record, remove_file, replace_file, write_record
from mcp_augment.undo import checkpoint as checkpoints
from mcp_augment.undo import copies, files, history, open_steps, points
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.open_steps import OPEN, SETTLED, VERSION_1_CHECKPOINT, OpenStep
from mcp_augment.undo.private_git import PrivateGit
from mcp_augment.undo.states import NotCovered, blob_of, is_objects, status_at
from mcp_augment.undo.store import BLOCK_BYTES, FORMAT, UndoStore, names_in

_INTERVAL_SECONDS = 3600
_DAY_SECONDS = 86400
_HEADER_BYTES = 20
# Pruning leaves this share of the limit free, and is due again when as much has been added.
_SLACK = 0.1


def prune_if_due(store: UndoStore) -> None:
    """Prune if the last time was long ago, or the store has grown much since. Raises OSError.

    The growth file holds the time of the last pruning, and then one byte for each block added since.
    """
    with open(os.open(store.growth_path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", buffering=0) as file:
        header = file.read(_HEADER_BYTES)
        file.write(b"." * store.added_blocks)
        grown_bytes = (file.seek(0, os.SEEK_END) - _HEADER_BYTES) * BLOCK_BYTES
    store.added_blocks = 0
    is_recent = header.isdigit() and 0 <= time.time() - int(header) < min(_INTERVAL_SECONDS, store.max_age_seconds)
    if not is_recent or grown_bytes > store.max_bytes * _SLACK:
        prune(store)


def prune(store: UndoStore) -> None:
    """Drop the oldest steps and unused copies, here and then in the stores used longest ago. Raises OSError."""
    if os.path.isdir(store.folder):
        store.prepare()
        used_bytes = prune_one(store, store.max_bytes * (1 - _SLACK))
        if used_bytes is not None:
            _write_usage(store, used_bytes, time.time())
            _prune_others(store, used_bytes)


def prune_one(store: UndoStore, limit_bytes: float, *, waits: bool = False) -> int | None:
    """Gives the room that the store then takes. None if it is busy, or cannot be read whole. Raises OSError."""
    with suppress(TimeoutError), store.checkpoint_lock(None if waits else 0), store.history_lock():
        recorded = history.read(store)
        # Steps written by a newer version cannot be read, so any copy may be one that they need.
        used_bytes = None if recorded.newer_lines else _Pruning(store, recorded).run(limit_bytes)
        replace_file(store.growth_path, b"%020d" % time.time(), is_durable=False)
        return used_bytes
    return None


def bytes_under(folder: str) -> int:
    """Hard links to a repository's objects take no room, and are not counted."""
    statuses = (status_at(f"{inner}/{name}") for inner, _, names in os.walk(folder) for name in names)
    return sum(status.st_blocks * 512 for status in statuses if status and status.st_nlink == 1)


class _Pruning:
    def __init__(self, store: UndoStore, recorded: history.History) -> None:
        self._store, self._recorded = store, recorded
        self._sizes = copies.sizes_on_disk(store)
        self._needed: dict[str, str] = {}
        """Each blob that must stay, with the name of a file that has it."""

    def _need(self, states: Iterable[tuple[str, str]]) -> None:
        self._needed.update((blob, name) for name, state in states if (blob := blob_of(state)))

    def run(self, limit_bytes: float) -> int:
        store = self._store
        opened = list(self._open_steps())
        self._need(pair for each in opened for pair in each.before.items())
        self._checkpoints({root for each in opened for root in each.marks})
        fixed_bytes = bytes_under(store.checkpoints_folder)
        kept = self._newest_steps(limit_bytes - fixed_bytes)
        if len(kept) < len(self._recorded.records) or self._recorded.damaged_lines:
            replace_file(store.history_path, b"".join(map(history.line_of, kept)))
        self._points(kept)
        used_bytes = (
            fixed_bytes + sum(self._sizes.get(blob, 0) for blob in self._needed) + sum(history.position(store)[1:])
        )
        for mirror in Mirror.all_in(store):
            used_bytes += self._mirror(mirror, [*kept, *(each.step for each in opened)], limit_bytes - used_bytes)
        copies.remove(store, self._sizes.keys() - self._needed.keys())
        self._leftovers()
        return used_bytes

    def _open_steps(self) -> Iterator[OpenStep]:
        """The calls that have not ended. The files of expired ones are deleted on the way."""
        store = self._store
        for name in names_in(store.open_folder):
            path, (stem, ending) = f"{store.open_folder}/{name}", os.path.splitext(name)
            limit_seconds = min(store.max_age_seconds, _DAY_SECONDS if ending == SETTLED else 1e12)
            with suppress(StateError, FileNotFoundError):
                if ending == VERSION_1_CHECKPOINT:
                    if not {stem + OPEN, stem + SETTLED} & set(names_in(store.open_folder)):
                        os.unlink(path)
                elif os.stat(path).st_mtime < time.time() - limit_seconds and not is_locked(path):
                    os.unlink(path)
                elif found := open_steps.load(store, path):
                    yield found

    def _checkpoints(self, in_use: set[str]) -> None:
        oldest_day = (time.time() - self._store.max_age_seconds) // _DAY_SECONDS
        for path in checkpoints.all_paths(self._store):
            is_wanted = True
            with suppress(StateError), checkpoints.opened(path) as checkpoint:
                is_open = checkpoint.root in in_use
                if is_wanted := is_open or (
                    checkpoint.facts.get("day", 0) >= oldest_day and os.path.isdir(checkpoint.root)
                ):
                    checkpoint.trim_journal(0 if is_open else checkpoint.place())
                    rows = checkpoint.files()
                    self._need((f"{checkpoint.root}/{row.name}", row.entry) for row in rows)
                    self._need((f"{checkpoint.root}/{name}", old) for name, old in checkpoint.journal())
                    checkpoint.read_again(
                        r.name for r in rows if r.copied_bytes and not self._sizes.get(blob_of(r.entry))
                    )
            if not is_wanted:
                checkpoints.remove(path)

    def _newest_steps(self, limit_bytes: float) -> list[UndoStep]:
        records, kept = self._recorded.records, list[UndoStep]()
        room_bytes = limit_bytes - sum(self._sizes.get(blob, 0) for blob in self._needed)
        max_age_seconds = min(self._store.max_age_seconds, _DAY_SECONDS if self._store.spare_bytes < 0 else 1e12)
        # No step is older than one that was recorded before it, whatever the clock said at the time.
        times = list(accumulate((step.ended for step in records), max))
        is_over = False
        for step, ended in zip(reversed(records), reversed(times), strict=True):
            states = [(name, state) for name, pair in step.changes.items() for state in pair]
            blobs = {blob_of(state) for _, state in states} - self._needed.keys()
            room_bytes -= len(history.line_of(step)) + sum(self._sizes.get(blob, 0) for blob in blobs)
            # The last step stays however large it is, since it is the one most likely to need undoing.
            is_over |= ended < time.time() - max_age_seconds or (room_bytes < 0 and any(s.changes for s in kept))
            if not is_over or step.kept_until > time.time():
                kept.append(step)
                self._need(states)
        return kept[::-1]

    def _points(self, kept: list[UndoStep]) -> None:
        """A prompt goes when it is old and has no step left. One that has lost a step says so."""
        stored, oldest = points.prompts(self._store), time.time() - self._store.max_age_seconds
        kept_ids = {step.id for step in kept}
        cut = {step.point for step in self._recorded.records if step.id not in kept_ids}
        in_use, times = {step.point for step in kept}, accumulate((point.time for point in stored), max)
        staying = [point for point, at in zip(stored, times, strict=True) if at >= oldest or point.id in in_use]
        if (staying := [point._replace(is_cut=point.is_cut or point.id in cut) for point in staying]) != stored:
            points.rewrite(self._store, staying)

    def _mirror(self, mirror: Mirror, steps: list[UndoStep], room_bytes: float) -> int:
        """Let go of the objects that the repository has dropped, once no step can need them. Gives the room taken."""
        with suppress(NotCovered, GitError):
            mirror.update()
            departed, since = mirror.departed(), min((step.started for step in steps), default=time.time())
            is_precious = any(is_objects(pair[0]) for step in steps for pair in step.changes.values())
            is_precious |= any(step.git and step.kept_until > time.time() for step in steps)
            has_room = is_precious or mirror.own_bytes() <= room_bytes
            if unneeded := [name for name, at in departed.items() if at < since or not has_room]:
                self._copy_what_only_a_mirror_has(mirror)
                mirror.drop(unneeded)
        return mirror.own_bytes()

    def _copy_what_only_a_mirror_has(self, mirror: Mirror) -> None:
        """A file that git had committed has no copy of its own, and its blob may be in what is about to go."""
        store, git = self._store, PrivateGit(self._store)
        held = git.sizes_of(
            self._needed.keys() - self._sizes.keys(), git.own_folder(GIT_OBJECT_DIRECTORY=mirror.objects)
        )
        safe = (
            git.sizes_of(held, git.own_folder(GIT_OBJECT_DIRECTORY=mirror.source))
            if os.path.isdir(mirror.source)
            else {}
        )
        copies.fetch(
            store, {blob: files.is_secret_file(store, self._needed[blob]) for blob in held.keys() - safe.keys()}
        )

    def _leftovers(self) -> None:
        store = self._store
        for folder, age_seconds in (
            ("tmp", _INTERVAL_SECONDS),
            ("sessions", store.max_age_seconds),
            ("tell", store.max_age_seconds),
        ):
            for path in (f"{store.folder}/{folder}/{name}" for name in names_in(f"{store.folder}/{folder}")):
                if (status := status_at(path)) and status.st_mtime < time.time() - age_seconds:
                    shutil.rmtree(path) if os.path.isdir(path) else remove_file(path)
        # The first release kept its checkpoint here.
        for name in ("checkpoint.json", "index"):
            remove_file(f"{store.git_folder}/{name}")


class StoreUsage(NamedTuple):
    """What the other projects need to know of a store."""

    folder: str
    used_bytes: int
    last_used: float
    max_age_seconds: float = float("inf")
    own_limit_bytes: int = 0
    """Its project's `max_store_mb`, if that is not the user's."""


def _users_limit_bytes(store: UndoStore) -> int:
    own = [layer for layer in store.policy.layers if layer.is_users]
    return (
        store.max_bytes
        if len(own) == len(store.policy.layers)
        else UndoStore(store.project, build_policy(own, ())).max_bytes
    )


def _write_usage(store: UndoStore, used_bytes: int, last_used: float) -> None:
    own_limit_bytes = store.max_bytes if store.max_bytes != _users_limit_bytes(store) else 0
    usage = StoreUsage(store.folder, used_bytes, last_used, store.max_age_seconds, own_limit_bytes)
    _save_usage(usage)


def _save_usage(usage: StoreUsage) -> None:
    with suppress(StateError):
        write_record(f"{usage.folder}/usage.json", FORMAT, {"usage": usage[1:]}, is_durable=False)


def _usage_of(folder: str) -> StoreUsage:
    """A store of the first release has no record of its limits, so it is never removed for its age."""
    grown_bytes = status.st_size * BLOCK_BYTES if (status := status_at(f"{folder}/growth.cache")) else 0
    with suppress(StateError, LookupError, TypeError, ValueError):
        used_bytes, *rest = map(float, (read_record(f"{folder}/usage.json", FORMAT) or {})["usage"])
        usage = StoreUsage(folder, int(used_bytes), rest[0], rest[1], int(rest[2]))
        return usage._replace(used_bytes=usage.used_bytes + max(grown_bytes - _HEADER_BYTES * BLOCK_BYTES, 0))
    last = status_at(f"{folder}/history.jsonl") or status_at(folder)
    return StoreUsage(folder, bytes_under(folder), last.st_mtime if last else 0)


def _prune_others(store: UndoStore, used_bytes: int) -> None:
    """The limit over all stores is the highest of theirs, so that no project's config can empty another's store."""
    projects = f"{store.state_folder}/projects"
    folders = (f"{projects}/{name}/undo" for name in names_in(projects))
    others = [_usage_of(folder) for folder in folders if folder != store.folder and os.path.isdir(folder)]
    limits = [each.own_limit_bytes or _users_limit_bytes(store) for each in others]
    excess_bytes = used_bytes + sum(each.used_bytes for each in others) - max([store.max_bytes, *limits]) * (1 - _SLACK)
    for usage in sorted(others, key=lambda each: each.last_used):
        # A store that is in use is pruned, and so says that it is, once an hour.
        is_idle = usage.last_used < time.time() - usage.max_age_seconds - _INTERVAL_SECONDS
        if is_idle or excess_bytes > 0:
            with suppress(AugmentError, OSError):
                excess_bytes -= _shrink(store, usage, 0 if is_idle else usage.used_bytes - excess_bytes)


def _shrink(store: UndoStore, usage: StoreUsage, limit_bytes: float) -> int:
    """Gives the room that was freed. The whole store goes if that is the only way, unless a call is open in it."""
    other = UndoStore(store.project, store.policy, usage.folder)
    other.max_age_seconds = min(usage.max_age_seconds, 1e12)
    other.prepare()
    left_bytes = prune_one(other, limit_bytes)
    if left_bytes is None:
        return 0
    with other.checkpoint_lock(0), other.history_lock():
        is_promised = any(step.kept_until > time.time() for step in history.read(other).steps)
        if left_bytes >= limit_bytes and not is_promised and not any(open_steps.open_keys(other)):
            shutil.rmtree(other.folder)
            return usage.used_bytes
    _save_usage(usage._replace(used_bytes=left_bytes))
    return usage.used_bytes - left_bytes
