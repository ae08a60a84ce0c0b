"""The audit log: one JSON line a call, with secrets masked and no file contents."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from mcp_augment.caller import Caller
from mcp_augment.errors import StateError, describe
from mcp_augment.masking import mask
from mcp_augment.model import Call, Decision, Json, Trace, in_force
from mcp_augment.project import Project
from mcp_augment.storage import locked, make_private_folder
from mcp_augment.text import encodable, shorten

FORMAT_VERSION = 1
_MAX_TEXT_CHARACTERS = 2000
_LOGGED_AS_GIVEN = ("command", "file_path", "path", "action", "event_name", "tool_name", "matcher", "hook_script_path")
_HEREDOC = r"""(?ms)(?<!<)(<<-?[ \t]*["'\\]?([\w.-]+)["']?[^\n]*+\n).*?(^\t*\2\b|\Z)"""


def log_path(project: Project) -> str:
    return os.path.join(project.state_folder, "audit.jsonl")


def make_record(
    tool: str,
    decision: Decision,
    trace: Trace,
    caller: Caller,
    project: Project,
    outcome: Json,
    hide: Callable[[str], str],
) -> Json:
    """The record of one call. `outcome` holds how it ended, and how long it took."""

    def clean(text: str) -> str:
        # Masking comes before the cut, so that a cut cannot leave half a token unrecognised.
        return shorten(mask(hide(text[: _MAX_TEXT_CHARACTERS * 4]), project.env), _MAX_TEXT_CHARACTERS)

    def summary(call: Call) -> Json:
        described: Json = {}
        for name, value in call.input.items():
            if isinstance(value, str) and name in _LOGGED_AS_GIVEN:
                described[name] = clean(re.sub(_HEREDOC, r"\1[...]\n\3", value) if "<<" in value else value)
            elif isinstance(value, str):
                described[f"{name}_characters"] = len(value)
            elif isinstance(value, int | float):
                described[name] = value
        return described

    findings = [
        {"guard": f.guard, "verdict": f.verdict, "reason": clean(f.reason)}
        | ({"step": clean(f.step)} if f.step else {})
        | ({"observed": True} if f.observed else {})
        for f in decision.findings
    ]
    counted = in_force(decision.findings)
    now = time.time()
    record = {
        "version": FORMAT_VERSION,
        "time": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03d}Z",
        "id": trace.call_id,
        "project": project.root,
        "client": shorten(caller.client, 100),
        "session": caller.session_id,
        "tool": tool,
        "input": summary(decision.call),
        "cwd": decision.call.cwd,
        "verdict": counted[0].verdict if counted else "allow",
        "guard": counted[0].guard if counted else None,
        **{key: clean(value) if isinstance(value, str) else value for key, value in outcome.items()},
        "findings": findings,
        "hooks": [{**run, "hook": clean(run["hook"])} for run in trace.hooks],
        "rewrites": [{"by": clean(each["by"]), "from": summary(each["from"])} for each in trace.rewrites],
        "answers": trace.answers,
    }
    return {key: value for key, value in record.items() if value != []}


def append(project: Project, record: Json, *, max_file_mb: float, keep_files: int) -> None:
    """Add a record, rotating the log first if it is full. Raises StateError."""
    path = log_path(project)
    line = json.dumps(encodable(record), separators=(",", ":")).encode() + b"\n"
    try:
        make_private_folder(project.state_folder)
        with locked(project.state_folder, timeout_seconds=2):
            with suppress(FileNotFoundError):
                if os.path.getsize(path) + len(line) > max_file_mb * 1e6:
                    _rotate(path, keep_files)
            with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b") as file:
                size = file.seek(0, os.SEEK_END)
                # A full disk can leave half a line, which must not swallow the next.
                is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
                file.write(b"\n" * is_torn + line)
    except OSError as error:
        raise StateError(f"cannot write the audit log {path}: {describe(error)}") from error


def _rotate(path: str, keep_files: int) -> None:
    for number in range(keep_files - 1, 0, -1):
        with suppress(FileNotFoundError):
            os.replace(f"{path}.{number}", f"{path}.{number + 1}")
    os.replace(path, f"{path}.1")


def _parse(line: bytes) -> Json | None:
    with suppress(ValueError):
        record = json.loads(line)
        if isinstance(record, dict) and {"time", "tool", "verdict", "input"} <= record.keys():
            return record
    return None


def newest_first(project: Project) -> Iterator[Json | None]:
    """Every project's records, rotated files included. A damaged line gives None. Raises OSError."""
    path, number = log_path(project), 0
    while os.path.exists(name := f"{path}.{number}" if number else path) or not number:
        with suppress(FileNotFoundError), open(name, "rb") as file:
            yield from map(_parse, reversed(file.readlines()))
        number += 1


class Follower:
    """Reads the records that are added from now on, across rotations."""

    def __init__(self, project: Project) -> None:
        self._path = log_path(project)
        self._inode, self._position = 0, 0
        with suppress(FileNotFoundError):
            status = os.stat(self._path)
            self._inode, self._position = status.st_ino, status.st_size

    def new_records(self) -> list[Json]:
        records: list[Json] = []
        for path in (f"{self._path}.1", self._path):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                inode = os.fstat(file.fileno()).st_ino
                if inode != self._inode and path == self._path:
                    self._inode, self._position = inode, 0
                if inode == self._inode:
                    file.seek(self._position)
                    whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
                    self._position += len(whole_lines)
                    records += filter(None, map(_parse, whole_lines.splitlines()))
        return records
