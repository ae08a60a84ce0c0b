"""Counts and latencies over any number of records, in bounded memory.

Among the guards' times, `(parsing)` is reading the command, `(rules)` is all of the rules, and `(controls)` is all of
the controls for several agents.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from itertools import accumulate

from mcp_augment.audit.records import is_call, subject_of
from mcp_augment.core import VERDICTS, Json, shorten

FORMAT_VERSION = 1
# Findings with this prefix are from hooks, which are counted by their runs and not as guards.
_HOOK_PREFIX = "hook "
_MAX_SUBJECT_CHARACTERS = 2000

_CustomGuards = Mapping[tuple[str, str], tuple[str, bool]]
"""Each custom guard's name and whether it only observes, by its event and its name among a record's hooks."""


def _rounded(ms: float) -> float:
    """A duration to three significant figures, so that counting each distinct one takes bounded memory."""
    return round(ms, 1) if ms < 100 else float(f"{ms:.3g}")


def _percentiles(durations: Counter[float], samples: int = 0) -> Json:
    """Nearest-rank percentiles. If there are fewer than `samples` durations, the missing ones count as 0."""
    counts = durations + Counter({0.0: samples - durations.total()})
    ordered = sorted(counts)
    ranks = list(accumulate(counts[ms] for ms in ordered))

    def at(percent: int) -> float | None:
        return ordered[bisect_left(ranks, math.ceil(ranks[-1] * percent / 100))] if ordered else None

    return {"median_ms": at(50), "p95_ms": at(95)}


class Summary:
    """Give it the newest record first, so that the examples which it keeps are the newest."""

    def __init__(self, guards: frozenset[str], limit: int, built_in: Container[str], custom: _CustomGuards) -> None:
        self._only, self._limit, self._built_in, self._custom = guards, limit, built_in, custom
        self._first = self._last = ""
        self._timed_calls = 0
        self._verdicts: Counter[str] = Counter()
        self._by_guard: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._guard_latency: defaultdict[str, Counter[float]] = defaultdict(Counter)
        self._custom_latency: defaultdict[str, Counter[float]] = defaultdict(Counter)
        self._by_hook: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._hook_latency: defaultdict[tuple[str, str], Counter[float]] = defaultdict(Counter)
        self._observed: Counter[str] = Counter()
        self._examples: defaultdict[str, dict[tuple[str, str], Json]] = defaultdict(dict)

    def add(self, record: Json) -> None:
        self._first, self._last = min(self._first or record["time"], record["time"]), max(self._last, record["time"])
        findings = [finding for finding in record.get("findings", ()) if not finding.get("granted")]
        if is_call(record):
            self._verdicts[record["verdict"]] += 1
            self._timed_calls += "guard_ms" in record
            for name, ms in record.get("guard_ms", {}).items():
                self._guard_latency[name][_rounded(ms)] += 1
        for run in record.get("hooks", ()):
            findings += self._add_run(run, findings)
        strictest = {f["guard"]: f for f in sorted(findings, key=lambda each: VERDICTS.index(each["verdict"]))}
        for guard, finding in strictest.items():
            if not guard.startswith(_HOOK_PREFIX):
                self._by_guard[guard]["observed" if finding.get("observed") else finding["verdict"]] += 1
            if finding.get("observed") and finding["verdict"] in ("ask", "deny"):
                self._add_observed(record, finding)

    def _add_run(self, run: Json, findings: list[Json]) -> list[Json]:
        """Count a hook's run. If an observing custom guard objected and the log has no finding of it, make one."""
        key = run["event"], run["hook"]
        self._by_hook[key][run["outcome"]] += 1
        # A hook that was left to run in the background has no time of its own.
        if run["outcome"] != "started":
            self._hook_latency[key][_rounded(run["ms"])] += 1
        if key not in self._custom:
            return []
        name, observes = self._custom[key]
        self._custom_latency[name][_rounded(run["ms"])] += 1
        is_unlogged = run["event"] != "before_shell" and all(finding["guard"] != name for finding in findings)
        if observes and is_unlogged and run["outcome"] != "ok":
            return [{"guard": name, "verdict": "deny", "observed": True, "reason": f"It objected at {run['event']}."}]
        return []

    def _add_observed(self, record: Json, finding: Json) -> None:
        self._observed[finding["guard"]] += 1
        examples, subject = self._examples[finding["guard"]], shorten(subject_of(record), _MAX_SUBJECT_CHARACTERS)
        key = finding["verdict"], subject or record["tool"]
        if key in examples:
            examples[key]["count"] += 1
        elif len(examples) < self._limit:
            call = {"tool": record["tool"], "subject": subject, "reason": finding.get("reason", "")}
            examples[key] = {"count": 1, "time": record["time"], "verdict": finding["verdict"], **call}

    def as_json(self) -> Json:
        named = {*self._by_guard, *self._guard_latency, *self._custom_latency}
        guards = sorted(self._only or named, key=lambda name: (-self._by_guard[name].total(), name[:1] == "(", name))
        return {
            "version": FORMAT_VERSION,
            "first": self._first or None,
            "last": self._last or None,
            "calls": self._verdicts.total(),
            "verdicts": {verdict: self._verdicts[verdict] for verdict in VERDICTS},
            "guards": [
                {"guard": name}
                | {column: self._by_guard[name][column] for column in ("warn", "ask", "deny", "observed")}
                | self._percentiles_of(name)
                for name in guards
            ],
            "hooks": [
                {"event": key[0], "hook": key[1], "runs": outcomes.total(), "outcomes": dict(outcomes.most_common())}
                | _percentiles(self._hook_latency[key])
                for key, outcomes in sorted(self._by_hook.items())
            ],
            "observed": [
                {"guard": name, "count": self._observed[name], "examples": list(self._examples[name].values())}
                for name in guards
                if self._observed[name]
            ],
        }

    def _percentiles_of(self, guard: str) -> Json:
        durations = self._custom_latency.get(guard) or self._guard_latency.get(guard) or Counter()
        # A built-in guard runs on every call, and a time too short to be logged counts as 0.
        runs_on_every_call = guard in self._guard_latency or guard in self._built_in
        return _percentiles(durations, self._timed_calls if runs_on_every_call else 0)
