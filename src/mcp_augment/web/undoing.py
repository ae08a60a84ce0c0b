"""The undo history, as the page shows it."""

import hashlib

from mcp_augment.core import CallError, Json, describe
from mcp_augment.undo.plan import UndoPlan, current_history, make_plan
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.showing import diff_of, rows_of
from mcp_augment.undo.store import UndoStore

_MAX_ROWS = 200
_DIFF_LINES = 2000


def listing(store: UndoStore) -> Json:
    try:
        history = current_history(store)
    except OSError as error:
        # The page's other views must not go down with this one.
        return {"steps": [], "total": 0, "notices": [f"{store.folder} cannot be read: {describe(error)}."]}
    return {"steps": rows_of(history)[:_MAX_ROWS], "total": len(history.steps), "notices": history.notices()}


def _plan(store: UndoStore, step_id: str) -> tuple[UndoPlan, str]:
    """A plan, and a hash of it that changes if any of its files does."""
    history = current_history(store)
    plan = make_plan(store, history, history.choose(step_id))
    return plan, hashlib.sha256(ascii((plan.step.id, plan.moves, plan.conflicts)).encode()).hexdigest()


def preview(store: UndoStore, step_id: str) -> Json:
    plan, plan_hash = _plan(store, step_id)
    conflicts = [f"{name} {why}." for name, why in plan.conflicts.items()]
    return {
        "diff": diff_of(store, plan, _DIFF_LINES),
        "conflicts": conflicts,
        "notes": plan.notes,
        "plan_hash": plan_hash,
    }


def undo(store: UndoStore, step_id: str, plan_hash: str) -> Json:
    """Do what the preview with this hash showed, overwriting the conflicts that it named."""
    plan, current = _plan(store, step_id)
    if plan_hash != current:
        raise CallError("Nothing was changed, since the files changed after the diff was shown. Look at it again.")
    return {"message": f"Undone. To redo it, undo {apply_plan(store, plan, 'page').id}."}
