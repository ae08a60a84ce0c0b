"""What taking back some steps would do to the files and to git, as they are now."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.core import StateError, name_some
from mcp_augment.undo import copies, databases, files, history, repositories, states
from mcp_augment.undo.git_restoring import plan_git
from mcp_augment.undo.git_state import describe_item
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.merging import merged_file
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.open_steps import open_keys
from mcp_augment.undo.recording import settle
from mcp_augment.undo.states import ABSENT, UNKNOWN, Changes, NotCovered, blob_of, child_of, is_folder, is_objects
from mcp_augment.undo.store import STAGED_PREFIX, UndoStore, names_in

UNFINISHED = (
    "The end of this call was not seen: it was declined, failed, was killed or still runs. "
    "Changes made after it, by anyone, may be among these."
)
_NEVER_WRITTEN = ("secret", "ours", "excluded", "journal")
_MAX_FOLDER_NOTES = 10
_CLOSING_SECONDS = 3


class PathRestore(NamedTuple):
    """One path to restore, with its present state and the state to give it."""

    name: str
    now: str
    wanted: str


class Reversal(NamedTuple):
    """What is asked for: an undo of one step, or a rewind of several."""

    title: str
    steps: Sequence[UndoStep]
    """Oldest first, and with only the changes that are to be taken back."""
    is_forced: bool = False
    rewinds: dict[str, list[str]] = {}  # noqa: RUF012
    """For a rewind, as in `UndoStep`. Only a rewind merges around later edits."""

    @staticmethod
    def of(step: UndoStep, *, is_forced: bool = False) -> "Reversal":
        return Reversal(f"{step.id} ({step.tool}: {step.subject})", [step], is_forced)


class UndoPlan(NamedTuple):
    reversal: Reversal
    moves: list[PathRestore]
    """A folder comes before what is in it."""
    git: Changes
    """Each of git's facts to restore, with its present value and the one to give it."""
    conflicts: dict[str, str]
    """What stops the undo unless it is forced, each with the reason."""
    notes: list[str]

    def explain_conflicts(self) -> str:
        return name_some((f"{name} {why}" for name, why in self.conflicts.items()), 20)


def current_history(store: UndoStore) -> History:
    """The history, with the calls whose end was never seen. Raises OSError."""
    if any(open_keys(store)):
        # A step may be closed just after its hook has replied, and this lock is held until then.
        with suppress(TimeoutError), store.checkpoint_lock(_CLOSING_SECONDS):
            pass
    settle(store, is_final=False)
    return history.read(store)


def make_plan(store: UndoStore, recorded: History, reversal: Reversal) -> UndoPlan:
    """Changes nothing but the store. Raises OSError."""
    return _Planner(store, recorded, reversal).plan()


class _Planner:
    def __init__(self, store: UndoStore, recorded: History, reversal: Reversal) -> None:
        self._store, self._recorded, self._reversal = store, recorded, reversal
        self._moves: dict[str, PathRestore] = {}
        self._conflicts: dict[str, str] = {}
        self._notes: list[str] = []
        self._merged: list[str] = []
        self._uncovered = {name: why for step in reversal.steps for name, why in step.uncovered.items()}

    def plan(self) -> UndoPlan:
        store = self._store
        store.prepare()
        store.lift_floor()
        steps = repositories.as_wholes(store, list(map(self._with_sure_git, self._reversal.steps)), self._conflicts)
        for name, chain in _as_now_spelled(store, self._chains(steps)).items():
            self._plan_path(name, chain)
        self._spare_occupied_folders()
        self._spare_other_spellings()
        self._check_restorable()
        planned = {move.name: move.wanted for move in self._moves.values()}
        git = plan_git(store, steps, planned, self._conflicts, self._notes)
        moves = sorted(self._moves.values(), key=lambda move: store.path_of(move.name))
        return UndoPlan(self._reversal, moves, git, self._conflicts, self._all_notes(steps))

    def _with_sure_git(self, step: UndoStep) -> UndoStep:
        unsure = set(step.unsure) if not self._reversal.is_forced else ()
        return step._replace(git={key: pair for key, pair in step.git.items() if key not in unsure})

    def _chains(self, steps: Sequence[UndoStep]) -> dict[str, list[list[str]]]:
        """Each path's changes, newest first. Those with nobody else's edit between them are joined into one."""
        chains: dict[str, list[list[str]]] = {}
        for step in reversed(steps):
            unsure = set(step.unsure) if not self._reversal.is_forced else ()
            for name, (old, new) in step.changes.items():
                if name in unsure:
                    continue
                chain = chains.setdefault(name, [])
                if chain and chain[-1][0] == new:
                    chain[-1][0] = old
                else:
                    chain.append([old, new])
        return {name: changed for name, chain in chains.items() if (changed := [p for p in chain if p[0] != p[1]])}

    def _plan_path(self, name: str, chain: list[list[str]]) -> None:
        try:
            files.check_covered(self._store, name)
            now = files.state_of(self._store, name, keeps=False)
        except NotCovered as reason:
            if str(reason) in _NEVER_WRITTEN:
                self._uncovered[name] = str(reason)
                return
            now, self._conflicts[name] = UNKNOWN, f"cannot be kept as it is now ({states.REASONS[str(reason)]})"
        wanted = chain[-1][0]
        if is_objects(wanted) and is_objects(now):
            if Mirror(self._store, self._store.path_of(name)).departed():
                self._moves[name] = PathRestore(name, now, wanted)
            return
        if now not in (wanted, UNKNOWN) and not is_objects(now):
            wanted = self._folded(name, now, chain)
        if wanted == UNKNOWN:
            self._uncovered[name] = "large"
        elif now != wanted:
            self._moves[name] = PathRestore(name, now, wanted)

    def _folded(self, name: str, now: str, chain: list[list[str]]) -> str:
        """The state that is left when each change is taken out of the present one."""
        state, is_merged = now, False
        for old, new in chain:
            if not _has_changed(state, new, old):
                state = old
            elif merged := self._merge(name, state, old, new, is_on_disk=state == now):
                state, is_merged = merged, True
            elif states.is_log(name) and not self._reversal.is_forced:
                self._notes.append(f"{name} stays, since it is a log that has been written to since.")
                return now
            else:
                self._conflicts[name] = "was changed since" + self._changed_by(name, state)
                state = old
        self._merged += [name] * (is_merged and name not in self._conflicts)
        return state

    def _merge(self, name: str, state: str, old: str, new: str, *, is_on_disk: bool) -> str | None:
        if not self._reversal.rewinds:
            return None
        if is_on_disk and states.size_of(state) <= copies.LARGE_BYTES * 10:
            try:
                files.state_of(self._store, name, keeps=True)
            except NotCovered:
                return None
        return merged_file(self._store, name, state, old, new)

    def _changed_by(self, name: str, state: str) -> str:
        """`, by ID` for the later step that left a path in this state, if there is one."""
        own, since = {step.id for step in self._reversal.steps}, self._reversal.steps[0].started
        later = (each for each in reversed(self._recorded.steps) if each.ended >= since and each.id not in own)
        return next((f", by {each.id}" for each in later if each.changes.get(name, [None])[-1] == state), "")

    def _spare_occupied_folders(self) -> None:
        """Drop each move that would remove a folder with other files in it. Even a forced undo leaves those."""
        store, moves, spared = self._store, self._moves, []
        for name, now, wanted in sorted(moves.values(), key=lambda move: store.path_of(move.name), reverse=True):
            if is_folder(now) and not is_folder(wanted):
                inside = (
                    child_of(name, last) for last in names_in(store.path_of(name)) if not last.startswith(STAGED_PREFIX)
                )
                # A database's log goes with the database.
                inside = (
                    each.rpartition("-")[0] if databases.database_of(store.path_of(each)) else each for each in inside
                )
                if any(each not in moves or moves[each].wanted for each in inside):
                    del moves[name]
                    if wanted:
                        self._conflicts[name] = "is now a folder that holds other files, and force leaves it"
                    else:
                        self._conflicts.pop(name, None)
                        spared.append(name)
        self._notes += [f"The folder {name} stays, since it holds other files." for name in spared[:_MAX_FOLDER_NOTES]]

    def _spare_other_spellings(self) -> None:
        """Drop the moves on both sides of a change of spelling, if what now has the name cannot be removed first."""
        moves = self._moves
        for name in [move.name for move in moves.values() if move.wanted]:
            ours, listed = _first_difference(name, self._store.spelling_of(name))
            if name in moves and listed and (listed not in moves or moves[listed].wanted):
                for each in [each for each in moves if states.is_under(each, (ours, listed))]:
                    del moves[each]
                self._conflicts[ours] = f"cannot be restored, and force leaves it: this disk takes it for {listed}"

    def _check_restorable(self) -> None:
        """Drop each move whose kept copy is damaged or whose parent is no folder, and add moves for missing parents."""
        store, moves = self._store, self._moves
        wanted_files = (move for move in moves.values() if blob_of(move.wanted))
        copies.fetch(store, {blob_of(move.wanted): files.is_secret_file(store, move.name) for move in wanted_files})
        for name, _, wanted in sorted(moves.values(), key=lambda move: store.path_of(move.name)):
            try:
                if blob_of(wanted) and not copies.is_whole(store, blob_of(wanted)):
                    raise StateError("its kept copy is damaged or missing")
                missing = self._missing_parents(name) if wanted else []
            except StateError as error:
                del moves[name]
                self._conflicts[name] = f"cannot be restored, and force leaves it: {error}"
            else:
                moves |= {parent: PathRestore(parent, ABSENT, f"{stat.S_IFDIR | 0o755:o}") for parent in missing}

    def _missing_parents(self, name: str) -> list[str]:
        """Raises StateError if something else stands where a folder is needed."""
        missing = []
        for parent in reversed(states.parents_of(self._store.path_of(name))):
            parent = self._store.name_of(parent)
            if parent in self._moves and is_folder(self._moves[parent].wanted):
                break
            status = self._store.status_of(parent)
            if parent in self._moves or (status and not stat.S_ISDIR(status.st_mode)):
                raise StateError(f"{parent} is no longer a folder")
            if status:
                break
            missing.append(parent)
        return missing

    def _open_databases(self) -> list[str]:
        return [name for name in self._moves if os.path.exists(f"{self._store.path_of(name)}-wal")]

    def _all_notes(self, steps: Sequence[UndoStep]) -> list[str]:
        own = {step.id for step in steps}
        unfinished = [step.id for step in steps if step.is_unfinished]
        overlaps = [each for step in steps for each in step.overlaps if each not in own]
        unsure = [name for step in steps for name in step.unsure if not self._reversal.is_forced]
        unsure = [describe_item(name) if "//" in name else name for name in unsure]
        gaps = [f"{step.id} ({step.subject}): {step.gap}" for step in steps if step.gap]
        uncovered = states.describe_uncovered(
            {name: why for name, why in self._uncovered.items() if name not in self._moves}
        )
        texts = (
            (unfinished, "{}: " * (len(steps) > 1) + UNFINISHED),
            (self._merged, "Later edits are kept, by merging, in {}."),
            (overlaps, "It may have run at the same time as {}, whose changes would be mixed with its own."),
            (unsure, "Someone else may have changed {}. That is left as it is; only the user's --force takes it back."),
            (self._open_databases(), "A program may have {} open. Restart it afterwards, or what it writes is lost."),
            (gaps, "Not all that these calls changed was recorded, and what is missing is left as it is: {}."),
            (uncovered, "Undo does not cover {}."),
        )
        notes = [text.format(name_some(names, 20)) for names, text in texts if names]
        return notes + self._notes + self._recorded.notices()


def _first_difference(name: str, other: str) -> tuple[str, str]:
    """Two spellings of a name, each cut off after the first part in which they differ. Empty if they are the same."""
    pairs = zip((*states.parents_of(name), name), (*states.parents_of(other), other), strict=False)
    return next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))


def _as_now_spelled(store: UndoStore, chains: dict[str, list[list[str]]]) -> dict[str, list[list[str]]]:
    """Each path's changes under the name that the disk now lists, unless it was these steps that gave it that name."""
    found: dict[str, list[list[str]]] = {}
    for name, chain in chains.items():
        listed = store.spelling_of(name)
        is_taken = listed in chains or listed in found or _first_difference(name, listed)[1] in chains
        found[name if is_taken else listed] = chain
    return found


def _has_changed(now: str, left: str, wanted: str) -> bool:
    # An interrupted undo may have removed a file and not yet made the folder that replaces it (or the reverse), or
    # not yet have set a folder's mode. Neither is a conflict.
    is_half_replaced = now == ABSENT and is_folder(left) != is_folder(wanted)
    return (
        now not in (left, wanted)
        and left != UNKNOWN
        and not is_half_replaced
        and not (is_folder(now) and is_folder(wanted))
    )
