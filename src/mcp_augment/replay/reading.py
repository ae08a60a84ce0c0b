"""Finds this project's transcripts, and streams the calls in them, a line at a time.

A named transcript from another folder is judged as if the project lay there. From a named log only this project's
records count, unless it has none. Damaged lines, unknown formats and compressed files are counted and passed over.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcp_augment.audit.open_calls import unfinished_records
from mcp_augment.core import Json, Project, UsageError, describe, is_within, real
from mcp_augment.git.repository import checkout_of
from mcp_augment.replay import claude, codex, gemini, log
from mcp_augment.replay.calls import WRONG_SHAPE, FormatReader, PastCall

MAX_LINE_BYTES = 4 << 20
MAX_DOCUMENT_BYTES = 16 << 20
DAMAGED, TOO_LONG, UNKNOWN = "damaged", f"longer than {MAX_LINE_BYTES >> 20} MB", "in an unknown format"


class PastCalls:
    """The calls in the named files. With none, those of the project's transcripts, and of its log for other clients."""

    def __init__(self, project: Project, named: Sequence[str]) -> None:
        """Raises UsageError for a named file that is not there."""
        self._project, self._is_named = project, bool(named)
        checkout = checkout_of(project)
        tops = [checkout.top, *filter(None, [checkout.main_top]), *checkout.linked_tops()]
        self.roots = list(dict.fromkeys(top + project.root.removeprefix(checkout.top) for top in tops))
        """The project's folder in each worktree."""
        self.lines_passed_over: Counter[str] = Counter()
        self.files_passed_over: dict[Path, str] = {}
        self.bytes_read = 0
        self._seen: set[int] = set()
        self._transcripts = [path for name in named for path in _files_at(Path(name))] or self._find_transcripts()
        self._log = [] if named else log.files(project)
        self.total_bytes = sum(map(_size_of, (*self._transcripts, *self._log)))

    def root_of(self, folder: str) -> str:
        """The project's folder in the worktree that holds this one. Empty if none does."""
        with suppress(ValueError):
            resolved = real(folder) if folder.startswith("/") else ""
            return max((root for root in self.roots if is_within(resolved, root)), key=len, default="")
        return ""

    def read(self, on_progress: Callable[[], None]) -> Iterator[PastCall]:
        """Each call once, however often it is recorded."""
        clients = set()
        for path in self._transcripts:
            for call in filter(self._is_new, self._in_file(path, on_progress)):
                clients.add(call.client)
                yield call
        if not self._is_named:
            # A call that is in a transcript has another id in the log, and would count twice.
            yield from (call for call in self._in_log(on_progress) if call.client not in clients and self._is_new(call))

    def _is_new(self, call: PastCall) -> bool:
        key = hash((call.id, call.tool, repr([each.input for each in call.calls])))
        is_new = not call.id or key not in self._seen
        self._seen.add(key)
        return is_new

    def _find_transcripts(self) -> list[Path]:
        found = (path for client in (claude, codex, gemini) for path in sorted(client.transcripts(self._project)))
        return [path for path in found if path.is_file() and self.root_of(self._started_in(path))]

    def _readers(self, path: Path) -> list[FormatReader]:
        return [log.LogReader(), codex.CodexReader(), gemini.GeminiReader(path, self.roots), claude.ClaudeReader()]

    def _started_in(self, path: Path) -> str:
        """Where a transcript's session began, by the first line that says so."""
        readers = self._readers(path)
        for line in self._lines(path):
            for _ in _calls_in(line, readers, Counter()):
                pass
            if folder := next(filter(None, (reader.folder for reader in readers)), ""):
                return folder
        return ""

    def _in_file(self, path: Path, on_progress: Callable[[], None]) -> Iterator[PastCall]:
        readers, wants_all = self._readers(path), None
        for line in self._lines(path):
            self.bytes_read += len(line or b"")
            on_progress()
            for call in _calls_in(line, readers, self.lines_passed_over):
                if call.logged is not None and not self.root_of(call.folder):
                    # Our log holds all of the user's projects. One without this project was named for its own sake.
                    wants_all = self._is_named and not self._logs_this_project(path) if wants_all is None else wants_all
                    if not wants_all:
                        continue
                yield call
        yield from (call for reader in readers for call in reader.left_over())

    def _logs_this_project(self, path: Path) -> bool:
        if not path.is_file():
            return True
        calls = (call for line in self._lines(path) for call in _calls_in(line, [log.LogReader()], Counter()))
        return any(self.root_of(call.folder) for call in calls)

    def _in_log(self, on_progress: Callable[[], None]) -> Iterator[PastCall]:
        for path in self._log:
            yield from self._in_file(path, on_progress)
        for record in unfinished_records(self._project):
            yield from (call for call in log.LogReader().calls_in(record) if self.root_of(call.folder))

    def _lines(self, path: Path) -> Iterator[bytes | None]:
        """None for a line that is too long. A file that cannot be read is noted."""
        if path.suffix in (".zst", ".gz"):
            self.files_passed_over[path] = "it is compressed; unpack it, and name the result"
            return
        try:
            with path.open("rb") as file:
                # An indented JSON document starts with a line of one brace.
                if (
                    file.peek(3)[:6].removeprefix(b"\xef\xbb\xbf").startswith((b"{\n", b"{\r\n"))
                    and path.suffix != ".jsonl"
                ):
                    yield from self._document(path, file)
                else:
                    yield from _bounded_lines(file)
        except OSError as error:
            self.files_passed_over[path] = describe(error)

    def _document(self, path: Path, file: BinaryIO) -> Iterator[bytes]:
        if len(whole := file.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
            self.files_passed_over[path] = f"it is one JSON document of more than {MAX_DOCUMENT_BYTES >> 20} MB"
        else:
            yield whole


def _files_at(path: Path) -> Iterable[Path]:
    if not path.exists():
        raise UsageError(f"{path}: no such file; name a transcript or a log, or nothing for this project's own")
    found = sorted(each for each in path.rglob("*.jsonl") if each.is_file()) if path.is_dir() else [path]
    if not found:
        raise UsageError(f"{path} is a folder with no .jsonl file in it; name a transcript or a log")
    return found


def _size_of(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _bounded_lines(file: BinaryIO) -> Iterator[bytes | None]:
    while line := file.readline(MAX_LINE_BYTES + 1):
        is_too_long = len(line) > MAX_LINE_BYTES
        while is_too_long and line and not line.endswith(b"\n"):
            line = file.readline(MAX_LINE_BYTES)
        yield None if is_too_long else line


def _calls_in(line: bytes | None, readers: Sequence[FormatReader], passed_over: Counter[str]) -> Iterator[PastCall]:
    if line is None:
        passed_over[TOO_LONG] += 1
    elif not line.isspace():
        try:
            # NaN and Infinity are not JSON, and would spoil ours.
            record: Json = json.loads(line, parse_constant=str)
            if reader := isinstance(record, dict) and next((each for each in readers if each.claims(record)), None):
                yield from reader.calls_in(record)
            else:
                passed_over[UNKNOWN] += 1
        except WRONG_SHAPE:
            passed_over[DAMAGED] += 1
