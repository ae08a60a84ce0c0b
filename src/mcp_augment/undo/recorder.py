"""Records one call's undo step. A failure here never stops the call, and always gives a warning."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from mcp_augment.clients.caller import Caller
from mcp_augment.core import AugmentError, Call, Trace, describe, one_line
from mcp_augment.core.arguments import EDITING_TOOLS
from mcp_augment.core.loss import Loss
from mcp_augment.core.paths import real, resolve_parent
from mcp_augment.undo import history, open_steps, points
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.open_steps import OpenStep
from mcp_augment.undo.pruning import prune_if_due
from mcp_augment.undo.reach import DELETE, WRITE, Reach, joined, trees_for
from mcp_augment.undo.recording import Recording
from mcp_augment.undo.reports import WAY_BACK, StepReport, report_on
from mcp_augment.undo.states import NotCovered
from mcp_augment.undo.store import UndoStore
from mcp_augment.undo.trees import Trees

_MAX_SUBJECT_CHARACTERS = 300
# Between a tool's end and our look at its files, the client and the user's hooks take their time.
_REPORTING_DELAY_SECONDS = 3
_MAX_WARM_UP_ROUNDS = 40
_PAUSE_SECONDS = 0.05


class UndoRecorder:
    def __init__(self, store: UndoStore, trace: Trace, caller: Caller, key: str = "") -> None:
        """With a key, the call's end comes in another process."""
        self.store = store
        self._trace, self._caller = trace, caller
        self._is_native = bool(key)
        self._recording = Recording(store, key or trace.call_id)
        self._is_open = False
        self._resumed_at = 0.0
        self.broken_promise = ""

    @contextmanager
    def _reporting(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
            self._trace.note("warnings", f"{consequence}: {where}{describe(error)}.")

    def _warn_once(self, warning: str) -> None:
        if warning not in self._caller.warned_of:
            self._caller.warned_of.add(warning)
            self._trace.note("warnings", warning)

    def begin(
        self, calls: Sequence[Call], reaches: Sequence[Reach], clean: Callable[[str], str], promised: Sequence[Loss]
    ) -> None:
        """`reaches` are those of the calls that are no file tools. `clean` masks what is stored.

        `promised` is what a verdict has taken to be kept. If it is not, `broken_promise` says why.
        """
        store, caller, step = self.store, self._caller, None
        with self._reporting("Nothing was kept, so this call cannot be undone"):
            edits = [call for call in calls if call.tool in EDITING_TOOLS]
            files = {_path_of(call): DELETE if call.tool == "delete_file" else WRITE for call in edits}
            said = "; ".join(call.input["command"] for call in calls if call.tool == "Bash")
            # Paths have to be stored as they are in any case.
            named = ", ".join(map(store.name_of, files))
            typed = said or _powershell_in(calls[0])
            subject = one_line(clean(typed[:20_000]) if typed else named or calls[0].tool, _MAX_SUBJECT_CHARACTERS)
            is_patch = len(calls) > 1 and calls[0].tool in EDITING_TOOLS
            tool = "Bash" if said else "patch" if is_patch else one_line(calls[0].tool, 100)
            session, point = points.place_of(store.folder, caller)
            step = UndoStep(self._trace.call_id[:8], time.time(), one_line(caller.client, 60), tool, subject)
            step = step._replace(session=session, point=point)
            opened = OpenStep(
                step, self._is_native, bool(reaches), reports_its_end=self._is_native and caller.reports_ends
            )
            self._recording.begin(opened, joined([*reaches, Reach(files, (), is_confined=True, is_exact=True)]))
            self._is_open = True
            if problem := self._recording.trees.problem:
                effect = "What it did not reach cannot be undone. The next one goes on from there."
                self._warn_once(f"The checkpoint before this command is incomplete, since {problem}. {effect}")
        if step and not self._is_open:
            with suppress(OSError), store.history_lock():
                self._recording.discard()
                history.append(store, step._replace(ended=time.time(), gap="nothing could be kept"))
        if promised:
            self.broken_promise = self._keep_promise(promised)
        if self._is_native or not self._is_open:
            self._recording.release()

    def _keep_promise(self, promised: Sequence[Loss]) -> str:
        if not self._is_open:
            return "undo's store cannot be written"
        try:
            self._recording.promise(promised)
        except NotCovered as reason:
            return str(reason)
        except (AugmentError, OSError) as error:
            return f"undo's store cannot be written ({describe(error)})"
        return ""

    def withdraw(self) -> None:
        """Drop the step, since its call will not run as it is."""
        self._is_open = False
        with suppress(AugmentError, OSError), self.store.history_lock():
            self._recording.discard()
        self._recording.release()

    def resume(self) -> None:
        self._resumed_at = time.time()
        with self._reporting("This call cannot be undone"):
            self._is_open = self._recording.resume()

    def put_off_finish(self) -> bool:
        """Whether the agent need not wait for the step to be closed. `finish_later` must then follow the reply."""
        with suppress(AugmentError, OSError):
            return self._is_open and self._recording.put_off_finish()
        return False

    def finish_later(self) -> None:
        """Close the step, and leave what there is to say for the session's next event."""
        self._trace = Trace()
        remarks = self.finish().remarks(WAY_BACK) + [text for _, text in self._trace.notes()]
        with suppress(OSError):
            if remarks:
                step = self._recording.opened.step
                points.tell(self.store, step.session, " ".join([f"About `{one_line(step.subject, 60)}`:", *remarks]))

    def finish(self) -> StepReport:
        """Close the step."""
        report, recording = StepReport({}), self._recording
        with self._reporting("What this call changed was not recorded, so undo may not cover it"):
            if self._is_open:
                ran_ms = self._caller.event_fields.get("duration_ms") if self._is_native else None
                ran_since = (
                    self._resumed_at - ran_ms / 1000 - _REPORTING_DELAY_SECONDS if isinstance(ran_ms, int) else 0
                )
                step = recording.finish(ran_since=ran_since)
                report = report_on(
                    self.store, step, is_command=recording.opened.is_command, told=self._caller.warned_of
                )
                if problem := recording.trees.problem if not recording.opened.step.gap else "":
                    self._trace.note("warnings", f"Not all that this command changed was recorded, since {problem}.")
        recording.release()
        return report

    @property
    def is_incomplete(self) -> bool:
        return bool(self._recording.opened.marks and (self._recording.opened.step.gap or self._recording.trees.problem))

    def tidy(self) -> None:
        """After `finish`: the work that the call does not depend on."""
        if self._is_open:
            self._is_open = False
            with self._reporting("The undo store could not be pruned"):
                _tidy(self.store, self._recording.trees)
                prune_if_due(self.store)


def _powershell_in(call: Call) -> str:
    return str(call.input.get("command", "")) if call.tool == "PowerShell" else ""


def _path_of(call: Call) -> str:
    """The entry that a file tool changes."""
    return (resolve_parent if call.tool == "delete_file" else real)(call.input["file_path"])


def _tidy(store: UndoStore, trees: Trees) -> None:
    if trees.untidy:
        # Whoever holds the lock now will find the same work.
        with suppress(AugmentError, TimeoutError), store.checkpoint_lock(0):
            trees.tidy()


def warm_up(store: UndoStore, is_wanted: Callable[[], bool] = lambda: True) -> Trees:
    """Complete the project's checkpoint before a call needs it, in rounds between which a call can get in.

    Raises AugmentError and OSError.
    """
    trees, roots = Trees(store), trees_for(store.project, ())
    for _ in range(_MAX_WARM_UP_ROUNDS if roots else 0):
        trees = Trees(store)
        store.prepare()
        with store.checkpoint_lock():
            trees.mark(roots, [each.marks for _, each in open_steps.all_open(store)])
        time.sleep(_PAUSE_SECONDS * bool(trees.problem or trees.untidy))
        _tidy(store, trees)
        if "budget_seconds" not in trees.problem or not is_wanted():
            break
    return trees
