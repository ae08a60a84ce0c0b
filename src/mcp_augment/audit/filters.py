"""Which records a person asked for."""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from mcp_augment.audit.writing import stamp
from mcp_augment.clients import CLIENTS
from mcp_augment.core import Json, UsageError, one_line

OBSERVED = "observed"
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = r"(\d{1,12}(?:\.\d{1,12})?)([smhdw])"
_LAST_SECOND = 253402300799


class Filter(NamedTuple):
    """A part that is empty lets everything through."""

    project: str = ""
    since: str = ""
    until: str = ""
    """The first time that is too late."""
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
