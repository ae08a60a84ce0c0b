"""Removes copies on request: those of one path, or all of a project's."""

import json
import os
import shutil

from mcp_augment.core import StateError
from mcp_augment.system.storage import locked, replace_file
from mcp_augment.undo import checkpoint as checkpoints
from mcp_augment.undo import history, open_steps
from mcp_augment.undo.checkpoint import LATE, PENDING, Row
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.pruning import prune_one
from mcp_augment.undo.recording import settle
from mcp_augment.undo.states import is_under
from mcp_augment.undo.store import UndoStore


def forget_all(store: UndoStore) -> None:
    """Raises OSError."""
    if os.path.isdir(store.folder):
        store.prepare()
        with locked(store.folder), store.checkpoint_lock(), store.history_lock():
            shutil.rmtree(store.folder)


def forget(store: UndoStore, name: str) -> int:
    """Forget a file, or all that is in a folder. Gives the number of files. Raises StateError and OSError."""
    if not os.path.isdir(store.folder):
        return 0
    store.prepare()
    settle(store, is_final=False)
    with locked(store.folder), store.checkpoint_lock(), store.history_lock():
        recorded = history.read(store)
        if recorded.newer_lines:
            raise StateError("a newer mcp-augment has written to the history; use that one, or forget everything")
        found = {each for step in recorded.records for each in step.changes if is_under(each, [name])}
        replace_file(store.history_path, b"".join(history.line_of(_without(step, name)) for step in recorded.records))
        for path in checkpoints.all_paths(store):
            with checkpoints.opened(path) as checkpoint:
                known = {*(row.name for row in checkpoint.files()), *(each for each, _ in checkpoint.journal())}
                own = {each: store.name_of(f"{checkpoint.root}/{each}") for each in known if each}
                own = {each: step_name for each, step_name in own.items() if is_under(step_name, [name])}
                checkpoint.put([Row(row.name, LATE, PENDING) for row in checkpoint.files() if row.name in own])
                checkpoint.blank_in_journal(own, LATE)
                found.update(own.values())
        for path, opened in list(open_steps.all_open(store)):
            before = {each: state for each, state in opened.before.items() if not is_under(each, [name])}
            if before != opened.before:
                # In place, since the call that is running holds its lock on this very file.
                with open(path, "w", encoding="ascii") as file:
                    json.dump(opened._replace(before=before).as_record(), file)
    prune_one(store, store.max_bytes, waits=True)
    return len(found)


def _without(step: UndoStep, name: str) -> UndoStep:
    changes = {each: pair for each, pair in step.changes.items() if not is_under(each, [name])}
    uncovered = step.uncovered | ({name: "forgotten"} if len(changes) < len(step.changes) else {})
    return step._replace(
        changes=changes,
        unsure=[each for each in step.unsure if each in changes or each in step.git],
        uncovered=uncovered,
    )
