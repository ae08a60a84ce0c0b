"""The audit log, as the page shows it."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice

from mcp_augment.audit.filters import OBSERVED, Filter
from mcp_augment.audit.reading import Log
from mcp_augment.core import Json, Project
from mcp_augment.shell.steps import find_steps

_MAX_RECORDS_READ = 5000
_MAX_ROWS = 200
_MAX_STEPS = 50


def activity(project: Project, filters: Mapping[str, str]) -> Json:
    """The newest records that pass the filters, and each guard's count of findings over all that pass."""
    scope = Filter("" if filters.get("projects") == "all" else project.root)
    with Log(project) as log:
        in_scope = list(filter(scope.passes, islice(log.newest_first(), _MAX_RECORDS_READ)))
    client, verdict, guard = (filters.get(key, "") for key in ("client", "verdict", "guard"))
    wanted = Filter(clients=_only(client.lower()), verdicts=_only(verdict), guards=_only(guard))
    text = filters.get("text", "").lower()
    records = [record for record in in_scope if wanted.passes(record) and text in _words_of(record)]
    counts = Counter(pair for record in records for pair in _guards_of(record))
    return {
        "records": records[:_MAX_ROWS],
        "total": len(records),
        "counts": [
            {"guard": guard, "verdict": verdict, "count": count} for (guard, verdict), count in counts.most_common()
        ],
        "clients": sorted({str(record.get("client")) for record in in_scope}),
        "guards": sorted({guard for record in in_scope for guard, _ in _guards_of(record)}),
    }


def _guards_of(record: Json) -> set[tuple[str, str]]:
    return {(f["guard"], OBSERVED if f.get("observed") else f["verdict"]) for f in record.get("findings", [])}


def _only(value: str) -> frozenset[str]:
    return frozenset([value] if value else [])


def _words_of(record: Json) -> str:
    return " ".join(map(str, (record["tool"], *record["input"].values(), record.get("reason", "")))).lower()


def steps_of(command: str, cwd: str, project: Project) -> list[str]:
    """The steps of a logged command. The command is parsed again, so that the log need not store them."""
    found = find_steps(command, cwd, {"HOME": project.home})
    lines = []
    for step in found.all[:_MAX_STEPS]:
        notes = [f"in {step.cwd}"] * (step.cwd != cwd) + ([f"via {step.parent.program}"] if step.parent else [])
        lines.append(
            found.unknowns.show((" ".join(step.argv) or step.source) + "".join(f"   ({note})" for note in notes))
        )
    return lines + [f"and {len(found.all) - _MAX_STEPS} more"] * (len(found.all) > _MAX_STEPS)
