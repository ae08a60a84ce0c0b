"""Carries out an undo plan. The undo is recorded as a step too, so it can be undone. Files are replaced atomically."""

import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mcp_augment.core import CallError, StateError, describe, one_line
from mcp_augment.system.storage import locked, write_all
from mcp_augment.undo import history
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.plan import PathRestore, UndoPlan, make_plan
from mcp_augment.undo.pruning import prune_if_due
from mcp_augment.undo.recording import Recording
from mcp_augment.undo.states import blob_of, is_folder, is_link, mode_of
from mcp_augment.undo.store import STAGED_PREFIX, UndoStore

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def apply_plan(store: UndoStore, plan: UndoPlan, client: str, step_id: str = "") -> UndoStep:
    """Make exactly the moves that were shown, conflicts or not, and give the undo's own step.

    Raises AugmentError and OSError.
    """
    store.prepare()
    undone, step_id = plan.step, step_id or os.urandom(4).hex()
    step = UndoStep(step_id, time.time(), client, "undo", one_line(plan.title(), 300), undoes=undone.id)
    recording = Recording(store, step.id)
    with locked(store.folder), ExitStack() as stack:
        stack.callback(recording.release)
        try:
            recording.begin(step, [store.path_of(move.name) for move in plan.moves])
        except OSError as error:
            cause = f"{store.folder} cannot be written: {describe(error)}"
            raise StateError(f"nothing was changed, since {cause}") from error
        if make_plan(store, history.read(store), undone).moves != plan.moves:
            recording.discard()
            raise CallError("nothing was changed, since the files changed while the undo was waiting; try again")
        try:
            _make(store, plan.moves)
        except CallError:
            with suppress(OSError):
                recording.abandon(is_final=True, is_over=True)
            raise
        step = recording.finish()
    with suppress(OSError):
        prune_if_due(store)
    return step


def _make(store: UndoStore, moves: list[PathRestore]) -> None:
    gone = [m for m in reversed(moves) if m.now and (not m.wanted or is_folder(m.now) != is_folder(m.wanted))]
    # A folder gets its mode last, since that may forbid writing in it.
    work = [
        *((_remove, move) for move in gone),
        *((_put, move) for move in moves if move.wanted),
        *((_set_mode, move) for move in reversed(moves) if is_folder(move.wanted)),
    ]
    for action, move in work:
        try:
            with _folder_of(store, move.name) as folder:
                action(store, move, folder, os.path.basename(move.name))
        except (OSError, StateError) as error:
            message = f"the undo stopped at {move.name}: {describe(error)}; mend that and undo again to finish it"
            raise CallError(message) from error


@contextmanager
def _folder_of(store: UndoStore, name: str) -> Iterator[int]:
    """The folder that holds a path, reached without following any symlink, and writable for the time being."""
    with ExitStack() as stack:
        folder = os.open(store.project.root, _FOLDER_FLAGS)
        stack.callback(os.close, folder)
        for part in name.split("/")[:-1]:
            folder = os.open(part, _FOLDER_FLAGS, dir_fd=folder)
            stack.callback(os.close, folder)
        mode = stat.S_IMODE(os.fstat(folder).st_mode)
        if not mode & stat.S_IWUSR:
            os.fchmod(folder, mode | stat.S_IWUSR)
            stack.callback(os.fchmod, folder, mode)
        yield folder


def _remove(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    if not is_folder(move.now):
        os.unlink(last, dir_fd=folder)
        return
    with _folder_of(store, f"{move.name}/.") as inner:
        for leftover in os.listdir(inner):
            if leftover.startswith(STAGED_PREFIX) and leftover.endswith(".tmp"):
                os.unlink(leftover, dir_fd=inner)
    os.rmdir(last, dir_fd=folder)


def _put(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    if is_folder(move.wanted):
        if not is_folder(move.now):
            os.mkdir(last, stat.S_IMODE(mode_of(move.wanted)) | 0o700, dir_fd=folder)
        return
    data = store.load(blob_of(move.wanted))
    # The temporary name is the same each time, so a second undo removes the file that a killed one left.
    staged = f"{STAGED_PREFIX}{zlib.crc32(os.fsencode(last)):08x}.tmp"
    with suppress(FileNotFoundError):
        os.unlink(staged, dir_fd=folder)
    try:
        if is_link(move.wanted):
            os.symlink(data, staged, dir_fd=folder)
        else:
            descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
            with open(descriptor, "wb", buffering=0):
                write_all(descriptor, data)
                with suppress(OSError):
                    owner = os.stat(last, dir_fd=folder, follow_symlinks=False)
                    os.fchown(descriptor, owner.st_uid, owner.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(mode_of(move.wanted)))
        os.rename(staged, last, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(staged, dir_fd=folder)
        raise


def _set_mode(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    descriptor = os.open(last, _FOLDER_FLAGS, dir_fd=folder)
    try:
        os.fchmod(descriptor, stat.S_IMODE(mode_of(move.wanted)))
    finally:
        os.close(descriptor)
