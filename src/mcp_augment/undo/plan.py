"""What undoing a step would do to the project as it is now."""

import os
import stat
from typing import NamedTuple

from mcp_augment.core import StateError, name_some
from mcp_augment.undo import history, states
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.recording import settle
from mcp_augment.undo.states import ABSENT, UNKNOWN, NotCovered, blob_of, is_folder, parents_of
from mcp_augment.undo.store import STAGED_PREFIX, UndoStore

UNFINISHED = (
    "The end of this call was not seen: it was declined, failed, was killed or still runs. "
    "Changes made after it, by anyone, may be among these."
)


class PathRestore(NamedTuple):
    """One path to restore, with its present state and the state to give it."""

    name: str
    now: str
    wanted: str


class UndoPlan(NamedTuple):
    step: UndoStep
    moves: list[PathRestore]
    """A folder comes before what is in it."""
    conflicts: dict[str, str]
    """The paths that stop the undo unless it is forced, each with the reason."""
    notes: list[str]

    def title(self) -> str:
        return f"{self.step.id} ({self.step.tool}: {self.step.subject})"

    def explain_conflicts(self) -> str:
        return name_some((f"{name} {why}" for name, why in self.conflicts.items()), 20)


def current_history(store: UndoStore) -> History:
    """The history, with the calls whose end was never seen. Raises OSError."""
    settle(store, is_final=False)
    return history.read(store)


def make_plan(store: UndoStore, recorded: History, step: UndoStep) -> UndoPlan:
    """Changes nothing in the project. Raises OSError."""
    moves: dict[str, PathRestore] = {}
    conflicts: dict[str, str] = {}
    uncovered, notes = dict(step.uncovered), [UNFINISHED] * step.is_unfinished
    for name, (wanted, left) in step.changes.items():
        try:
            now = store.state_of(name, keeps=False)
        except NotCovered as reason:
            if str(reason) in ("secret", "git", "ours"):
                uncovered[name] = str(reason)
                continue
            now, conflicts[name] = UNKNOWN, f"cannot be kept as it is now ({states.REASONS[str(reason)]})"
        if wanted == UNKNOWN or "/.git/" in f"/{name.lower()}/":
            uncovered[name] = "large" if wanted == UNKNOWN else "git"
        elif now != wanted:
            moves[name] = PathRestore(name, now, wanted)
            if now != UNKNOWN and _has_changed(now, left, wanted):
                conflicts[name] = "was changed since" + _changed_by(recorded, step, name, now)
    _spare_occupied_folders(store, moves, conflicts, notes)
    _check_restorable(store, moves, conflicts)
    if step.overlaps:
        notes.append(f"It ran at the same time as {name_some(step.overlaps)}, whose changes may be mixed with its own.")
    if uncovered:
        notes.append(f"Undo does not cover {name_some(states.describe_uncovered(uncovered), 20)}.")
    return UndoPlan(step, sorted(moves.values()), conflicts, notes + recorded.notices())


def _has_changed(now: str, left: str, wanted: str) -> bool:
    # An interrupted undo may have removed a file and not yet made the folder that replaces it (or the reverse), or
    # not yet have set a folder's mode. Neither is a conflict.
    is_half_replaced = now == ABSENT and is_folder(left) != is_folder(wanted)
    return now != left and not is_half_replaced and not (is_folder(now) and is_folder(wanted))


def _changed_by(recorded: History, step: UndoStep, name: str, now: str) -> str:
    """`, by ID` for the later step that left a path in its present state, if there is one."""
    later = (each for each in reversed(recorded.steps) if each.ended >= step.started and each.id != step.id)
    return next((f", by {each.id}" for each in later if each.changes.get(name, [None])[-1] == now), "")


def _spare_occupied_folders(
    store: UndoStore, moves: dict[str, PathRestore], conflicts: dict[str, str], notes: list[str]
) -> None:
    """Drop each move that would remove a folder with other files in it. Even a forced undo leaves those."""
    for name, now, wanted in sorted(moves.values(), reverse=True):
        if is_folder(now) and not is_folder(wanted):
            present = os.listdir(store.path_of(name))
            inside = (f"{name}/{last}" for last in present if not last.startswith(STAGED_PREFIX))
            if any(each not in moves or moves[each].wanted for each in inside):
                del moves[name]
                if wanted:
                    conflicts[name] = "is now a folder that holds other files, and force leaves it"
                else:
                    conflicts.pop(name, None)
                    notes += [f"The folder {name} stays, since it holds other files."] * (len(notes) < 10)


def _check_restorable(store: UndoStore, moves: dict[str, PathRestore], conflicts: dict[str, str]) -> None:
    """Drop each move whose kept copy is damaged or whose parent is no folder, and add moves for missing parents."""
    for name, _, wanted in sorted(moves.values()):
        missing = []
        try:
            if blob_of(wanted):
                store.load(blob_of(wanted))
            for parent in parents_of(name) if wanted else ():
                if parent in moves and is_folder(moves[parent].wanted):
                    continue
                status = store.status_of(parent)
                if parent in moves or (status and not stat.S_ISDIR(status.st_mode)):
                    raise StateError(f"{parent} is no longer a folder")
                missing += [parent] * (status is None)
        except StateError as error:
            del moves[name]
            conflicts[name] = f"cannot be restored, and force leaves it: {error}"
        else:
            moves |= {parent: PathRestore(parent, ABSENT, f"{stat.S_IFDIR | 0o755:o}") for parent in missing}
