"""Counts a replay's verdicts by guard, and keeps a bounded number of examples."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_augment.audit.records import subject_of
from mcp_augment.core import Json, one_line
from mcp_augment.replay.replaying import Replayed

_ORDER = ("deny", "ask", "warn", "unknown", "allow")
_MAX_EXAMPLES_KEPT = 500


class GroupKey(NamedTuple):
    verdict: str
    guard: str
    before: str = ""
    """If the proposed policy changes the verdict: the one that the policy in force gives."""


@dataclass
class VerdictGroup:
    count: int = 0
    examples: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By what the call was, and the reason for its verdict."""


class Tally:
    """With a proposed policy, only the calls whose verdict differs are grouped."""

    def __init__(self, shown: Callable[[Replayed], Json]) -> None:
        self._shown = shown
        self._groups: dict[GroupKey, VerdictGroup] = {}
        self.verdicts: Counter[str] = Counter()
        self.current_verdicts: Counter[str] = Counter()
        self.clients: Counter[str] = Counter()

    def add(self, replayed: Replayed) -> None:
        self.verdicts[replayed.verdict.verdict] += 1
        self.clients[replayed.call.client] += 1
        if replayed.current:
            self.current_verdicts[replayed.current.verdict] += 1
        if not (replayed.differs if replayed.current else replayed.verdict.guard):
            return
        shown = self._shown(replayed)
        # A call that now passes is explained by what stopped it before.
        cause = shown if shown["guard"] else shown["current"]
        key = GroupKey(shown["verdict"], cause["guard"], replayed.current.verdict if replayed.current else "")
        group = self._groups.setdefault(key, VerdictGroup())
        group.count += 1
        example = _subject(shown, cause["step"]), one_line(cause["reason"])
        if example in group.examples or len(group.examples) < _MAX_EXAMPLES_KEPT:
            group.examples[example] += 1

    def groups(self) -> list[tuple[GroupKey, VerdictGroup]]:
        """The strictest first, and then the largest."""
        return sorted(self._groups.items(), key=lambda pair: (_ORDER.index(pair[0].verdict), -pair[1].count))


def _subject(shown: Json, step: str) -> str:
    """A command, or the step that matters if the command is long. For another tool, its name and what it acts on."""
    subject = subject_of(shown) or " ".join(subject_of({"input": each}) for each in _parts(shown["input"]))
    if shown["tool"] not in ("Bash", "safe_bash"):
        return one_line(f"{shown['tool']} {subject}", 100)
    return one_line(step if step and len(subject) > 100 else subject, 100)


def _parts(given: Json) -> list[Json]:
    parts = given.get("calls")
    return [each for each in parts if isinstance(each, dict)] if isinstance(parts, list) else []
