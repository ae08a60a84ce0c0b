"""Reads the log's files in either direction, holding little of them at a time."""

import heapq
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import count
from operator import itemgetter
from typing import BinaryIO, Self

from mcp_augment.audit.open_calls import unfinished_records
from mcp_augment.audit.records import parse
from mcp_augment.audit.writing import log_path, stamp
from mcp_augment.core import Json, Project

_BLOCK_BYTES = 1 << 16
_MAX_LINE_BYTES = 4 << 20
# Processes that write at once, or a clock that was set back, leave records a little out of order.
_OLD_IN_A_ROW = 200
_TIME = itemgetter("time")

LogPlace = tuple[int, int]
"""A file's number, from the newest, and an offset in it."""


class Log:
    """The log and the open calls as they are when this is entered, whatever is written afterwards. Raises OSError."""

    def __init__(self, project: Project) -> None:
        self.path = log_path(project)
        self.damaged = 0
        """How many of the lines that were read could not be parsed."""
        self._files: list[tuple[BinaryIO, int]] = []
        self._stack = ExitStack()
        self._project = project
        self._unfinished: list[Json] = []

    def __enter__(self) -> Self:
        inodes, missing = set(), 0
        with ExitStack() as stack:
            for number in count():
                try:
                    file = stack.enter_context(open(f"{self.path}.{number}" if number else self.path, "rb"))
                except FileNotFoundError:
                    # During a rotation one number may be missing, and one file may be opened under two names.
                    if (missing := missing + 1) > 2:
                        break
                    continue
                status = os.fstat(file.fileno())
                self._files += [] if status.st_ino in inodes else [(file, status.st_size)]
                inodes.add(status.st_ino)
            self._stack = stack.pop_all()
        self._unfinished = unfinished_records(self._project)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _backwards(self, since: str) -> Iterator[tuple[LogPlace, Json]]:
        old = 0
        for number, (file, size) in enumerate(self._files):
            for offset, line in _lines_backwards(file, size):
                if (record := parse(line)) is None:
                    self.damaged += 1
                elif record["time"] >= since:
                    old = 0
                    yield (number, offset), record
                elif (old := old + 1) >= _OLD_IN_A_ROW:
                    return

    def with_places(self) -> Iterator[tuple[LogPlace, Json]]:
        """The logged records, newest first, each with the place from which `record_at` reads it again."""
        return self._backwards("")

    def record_at(self, place: LogPlace) -> Json:
        """Empty if the file has been overwritten since."""
        file, size = self._files[place[0]]
        return parse(next(_lines(file, place[1], size), b"")) or {}

    def newest_first(self, since: str = "") -> Iterator[Json]:
        unfinished = (record for record in reversed(self._unfinished) if record["time"] >= since)
        yield from heapq.merge(unfinished, (record for _, record in self._backwards(since)), key=_TIME, reverse=True)

    def oldest_first(
        self, is_wanted: Callable[[Json], bool], since: str = "", limit: int | None = None
    ) -> Iterator[Json]:
        """With `limit`, only the last so many."""
        unfinished = (record for record in self._unfinished if record["time"] >= since and is_wanted(record))
        records = heapq.merge(self._forwards(is_wanted, since, limit), unfinished, key=_TIME)
        yield from deque(records, limit) if limit is not None and self._unfinished else records

    def _forwards(self, is_wanted: Callable[[Json], bool], since: str, limit: int | None) -> Iterator[Json]:
        """Where the wanted records start is found from the end, so that older lines are not read."""
        start: LogPlace | None = len(self._files) - 1, 0
        is_bounded = bool(since) or limit is not None
        if is_bounded:
            start, places = None, (place for place, record in self._backwards(since) if is_wanted(record))
            for _, place in zip(count() if limit is None else range(limit), places, strict=False):
                start = place
        first, offset = start or (-1, 0)
        for number in range(first, -1, -1):
            file, size = self._files[number]
            for line in _lines(file, offset if number == first else 0, size):
                if (record := parse(line)) is None:
                    self.damaged += not is_bounded
                elif record["time"] >= since and is_wanted(record):
                    yield record


def _lines(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """A line that is too long to be a record is given as a bare newline."""
    file.seek(start)
    is_too_long = False
    while start < end and (line := file.readline(min(end - start, _MAX_LINE_BYTES))):
        start += len(line)
        if line.endswith(b"\n") or start == end:
            if is_too_long or line != b"\n":
                yield line[-1:] if is_too_long else line
            is_too_long = False
        else:
            is_too_long = True


def _lines_backwards(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """Each line with its offset. One that is too long to be a record is given as empty."""
    pieces: list[bytes] = []
    line_end = end
    while end:
        start = max(end - _BLOCK_BYTES, 0)
        parts = os.pread(file.fileno(), end - start, start).split(b"\n")
        for index in range(len(parts) - 1, -1, -1):
            end -= len(parts[index])
            pieces = [*pieces, parts[index]] if line_end - end < _MAX_LINE_BYTES else []
            if index or not start:
                if line_end > end:
                    yield end, b"".join(reversed(pieces))
                pieces, line_end, end = [], end - 1, end - 1
        end = start


class Follower:
    """Reads the records that are added from now on, across rotations."""

    def __init__(self, project: Project) -> None:
        self._path = log_path(project)
        self._project = project
        self._inode, self._position = 0, 0
        self._open_ids = {record.get("id") for record in unfinished_records(project)}
        with suppress(FileNotFoundError):
            status = os.stat(self._path)
            self._inode, self._position = status.st_ino, status.st_size

    def new_records(self) -> Iterator[Json]:
        """A native call that stays open is included, since its end may never be reported. If it is, it comes again."""
        yield from self.appended()
        a_moment_ago = stamp(time.time() - 1)
        waiting = [r for r in unfinished_records(self._project) if "event" in r and r["time"] < a_moment_ago]
        yield from (record for record in waiting if record.get("id") not in self._open_ids)
        self._open_ids |= {record.get("id") for record in waiting}

    def appended(self) -> Iterator[Json]:
        """Only the records that are in the log itself."""
        for path in (f"{self._path}.1", self._path):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                status = os.fstat(file.fileno())
                if path == self._path and (status.st_ino != self._inode or status.st_size < self._position):
                    self._inode, self._position = status.st_ino, 0
                if status.st_ino == self._inode:
                    for line in _lines(file, self._position, status.st_size):
                        # A line without its newline is still being written, and is read again next time.
                        if line.endswith(b"\n"):
                            self._position = file.tell()
                            yield from filter(None, [parse(line)])
