"""Holds the store to its limits of age and size."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.core import StateError
from mcp_augment.system.storage import is_locked, read_record, remove_file, replace_file
from mcp_augment.undo import checkpoint, history
from mcp_augment.undo.recording import CHECKPOINT, OPEN, SETTLED
from mcp_augment.undo.states import blob_of
from mcp_augment.undo.store import BLOCK_BYTES, FORMAT, UndoStore

_INTERVAL_SECONDS = 3600
_AWAITS_ITS_END_SECONDS = 86400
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
    """Drop the oldest steps and unused objects. Does nothing while a checkpoint is being taken. Raises OSError."""
    if not os.path.isdir(store.folder):
        return
    store.prepare()
    with suppress(TimeoutError), store.checkpoint_lock(0), store.history_lock():
        recorded = history.read(store)
        # Steps written by a newer version cannot be read, so any object may be one that they need.
        if not recorded.newer_lines:
            _prune(store, recorded)
        replace_file(store.growth_path, b"%020d" % time.time(), is_durable=False)


def _files_in(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(NotADirectoryError), os.scandir(folder) as entries:
        yield from entries


def _prune(store: UndoStore, recorded: history.History) -> None:
    sizes = {
        group.name + entry.name: -(-entry.stat().st_size // BLOCK_BYTES) * BLOCK_BYTES
        for group in _files_in(store.objects_folder)
        if len(group.name) == 2
        for entry in _files_in(group.path)
    }
    needed = _needed_by_open_steps(store)
    with suppress(StateError, AttributeError):
        present = checkpoint.blobs_of(checkpoint.load(store.checkpoint_path))
        needed |= present
        if not all(map(sizes.get, present)):
            store.forget_checkpoint()
    room_bytes = store.max_bytes * (1 - _SLACK) - sum(sizes.get(blob, 0) for blob in needed)
    lines: list[bytes] = []
    for step in reversed(recorded.steps):
        line, blobs = history.line_of(step), {blob_of(state) for pair in step.changes.values() for state in pair}
        room_bytes -= len(line) + sum(sizes.get(blob, 0) for blob in blobs - needed)
        # The last step stays however large it is, since it is the one most likely to need undoing.
        if step.ended < time.time() - store.max_age_seconds or (room_bytes < 0 and lines):
            break
        lines.append(line)
        needed |= blobs
    if len(lines) < len(recorded.steps) or recorded.damaged_lines:
        replace_file(store.history_path, b"".join(reversed(lines)))
    for blob in sizes.keys() - needed:
        os.unlink(store.object_path(blob))
    for group in {blob[:2] for blob in sizes} - {blob[:2] for blob in needed}:
        os.rmdir(f"{store.objects_folder}/{group}")
    for entry in _files_in(store.staging_folder):
        remove_file(entry.path)


def _needed_by_open_steps(store: UndoStore) -> set[str]:
    """The objects that calls which have not ended need. The files of expired calls are deleted on the way."""
    needed: set[str] = set()
    entries = list(_files_in(store.open_folder))
    for entry in (each for each in entries if not each.name.endswith(CHECKPOINT)):
        limit_seconds = min(store.max_age_seconds, _AWAITS_ITS_END_SECONDS if entry.name.endswith(SETTLED) else 1e12)
        with suppress(StateError, KeyError, AttributeError, FileNotFoundError):
            if entry.stat().st_mtime < time.time() - limit_seconds and not is_locked(entry.path):
                os.unlink(entry.path)
            else:
                needed.update(map(blob_of, (read_record(entry.path, FORMAT) or {})["before"].values()))
    for entry in (each for each in entries if each.name.endswith(CHECKPOINT)):
        with suppress(StateError, AttributeError, FileNotFoundError):
            if any(os.path.exists(entry.path.removesuffix(CHECKPOINT) + ending) for ending in (OPEN, SETTLED)):
                needed |= checkpoint.blobs_of(checkpoint.load(entry.path))
            else:
                os.unlink(entry.path)
    return needed
