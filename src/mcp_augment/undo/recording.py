"""Opens a step before a call, and closes it into the history afterwards. An open step outlives its process."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from mcp_augment.core import AugmentError, StateError, describe
from mcp_augment.core.loss import Loss
from mcp_augment.system.storage import locked, remove_file, try_lock, write_all
from mcp_augment.undo import attribution, git_state, history, named, open_steps, promises
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.open_steps import OPEN, SETTLED, VERSION_1_CHECKPOINT, OpenStep
from mcp_augment.undo.reach import WRITE, Reach, git_folders_for, trees_for
from mcp_augment.undo.states import ABSENT, identity_of, in_git_folder, is_under, status_at
from mcp_augment.undo.store import UndoStore, names_in
from mcp_augment.undo.trees import TreeChanges, Trees

# A client announces parallel calls together, before it runs any.
_MAY_NOT_HAVE_BEGUN_SECONDS = 2
# After this long, another session's call is no longer taken to be running.
_ABANDONED_SECONDS = 3600


class Recording:
    """Each method raises AugmentError or OSError."""

    def __init__(self, store: UndoStore, key: str) -> None:
        """`key` names the open step, so that another process can close it."""
        self._store = store
        self._base = f"{store.open_folder}/{key}"
        self._key = key
        self._held = ExitStack()
        self._descriptor = -1
        self._put_off_at = math.inf
        """When the call's end was reported, if the step is closed only after the reply."""
        self.opened = OpenStep(UndoStep("", 0, "", "", ""))
        self.trees = Trees(store)

    def release(self) -> None:
        self._held.close()

    def begin(self, opened: OpenStep, reach: Reach) -> None:
        """Keep copies of what a call names. If it may change more than that, take a checkpoint too."""
        store = self._store
        store.prepare()
        _settle_abandoned(store, self._key)
        with store.history_lock():
            kept = (named.keep_for_command if opened.is_command else named.keep_files)(store, reach.claims)
            claims = {store.name_of(path): kind for path, kind in reach.claims.items()}
            is_confined = reach.is_confined and not (opened.is_command and any(map(in_git_folder, claims)))
            self.opened = opened._replace(
                before=kept.before, others=kept.others, claims=claims, is_confined=is_confined
            )
            self.opened = self.opened._replace(history=history.position(store))
            self._descriptor = os.open(self._base + OPEN, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._held.callback(os.close, self._descriptor)
            try_lock(self._descriptor)
            self._save()
        if kept.unfinished or not reach.is_exact:
            self._take_checkpoint(reach, kept.unfinished)

    def _save(self) -> None:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        # Spaces cover what is left of an earlier, longer record.
        write_all(
            self._descriptor, json.dumps(self.opened.as_record()).encode().ljust(os.fstat(self._descriptor).st_size)
        )

    def _take_checkpoint(self, reach: Reach, unfinished: list[str]) -> None:
        """A failure here leaves the step with what the call names, and with a note of what went wrong."""
        store, marks = self._store, {}
        roots = trees_for(store.project, reach.folders, [path for path in unfinished if os.path.isdir(path)])
        with ExitStack() as stack:
            try:
                stack.enter_context(store.checkpoint_lock())
                marks = self.trees.mark(roots, [each.marks for _, each in open_steps.all_open(store)], reach.claims)
            except (AugmentError, OSError) as error:
                self.trees.problem = _explained(error)
            if not any(is_under(store.project.root, [root]) for root in roots) and not reach.is_confined:
                self.trees.problem = "the client was not started in a project"
            missed = (path for path in unfinished if not is_under(path, marks))
            others = {store.name_of(path): ["outside", identity_of(status_at(path))] for path in missed}
            self.opened = self.opened._replace(
                step=self.opened.step._replace(gap=self.trees.problem),
                marks=marks,
                git_folders=git_folders_for(roots),
                others=self.opened.others | others,
            )
            with store.history_lock():
                self._save()

    def promise(self, losses: Sequence[Loss]) -> None:
        """After `begin`: make sure that these can be undone for a day. Raises NotCovered too, with the reason."""
        store, opened = self._store, self.opened
        with store.history_lock():
            before = opened.before | promises.keep_for_sure(store, opened, losses)
            step = opened.step._replace(kept_until=time.time() + promises.PROMISE_SECONDS)
            self.opened = opened._replace(step=step, before=before)
            self._save()
        promises.flush([self._base + OPEN, store.open_folder])

    def resume(self, *, waits: bool = True) -> bool:
        """Take up a step that another process opened. False if there is none. Raises TimeoutError if it is held."""
        for path in (self._base + OPEN, self._base + SETTLED) if waits else (self._base + OPEN,):
            with suppress(FileNotFoundError):
                self._held.enter_context(locked(path, timeout_seconds=(self._store.budget_seconds + 3) * waits))
                try:
                    if opened := open_steps.load(self._store, path):
                        self.opened = opened
                        return True
                except StateError:
                    self.discard()
                    raise
                self.release()
        return False

    def discard(self) -> None:
        is_lone_file = self._descriptor >= 0 and not self.opened.is_native
        for ending in (OPEN,) if is_lone_file else (OPEN, SETTLED, VERSION_1_CHECKPOINT):
            remove_file(self._base + ending)

    def put_off_finish(self) -> bool:
        """Whether `finish` can come after the reply. If so, no other call takes a checkpoint until then."""
        ended, opened = time.time(), self.opened
        if not opened.marks or opened.claims or opened.step.gap:
            return False
        with ExitStack() as stack:
            stack.enter_context(self._store.checkpoint_lock())
            if not self.trees.can_wait(opened.marks):
                return False
            self._held.push(stack.pop_all())
        self._put_off_at = ended
        return True

    def finish(self, *, is_unfinished: bool = False, ran_since: float = 0) -> UndoStep:
        """Record what changed. An unfinished step stays open, so that its real end can still replace this record.

        `ran_since` is a time before which the call is known not to have run, as while the client was asking about it.
        """
        self._follow_spellings()
        store, opened = self._store, self.opened
        with ExitStack() as stack:
            found = self._changes_in_trees(stack) if opened.marks else TreeChanges({}, {}, {}, set())
            stack.enter_context(store.history_lock())
            changes, uncovered = named.changes_to(store, opened.named)
            changes |= {name: pair for name, pair in found.files.items() if name not in opened.before}
            # Of a path that both have looked at, the one that could keep it is right.
            uncovered = {
                n: why for n, why in (found.uncovered | uncovered).items() if n not in changes or why == "linked"
            }
            now = git_state.values_of(store, opened.git_before, git_state.on_disk(store))
            git = found.git | {key: [old, now[key]] for key, old in opened.git_before.items() if old != now[key]}
            step = opened.step._replace(
                ended=time.time(),
                changes=dict(sorted(changes.items())),
                git=git,
                uncovered=dict(sorted(uncovered.items())),
                is_unfinished=is_unfinished,
                gap=opened.step.gap or self.trees.problem,
            )
            doubtful = found.contested | self._changed_at_another_time(changes, ran_since)
            step = self._add_to_history(step, doubtful | self._doubtful_in_git(step, ran_since))
            if step.kept_until:
                promises.flush([store.history_path, store.folder])
            if not is_unfinished:
                self.discard()
        return step

    def _follow_spellings(self) -> None:
        """A named path that the disk now lists in another spelling is a new one, which the call has made."""
        opened = self.opened
        listed = {name: self._store.spelling_of(name) for name in opened.before.keys() | opened.claims.keys()}
        before = {listed[name]: ABSENT for name in opened.before if listed[name] not in opened.others}
        claims = {listed[name]: WRITE for name in opened.claims}
        self.opened = opened._replace(before=before | opened.before, claims=claims | opened.claims)

    def _changes_in_trees(self, stack: ExitStack) -> TreeChanges:
        """If the store cannot be written, the step stays open, and is recorded when it can be."""
        store, step = self._store, self.opened.step
        if math.isinf(self._put_off_at):
            stack.enter_context(store.checkpoint_lock())
        rivals = (each for each in self._others_running() if not each.is_confined and each.step.session != step.session)
        later = [each.marks for each in rivals if each.step.started > step.started]
        try:
            return self.trees.changes_since(self.opened.marks, self.opened.git_folders, later)
        except StateError as error:
            self.trees.problem = str(error)
            return TreeChanges({}, {}, {}, set())

    def _others_running(self) -> list[OpenStep]:
        return [each for each in open_steps.running(self._store) if each.step.id != self.opened.step.id]

    def _changed_at_another_time(self, changes: Mapping[str, object], ran_since: float) -> set[str]:
        if ran_since <= self.opened.step.started and math.isinf(self._put_off_at):
            return set()
        statuses = ((name, status_at(self._store.path_of(name))) for name in changes)
        return {name for name, status in statuses if status and not ran_since <= status.st_ctime <= self._put_off_at}

    def _doubtful_in_git(self, step: UndoStep, ran_since: float) -> set[str]:
        """The refs that were set before the call ran, or set to a new commit during a call that may never have run."""
        doubtful, may_not_have_run = set(), step.is_unfinished and self.opened.reports_its_end
        for key, (_, new) in step.git.items():
            name, item = git_state.parts_of(key)
            folder = self._store.path_of(name)
            ref = status_at(f"{folder}/{'refs/' * (item == git_state.STASH)}{item}")
            commit = status_at(f"{folder}/objects/{new[:2]}/{new[2:40]}") if may_not_have_run and new else None
            if (ref and ref.st_ctime < ran_since) or (commit and commit.st_mtime >= step.started):
                doubtful.add(key)
        return doubtful

    def _add_to_history(self, step: UndoStep, doubtful: set[str]) -> UndoStep:
        others = history.since(self._store, self.opened.history, step.started)
        earlier = next((each for each in others if each.id == step.id), None)
        is_reverted = any(step.id in (each.undoes, *each.rewinds) for each in others)
        if earlier and (not earlier.is_unfinished or is_reverted):
            if step.is_unfinished:
                return earlier
            step, earlier = step._replace(id=os.urandom(4).hex()), None
        running = self._others_running() if step.changes and not self.opened.is_confined else []
        step = attribution.own_part(
            step, self.opened, [each for each in others if each.id != step.id], running, doubtful
        )
        is_repeat = earlier and step.is_unfinished and (earlier.changes, earlier.git) == (step.changes, step.git)
        if not is_repeat and (earlier or _is_worth_recording(step)):
            history.append(self._store, step)
        return step

    def abandon(self, *, is_final: bool, is_over: bool) -> None:
        """Record a step whose end was not reported. If that `is_final`, later changes do not count as this step's."""
        step = self.finish(is_unfinished=True)
        has_begun = step.changes or step.git or abs(step.ended - step.started) > _MAY_NOT_HAVE_BEGUN_SECONDS
        if is_final and not self.opened.is_native:
            self.discard()
        elif is_final and (is_over or has_begun):
            with self._store.history_lock():
                os.rename(self._base + OPEN, self._base + SETTLED)


def _is_worth_recording(step: UndoStep) -> bool:
    """A call that left nothing to undo is recorded too if it may have lost something, so that a rewind can say so."""
    is_loss = step.gap or any(reason != "rebuilt" for reason in step.uncovered.values())
    return bool(step.changes or step.git or (not step.is_unfinished and (step.reverts or is_loss)))


def _explained(error: Exception) -> str:
    return f"{error.filename}: {describe(error)}" if isinstance(error, OSError) and error.filename else describe(error)


def _settle_abandoned(store: UndoStore, own_key: str) -> None:
    """Close the steps of killed servers. A client's own call is closed by its session, unless that has long gone."""
    if names := names_in(store.open_folder):
        settle(store, native_age_seconds=_ABANDONED_SECONDS)
    if any(name.startswith(own_key) for name in names):
        settle(store, prefix=own_key, is_over=True)
        Recording(store, own_key).discard()


def settle(
    store: UndoStore, *, is_final: bool = True, prefix: str = "", is_over: bool = False, native_age_seconds: float = 0
) -> None:
    """Record the open steps that nobody is at work on. One that cannot be recorded now is left for later."""
    keys = [key for key in open_steps.open_keys(store) if key.startswith(prefix)]
    if keys:
        # A step is created, locked and written under this lock, so none is mistaken for abandoned half way.
        with store.history_lock():
            pass
    for key in keys:
        recording = Recording(store, key)
        with suppress(AugmentError, OSError, LookupError, TypeError, ValueError):
            if recording.resume(waits=False):
                opened = recording.opened
                if not opened.is_native or abs(time.time() - opened.step.started) >= native_age_seconds:
                    recording.abandon(is_final=is_final, is_over=is_over)
        recording.release()
