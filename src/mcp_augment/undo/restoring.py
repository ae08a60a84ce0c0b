"""Carries out a plan. That is recorded as a step too, so it can be undone. Files are replaced atomically."""

import os
import shutil
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mcp_augment.audit.actions import log_action
from mcp_augment.core import AugmentError, CallError, StateError, describe, name_some, one_line
from mcp_augment.core.paths import real
from mcp_augment.system.storage import locked
from mcp_augment.undo import copies, databases, git_state, history, points
from mcp_augment.undo.git_restoring import apply_git
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.open_steps import OpenStep
from mcp_augment.undo.plan import PathRestore, UndoPlan, make_plan
from mcp_augment.undo.points import Place
from mcp_augment.undo.pruning import prune_if_due
from mcp_augment.undo.reach import TOUCH, Reach
from mcp_augment.undo.recording import Recording
from mcp_augment.undo.states import UNKNOWN, blob_of, in_git_folder, is_folder, is_link, is_objects, mode_of
from mcp_augment.undo.store import STAGED_PREFIX, UndoStore

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_MAX_TOLD = 40


def apply_plan(
    store: UndoStore, plan: UndoPlan, client: str, step_id: str = "", place: Place | None = None
) -> UndoStep:
    """Make exactly the moves that were shown, conflicts or not, and give the undo's own step.

    `place` is that of the agent that asks, if one does. Raises AugmentError and OSError.
    """
    reversal, (session, point) = plan.reversal, place or Place("")
    tool, undoes = ("rewind", "") if reversal.rewinds else ("undo", reversal.steps[0].id)
    step = UndoStep(step_id or os.urandom(4).hex(), time.time(), client, tool, one_line(reversal.title, 300))
    step = step._replace(undoes=undoes, rewinds=reversal.rewinds, session=session, point=point)
    recording = Recording(store, step.id)
    with locked(store.folder), ExitStack() as stack:
        stack.callback(recording.release)
        _begin(store, recording, step, plan)
        again = make_plan(store, history.read(store), reversal)
        if (again.moves, again.git) != (plan.moves, plan.git):
            recording.discard()
            raise CallError("nothing was changed, since the files changed while the undo was waiting; try again")
        try:
            _make(store, plan)
        except CallError:
            with suppress(AugmentError, OSError):
                recording.abandon(is_final=True, is_over=True)
            raise
        step = recording.finish()
    if place is None:
        log_action(store.project, tool, step.subject, client, step.id)
    with suppress(AugmentError, OSError):
        _tell_sessions(store, plan, step)
        prune_if_due(store)
    return step


def _begin(store: UndoStore, recording: Recording, step: UndoStep, plan: UndoPlan) -> None:
    """Keep all that the plan replaces."""
    paths = dict.fromkeys((store.path_of(move.name) for move in plan.moves), TOUCH)
    try:
        opened = OpenStep(step, git_before=git_state.values_of(store, plan.git, git_state.on_disk(store)))
        recording.begin(opened, Reach(paths, (), is_confined=True, is_exact=True))
    except OSError as error:
        with suppress(OSError):
            recording.discard()
        raise StateError(f"nothing was changed, since {store.folder} cannot be written: {describe(error)}") from error
    if missed := [move.name for move in plan.moves if move.now != UNKNOWN and move.name not in recording.opened.before]:
        recording.discard()
        raise StateError(f"nothing was changed, since {name_some(missed)} could not be kept first")


def _make(store: UndoStore, plan: UndoPlan) -> None:
    moves = plan.moves
    gone = [m for m in reversed(moves) if m.now and (not m.wanted or _kind_of(m.now) != _kind_of(m.wanted))]
    # A folder gets its mode last, since that may forbid writing in it.
    work = [
        *((_remove, move) for move in gone),
        *((_put, move) for move in moves if move.wanted),
        *((_set_mode, move) for move in reversed(moves) if is_folder(move.wanted)),
    ]
    where = "git's data"
    try:
        for action, move in work:
            where = move.name
            parent, last = os.path.split(store.path_of(move.name))
            with _opened_folder(parent) as folder:
                action(store, move, folder, last)
        where = "git's data"
        apply_git(store, plan.git)
    except (OSError, AugmentError) as error:
        raise CallError(f"it stopped at {where}: {describe(error)}; mend that and run it again to finish") from error


def _kind_of(state: str) -> tuple[bool, bool]:
    return is_folder(state), is_objects(state)


@contextmanager
def _opened_folder(path: str) -> Iterator[int]:
    """A folder that is reached without following any symlink, and is writable for the time being."""
    with ExitStack() as stack:
        folder = os.open(path, _FOLDER_FLAGS)
        stack.callback(os.close, folder)
        if real(path) != path or not os.path.samestat(os.fstat(folder), os.stat(path)):
            raise StateError(f"{path} is now behind a symlink")
        status = os.fstat(folder)
        if not status.st_mode & stat.S_IWUSR and os.geteuid() in (0, status.st_uid):
            os.fchmod(folder, stat.S_IMODE(status.st_mode) | stat.S_IWUSR)
            stack.callback(os.fchmod, folder, stat.S_IMODE(status.st_mode))
        yield folder


def _remove_logs(path: str, folder: int, last: str) -> None:
    """SQLite would apply the log of the database that was here to the one that replaces it."""
    for ending in databases.COMPANIONS if databases.is_database(path) else ():
        with suppress(FileNotFoundError):
            os.unlink(last + ending, dir_fd=folder)


def _remove(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    path = store.path_of(move.name)
    if is_objects(move.now):
        shutil.rmtree(last, dir_fd=folder)
    elif is_folder(move.now):
        with _opened_folder(path) as inner:
            for leftover in os.listdir(inner):
                if leftover.startswith(STAGED_PREFIX) and leftover.endswith(".tmp"):
                    os.unlink(leftover, dir_fd=inner)
        os.rmdir(last, dir_fd=folder)
    else:
        _remove_logs(path, folder, last)
        os.unlink(last, dir_fd=folder)


def _put(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    if is_objects(move.wanted):
        Mirror(store, store.path_of(move.name)).put_back()
    elif not is_folder(move.wanted):
        _put_file(store, move, folder, last)
    elif not is_folder(move.now):
        os.mkdir(last, stat.S_IMODE(mode_of(move.wanted)) | 0o700, dir_fd=folder)


def _put_file(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    # The temporary name is the same each time, so a second undo removes the file that a killed one left.
    staged, path = f"{STAGED_PREFIX}{zlib.crc32(os.fsencode(last)):08x}.tmp", store.path_of(move.name)
    with suppress(FileNotFoundError):
        os.unlink(staged, dir_fd=folder)
    try:
        if is_link(move.wanted):
            os.symlink(copies.load(store, blob_of(move.wanted)), staged, dir_fd=folder)
        else:
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                copies.write_to(store, blob_of(move.wanted), file)
                with suppress(OSError):
                    owner = os.stat(last, dir_fd=folder, follow_symlinks=False)
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(mode_of(move.wanted)))
        _remove_logs(os.path.join(os.path.dirname(path), staged), folder, last)
        _remove_logs(path, folder, last)
        os.rename(staged, last, src_dir_fd=folder, dst_dir_fd=folder)
    except (OSError, StateError):
        with suppress(OSError):
            os.unlink(staged, dir_fd=folder)
        raise


def _set_mode(store: UndoStore, move: PathRestore, folder: int, last: str) -> None:
    descriptor = os.open(last, _FOLDER_FLAGS, dir_fd=folder)
    try:
        os.fchmod(descriptor, stat.S_IMODE(mode_of(move.wanted)))
    finally:
        os.close(descriptor)


def _tell_sessions(store: UndoStore, plan: UndoPlan, step: UndoStep) -> None:
    """An agent that is not told goes on believing in the changes that were taken back."""
    by_id, touched = {each.id: each for each in history.read(store).steps}, list(plan.reversal.steps)
    # The undoing of an undo or of a rewind concerns those whose steps that had taken back.
    for each in touched:
        touched += [by_id.pop(other) for other in (each.undoes, *each.rewinds) if other in by_id]
    facts = _what_went_back(plan)
    who = "Another agent" if step.session else "The user"
    what = f"{who} {'rewound your work' if step.rewinds else 'undid'} {plan.reversal.title}."
    advice = "" if any(each.reverts for each in plan.reversal.steps) else ", and do not redo the work unasked"
    for session in {each.session for each in touched} - {"", step.session} if facts else ():
        points.tell(
            store,
            session,
            f"{what} {facts} Read these again before you rely on them{advice}.",
        )


def _what_went_back(plan: UndoPlan) -> str:
    moves = [
        move for move in plan.moves if not in_git_folder(move.name) and (blob_of(move.now) or blob_of(move.wanted))
    ]
    lists = {
        "Put back": [move.name for move in moves if move.wanted],
        "Removed": [move.name for move in moves if not move.wanted],
        "Put back in git": list(map(git_state.describe_item, plan.git)),
    }
    return " ".join(f"{label}: {name_some(names, _MAX_TOLD)}." for label, names in lists.items() if names)
