"""The steps that can be undone, one JSON object a line."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcp_augment.core import CallError, one_line
from mcp_augment.undo import states
from mcp_augment.undo.store import BLOCK_BYTES, FORMAT, UndoStore


class UndoStep(NamedTuple):
    """What one call, or one undo, did to the project."""

    id: str
    started: float
    client: str
    tool: str
    subject: str
    ended: float = 0
    changes: dict[str, list[str]] = {}  # noqa: RUF012
    """For each path from the project root, its state before and after."""
    uncovered: dict[str, str] = {}  # noqa: RUF012
    """The paths that it changed and that cannot be restored, each with its reason: a key of `states.REASONS`."""
    undoes: str = ""
    is_unfinished: bool = False
    """The call's end was never reported, so `changes` may include changes that were made after it."""
    overlaps: Sequence[str] = ()
    """The commands that ran at the same time."""
    under: Sequence[str] = ()
    """The ids of steps to undo before this one: they ended sooner, yet changed one of its files after it did."""

    def deleted(self) -> list[str]:
        """The files that are gone, except those that were only renamed or moved."""
        blobs = {name: (states.blob_of(old), states.blob_of(new)) for name, (old, new) in self.changes.items()}
        arrived = Counter(new for old, new in blobs.values() if new != old)
        gone = []
        for name, (old, new) in blobs.items():
            if old and not new and self.changes[name][1] != states.UNKNOWN:
                arrived[old] -= 1
                gone += [name] * (arrived[old] < 0)
        return gone

    def summary(self) -> str:
        """As in `2 deleted, 1 created`. Folders count only when no file changed."""
        files = [pair for pair in self.changes.values() if any(map(states.blob_of, pair))]
        pairs = files or self.changes.values()
        kinds = ["created" if not old else "changed" if new else "deleted" for old, new in pairs]
        counts = (f"{kinds.count(kind):,} {kind}" for kind in ("deleted", "changed", "created") if kind in kinds)
        return ", ".join(counts) or "nothing changed"


class History(NamedTuple):
    steps: list[UndoStep]
    """Oldest first."""
    damaged_lines: int = 0
    newer_lines: int = 0

    def undone(self) -> set[str]:
        """The steps that an undo has reverted, unless that undo was itself undone."""
        found: set[str] = set()
        for step in reversed(self.steps):
            if step.undoes and not step.is_unfinished and step.id not in found:
                found.add(step.undoes)
        return found

    def choose(self, wanted: str | None) -> UndoStep:
        """The step with this id, else the last call that has not been undone. Raises CallError."""
        if wanted:
            if found := [step for step in self.steps if step.id == wanted.strip()]:
                return found[0]
            raise CallError(f"there is no step '{one_line(wanted, 40)}' to undo; list the history to see the ids")
        undone = self.undone()
        standing = {step.id: step for step in self.steps if not step.undoes and step.id not in undone}
        if not standing:
            raise CallError("there is nothing to undo" + "".join(f". {text}" for text in self.notices()).rstrip("."))
        step = standing.popitem()[1]
        while above := [each for each in step.under if each in standing]:
            step = standing.pop(above[-1])
        return step

    def notices(self) -> list[str]:
        counts = {"damaged": self.damaged_lines, "from a newer mcp-augment": self.newer_lines}
        return [f"Lines of the history that are {why} were passed over: {n}." for why, n in counts.items() if n]


def line_of(step: UndoStep) -> bytes:
    # The newline comes first too, so that a line that a full disk cut short cannot spoil the next.
    return b"\n%b\n" % json.dumps({"version": FORMAT, **step._asdict()}).encode()


def append(store: UndoStore, step: UndoStep) -> None:
    """Add a step, or replace the one with its id. The caller holds the history lock. Raises OSError."""
    line = line_of(step)
    with open(os.open(store.history_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.write(line)
    store.added_blocks += len(line) // BLOCK_BYTES


def position(store: UndoStore) -> list[int]:
    """The history file's inode and size, from which `since` can read on."""
    return states.stamp_of(states.status_at(store.history_path))[:2]


def since(store: UndoStore, earlier: list[int], started: float) -> list[UndoStep]:
    """The steps that were added after a position was taken."""
    now = position(store)
    if now == earlier:
        return []
    is_same_file = now[:1] == earlier[:1] and now > earlier
    return [step for step in read(store, earlier[1] if is_same_file else 0).steps if step.ended >= started]


def read(store: UndoStore, offset: int = 0) -> History:
    """Raises OSError."""
    try:
        with open(store.history_path, "rb") as file:
            file.seek(offset)
            return _parse(line for line in file if line.strip())
    except FileNotFoundError:
        return History([])


def _parse(lines: Iterable[bytes]) -> History:
    steps: dict[str, UndoStep] = {}
    damaged = newer = 0
    for line in lines:
        try:
            record = json.loads(line)
            if record.pop("version") > FORMAT:
                newer += 1
                continue
            step = _checked(UndoStep(**record))
        except (ValueError, LookupError, TypeError, AttributeError):
            damaged += 1
            continue
        steps.pop(step.id, None)
        if step.changes or step.undoes:
            steps[step.id] = step
    return History(list(steps.values()), damaged, newer)


def _checked(step: UndoStep) -> UndoStep:
    """Raises ValueError for a step that could lead an undo out of the project or the store."""
    is_state = re.compile(states.PATTERN).fullmatch
    for name, (old, new) in step.changes.items():
        if "\0" in name or {"", ".", ".."} & set(name.split("/")) or not (is_state(old) and is_state(new)):
            raise ValueError(name)
    return step._replace(id=str(step.id), started=float(step.started), ended=float(step.ended))
