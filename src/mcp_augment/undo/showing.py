"""The history and a plan, as a person or an agent reads them."""

import stat
import time
from collections.abc import Callable

from mcp_augment.core import Json, StateError, counted, one_line
from mcp_augment.core.diffs import unified
from mcp_augment.undo.history import History
from mcp_augment.undo.plan import PathRestore, UndoPlan
from mcp_augment.undo.states import UNKNOWN, NotCovered, blob_of, is_folder, is_link, mode_of, size_of
from mcp_augment.undo.store import UndoStore

_MAX_COMPARED_BYTES = 1_000_000
_LINES_A_FILE, _LEAST_LINES_A_FILE = 200, 20


def rows_of(recorded: History) -> list[Json]:
    """The history as it is listed, newest first."""
    undone = recorded.undone()
    return [
        {
            "id": step.id,
            "time": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(step.started)),
            "client": step.client,
            "tool": step.tool,
            "subject": step.subject,
            "summary": step.summary(),
            "state": "undone" if step.id in undone else "unfinished" if step.is_unfinished else "",
        }
        for step in reversed(recorded.steps)
    ]


def line_for(row: Json) -> str:
    outcome = ", ".join(filter(None, (row["summary"], row["state"])))
    return f"{row['id']}  {row['time']}  {row['client']}  {row['tool']}  {one_line(row['subject'], 60)}  [{outcome}]"


def diff_of(store: UndoStore, plan: UndoPlan, max_lines: int, clean: Callable[[str], str] = str) -> str:
    """From the project as it is to the project as it would be. Every path is named before any diff is."""
    lines = [_describe_move(move) for move in plan.moves[:max_lines]]
    lines += [f"[... {counted(len(plan.moves) - max_lines, 'more path')}]"] * (len(plan.moves) > max_lines)
    differing = [move for move in plan.moves if blob_of(move.now) != blob_of(move.wanted)]
    share = max(min(_LINES_A_FILE, max_lines // max(len(differing), 1)), _LEAST_LINES_A_FILE)
    for shown, move in enumerate(differing):
        if len(lines) >= max_lines:
            return "\n".join([*lines, f"[... the diff of {counted(len(differing) - shown, 'more file')} is left out]"])
        text = _file_diff(store, move, share, clean)
        lines += ["", f"=== {move.name}", *text.split("\n")] if text else []
    return "\n".join(lines)


def _describe_move(move: PathRestore) -> str:
    name = move.name + "/" * is_folder(move.wanted or move.now)
    if not move.wanted:
        return f"remove {name}"
    modes = mode_of(move.now), mode_of(move.wanted)
    is_chmod = stat.S_IFMT(modes[0]) == stat.S_IFMT(modes[1]) and modes[0] != modes[1]
    detail = f" (mode {stat.S_IMODE(modes[0]):o} to {stat.S_IMODE(modes[1]):o})" if is_chmod else ""
    return f"{'revert' if move.now else 'restore'} {name}{' (a symlink)' * is_link(move.wanted)}{detail}"


def _file_diff(store: UndoStore, move: PathRestore, max_lines: int, clean: Callable[[str], str]) -> str:
    sizes = f"{size_of(move.now):,} bytes to {size_of(move.wanted):,}"
    if move.now == UNKNOWN or max(size_of(move.now), size_of(move.wanted)) > _MAX_COMPARED_BYTES:
        return "[too large to compare]"
    try:
        status = store.status_of(move.name) if blob_of(move.now) else None
        now = store.read(move.name, status) if status else b""
        wanted = store.load(blob_of(move.wanted)) if blob_of(move.wanted) else b""
    except (NotCovered, StateError):
        return "[cannot be compared]"
    if b"\0" in now or b"\0" in wanted:
        return f"[binary, {sizes}]"
    # Masking comes before the cut, so that a cut cannot leave half a token unrecognised.
    before, after = (clean(side.decode("utf-8", "replace")) for side in (now, wanted))
    return unified(before, after, max_lines) or f"[{sizes}]"
