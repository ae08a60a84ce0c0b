"""Undo, redo and rewind from the page. Each is previewed, and then does exactly what the preview showed."""

import hashlib
from typing import NamedTuple

from mcp_augment.core import CallError, Json, describe
from mcp_augment.tools.undo import unrecorded
from mcp_augment.undo.plan import Reversal, UndoPlan, current_history, make_plan
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.rewinding import Timeline
from mcp_augment.undo.showing import diff_of, rows_of
from mcp_augment.undo.store import UndoStore
from mcp_augment.web.projects import KnownProject

_MAX_ROWS = 200
_DIFF_LINES = 2000


class Proposal(NamedTuple):
    store: UndoStore
    plan: UndoPlan
    notes: list[str]
    done: str
    """What to say once it has been carried out."""

    @property
    def plan_hash(self) -> str:
        """It changes if any of the plan's files does."""
        plan = self.plan
        return hashlib.sha256(ascii((plan.reversal.title, plan.moves, plan.git, plan.conflicts)).encode()).hexdigest()

    def preview(self) -> Json:
        conflicts = [f"{name} {why}." for name, why in self.plan.conflicts.items()]
        diff, notes = diff_of(self.store, self.plan, _DIFF_LINES), [*self.plan.notes, *self.notes]
        return {"diff": diff, "conflicts": conflicts, "notes": notes, "plan_hash": self.plan_hash}

    def carry_out(self, plan_hash: object) -> Json:
        """Do what the preview with this hash showed, overwriting the conflicts that it named."""
        if plan_hash != self.plan_hash:
            raise CallError("Nothing was changed, since the files changed after the diff was shown. Look at it again.")
        return {"message": self.done, "id": apply_plan(self.store, self.plan, "page").id}


def undo(known: KnownProject, step_id: str) -> Proposal:
    store = known.store()
    history = current_history(store)
    step = history.choose(step_id)
    done = "Redone: the agent's changes are back." if known.origin_of(step)[1] else "Undone."
    return Proposal(store, make_plan(store, history, Reversal.of(step)), [], done)


def rewind(known: KnownProject, point_id: str, name: str) -> Proposal:
    """With a name, of that file alone."""
    store, names = known.store(), [name] if name else []
    history = current_history(store)
    timeline = Timeline(store, history)
    point = timeline.choose(point_id)
    reversal = timeline.reversal(point, names)
    if not reversal.rewinds:
        raise CallError(f"{name or 'All that followed this prompt'} has been taken back already.")
    notes = [*timeline.warnings(point), *unrecorded(store, history, point.time)]
    if later := timeline.later_changes(point, reversal):
        notes.insert(0, f"This also takes back what followed, in this session: {later}.")
    done = f"Restored {name} to how it was before this prompt." if name else "Rewound to before this prompt."
    return Proposal(store, make_plan(store, history, reversal), notes, done)


def undo_history(store: UndoStore) -> Json:
    try:
        history = current_history(store)
    except OSError as error:
        return {"steps": [], "total": 0, "notices": [f"{store.folder} cannot be read: {describe(error)}."]}
    return {"steps": rows_of(history)[:_MAX_ROWS], "total": len(history.steps), "notices": history.notices()}
