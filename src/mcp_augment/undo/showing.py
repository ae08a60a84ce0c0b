"""The history and a plan, as a person or an agent reads them."""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from mcp_augment.core import Json, StateError, counted, one_line
from mcp_augment.core.diffs import unified
from mcp_augment.undo import copies, files
from mcp_augment.undo.git_state import INDEX, STASH, describe_item, parts_of
from mcp_augment.undo.history import History, UndoStep
from mcp_augment.undo.plan import PathRestore, UndoPlan
from mcp_augment.undo.states import (
    UNKNOWN,
    NotCovered,
    blob_of,
    in_git_folder,
    is_folder,
    is_link,
    is_objects,
    mode_of,
    size_of,
)
from mcp_augment.undo.store import UndoStore

_MAX_COMPARED_BYTES = 1_000_000
_LINES_A_FILE, _LEAST_LINES_A_FILE = 200, 20


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def summary_of(steps: Sequence[UndoStep]) -> str:
    return together(steps).summary()


def together(steps: Sequence[UndoStep]) -> UndoStep:
    """What several steps did, as one."""
    changes: dict[str, list[str]] = {}
    git: dict[str, list[str]] = {}
    for step in steps:
        for whole, own in ((changes, step.changes), (git, step.git)):
            whole |= {name: [whole.get(name, pair)[0], pair[1]] for name, pair in own.items()}
    changes, git = ({name: pair for name, pair in each.items() if pair[0] != pair[1]} for each in (changes, git))
    uncovered = {name: reason for step in steps for name, reason in step.uncovered.items()}
    return UndoStep("", 0, "", "", "", changes=changes, git=git, uncovered=uncovered)


def rows_of(recorded: History) -> list[Json]:
    """The history as it is listed, newest first."""
    undone = recorded.undone()
    return [
        {
            "id": step.id,
            "time": local_time(step.started),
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
    moves = _without_insides_of_repositories(plan.moves)
    lines = _describe_git(plan, clean) + [_describe_move(move, plan) for move in moves[:max_lines]]
    lines += [f"[... {counted(len(moves) - max_lines, 'more path')}]"] * (len(moves) > max_lines)
    differing = [move for move in moves if blob_of(move.now) != blob_of(move.wanted) and not in_git_folder(move.name)]
    share = max(min(_LINES_A_FILE, max_lines // max(len(differing), 1)), _LEAST_LINES_A_FILE)
    for shown, move in enumerate(differing):
        if len(lines) >= max_lines:
            return "\n".join([*lines, f"[... the diff of {counted(len(differing) - shown, 'more file')} is left out]"])
        text = _file_diff(store, move, share, clean)
        lines += ["", f"=== {move.name}", *text.split("\n")] if text else []
    return "\n".join(lines)


def _without_insides_of_repositories(moves: Sequence[PathRestore]) -> list[PathRestore]:
    """A git folder that is restored or removed whole is one line."""
    whole = tuple(f"{move.name}/" for move in moves if os.path.basename(move.name) == ".git")
    return [move for move in moves if not move.name.startswith(whole)]


def _describe_git(plan: UndoPlan, clean: Callable[[str], str]) -> list[str]:
    lines, index_counts = [], Counter(describe_item(key) for key in plan.git if parts_of(key)[1].startswith(INDEX))
    for key, pair in plan.git.items():
        what, item = describe_item(key), parts_of(key)[1]
        now, wanted = (value.removeprefix("ref: refs/heads/") if " " in value else value[:10] for value in pair)
        if item == STASH:
            were, are = (
                {line.partition(" ")[0]: line.partition("\t")[2] for line in v.split("\n") if line} for v in pair
            )
            lines += [f"drop from {what}: {clean(text)}" for commit, text in were.items() if commit not in are]
            lines += [f"restore to {what}: {clean(text)}" for commit, text in are.items() if commit not in were]
        elif not item.startswith(INDEX):
            lines.append(
                f"move {what} from {now} to {wanted}"
                if now and wanted
                else f"restore {what} at {wanted}"
                if wanted
                else f"delete {what}, now at {now}"
            )
    return lines + [f"revert {counted(count, 'path')} in {what}" for what, count in index_counts.items()]


def _describe_move(move: PathRestore, plan: UndoPlan) -> str:
    name = move.name.replace("\n", "\\n") + "/" * is_folder(move.wanted or move.now)
    name += " (a conflict)" * (move.name in plan.conflicts)
    if is_objects(move.wanted):
        return f"put back the commits that are missing from {name}"
    if not move.wanted:
        return f"remove {name}"
    modes = mode_of(move.now), mode_of(move.wanted)
    is_chmod = stat.S_IFMT(modes[0]) == stat.S_IFMT(modes[1]) and modes[0] != modes[1]
    detail = f" (mode {stat.S_IMODE(modes[0]):o} to {stat.S_IMODE(modes[1]):o})" if is_chmod else ""
    return f"{'revert' if move.now else 'restore'} {name}{' (a symlink)' * is_link(move.wanted)}{detail}"


def change_diff(store: UndoStore, name: str, old: str, new: str, max_lines: int) -> str:
    """From one recorded state of a file to another. Raises OSError."""
    is_secret = files.is_secret_file(store, name)
    copies.fetch(store, {blob: is_secret for blob in map(blob_of, (old, new)) if blob})
    # What a call leaves is copied only once something is about to replace it.
    if blob_of(new) and not copies.is_present(store, blob_of(new)):
        with suppress(NotCovered):
            files.state_of(store, name, keeps=True)
    return _file_diff(store, PathRestore(name, old, new), max_lines, str, is_on_disk=False)


def _file_diff(
    store: UndoStore, move: PathRestore, max_lines: int, clean: Callable[[str], str], *, is_on_disk: bool = True
) -> str:
    if files.is_secret_file(store, move.name, move.now, move.wanted):
        return "[a secret file, which is not shown]"
    sizes = f"{size_of(move.now):,} bytes to {size_of(move.wanted):,}"
    if move.now == UNKNOWN or max(size_of(move.now), size_of(move.wanted)) > _MAX_COMPARED_BYTES:
        return "[too large to compare]"
    try:
        now, wanted = _on_disk(store, move) if is_on_disk else _kept(store, move.now), _kept(store, move.wanted)
    except (NotCovered, StateError):
        return "[cannot be compared]"
    if b"\0" in now or b"\0" in wanted:
        return f"[binary, {sizes}]"
    # Masking comes before the cut, so that a cut cannot leave half a token unrecognised.
    before, after = (clean(side.decode("utf-8", "replace")) for side in (now, wanted))
    return unified(before, after, max_lines) or f"[{sizes}]"


def _on_disk(store: UndoStore, move: PathRestore) -> bytes:
    status = store.status_of(move.name) if blob_of(move.now) else None
    return files.read(store.path_of(move.name), status.st_mode) if status else b""


def _kept(store: UndoStore, state: str) -> bytes:
    return copies.load(store, blob_of(state)) if blob_of(state) else b""
