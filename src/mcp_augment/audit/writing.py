"""The audit log: one JSON line a call, with secrets masked and no file contents."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from mcp_augment.clients.caller import Caller
from mcp_augment.config.models.file import LoggingConfig
from mcp_augment.core import Call, Decision, Json, Project, StateError, Trace, describe, encodable, in_force, shorten
from mcp_augment.secrets.masking import mask
from mcp_augment.system.storage import locked, make_private_folder, replace_file, write_all

FORMAT_VERSION = 1
LEAST_LOGGED_MS = 0.1
_MAX_TEXT_CHARACTERS = 2000
_encode = json.JSONEncoder(separators=(",", ":")).encode
_LOGGED_AS_GIVEN = (
    *("command", "file_path", "path", "action", "event_name", "tool_name", "matcher", "hook_script_path"),
    *("url", "query", "sql", "method", "source", "destination", "relative_path", "owner", "repo"),
)
_MAX_ARGUMENTS = 40
_HEREDOC = r"""(?ms)(?<!<)(<<-?[ \t]*["'\\]?([\w.-]+)["']?[^\n]*+\n).*?(^\t*\2\b|\Z)"""


def log_path(project: Project) -> str:
    return f"{project.state_folder}/audit.jsonl"


def stamp(seconds: float) -> str:
    """A time as it is logged. Such texts sort as the times do."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03d}Z"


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
        for given, value in islice(call.input.items(), _MAX_ARGUMENTS):
            name = given if given.isidentifier() and len(given) < 20 else clean(given)[:100]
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
        | ({"granted": f.granted} if f.granted else {})
        | ({"target": f.target._replace(guard="").as_json()} if f.target and not f.observed else {})
        for f in decision.findings
    ]
    counted = in_force(decision.findings)
    record = {
        "version": FORMAT_VERSION,
        "time": stamp(time.time()),
        "id": trace.call_id,
        "project": project.root,
        "client": shorten(caller.client, 100),
        "session": caller.session_id,
        "tool": shorten(tool, 200),
        "input": summary(decision.call),
        "cwd": decision.call.cwd,
        "verdict": counted[0].verdict if counted else "allow",
        "guard": counted[0].guard if counted else None,
        **{key: clean(value) if key in ("reason", "error", "backend") else value for key, value in outcome.items()},
        "findings": findings,
        "hooks": [{**run, "hook": clean(run["hook"])} for run in trace.hooks],
        "rewrites": [{"by": clean(each["by"]), "from": summary(each["from"])} for each in trace.rewrites],
        "answers": trace.answers,
    }
    if trace.guard_ms:
        # Most guards take next to no time, and are left out.
        record["guard_ms"] = {name: round(ms, 1) for name, ms in trace.guard_ms.items() if ms >= LEAST_LOGGED_MS}
    return {key: value for key, value in record.items() if value != []}


def completed(begun: Json, ended: Json) -> Json:
    """Merge the records of a native call's two events, before and after the tool, into the one that is logged."""
    record = {key: value for key, value in begun.items() if key != "unfinished"}
    record |= {key: ended[key] for key in ("time", "outcome", "exit_code", "ms") if key in ended}
    # If the client asked the person and the tool then ran, the person approved it.
    yes = [{"phase": "input", "action": "accept", "by": "elicitation"}] * (begun.get("outcome") == "asked")
    lists = {"hooks": ended.get("hooks", []), "answers": yes + ended.get("answers", [])}
    return record | {key: begun.get(key, []) + added for key, added in lists.items() if added}


def append(project: Project, record: Json, limits: LoggingConfig | None) -> None:
    """Add a record, rotating the log first if it is full. With no limits it is not rotated. Raises StateError."""
    path = log_path(project)
    line = _encode(record).encode() + b"\n"
    line = _encode(encodable(record)).encode() + b"\n" if b"\\ud" in line else line
    try:
        make_private_folder(project.state_folder)
        with locked(project.state_folder, timeout_seconds=2):
            descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                size = os.lseek(descriptor, 0, os.SEEK_END)
                if limits and size and size + len(line) > limits.max_file_mb * 1e6:
                    _rotate(path, limits.keep_files)
                    replace_file(path, line, is_durable=False)
                    return
                # A full disk can leave half a line. Start a new one, or this record would be unreadable too.
                is_torn = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
                write_all(descriptor, b"\n" * is_torn + line)
            finally:
                os.close(descriptor)
    except OSError as error:
        raise StateError(f"cannot write the audit log {path}: {describe(error)}") from error


def _rotate(path: str, keep_files: int) -> None:
    for number in range(keep_files - 1, 0, -1):
        with suppress(FileNotFoundError):
            os.replace(f"{path}.{number}", f"{path}.{number + 1}")
    os.replace(path, f"{path}.1")
