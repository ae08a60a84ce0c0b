"""Sessions and their prompts across all projects, each prompt with its calls and the files that they changed."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_augment.audit.actions import PERSON
from mcp_augment.audit.records import clients_of
from mcp_augment.audit.writing import stamp
from mcp_augment.core import CallError, Json, cached_property, checksum_of_text
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.points import BURST_GAP_SECONDS, Point
from mcp_augment.undo.showing import change_diff, together
from mcp_augment.undo.states import REASONS, blob_of, in_git_folder
from mcp_augment.web.log_index import STEP_ID_LENGTH, Entry, LogIndex, SessionKey
from mcp_augment.web.projects import KnownProject, Projects

PROMPTS_A_PAGE = 30
ROWS_A_PAGE = 50
_DIFF_LINES = 2000


class CallRow(NamedTuple):
    """A call. The log may have lost its record, and most calls have no undo step."""

    started: float
    ended: float
    entry: Entry | None
    step: UndoStep | None


@dataclass(eq=False)
class Turn:
    """A prompt and its calls. Where no prompt is known, a burst of calls."""

    key: SessionKey
    id: str
    time: float
    client: str
    prompt: str = ""
    point: str = ""
    """What a rewind goes back to."""
    rows: list[CallRow] = field(default_factory=list)

    @property
    def ended(self) -> float:
        return self.rows[-1].ended if self.rows else self.time

    @cached_property
    def steps(self) -> list[UndoStep]:
        return sorted((row.step for row in self.rows if row.step), key=lambda step: step.ended)


class TextSearch:
    """One text, looked for in one project's prompts, calls and changed files."""

    def __init__(self, known: KnownProject, text: str) -> None:
        self.needle = known.needle(text)
        self._steps = known.steps_touching(self.needle) if self.needle else set()

    def finds(self, entry: Entry | None, step_id: str) -> bool:
        return bool(entry and self.needle in entry.words) or step_id in self._steps or not self.needle

    def rows_in(self, turn: Turn) -> list[CallRow]:
        """All of them if it is the prompt that has the text, and none of its calls."""
        found = [row for row in turn.rows if self.finds(row.entry, row.step.id if row.step else "")]
        return found or (turn.rows if self.needle in turn.prompt.lower() else [])


class TimelineView:
    """The caller holds the index's lock, and has refreshed the projects."""

    def __init__(self, index: LogIndex, projects: Projects) -> None:
        self._index, self._projects = index, projects
        self._made: dict[SessionKey, tuple[object, list[Turn]]] = {}

    def _turns(self, key: SessionKey) -> list[Turn]:
        """Oldest first."""
        points = self._projects[key[0]].points.get(key[1], {})
        made_from = self._index.changes.get(key), [(point, len(steps), steps[-1:]) for point, steps in points.items()]
        if key not in self._made or self._made[key][0] != made_from:
            self._made[key] = made_from, _turns_of(key, self._index.sessions.get(key, {}), points)
        return self._made[key][1]

    def page(self, given: Json) -> Json:
        """Sessions, the one that was active last first, and in each its prompts, the newest first."""
        chosen = [self._projects.named(given["project"])] if given.get("project") else self._projects.all()
        searches = {each.project.root: TextSearch(each, str(given.get("text", ""))) for each in chosen}
        keys = {*self._index.sessions, *((each.project.root, name) for each in chosen for name in each.points)}
        sessions = [turns for key in keys if key[0] in searches and (turns := self._turns(key))]
        sessions.sort(key=lambda turns: (turns[-1].ended, turns[-1].key), reverse=True)
        found = [turn for turns in sessions for turn in reversed(turns) if _is_found(turn, searches[turn.key[0]])]
        offset = offset_in(given)
        return {
            "prompts": [self._heading(turn, searches[turn.key[0]]) for turn in found[offset : offset + PROMPTS_A_PAGE]],
            "total": len(found),
            "page_size": PROMPTS_A_PAGE,
            "projects": sorted({root for root, _ in self._index.sessions} | {root for root, _ in keys}),
            "notices": [each.problem for each in chosen if each.problem],
            "is_complete": self._index.is_complete.is_set(),
        }

    def _heading(self, turn: Turn, search: TextSearch) -> Json:
        known, whole = self._projects[turn.key[0]], together(turn.steps)
        steps = [step for step in turn.steps if step.changes or step.git]
        undone = sum(step.id in known.undone for step in steps) if turn.client != PERSON else 0
        return {
            "project": turn.key[0],
            "session": turn.key[1],
            "id": turn.id,
            "client": turn.client,
            "time": stamp(turn.time),
            "ended": stamp(turn.ended),
            "prompt": turn.prompt,
            "point": turn.point if undone < len(steps) else "",
            "calls": len(turn.rows),
            "found": len(search.rows_in(turn)) if search.needle else None,
            "stopped": sum(map(_is_stopped, turn.rows)),
            "summary": whole.summary() if steps and turn.client != PERSON else "",
            "state": "" if not undone else "taken back" if undone == len(steps) else "partly taken back",
        }

    def _named(self, given: Json) -> tuple[KnownProject, Turn]:
        known = self._projects.named(given["project"])
        turns = self._turns((known.project.root, str(given["session"])))
        if turn := next((each for each in turns if each.id == given["id"]), None):
            return known, turn
        raise CallError("That prompt is no longer in the history.")

    def rows(self, given: Json) -> Json:
        """One page of one list of a prompt: its `calls`, those that were `stopped`, or its `files`."""
        (known, turn), offset = self._named(given), offset_in(given)
        search, page = TextSearch(known, str(given.get("text", ""))), slice(offset, offset + ROWS_A_PAGE)
        if given["list"] == "files":
            files = list(_files(turn)) if turn.client != PERSON else []
            files = [each for each in files if search.needle in each["name"].lower()] or files
            return {"rows": files[page], "total": len(files), "page_size": ROWS_A_PAGE}
        rows = list(filter(_is_stopped, search.rows_in(turn))) if given["list"] == "stopped" else search.rows_in(turn)
        shown = [record_of(row.entry, row.step, known, self._index) for row in rows[page]]
        return {"rows": shown, "total": len(rows), "page_size": ROWS_A_PAGE}

    def diff(self, given: Json) -> Json:
        """What a prompt's calls did to one file."""
        (known, turn), name = self._named(given), str(given["name"])
        old, new = together(turn.steps).changes[name]
        return {"diff": change_diff(known.store(), name, old, new, _DIFF_LINES)}


def offset_in(given: Json) -> int:
    return max(int(given.get("offset") or 0), 0)


def record_of(entry: Entry | None, step: UndoStep | None, known: KnownProject, index: LogIndex) -> Json:
    """A call's record, with what undo knows of it under `step`."""
    about_step = {"step": known.describe_step(step)} if step else {}
    if entry:
        return index.record(entry) | about_step
    assert step is not None
    who = {"id": step.id, "project": known.project.root, "client": step.client, "cwd": known.project.root}
    what = {"tool": step.tool, "input": {"subject": step.subject}, "verdict": "allow", "outcome": "done"}
    return {"time": stamp(step.ended), **who, **what, **about_step}


def _is_stopped(row: CallRow) -> bool:
    return bool(row.entry and row.entry.kind.is_stopped)


def _is_found(turn: Turn, search: TextSearch) -> bool:
    return search.needle in turn.prompt.lower() or bool(search.rows_in(turn))


def _files(turn: Turn) -> Iterator[Json]:
    """Deleted ones first, since those are what a person comes to look for."""
    whole = together(turn.steps)
    pairs = {name: pair for name, pair in whole.changes.items() if any(map(blob_of, pair)) and not in_git_folder(name)}
    kinds = {name: "created" if not old else "changed" if new else "deleted" for name, (old, new) in pairs.items()}
    for wanted in ("deleted", "changed", "created"):
        names = sorted(name for name, kind in kinds.items() if kind == wanted)
        yield from ({"name": name, "kind": wanted, "version": checksum_of_text(pairs[name][1])} for name in names)
    for name, why in sorted(whole.uncovered.items()):
        if why != "rebuilt":
            yield {"name": name, "kind": "not kept", "why": REASONS.get(why, why)}


def _turns_of(key: SessionKey, entries: dict[str, Entry], points: dict[Point, list[UndoStep]]) -> list[Turn]:
    steps = {step.id: step for each in points.values() for step in each}
    point_of = {step.id: point for point, each in points.items() for step in each}
    rows = [
        CallRow(each.started, each.time, each, steps.pop(each.id[:STEP_ID_LENGTH], None)) for each in entries.values()
    ]
    rows += [CallRow(step.started, step.ended, None, step) for step in steps.values()]
    prompts = sorted((point for point in points if point.prompt), key=lambda point: point.time)
    turns = {point: Turn(key, point.id, point.time, point.client, point.prompt, point.id) for point in prompts}
    times, bursts = [point.time for point in prompts], list[Turn]()
    for row in sorted(rows, key=lambda row: row.started):
        point = point_of[row.step.id] if row.step else None
        if point in turns:
            turn = turns[point]
        elif at := bisect_right(times, row.started):
            turn = turns[prompts[at - 1]]
        else:
            turn = _burst_for(row, key, bursts)
            turn.point = turn.point or (point.id if point else "")
        turn.rows.append(row)
    return [*bursts, *turns.values()]


def _burst_for(row: CallRow, key: SessionKey, bursts: list[Turn]) -> Turn:
    if not bursts or row.started - bursts[-1].ended > BURST_GAP_SECONDS:
        name = row.entry.kind.client if row.entry else row.step.client if row.step else ""
        client = PERSON if key[1] == PERSON else clients_of({"client": name})[-1]
        bursts.append(Turn(key, _id_of(row), row.started, client))
    return bursts[-1]


def _id_of(row: CallRow) -> str:
    return row.entry.id[:STEP_ID_LENGTH] if row.entry else row.step.id if row.step else ""
