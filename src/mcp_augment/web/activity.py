"""What has happened, as the page shows it: the audit log, and the undo history with its preview and its action."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from mcp_augment.audit.reading import Log
from mcp_augment.audit.records import OBSERVED, Filter
from mcp_augment.core import CallError, Json, Project, describe
from mcp_augment.shell.steps import find_steps
from mcp_augment.undo.plan import Reversal, UndoPlan, current_history, make_plan
from mcp_augment.undo.restoring import apply_plan
from mcp_augment.undo.showing import diff_of, rows_of
from mcp_augment.undo.store import UndoStore

_MAX_RECORDS_READ = 5000
_MAX_ROWS = 200
_MAX_STEPS = 50
_DIFF_LINES = 2000


def activity(project: Project, filters: Mapping[str, str]) -> Json:
    """The newest records that pass the filters, and each guard's count of findings over all that pass."""
    scope = Filter("" if filters.get("projects") == "all" else project.root)
    with Log(project) as log:
        in_scope = list(filter(scope.passes, islice(log.newest_first(), _MAX_RECORDS_READ)))
    client, verdict, guard = (frozenset([filters.get(key, "")]) - {""} for key in ("client", "verdict", "guard"))
    wanted = Filter(clients=frozenset(map(str.lower, client)), verdicts=verdict, guards=guard)
    text = filters.get("text", "").lower()
    records = [record for record in in_scope if wanted.passes(record) and text in _words_of(record)]
    counts = Counter(pair for record in records for pair in _guards_of(record))
    return {
        "records": records[:_MAX_ROWS],
        "total": len(records),
        "counts": [{"guard": name, "verdict": kind, "count": count} for (name, kind), count in counts.most_common()],
        "clients": sorted({str(record.get("client")) for record in in_scope}),
        "guards": sorted({guard for record in in_scope for guard, _ in _guards_of(record)}),
    }


def _guards_of(record: Json) -> set[tuple[str, str]]:
    return {(f["guard"], OBSERVED if f.get("observed") else f["verdict"]) for f in record.get("findings", [])}


def _words_of(record: Json) -> str:
    return " ".join(map(str, (record["tool"], *record["input"].values(), record.get("reason", "")))).lower()


def steps_of(command: str, cwd: str, project: Project) -> list[str]:
    """The steps of a logged command. The command is parsed again, so that the log need not store them."""
    found = find_steps(command, cwd, {"HOME": project.home})
    lines = []
    for step in found.all[:_MAX_STEPS]:
        notes = [f"in {step.cwd}"] * (step.cwd != cwd) + ([f"via {step.parent.program}"] if step.parent else [])
        text = " ".join(step.argv) or step.source
        lines.append(found.unknowns.show(text + "".join(f"   ({note})" for note in notes)))
    return lines + [f"and {len(found.all) - _MAX_STEPS} more"] * (len(found.all) > _MAX_STEPS)


def undo_history(store: UndoStore) -> Json:
    try:
        history = current_history(store)
    except OSError as error:
        # The page's other views must not go down with this one.
        return {"steps": [], "total": 0, "notices": [f"{store.folder} cannot be read: {describe(error)}."]}
    return {"steps": rows_of(history)[:_MAX_ROWS], "total": len(history.steps), "notices": history.notices()}


def _plan(store: UndoStore, step_id: str) -> tuple[UndoPlan, str]:
    """A plan, and a hash of it that changes if any of its files does."""
    history = current_history(store)
    plan = make_plan(store, history, Reversal.of(history.choose(step_id)))
    return plan, hashlib.sha256(ascii((plan.reversal.title, plan.moves, plan.git, plan.conflicts)).encode()).hexdigest()


def preview_undo(store: UndoStore, step_id: str) -> Json:
    plan, plan_hash = _plan(store, step_id)
    conflicts = [f"{name} {why}." for name, why in plan.conflicts.items()]
    diff = diff_of(store, plan, _DIFF_LINES)
    return {"diff": diff, "conflicts": conflicts, "notes": plan.notes, "plan_hash": plan_hash}


def undo(store: UndoStore, step_id: str, plan_hash: str) -> Json:
    """Do what the preview with this hash showed, overwriting the conflicts that it named."""
    plan, current = _plan(store, step_id)
    if plan_hash != current:
        raise CallError("Nothing was changed, since the files changed after the diff was shown. Look at it again.")
    return {"message": f"Undone. To redo it, undo {apply_plan(store, plan, 'page').id}."}
