"""What the agent is told after a call: which of the person's files it deleted or emptied, and what is not covered."""

from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.core import Json, counted, name_some
from mcp_augment.undo import authorship, copies
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.states import blob_of, describe_uncovered
from mcp_augment.undo.store import UndoStore

WAY_BACK = "safe_undo with id {0} brings {1} back, and so does the user's `mcp-augment undo {0}`"
_MAX_NAMED = 20
_MAX_READ_BACK = 200


class StepReport(NamedTuple):
    keys: Json
    """For the result of one of our tools."""
    deleted: Sequence[str] = ()
    emptied: Sequence[str] = ()
    """These two leave out the files that this session had made itself."""
    uncovered: Sequence[str] = ()
    """In words, and without what this session has been told before."""

    def remarks(self, undo_advice: str) -> list[str]:
        """`undo_advice` is given the step's id, and `it` or `them`."""
        losses = [
            f"{verb} {_listed(names)}"
            for verb, names in (("deleted", self.deleted), ("emptied", self.emptied))
            if names
        ]
        lines = [f"This command {'; and '.join(losses)}."] if losses else []
        if losses and "undo_id" in self.keys:
            pronoun = "it" if len(self.deleted) + len(self.emptied) == 1 else "them"
            lines[0] += f" If that was not meant, {undo_advice.format(self.keys['undo_id'], pronoun)}."
        return lines + [f"Undo does not cover {name_some(self.uncovered)}."] * bool(self.uncovered)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return f"{counted(len(names), 'file')}: {', '.join(names[:_MAX_NAMED])}{more}"


def report_on(store: UndoStore, step: UndoStep, *, is_command: bool, told: set[str]) -> StepReport:
    """`told` is what the session has been warned of, and grows. Raises OSError."""
    deleted, emptied = (step.deleted(), step.emptied()) if is_command else ([], [])
    keys: Json = {"deleted_files": deleted[:_MAX_NAMED], "deleted_count": len(deleted)} if deleted else {}
    keys |= {"emptied_files": emptied[:_MAX_NAMED]} if emptied else {}
    lost = {name: why for name, why in step.uncovered.items() if why != "rebuilt"}
    if deleted or emptied:
        damaged = _without_a_copy(store, step, [*deleted, *emptied])
        keys |= {} if damaged else {"undo_id": step.id}
        lost |= dict.fromkeys(damaged, "damaged")
        own = authorship.created_by_its_session(store, step)
        deleted, emptied = ([name for name in names if name not in own] for names in (deleted, emptied))
    keys |= {"not_undoable": name_some(describe_uncovered(lost))} if lost else {}
    news = [text for text in describe_uncovered(lost) if f"undo {text}" not in told]
    told.update(f"undo {text}" for text in news[:_MAX_NAMED])
    return StepReport(keys, deleted, emptied, news)


def _without_a_copy(store: UndoStore, step: UndoStep, names: Sequence[str]) -> list[str]:
    """The way back is offered only if there is one. So the first copies are read back, and the rest looked for."""
    blobs = {name: blob for name in names if (blob := blob_of(step.changes[name][0]))}
    checks = (copies.is_whole if at < _MAX_READ_BACK else copies.is_present for at in range(len(blobs)))
    missing = {blob for blob, check in zip(blobs.values(), checks, strict=True) if not check(store, blob)}
    for _, found in copies.in_mirrors(store, missing):
        missing = missing - found.keys()
    return [name for name, blob in blobs.items() if blob in missing]
