"""An index of the audit log in memory, so that the page can search and page through any length of it.

It holds a few fields of each record, and reads the rest from the log when a row is shown. The newest records are read
first and the others in the background, so the page opens at once.
"""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from mcp_augment.audit.actions import PERSON
from mcp_augment.audit.open_calls import unfinished_records
from mcp_augment.audit.reading import Follower, Log, LogPlace
from mcp_augment.audit.records import is_call, session_of
from mcp_augment.core import Json, Project

_BATCH_RECORDS = 2000
STEP_ID_LENGTH = 8
"""An undo step's id is the start of its call's."""

SessionKey = tuple[str, str]
"""A project's root, and the id of a session there. The person's own actions count as one session."""


class Kind(NamedTuple):
    """The fields that many records have in common. A filter is tried once for each kind, and not for each record."""

    project: str
    client: str
    verdict: str
    guard: str
    findings: tuple[tuple[str, str, bool], ...]
    is_stopped: bool

    def as_record(self) -> Json:
        findings = [dict(zip(("guard", "verdict", "observed"), each, strict=True)) for each in self.findings]
        return self._asdict() | {"time": "", "findings": findings}


class Entry(NamedTuple):
    time: float
    started: float
    id: str
    kind: Kind
    words: str
    """What a search looks in, in lower case."""
    source: LogPlace | Json


class LogIndex:
    """Hold `lock` while using it."""

    def __init__(self, project: Project) -> None:
        self.lock = threading.RLock()
        self.is_complete = threading.Event()
        self.sessions: defaultdict[SessionKey, dict[str, Entry]] = defaultdict(dict)
        """The calls, and the person's actions, by id."""
        self.changes: defaultdict[SessionKey, int] = defaultdict(int)
        """Goes up whenever a session's entries change."""
        self.entries: dict[str, Entry] = {}
        self._project = project
        self._kinds: dict[Kind, Kind] = {}
        self._newest_first: list[Entry] | None = None
        self._log: Log | None = None
        self._follower = Follower(project)
        self._open_files = ExitStack()

    def close(self) -> None:
        with self.lock:
            self.is_complete.set()
            self._open_files.close()

    def refresh(self) -> None:
        """Take in what has been logged since. Raises OSError."""
        if self._log is None:
            self._log = self._open_files.enter_context(Log(self._project))
            older = self._log.with_places()
            if self._add_batch(older):
                threading.Thread(target=self._add_all, args=(older,), daemon=True).start()
        for record in unfinished_records(self._project):
            if record.get("id") not in self.entries:
                self._add(record, record)
        for record in self._follower.appended():
            self._add(record, record)

    def _add_all(self, older: Iterator[tuple[LogPlace, Json]]) -> None:
        # Closing the index closes the files under this thread, which gives a ValueError.
        with suppress(OSError, ValueError):
            while self._add_batch(older):
                pass
        self.is_complete.set()

    def _add_batch(self, older: Iterator[tuple[LogPlace, Json]]) -> bool:
        """Whether there may be more. The records are parsed outside the lock, so that requests are served meanwhile."""
        batch = [] if self.is_complete.is_set() else list(islice(older, _BATCH_RECORDS))
        with self.lock:
            for place, record in batch:
                if record.setdefault("id", f"{place[0]}-{place[1]}") not in self.entries:
                    self._add(record, place)
        if len(batch) < _BATCH_RECORDS:
            self.is_complete.set()
        return not self.is_complete.is_set()

    def _add(self, record: Json, source: LogPlace | Json) -> None:
        try:
            ended = datetime.fromisoformat(record["time"]).timestamp()
        except ValueError:
            return
        root, kind = record.get("project", ""), _kind_of(record)
        texts = (record["tool"], *record["input"].values(), record.get("reason", ""))
        words = " ".join(map(str, texts)).replace(f"{root}/", "" if root else "/").lower()
        call_id = str(record.setdefault("id", record["time"]))
        entry = Entry(
            ended, ended - record.get("ms", 0) / 1000, call_id, self._kinds.setdefault(kind, kind), words, source
        )
        self.entries[call_id], self._newest_first = entry, None
        is_persons = record.get("event") == PERSON
        if is_persons or is_call(record):
            key = (kind.project, PERSON if is_persons else session_of(record))
            self.sessions[key][call_id] = entry
            self.changes[key] += 1

    def newest_first(self) -> list[Entry]:
        if self._newest_first is None:
            self._newest_first = sorted(self.entries.values(), key=attrgetter("time"), reverse=True)
        return self._newest_first

    def kinds(self) -> list[Kind]:
        return list(self._kinds)

    def record(self, entry: Entry) -> Json:
        """Raises OSError."""
        if isinstance(entry.source, dict):
            return entry.source
        assert self._log is not None
        return {"id": entry.id, "tool": "", "input": {}} | self._log.record_at(entry.source)


def _kind_of(record: Json) -> Kind:
    counted = (each for each in record.get("findings", ()) if not each.get("granted"))
    findings = tuple((each["guard"], each["verdict"], bool(each.get("observed"))) for each in counted)
    who = sys.intern(record.get("project", "")), record.get("client", "")
    is_stopped = record.get("outcome") in ("refused", "asked")
    return Kind(*who, record["verdict"], record.get("guard") or "", findings, is_stopped)
