"""The audit log as one list, with filters and counts by guard."""

from collections import Counter

from mcp_augment.audit.actions import PERSON
from mcp_augment.audit.records import OBSERVED, Filter
from mcp_augment.core import Json, Project
from mcp_augment.shell.steps import find_steps
from mcp_augment.web.log_index import STEP_ID_LENGTH, Entry, Kind, LogIndex
from mcp_augment.web.projects import Projects
from mcp_augment.web.timeline import TextSearch, offset_in, record_of

_ROWS_A_PAGE = 200
_MAX_STEPS = 50


def activity(index: LogIndex, projects: Projects, filters: Json) -> Json:
    """A page of the records that pass the filters, newest first, and each guard's count over all that pass."""
    own = projects.own.project
    is_for_all = filters.get("projects") == "all" or own.is_none
    in_scope = [kind for kind in index.kinds() if is_for_all or kind.project == own.root]
    wanted = _filter_of(filters)
    # Hashing a kind for each record would take most of the time, and there is one object for each kind.
    kinds = {id(kind): kind for kind in in_scope if wanted.passes(kind.as_record())}
    found = _searched([entry for entry in index.newest_first() if id(entry.kind) in kinds], projects, filters)
    counts: Counter[tuple[str, str]] = Counter()
    by_kind = Counter(id(entry.kind) for entry in found)
    for kind, count in by_kind.items():
        counts.update(dict.fromkeys(_guards_of(kinds[kind]), count))
    page = [(entry, projects[entry.kind.project]) for entry in found[offset_in(filters) :][:_ROWS_A_PAGE]]
    return {
        "records": [record_of(entry, known.step_of(entry.id), known, index) for entry, known in page],
        "total": len(found),
        "by_person": sum(count for kind, count in by_kind.items() if kinds[kind].client == PERSON),
        "page_size": _ROWS_A_PAGE,
        "counts": [{"guard": name, "verdict": kind, "count": count} for (name, kind), count in counts.most_common()],
        "clients": sorted({kind.client for kind in in_scope}),
        "guards": sorted({guard for kind in in_scope for guard, _ in _guards_of(kind)}),
    }


def _filter_of(filters: Json) -> Filter:
    client, verdict, guard = (frozenset([filters.get(key, "")]) - {""} for key in ("client", "verdict", "guard"))
    return Filter(clients=frozenset(map(str.lower, client)), verdicts=verdict, guards=guard)


def _searched(entries: list[Entry], projects: Projects, filters: Json) -> list[Entry]:
    if text := filters.get("text"):
        searches = {root: TextSearch(projects[root], text) for root in {each.kind.project for each in entries}}
        entries = [each for each in entries if searches[each.kind.project].finds(each, each.id[:STEP_ID_LENGTH])]
    if filters.get("changed"):
        entries = [each for each in entries if projects[each.kind.project].step_of(each.id)]
    return entries


def _guards_of(kind: Kind) -> set[tuple[str, str]]:
    return {(guard, OBSERVED if is_observed else verdict) for guard, verdict, is_observed in kind.findings}


def steps_of(command: str, cwd: str, project: Project) -> list[str]:
    """The steps of a logged command. The command is parsed again, so that the log need not store them."""
    found = find_steps(command, cwd, {"HOME": project.home})
    lines = []
    for step in found.all[:_MAX_STEPS]:
        notes = [f"in {step.cwd}"] * (step.cwd != cwd) + ([f"via {step.parent.program}"] if step.parent else [])
        text = " ".join(step.argv) or step.source
        lines.append(found.unknowns.show(text + "".join(f"   ({note})" for note in notes)))
    return lines + [f"and {len(found.all) - _MAX_STEPS} more"] * (len(found.all) > _MAX_STEPS)
