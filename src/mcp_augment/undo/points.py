"""The points that a person can rewind to, and which session and point a call belongs to.

A point is a prompt. Where the client does not report prompts, it is the start of a session or of a burst of calls.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.clients.caller import Caller
from mcp_augment.core import Project, checksum_of_text, one_line
from mcp_augment.system.storage import remove_file
from mcp_augment.undo import history
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.store import FORMAT, UndoStore, folder_for, names_in

MAX_PROMPT_CHARACTERS = 200
BURST_GAP_SECONDS = 300


class Point(NamedTuple):
    id: str
    time: float
    client: str
    session: str
    prompt: str = ""
    is_cut: bool = False
    """Some of the steps that followed it have been pruned."""


class Place(NamedTuple):
    """Where in a session a call comes."""

    session: str
    point: str = ""


def _points_path(store: UndoStore) -> str:
    return f"{store.folder}/points.jsonl"


def _own_session(caller: Caller) -> str:
    return f"{caller.runtime} {one_line(caller.session_id, 100)}"


def _pointer_paths(folder: str, caller: Caller) -> list[str]:
    """The hook leaves its place under three names, since a server knows only the client's process or its name."""
    keys = (_own_session(caller), f"process {caller.runtime} {caller.client_process}", f"client {caller.runtime}")
    return [f"{folder}/sessions/{checksum_of_text(key)}" for key in keys]


def place_of(folder: str, caller: Caller) -> Place:
    """`folder` is the store's."""
    if caller.is_recognised:
        with suppress(OSError, ValueError, TypeError):
            if caller.is_native:
                path = f"{folder}/sessions/{checksum_of_text(_own_session(caller))}"
            else:
                path = _pointer_paths(folder, caller)[2 if caller.is_over_http else 1]
            with open(path, "rb", 0) as file:
                return Place(*map(str, json.loads(file.readall())))
    return Place(_own_session(caller))


def mark(store: UndoStore, caller: Caller, prompt: str = "") -> None:
    """Note a session's new prompt, which is masked already, or with no prompt its start. Raises OSError."""
    store.prepare()
    place = place_of(store.folder, caller)
    with store.history_lock():
        if prompt:
            point = Point(
                os.urandom(4).hex(), time.time(), caller.runtime, place.session, one_line(prompt, MAX_PROMPT_CHARACTERS)
            )
            history.append(store, point, _points_path(store))
            place = place._replace(point=point.id)
        for path in _pointer_paths(store.folder, caller):
            store.write(path, json.dumps(place).encode())


def prompts(store: UndoStore) -> list[Point]:
    """Oldest first. A line that cannot be read is passed over: its steps then count as a burst. Raises OSError."""
    found = []
    with suppress(FileNotFoundError), open(_points_path(store), "rb") as file:
        for line in file:
            with suppress(ValueError, TypeError, LookupError, AttributeError):
                record = json.loads(line)
                if record.pop("version") <= FORMAT:
                    found.append(Point(**record)._replace(time=float(record["time"])))
    return found


def rewrite(store: UndoStore, points: Iterable[Point]) -> None:
    """The caller holds the history lock. Raises OSError."""
    store.write(_points_path(store), b"".join(map(history.line_of, points)))


def with_steps(stored: Sequence[Point], records: Sequence[UndoStep]) -> dict[Point, list[UndoStep]]:
    """Every point, with the calls that followed it. Within one session they are in order, whatever the clock did."""
    by_id = {point.id: point for point in stored}
    bursts: dict[Point, list[UndoStep]] = {}
    found: dict[Point, list[UndoStep]] = {point: [] for point in stored}
    latest: dict[str, Point] = {}
    for step in _calls_of_agents(records):
        # A step of the first release has no session.
        session = step.session or step.client
        point = by_id.get(step.point) or latest.get(session)
        if point is None or (point in bursts and step.started - bursts[point][-1].ended > BURST_GAP_SECONDS):
            point = Point(step.id, step.started, session.partition(" ")[0], session)
            bursts[point] = []
        (bursts if point in bursts else found)[point].append(step)
        latest[session] = point
    return bursts | found


def _calls_of_agents(records: Sequence[UndoStep]) -> Iterator[UndoStep]:
    return (step for step in records if step.session or not step.reverts)


def tell(store: UndoStore, session: str, text: str) -> None:
    """Leave a text for a session's next event. Raises OSError."""
    store.write(f"{store.folder}/tell/{checksum_of_text(session)}-{time.time_ns()}", json.dumps(text).encode())


def take_told(project: Project, caller: Caller) -> list[str]:
    """What was left for this session. It is given once."""
    texts, folder = [], f"{folder_for(project)}/tell"
    # Every call comes here, and this test raises no exception.
    if os.access(folder, os.F_OK) and (names := names_in(folder)):
        starts = tuple(map(checksum_of_text, (_own_session(caller), place_of(folder_for(project), caller).session)))
        for name in sorted(name for name in names if name.startswith(starts)):
            with suppress(OSError, ValueError), open(f"{folder}/{name}", "rb") as file:
                remove_file(f"{folder}/{name}")
                texts.append(str(json.loads(file.read())))
    return texts
