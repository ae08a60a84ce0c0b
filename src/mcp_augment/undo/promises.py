"""Says beforehand whether a loss can be undone, and makes sure of it when a verdict rests on that."""

import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from mcp_augment.core.loss import Loss
from mcp_augment.undo import copies, files
from mcp_augment.undo.named import NamedPaths
from mcp_augment.undo.open_steps import OpenStep
from mcp_augment.undo.states import NotCovered, blob_of, describe_uncovered, is_under, status_at
from mcp_augment.undo.store import UndoStore

PROMISE_SECONDS = 86_400
MAX_FILES = 10_000
_FLUSHING_THREADS = 8


def why_not_kept(store: UndoStore, loss: Loss) -> str:
    """What the settings and the disk say, before anything is copied. Raises OSError."""
    if len(loss.files) > MAX_FILES:
        return f"it is more than {MAX_FILES:,} files"
    total_bytes = 0
    for path in loss.files:
        name, size = store.name_of(path), status.st_size if (status := status_at(path)) else 0
        total_bytes += size
        try:
            files.check_covered(store, name)
            files.check_size(store, name, size, is_named=True)
            if total_bytes > store.max_bytes // 2:
                raise NotCovered("full")
        except NotCovered as reason:
            return _not_kept(name, str(reason))
    return ""


def _not_kept(name: str, reason: str) -> str:
    return f"undo does not keep {describe_uncovered({name: reason})[0]}"


def keep_for_sure(store: UndoStore, opened: OpenStep, losses: Sequence[Loss]) -> dict[str, str]:
    """Read each file, check or make its copy, and flush that to disk. Gives the state of each name that was kept.

    The caller holds the history lock. Raises OSError, and NotCovered with the reason in words.
    """
    deadline, kept = time.monotonic() + store.budget_seconds, NamedPaths({}, {}, [])
    to_flush = set(_kept_by_git(store, opened, losses))
    for count, name in enumerate(dict.fromkeys(store.name_of(path) for loss in losses for path in loss.files)):
        if count and time.monotonic() > deadline:
            raise NotCovered(f"keeping it took more than {store.budget_seconds:g} s (undo.budget_seconds)")
        kept.keep(store, name)
        if name not in kept.before and (reason := kept.others[name][0]) != "journal":
            raise NotCovered(_not_kept(name, reason))
        if blob := blob_of(kept.before.get(name, "")):
            to_flush.update(copies.paths_of(store, blob))
    flush([*to_flush, *{os.path.dirname(path) for path in to_flush}, store.objects_folder])
    return kept.before


def _kept_by_git(store: UndoStore, opened: OpenStep, losses: Sequence[Loss]) -> Iterable[str]:
    """The mirrors' files that hold the commits and staged contents. Raises NotCovered if one is missing."""
    commits = [each for loss in losses for each in loss.commits]
    missing = {name for loss in losses for _, name in (*loss.commits, *loss.versions)}
    if missing and (opened.step.gap or not opened.marks or not all(is_under(at, opened.marks) for at, _ in commits)):
        raise NotCovered(f"the checkpoint of git's state failed ({opened.step.gap or 'none was taken'})")
    for mirror, found in copies.in_mirrors(store, missing):
        missing = missing - found.keys()
        yield from (f"{mirror.objects}/{name[:2]}/{name[2:]}" for name in found)
    if missing:
        raise NotCovered("undo has no copy of git's objects")


def flush(paths: Sequence[str]) -> None:
    """Write those of these files and folders that exist through to the disk. Raises OSError."""

    def flush_one(path: str) -> None:
        with suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    # A file system serves the flushes that wait together with one write of its journal.
    with ThreadPoolExecutor(_FLUSHING_THREADS) as pool:
        list(pool.map(flush_one, filter(os.path.exists, paths)))
