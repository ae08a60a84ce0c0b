"""Chooses the steps that a rewind takes back: one session's, from a point on."""

from collections.abc import Sequence

from mcp_augment.core import CallError, name_some, one_line
from mcp_augment.undo import open_steps, points
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.plan import Reversal
from mcp_augment.undo.points import Point
from mcp_augment.undo.states import blob_of, is_under
from mcp_augment.undo.store import UndoStore


class Timeline:
    """The points, and what is left to take back of the steps that followed each."""

    def __init__(self, store: UndoStore, recorded: History) -> None:
        """Raises OSError."""
        self._store, self._recorded = store, recorded
        self._steps = points.with_steps(points.prompts(store), recorded.records)
        self._undone = recorded.undone()
        self._order = {step.id: at for at, step in enumerate(recorded.records)}
        self._rewinds = [step for step in recorded.steps if step.rewinds and step.id not in self._undone]

    def newest_first(self) -> list[Point]:
        return sorted(self._steps, key=lambda point: point.time)[::-1]

    def standing(self, point: Point) -> list[UndoStep]:
        """A point's own steps, less what has been taken back."""
        own = {step.id for step in self._steps[point]}
        return [
            self._rest_of(step) for step in self._steps[point] if step.id not in self._undone and step.undoes not in own
        ]

    def was_taken_back(self, point: Point) -> bool:
        return any(step.id in self._undone for step in self._steps[point])

    def _rest_of(self, step: UndoStep) -> UndoStep:
        for rewind in (each for each in self._rewinds if step.id in each.rewinds):
            # A rewind that was cut short has done the files that it wrote. It may have merged them.
            written = {name for name, (_, new) in rewind.changes.items() if blob_of(new)}
            done = (
                written if rewind.is_unfinished else {n for n in step.changes if is_under(n, rewind.rewinds[step.id])}
            )
            step = _only(step, [name for name in step.changes if name not in done])
        return step

    def choose(self, wanted: str | None, names: Sequence[str] = ()) -> Point:
        """The point with this id, or else the latest with a change that still stands. Raises CallError."""
        if wanted:
            start = wanted.strip().lower()
            found = [point for point in self._steps if start and point.id.startswith(start)]
            if len(found) == 1:
                return found[0]
            problem = "more than one point starts with" if found else "there is no point"
            hint = "`mcp-augment rewind --list` shows the ids, and paths go after `--`"
            raise CallError(f"{problem} '{one_line(wanted, 40)}'; {hint}")
        if not (latest := self.latest(names)):
            what = (
                f"no prompt has changed {name_some(names)}"
                if names
                else "no prompt has changed anything that still stands"
            )
            raise CallError(" ".join([f"there is nothing to rewind: {what}.", *self._recorded.notices()]).rstrip("."))
        return latest

    def latest(self, names: Sequence[str] = ()) -> Point | None:
        steps = ((point, _limited(step, names)) for point in self._steps for step in self.standing(point))
        ranked = [(step.is_sure, self._order[step.id], point) for point, step in steps if step.changes or step.git]
        return max(ranked)[2] if ranked else None

    def _from(self, point: Point) -> list[Point]:
        own = [each for each in self._steps if each.session == point.session]
        return own[own.index(point) :]

    def reversal(self, point: Point, names: Sequence[str] = (), *, is_forced: bool = False) -> Reversal:
        """With `names`, only those files and folders are taken back, and git's state stays."""
        steps = [step for each in self._from(point) for step in self.standing(each)]
        # An undo by the agent itself and the step that it undid cancel out.
        own = {step.id for each in self._from(point) for step in self._steps[each]}
        steps = [_limited(step, names) for step in steps if step.undoes not in own]
        steps = _in_order_of_effect(sorted(steps, key=lambda step: self._order[step.id]))
        rewinds = {step.id: list(names) for step in steps if step.changes or step.git}
        return Reversal(title_of(point), steps, is_forced, rewinds)

    def later_changes(self, point: Point, reversal: Reversal) -> str:
        """The prompts after this one whose changes the reversal takes back too, in words."""
        later = (each for each in self._from(point)[1:] if any(s.id in reversal.rewinds for s in self._steps[each]))
        return name_some(f'"{one_line(each.prompt, 60)}"' if each.prompt else "a burst of calls" for each in later)

    def warnings(self, point: Point) -> list[str]:
        busy = [each.step for each in open_steps.running(self._store) if each.step.session == point.session]
        calls = name_some(f"{step.tool}: {one_line(step.subject, 60)}" for step in busy)
        texts = [f"That agent may still be in the middle of a call ({calls}). Stop it first, or it may change more."]
        is_cut = any(each.is_cut for each in self._from(point))
        return (
            texts * bool(busy)
            + ["The earliest steps from this point on have been pruned, and their changes stay."] * is_cut
        )


def title_of(point: Point) -> str:
    since = f'the prompt "{one_line(point.prompt, 80)}"' if point.prompt else "a burst of calls"
    return f"to before {since} ({point.id}, {point.client})"


def _only(step: UndoStep, names: Sequence[str]) -> UndoStep:
    changes = {name: step.changes[name] for name in names}
    return step._replace(changes=changes, unsure=[name for name in step.unsure if name in changes or name in step.git])


def _limited(step: UndoStep, names: Sequence[str]) -> UndoStep:
    if not names:
        return step
    uncovered = {
        name: why
        for name, why in step.uncovered.items()
        if is_under(name, names) or any(is_under(n, [name]) for n in names)
    }
    return _only(step._replace(git={}, uncovered=uncovered), [name for name in step.changes if is_under(name, names)])


def _in_order_of_effect(steps: list[UndoStep]) -> list[UndoStep]:
    """A long call comes before the shorter ones that changed its files after it did, although it ended later."""
    ordered: list[UndoStep] = []
    for step in steps:
        above = (at for at, each in enumerate(ordered) if each.id in step.under)
        ordered.insert(next(above, len(ordered)) if step.under else len(ordered), step)
    return ordered
