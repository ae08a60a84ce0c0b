"""The steps that can be undone, one JSON object a line."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcp_augment.core import CallError, name_some, one_line
from mcp_augment.undo import git_state, states
from mcp_augment.undo.states import ROOT, Changes, blob_of, in_git_folder
from mcp_augment.undo.store import BLOCK_BYTES, FORMAT, UndoStore

_GIT_ITEM = re.compile(r"HEAD|stash|index/[^\0]+|refs/(heads|tags)/[^\0 \n]+")


class UndoStep(NamedTuple):
    """What one call, one undo or one rewind did."""

    id: str
    started: float
    client: str
    tool: str
    subject: str
    ended: float = 0
    changes: Changes = {}  # noqa: RUF012
    uncovered: dict[str, str] = {}  # noqa: RUF012
    """The paths that it changed and that cannot be restored, each with its reason: a key of `states.REASONS`."""
    undoes: str = ""
    is_unfinished: bool = False
    """The call's end was never reported, so `changes` may include changes that were made after it."""
    overlaps: Sequence[str] = ()
    """The commands that ran at the same time."""
    under: Sequence[str] = ()
    """The ids of steps to undo before this one: they ended sooner, yet changed one of its files after it did."""
    session: str = ""
    """Our name for the client, a space, and the id of its session."""
    point: str = ""
    """The id of the prompt that it followed."""
    git: Changes = {}  # noqa: RUF012
    """Each of git's facts that it changed, as `git_state.py` describes them, before and after."""
    unsure: Sequence[str] = ()
    """The keys of `changes` and `git` that someone else may have changed. Only a forced undo takes those back."""
    rewinds: dict[str, list[str]] = {}  # noqa: RUF012
    """The id of each step that it took back, with the names that it was limited to, if it was."""
    gap: str = ""
    """Why some of what the call changed may be missing here."""
    kept_until: float = 0
    """Set if a verdict rested on this step. Pruning leaves it until then, whatever the limits."""

    @property
    def reverts(self) -> bool:
        return bool(self.undoes or self.rewinds)

    @property
    def is_sure(self) -> bool:
        """Whether there is anything to take back without force."""
        return len(self.changes) + len(self.git) > len(self.unsure)

    def deleted(self) -> list[str]:
        """The files that are gone, except those that were only renamed or moved. A git folder counts as one."""
        own = {name: pair for name, pair in self.changes.items() if not in_git_folder(name)}
        blobs = {name: (blob_of(old), blob_of(new)) for name, (old, new) in own.items()}
        arrived = Counter(new for old, new in blobs.values() if new != old)
        gone = [name for name, pair in self.changes.items() if os.path.basename(name) == ".git" and not pair[1]]
        for name, (old, new) in blobs.items():
            if old and not new and self.changes[name][1] != states.UNKNOWN:
                arrived[old] -= 1
                gone += [name] * (arrived[old] < 0)
        return gone

    def emptied(self) -> list[str]:
        pairs = ((name, old, new) for name, (old, new) in self.changes.items() if not in_git_folder(name))
        return [name for name, old, new in pairs if states.size_of(old) and blob_of(new) and not states.size_of(new)]

    def summary(self) -> str:
        """As in `2 deleted, 1 created, git: branch main`. Folders count only when no file changed."""
        own = [pair for name, pair in self.changes.items() if not in_git_folder(name)]
        pairs = [pair for pair in own if any(map(blob_of, pair))] or own
        kinds = ["created" if not old else "changed" if new else "deleted" for old, new in pairs]
        counts = [f"{kinds.count(kind):,} {kind}" for kind in ("deleted", "changed", "created") if kind in kinds]
        items = [*map(git_state.describe_item, self.git), *["its own files"] * (len(own) < len(self.changes))]
        lost_count = sum(reason != "rebuilt" for reason in self.uncovered.values())
        counts += [f"{lost_count:,} not covered"] * (bool(lost_count) and not pairs)
        return ", ".join(counts + [f"git: {name_some(items, 3)}"] * bool(items)) or "nothing changed"


class History(NamedTuple):
    steps: list[UndoStep]
    """Oldest first."""
    damaged_lines: int = 0
    newer_lines: int = 0
    records: Sequence[UndoStep] = ()
    """The same, and the calls that left nothing to undo but may have changed what is not covered."""

    def undone(self) -> set[str]:
        """The steps that an undo or a rewind has wholly reverted, unless that was itself undone."""
        found: set[str] = set()
        for step in reversed(self.steps):
            if not step.is_unfinished and step.id not in found:
                found.update([step.undoes], (each for each, names in step.rewinds.items() if not names))
        return found - {""}

    def choose(self, wanted: str | None) -> UndoStep:
        """The step with this id, else the last call or rewind that has not been undone. Raises CallError."""
        if wanted:
            if found := [step for step in self.steps if step.id == wanted.strip()]:
                return found[0]
            raise CallError(
                f"there is no step '{one_line(wanted, 40)}' to undo; `mcp-augment undo --list` shows the ids"
            )
        undone = self.undone()
        standing = {step.id: step for step in self.steps if not step.undoes and step.id not in undone}
        unsure = [step.id for step in standing.values() if not step.is_sure and not step.rewinds]
        standing = {each: step for each, step in standing.items() if each not in unsure}
        if not standing:
            notices = self.notices() + [f"The changes of {name_some(unsure)} may not be the agent's."] * bool(unsure)
            raise CallError("there is nothing to undo" + "".join(f". {text.rstrip('.')}" for text in notices))
        step = standing.popitem()[1]
        while above := [each for each in step.under if each in standing]:
            step = standing.pop(above[-1])
        return step

    def notices(self) -> list[str]:
        counts = {"damaged": self.damaged_lines, "from a newer mcp-augment": self.newer_lines}
        return [f"Lines of the history that are {why} were passed over: {n}." for why, n in counts.items() if n]


def line_of(record: NamedTuple) -> bytes:
    # The newline comes first too, so that a line that a full disk cut short cannot spoil the next.
    return b"\n%b\n" % json.dumps({"version": FORMAT, **record._asdict()}).encode()


def append(store: UndoStore, record: NamedTuple, path: str = "") -> None:
    """Add a step, or replace the one with its id. The caller holds the history lock. Raises OSError."""
    line = line_of(record)
    with open(os.open(path or store.history_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.write(line)
    store.added_blocks += len(line) // BLOCK_BYTES


def position(store: UndoStore) -> list[int]:
    """The history file's inode and size, from which `since` can read on."""
    return [status.st_ino, status.st_size] if (status := states.status_at(store.history_path)) else []


def since(store: UndoStore, earlier: list[int], started: float) -> list[UndoStep]:
    """The steps that were added after a position was taken."""
    now = position(store)
    if now == earlier:
        return []
    if not earlier or (now[:1] == earlier[:1] and now > earlier):
        return list(read(store, earlier[1] if earlier else 0).records)
    return [step for step in read(store).records if step.ended >= started]


def read(store: UndoStore, offset: int = 0, earlier: History = History([])) -> History:  # noqa: B008
    """`earlier` is what the file holds before the offset. Raises OSError."""
    try:
        with open(store.history_path, "rb") as file:
            file.seek(offset)
            return _parse((line for line in file if line.strip()), earlier)
    except FileNotFoundError:
        return History([])


def _parse(lines: Iterable[bytes], earlier: History) -> History:
    records = {step.id: step for step in earlier.records}
    damaged, newer = earlier.damaged_lines, earlier.newer_lines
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
        records.pop(step.id, None)
        if step.changes or step.git or step.reverts or step.gap or step.uncovered:
            records[step.id] = step
    steps = [step for step in records.values() if step.changes or step.git or step.reverts]
    return History(steps, damaged, newer, list(records.values()))


def _is_name(name: str) -> bool:
    return name == ROOT or ("\0" not in name and not {"", ".", ".."} & set(name.removeprefix("/").split("/")))


def _checked(step: UndoStep) -> UndoStep:
    """Raises ValueError for a step that could lead an undo to another path than it shows, or out of the store."""
    is_state = re.compile(states.PATTERN).fullmatch
    for name, (old, new) in step.changes.items():
        if not (_is_name(name) and is_state(old) and is_state(new)):
            raise ValueError(name)
    for key, (old, new) in step.git.items():
        folder_name, item = git_state.parts_of(key)
        if not (_is_name(folder_name) and _GIT_ITEM.fullmatch(item)) or "\0" in old + new:
            raise ValueError(key)
    return step._replace(id=str(step.id), started=float(step.started), ended=float(step.ended))
