"""Parses one line of the log and checks its types, so that readers need not."""

import json
import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from mcp_augment.core import VERDICTS, Json

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", re.ASCII)
_TEXTS = ("id", "project", "client", "event", "outcome", "reason", "error")


def parse(line: bytes) -> Json | None:
    """None for a damaged line, or a record in which anything that we read has the wrong type."""
    try:
        record: Json = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return record if is_sound(record) else None


def is_sound(record: Any) -> bool:
    try:
        return _has_right_types(record)
    except (LookupError, TypeError, AttributeError):
        return False


def _is_duration(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e12


def _has_right_types(record: Json) -> bool:
    findings, hooks = record.get("findings", []), record.get("hooks", [])
    texts = [record["tool"], record.get("guard") or "", *[record.get(key, "") for key in _TEXTS]]
    durations = [record.get("ms", 0), *record.get("guard_ms", {}).values()]
    for finding in findings:
        texts += finding["guard"], finding.get("reason", ""), finding.get("step", "")
        if finding["verdict"] not in VERDICTS:
            return False
    for run in hooks:
        texts += run["event"], run["hook"], run["outcome"]
        durations.append(run["ms"])
    return (
        type(record["input"]) is dict
        and type(findings) is type(hooks) is list
        and record["verdict"] in VERDICTS
        and _TIME.fullmatch(record["time"]) is not None
        and set(map(type, texts)) == {str}
        and all(map(_is_duration, durations))
    )


def is_call(record: Json) -> bool:
    """The native hook logs other events too."""
    return bool(record.get("event", "PreToolUse") == "PreToolUse")


def subject_of(record: Json) -> str:
    given = record["input"]
    return str(given.get("command") or given.get("file_path") or given.get("path") or given.get("event_name") or "")


def outcome_of(record: Json) -> str:
    """How the call ended. A command that ran and failed is stored as `done`, with its exit code."""
    outcome, code = str(record.get("outcome", "")), record.get("exit_code")
    if record.get("unfinished") and outcome != "asked":
        return "unfinished"
    if type(code) is not int or code == 0:
        return outcome
    return f"exit {code}" if outcome in ("done", "") else f"{outcome} {code}"


def local_time(stamp: str) -> str:
    with suppress(ValueError, OverflowError, OSError):
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(datetime.fromisoformat(stamp).timestamp()))
    return stamp
