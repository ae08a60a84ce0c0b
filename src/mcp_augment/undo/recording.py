"""Opens a step before a call, and closes it into the history afterwards.

An open step is a file, so it outlives its process. That file is locked for as long as someone is at work on it.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

from mcp_augment.core import AugmentError, Json, StateError
from mcp_augment.system.storage import is_locked, locked, read_record, remove_file, try_lock, write_all
from mcp_augment.undo import checkpoint, history, states
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.scan import CheckpointScan
from mcp_augment.undo.states import ABSENT, UNKNOWN, NotCovered
from mcp_augment.undo.store import FORMAT, UndoStore, duplicate

OPEN, SETTLED, CHECKPOINT = ".json", ".settled", ".checkpoint"
_KEYS = ("step", "is_native", "is_command", "before", "others", "history")
# A client announces parallel calls together, before it runs any.
_MAY_NOT_HAVE_BEGUN_SECONDS = 2


class Recording:
    """Each method raises AugmentError or OSError."""

    def __init__(self, store: UndoStore, key: str) -> None:
        """`key` names the open step, so that another process can close it."""
        self._store = store
        self._base = f"{store.open_folder}/{key}"
        self._key = key
        self._held = ExitStack()
        self._record: Json = {}
        self.problem = ""
        """Why the last checkpoint is incomplete."""

    def release(self) -> None:
        self._held.close()

    def begin(self, step: UndoStep, paths: Sequence[str], *, is_command: bool = False, is_native: bool = False) -> None:
        """Keep copies of these resolved paths. For a command, checkpoint the project and note which it misses."""
        store = self._store
        store.prepare()
        settle(store, reusing=self._key)
        record: Json = {"version": FORMAT, "step": step._asdict(), "is_native": is_native, "is_command": is_command}
        with ExitStack() as stack:
            taken = None
            if is_command:
                stack.enter_context(store.checkpoint_lock())
                taken = self._scan(is_before=True)
                duplicate(store.checkpoint_path, self._base + CHECKPOINT)
            stack.enter_context(store.history_lock())
            self._record = record | self._note(paths, taken) | {"history": history.position(store)}
            descriptor = os.open(self._base + OPEN, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._held.callback(os.close, descriptor)
            try_lock(descriptor)
            write_all(descriptor, json.dumps(self._record).encode())

    def _scan(self, *, is_before: bool) -> Json:
        scan = CheckpointScan(self._store, is_before=is_before)
        try:
            taken = scan.run()
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            self._store.forget_checkpoint()
            raise StateError(f"{self._store.checkpoint_path} was damaged, and the next call makes it anew") from error
        self.problem = scan.problem
        return taken

    def _note(self, paths: Sequence[str], taken: Json | None) -> Json:
        store = self._store
        before: dict[str, str] = {}
        others: dict[str, list[object]] = {}
        for path in paths:
            status, reason = states.status_at(path), ""
            try:
                name = store.name_of(path)
                if taken is not None:
                    reason = checkpoint.why_left_out(taken, name)
                elif name:
                    before[name] = store.state_of(name, keeps=True)
                    missing = (each for each in states.parents_of(name) if not status and not store.status_of(each))
                    before |= dict.fromkeys(missing, ABSENT)
                    reason = "linked" if status and status.st_nlink > 1 and states.blob_of(before[name]) else ""
            except NotCovered as error:
                reason = str(error)
            if reason:
                others[path] = [reason, states.stamp_of(status)[:3]]
        return {"before": before, "others": others}

    def resume(self, *, waits: bool = True) -> bool:
        """Take up a step that another process opened. False if there is none. Raises TimeoutError if it is held."""
        for path in (self._base + OPEN, self._base + SETTLED) if waits else (self._base + OPEN,):
            with suppress(FileNotFoundError):
                self._held.enter_context(locked(path, timeout_seconds=(self._store.budget_seconds + 3) * waits))
                try:
                    if record := read_record(path, FORMAT):
                        UndoStep(**record["step"])
                        self._record = {name: record[name] for name in _KEYS}
                        return True
                except (StateError, KeyError, TypeError) as error:
                    self.discard()
                    raise StateError(f"{path} was damaged") from error
                self.release()
        return False

    def discard(self) -> None:
        is_lone_file = self._record and not self._record["is_command"] and not self._record["is_native"]
        for ending in (OPEN,) if is_lone_file else (OPEN, SETTLED, CHECKPOINT):
            remove_file(self._base + ending)

    def finish(self, *, is_unfinished: bool = False) -> UndoStep:
        """Record what changed. An unfinished step stays open, so that its real end can still replace this record."""
        store, record = self._store, self._record
        step = UndoStep(**record["step"])
        with ExitStack() as stack:
            if record["is_command"]:
                stack.enter_context(store.checkpoint_lock())
                changes, uncovered = self._compare()
            stack.enter_context(store.history_lock())
            if not record["is_command"]:
                changes, uncovered = self._read_again()
            for path, (reason, stamp) in record["others"].items():
                now = states.stamp_of(states.status_at(path))[:3]
                if now != stamp and (reason != "linked" or now[:1] == stamp[:1]):
                    uncovered.setdefault(store.project.show(path), reason)
            step = step._replace(ended=time.time(), changes=changes, uncovered=uncovered, is_unfinished=is_unfinished)
            step = self._add_to_history(step)
            if not is_unfinished:
                self.discard()
        return step

    def _compare(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        now = self._scan(is_before=False)
        with suppress(OSError):
            if os.path.samefile(self._base + CHECKPOINT, self._store.checkpoint_path):
                return {}, {}
        try:
            return checkpoint.compare(checkpoint.load(self._base + CHECKPOINT), now)
        except (StateError, LookupError, TypeError, AttributeError) as error:
            self.discard()
            raise StateError("its checkpoint is damaged or missing") from error

    def _read_again(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        changes: dict[str, list[str]] = {}
        uncovered: dict[str, str] = {}
        for name, old in sorted(self._record["before"].items()):
            try:
                new = self._store.state_of(name, keeps=True)
            except NotCovered as reason:
                new = UNKNOWN if states.blob_of(old) and str(reason) != "secret" else old
                if new == old:
                    uncovered[name] = str(reason)
            if new != old:
                changes[name] = [old, new]
        return changes, uncovered

    def _add_to_history(self, step: UndoStep) -> UndoStep:
        others = history.since(self._store, self._record["history"], step.started)
        earlier = next((each for each in others if each.id == step.id), None)
        if earlier and (not earlier.is_unfinished or any(each.undoes == step.id for each in others)):
            if step.is_unfinished:
                return earlier
            step, earlier = step._replace(id=os.urandom(4).hex()), None
        step = self._own_changes(step, others)
        is_repeat = earlier and step.is_unfinished and earlier.changes == step.changes
        if (step.changes or earlier or (step.undoes and not step.is_unfinished)) and not is_repeat:
            history.append(self._store, step)
        return step

    def _own_changes(self, step: UndoStep, ended_meanwhile: Sequence[UndoStep]) -> UndoStep:
        """The step without the changes that other calls made while it was open."""
        # An unfinished step is a guess, so a finished one does not give up any of its changes to it.
        others = [each for each in ended_meanwhile if each.id != step.id]
        others = [each for each in others if step.is_unfinished or not each.is_unfinished]
        if not step.undoes:
            step = _without(step, others, is_exact=not self._record["is_command"] and not step.is_unfinished)
        return self._beside_open_steps(step, others) if self._record["is_command"] and step.changes else step

    def _beside_open_steps(self, step: UndoStep, ended: Sequence[UndoStep]) -> UndoStep:
        """Drop the files that a running file tool is changing, and note which other commands overlapped this one."""
        changes, overlaps = dict(step.changes), [each.id for each in ended if each.tool == "Bash"]
        for key in open_keys(self._store):
            with suppress(StateError, KeyError, OSError):
                path = f"{self._store.open_folder}/{key}{OPEN}"
                other = read_record(path, FORMAT) if key != self._key else None
                if other and other["is_command"] and (other["is_native"] or is_locked(path)):
                    overlaps.append(other["step"]["id"])
                elif other and is_locked(path):
                    changes = {name: pair for name, pair in changes.items() if other["before"].get(name) != pair[0]}
        return step._replace(changes=changes, overlaps=overlaps)

    def abandon(self, *, is_final: bool, is_over: bool) -> None:
        """Record a step whose end was not reported. If that `is_final`, later changes do not count as this step's."""
        step = self.finish(is_unfinished=True)
        if is_final and not self._record["is_native"]:
            self.discard()
        elif is_final and (is_over or step.changes or step.ended - step.started > _MAY_NOT_HAVE_BEGUN_SECONDS):
            with self._store.history_lock():
                os.rename(self._base + OPEN, self._base + SETTLED)


def _without(step: UndoStep, others: Sequence[UndoStep], *, is_exact: bool) -> UndoStep:
    """Take out of a step the changes that `others`, which ended while it was open, have recorded as theirs."""
    changes = {}
    under: list[str] = []
    for name, (old, new) in step.changes.items():
        theirs = [(each.id, *each.changes[name]) for each in others if name in each.changes]
        start, end, above = old, new, []
        while theirs and theirs[0][1] == start and theirs[0][2] != UNKNOWN:
            start = theirs.pop(0)[2]
        while theirs and theirs[-1][2] == end != start:
            other_id, end, _ = theirs.pop()
            above.append(other_id)
        if start != end:
            changes[name] = [start, end]
            under += reversed(above)
        elif is_exact:
            changes[name] = [old, new]
    return step._replace(changes=changes, under=list(dict.fromkeys(under)))


def _names(store: UndoStore) -> list[str]:
    with suppress(OSError):
        return os.listdir(store.open_folder)
    return []


def has_files(store: UndoStore, key: str) -> bool:
    """Whether a step was opened under this key, and is not closed yet."""
    return any(name.startswith(key) for name in _names(store))


def open_keys(store: UndoStore) -> Iterator[str]:
    return (name.removesuffix(OPEN) for name in _names(store) if name.endswith(OPEN))


def settle(
    store: UndoStore, *, is_final: bool = True, prefix: str = "", is_over: bool = False, reusing: str = ""
) -> None:
    """Record the open steps that nobody is at work on. One that cannot be recorded now is left for later."""
    names = _names(store)
    keys = [name.removesuffix(OPEN) for name in names if name.endswith(OPEN) and name.startswith(prefix)]
    if keys:
        # A step is created, locked and written under this lock, so none is mistaken for abandoned half way.
        with store.history_lock():
            pass
    for key in keys:
        recording = Recording(store, key)
        with suppress(AugmentError, OSError, LookupError, TypeError, ValueError):
            if recording.resume(waits=False):
                recording.abandon(is_final=is_final, is_over=is_over)
        recording.release()
    if reusing and any(name.startswith(reusing) for name in names):
        Recording(store, reusing).discard()
