"""One record of the log: parsing it and checking its types, reading its fields, and filtering by them."""

import json
import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from mcp_augment.audit.writing import stamp
from mcp_augment.clients import CLIENTS
from mcp_augment.core import VERDICTS, Json, UsageError, one_line

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", re.ASCII)
_TEXTS = ("id", "project", "client", "event", "outcome", "reason", "error")
OBSERVED = "observed"
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = r"(\d{1,12}(?:\.\d{1,12})?)([smhdw])"
_LAST_SECOND = 253402300799


def parse(line: bytes) -> Json | None:
    """None for a damaged line, or a record in which anything that we read has the wrong type."""
    with suppress(ValueError, RecursionError):
        record: Json = json.loads(line.decode())
        return record if is_sound(record) else None
    return None


def is_sound(record: Any) -> bool:
    with suppress(LookupError, TypeError, AttributeError):
        return _has_right_types(record)
    return False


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
        and all(type(each) in (int, float) and 0 <= each < 1e12 for each in durations)
    )


def is_call(record: Json) -> bool:
    """Whether a record is of a tool call, and not of another event that the native hook logged."""
    return bool(record.get("event", "PreToolUse") == "PreToolUse")


def subject_of(record: Json) -> str:
    given = record["input"]
    return str(next(filter(None, map(given.get, ("command", "file_path", "path", "event_name", "subject"))), ""))


def session_of(record: Json) -> str:
    """The id that the client gives the session, where that is known. Otherwise the server's own."""
    return str(record.get("client_session") or record.get("session") or "")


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


class Filter(NamedTuple):
    """Which records a person asked for. An empty field does not filter."""

    project: str = ""
    since: str = ""
    until: str = ""
    """Records from this time on are left out."""
    clients: frozenset[str] = frozenset()
    verdicts: frozenset[str] = frozenset()
    guards: frozenset[str] = frozenset()

    def passes(self, record: Json) -> bool:
        if self.project and record.get("project") != self.project:
            return False
        if record["time"] < self.since or (self.until and record["time"] >= self.until):
            return False
        if self.clients and self.clients.isdisjoint(clients_of(record)):
            return False
        if self.guards and self.guards.isdisjoint(guards_of(record)):
            return False
        if not self.verdicts or record["verdict"] in self.verdicts:
            return True
        observers = {finding["guard"] for finding in record.get("findings", ()) if finding.get("observed")}
        return OBSERVED in self.verdicts and bool(observers & (self.guards or observers))


def guards_of(record: Json) -> set[str]:
    return {finding["guard"] for finding in record.get("findings", ())} | set(filter(None, [record.get("guard")]))


def clients_of(record: Json) -> list[str]:
    """The name that the client gives itself, such as `claude-code`, and ours for it."""
    name = record.get("client", "").lower()
    return [name, next((ours for ours in CLIENTS if ours in name), name)]


def read_time(flag: str, given: str, now: float, *, is_end: bool = False) -> str:
    """A span back from now, or a date. As an end, a day includes all of itself. Raises UsageError."""
    text = given.strip()
    try:
        if re.fullmatch(f"(?:{_SPAN})+", text):
            seconds = now - sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_SPAN, text))
        else:
            days_ago = {"today": 0, "yesterday": 1}.get(text)
            text = text if days_ago is None else str(date.fromtimestamp(now) - timedelta(days_ago))
            is_whole_day = is_end and len(text) <= len("2000-01-01")
            seconds = (datetime.fromisoformat(text) + timedelta(is_whole_day)).timestamp()
    except (ValueError, OverflowError, OSError):
        hint = "give a span such as 30m, 2h or 7d, or a date such as 2026-03-01 or 2026-03-01T14:30"
        raise UsageError(f"{flag}: '{one_line(given, 40)}' is not a time; {hint}") from None
    return stamp(min(max(seconds, 0), _LAST_SECOND))
