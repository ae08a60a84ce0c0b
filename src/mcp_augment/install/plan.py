"""Works out every write that wiring a scope takes. It writes nothing."""

import json
import os
import stat
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mcp_augment.core import ConfigError, is_within
from mcp_augment.install.ledger import Choices, FileRecord, Ledger, ManagedEntry, digest, existing_scopes, original_of
from mcp_augment.install.local import tracked
from mcp_augment.install.lock import NAME, lock_path, lock_record
from mcp_augment.install.merge import UPGRADE, FileMerge, MergeOptions, WantedEntry
from mcp_augment.install.scope import InstallScope, exclusion, wanted
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.settings import read_bytes, read_settings


class PlanRequest(NamedTuple):
    scope: InstallScope
    choices: Choices | None
    """None to take everything out."""
    from_lock: Sequence[ManagedEntry] = ()
    is_forced: bool = False
    may_replace: bool = True
    does_committed: bool = True
    """Whether to plan the files that are committed with the project."""
    does_local: bool = True
    """Whether to plan the files that stay on this machine."""
    keeps_old_form: bool = False
    """Whether an entry that is right, but in the form that an earlier version wrote, is left as it is."""
    writes_lock: bool = True
    untouched: Collection[str] = ()
    """The real paths of files to leave as they are, whatever they hold."""


class PlannedWrite(NamedTuple):
    path: str
    """The real path, with no symlink in it."""
    name: str
    before: bytes | None
    after: bytes | None
    """None to delete the file."""
    summary: str
    mode: int | None = None
    """None to keep the file's mode."""
    leaves_project: bool = False
    upgrades: Sequence[str] = ()
    """The labels of the entries that it takes from the old form to the present one."""

    def describe(self) -> str:
        link = f" (a symlink to {self.path}, outside the project)" * self.leaves_project
        return f"{self.name}{link}: {self.summary}"


class InstallPlan(NamedTuple):
    scope: InstallScope
    writes: list[PlannedWrite]
    problems: list[str]
    """Any of these stops every write."""
    old: Ledger
    new: Ledger


def write_of(scope: InstallScope, path: str, before: bytes | None, after: bytes | None, summary: str) -> PlannedWrite:
    real = os.path.realpath(path)
    leaves = scope.is_in_project(path) and not is_within(real, scope.project.root)
    return PlannedWrite(real, scope.project.show(path), before, after, summary, leaves_project=leaves)


class _FileEntries(NamedTuple):
    known: list[ManagedEntry]
    """Those on record, in the ledger or the lock."""
    wanted: list[WantedEntry]


def make_plan(request: PlanRequest, ledger: Ledger) -> InstallPlan:
    """Raises GitError."""
    scope, choices = request.scope, request.choices
    if (choices or ledger.scopes.get(scope.name, Choices({}))).is_local:
        request, ledger = _without_tracked_files(request, ledger)
    by_file = _entries_by_file(request, ledger)
    entries = [entry for entry in ledger.entries if os.path.realpath(entry.path) not in by_file]
    files = dict(ledger.files)
    plan = InstallPlan(scope, [], [], ledger, ledger)
    for in_file in by_file.values():
        try:
            entries += _plan_file(request, plan, files, in_file)
        except ConfigError as error:
            plan.problems.append(str(error))
    if request.writes_lock and request.does_committed and not scope.is_user and not plan.problems:
        _plan_lock(request, plan, [entry for entry in entries if entry.is_committed and scope.name in entry.owners])
    scopes = {name: each for name, each in ledger.scopes.items() if name != scope.name}
    scopes |= {scope.name: choices} if choices else {}
    return plan._replace(new=Ledger(scopes, tuple(entries), files, ledger.folders))


def _without_tracked_files(request: PlanRequest, ledger: Ledger) -> tuple[PlanRequest, Ledger]:
    """For a local wiring. A tracked file is the team's, even if we once wrote it, so our record of it is dropped."""
    scope = request.scope
    paths = [entry.path for entry in ledger.entries if scope.name in entry.owners]
    paths += [entry.path for entry, _ in wanted(scope, request.choices or Choices({}))]
    untouched = tracked(scope.project, paths)
    entries = tuple(entry for entry in ledger.entries if os.path.realpath(entry.path) not in untouched)
    files = {path: record for path, record in ledger.files.items() if path not in untouched}
    return request._replace(untouched=untouched, from_lock=(), writes_lock=False), ledger._replace(
        entries=entries, files=files
    )


def _entries_by_file(request: PlanRequest, ledger: Ledger) -> dict[str, _FileEntries]:
    """By real path, for each file in which the scope has entries or wants some."""
    by_file: dict[str, _FileEntries] = {}
    for each in _wanted(request, ledger):
        listed = by_file.setdefault(os.path.realpath(each.entry.path), _FileEntries([], [])).wanted
        if all(each.entry.slot != other.entry.slot for other in listed):
            listed.append(each)
    mine = [entry for entry in (*ledger.entries, *request.from_lock) if request.scope.name in entry.owners]
    for path in sorted(entry.path for entry in mine if _is_included(request, entry)):
        by_file.setdefault(os.path.realpath(path), _FileEntries([], []))
    recorded = [
        entry._replace(owners=existing_scopes(entry.owners) or (request.scope.name,)) for entry in ledger.entries
    ]
    for entry in (*recorded, *request.from_lock):
        if in_file := by_file.get(os.path.realpath(entry.path)):
            in_file.known.append(entry)
    return by_file


def _is_included(request: PlanRequest, entry: ManagedEntry) -> bool:
    if os.path.realpath(entry.path) in request.untouched:
        return False
    return request.does_committed if entry.is_committed else request.does_local


def _wanted(request: PlanRequest, ledger: Ledger) -> list[WantedEntry]:
    if request.choices is None:
        return []
    scope, choices = request.scope, request.choices
    pairs = list(wanted(scope, choices))
    old_forms = wanted(scope, choices, is_old_form=True)
    opposite = wanted(scope, choices._replace(is_required=not choices.is_required))
    other_forms = {(entry.path, entry.keys): entry for entry, _ in opposite if entry.names_us}
    committed = {os.path.realpath(entry.path) for entry, _ in pairs if entry.is_committed}
    included, personal = [], []
    for (entry, setting), (old, old_setting) in zip(pairs, old_forms, strict=True):
        if _is_included(request, entry) and (entry.is_committed or os.path.realpath(entry.path) not in committed):
            old_form, other_form = WantedEntry(old, old_setting.value), other_forms.get((entry.path, entry.keys))
            included.append(WantedEntry(entry, setting.value, old_form, setting.is_later, other_form))
            personal += [os.path.realpath(entry.path) if choices.is_local else entry.path] * setting.is_personal
    lines = (exclusion(scope.project, path, ledger.entries) for path in dict.fromkeys(personal))
    return included + [WantedEntry(entry) for entry in lines if entry]


def _merge_options(request: PlanRequest, ledger: Ledger) -> MergeOptions:
    is_http = bool(request.choices and request.choices.port)
    conflicting = [name for name, other in ledger.scopes.items() if other.port or is_http]
    return MergeOptions(request.scope.name, request.is_forced, request.may_replace, conflicting, request.keeps_old_form)


def _plan_file(
    request: PlanRequest, plan: InstallPlan, files: dict[str, FileRecord], in_file: _FileEntries
) -> list[ManagedEntry]:
    """Add a file's write to the plan, update its record in `files`, and give its entries. Raises ConfigError."""
    scope, first = request.scope, in_file.wanted[0].entry if in_file.wanted else in_file.known[0]
    real, name = os.path.realpath(first.path), scope.project.show(first.path)
    before = read_bytes(real, name)
    old_mode = None if before is None else stat.S_IMODE(os.stat(real).st_mode)
    record = files.get(real, FileRecord())
    merge = FileMerge(name, before, first.kind, record.empty, _merge_options(request, plan.old))
    merge.run(in_file.known, in_file.wanted)
    plan.problems.extend(merge.conflicts)
    if all(entry.is_theirs for entry in merge.entries):
        files.pop(real, None)
        after, mode = _content_without_us(scope, first.path, before, record, merge), record.mode
    else:
        after, mode = merge.content, _mode(request, first, merge.entries, old_mode)
        if after is not None and (after != before or mode is not None):
            mode_to_restore = old_mode if record.mode is None and mode is not None else record.mode
            files[real] = _record_after(record, merge, before, after)._replace(mode=mode_to_restore)
    if after != before or (after is not None and mode not in (None, old_mode)):
        if before is not None and not os.access(real, os.W_OK):
            raise ConfigError(f"{name}: read-only, and was left alone; make it writable and run this again")
        summary = _summary(merge.changes, before, after, mode)
        upgrades = [label for verb, label in merge.changes if verb == UPGRADE]
        plan.writes.append(write_of(scope, first.path, before, after, summary)._replace(mode=mode, upgrades=upgrades))
    return merge.entries


def _content_without_us(
    scope: InstallScope, path: str, before: bytes | None, record: FileRecord, merge: FileMerge
) -> bytes | None:
    """What a file holds once our last entry is out: its backup if only we have changed it. None deletes it."""
    real = os.path.realpath(path)
    if record.origin == "backed-up":
        original = original_of(scope.project, real) if record.is_as_written(before) else None
        return original if original is not None and digest(original) == record.original else merge.content
    may_delete = record.origin == "created" or real == path
    return None if merge.changes and merge.is_blank and may_delete else merge.content


def _record_after(record: FileRecord, merge: FileMerge, before: bytes | None, after: bytes) -> FileRecord:
    if merge.had_ours:
        return record._replace(written=(digest(after),) * record.is_as_written(before))
    origin, original = ("created", "") if before is None else ("backed-up", digest(before))
    return FileRecord(origin, (digest(after),), empty=tuple(merge.empty), original=original)


def _mode(
    request: PlanRequest, first: ManagedEntry, entries: Sequence[ManagedEntry], old_mode: int | None
) -> int | None:
    """The mode that the file must be given, if it needs another."""
    if first.kind == "script":
        return 0o755 if old_mode is None else None if old_mode & 0o100 else old_mode | 0o111
    token = request.choices.token if request.choices else ""
    has_token = bool(token) and any(f'"Bearer {token}"' in canonical(entry.value) for entry in entries)
    return 0o600 if has_token and old_mode != 0o600 else None


def _summary(changes: Sequence[tuple[str, str]], before: bytes | None, after: bytes | None, mode: int | None) -> str:
    if after is None:
        return "delete"
    by_verb: dict[str, list[str]] = {}
    last_list = ""
    for verb, what in changes:
        things = by_verb.setdefault("create with" if before is None else verb, [])
        place, quote, word = what.partition(' "')
        if quote and things and place == last_list:
            things[-1] += quote + word
        else:
            things.append(what)
        last_list = place
    remarks = {"replace": " (uninstall puts yours back)"}
    parts = [f"{verb} {', '.join(things)}{remarks.get(verb, '')}" for verb, things in by_verb.items()]
    parts += [f"set its mode to {mode:o}"] if mode is not None and before is not None else []
    return "; ".join(parts).replace("create with the ", "create the ") or "restore"


def _plan_lock(request: PlanRequest, plan: InstallPlan, entries: Sequence[ManagedEntry]) -> None:
    scope, path = request.scope, lock_path(request.scope)
    before = read_bytes(path, NAME)
    if request.choices is None:
        plan.writes.extend([] if before is None else [write_of(scope, path, before, None, "delete")])
        return
    record, old = lock_record(scope, request.choices, entries), read_settings(path, NAME)
    if differing := [key for key in record if canonical(record[key]) != canonical(old.get(key))]:
        what = ", ".join("policy hash" if key == "policy" else key for key in differing)
        summary = "create, to record what is ours" if before is None else f"update the {what}"
        plan.writes.append(write_of(scope, path, before, json.dumps(record, indent=2).encode() + b"\n", summary))
