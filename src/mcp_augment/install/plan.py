"""Works out every write that wiring a scope takes. It writes nothing."""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.core.errors import ConfigError
from mcp_augment.core.paths import is_within
from mcp_augment.install import backups
from mcp_augment.install.ledger import USER, Choices, Claim, FileRecord, Ledger, digest
from mcp_augment.install.lock import NAME, lock_content, lock_path, lock_record
from mcp_augment.install.merge import Merge, Terms
from mcp_augment.install.projection import InstallScope, exclusion, wanted
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.settings import read_bytes, read_settings


class Request(NamedTuple):
    scope: InstallScope
    choices: Choices | None
    """None to take everything out."""
    from_lock: Sequence[Claim] = ()
    is_forced: bool = False
    may_replace: bool = True
    does_committed: bool = True
    does_local: bool = True


class Write(NamedTuple):
    path: str
    """With no symlink in it."""
    name: str
    before: bytes | None
    after: bytes | None
    """None to delete the file."""
    summary: str
    mode: int | None = None
    """None to keep it."""
    leaves_project: bool = False

    def describe(self) -> str:
        link = f" (a symlink to {self.path}, outside the project)" * self.leaves_project
        return f"{self.name}{link}: {self.summary}"


class InstallPlan(NamedTuple):
    scope: InstallScope
    writes: list[Write]
    problems: list[str]
    """Any of these stops every write."""
    old: Ledger
    new: Ledger


def write_of(scope: InstallScope, path: str, before: bytes | None, after: bytes | None, summary: str) -> Write:
    real = os.path.realpath(path)
    leaves = scope.is_in_project(path) and not is_within(real, scope.project.root)
    return Write(real, scope.project.show(path), before, after, summary, leaves_project=leaves)


def make_plan(request: Request, ledger: Ledger) -> InstallPlan:
    """Raises GitError."""
    scope, choices = request.scope, request.choices
    by_file: dict[str, tuple[list[Claim], list[tuple[Claim, str]]]] = {}
    for claim, text in _wanted(request, ledger):
        listed = by_file.setdefault(os.path.realpath(claim.path), ([], []))[1]
        if all(claim.slot != other.slot for other, _ in listed):
            listed.append((claim, text))
    mine = [claim for claim in (*ledger.claims, *request.from_lock) if scope.name in claim.owners]
    for path in sorted(claim.path for claim in mine if _is_in_reach(request, claim)):
        by_file.setdefault(os.path.realpath(path), ([], []))
    claims: list[Claim] = []
    for claim in ledger.claims:
        if (real := os.path.realpath(claim.path)) in by_file:
            # A project that was deleted needs nothing any more.
            owners = tuple(owner for owner in claim.owners if owner == USER or os.path.isdir(owner))
            by_file[real][0].append(claim._replace(owners=owners or (scope.name,)))
        else:
            claims.append(claim)
    for claim in request.from_lock:
        by_file.get(os.path.realpath(claim.path), ([], []))[0].append(claim)
    is_http = bool(choices and choices.port)
    rivals = [name for name, other in ledger.scopes.items() if other.port or is_http]
    terms = Terms(scope.name, request.is_forced, request.may_replace, rivals)
    files = dict(ledger.files)
    plan = InstallPlan(scope, [], [], ledger, ledger)
    for known, listed in by_file.values():
        try:
            claims += _plan_file(request, plan, files, known, listed, terms)
        except ConfigError as error:
            plan.problems.append(str(error))
    if request.does_committed and not scope.is_user and not plan.problems:
        _plan_lock(request, plan, [claim for claim in claims if claim.is_committed and scope.name in claim.owners])
    scopes = {name: each for name, each in ledger.scopes.items() if name != scope.name}
    return plan._replace(
        new=Ledger(scopes | ({scope.name: choices} if choices else {}), tuple(claims), files, ledger.folders)
    )


def _is_in_reach(request: Request, claim: Claim) -> bool:
    return request.does_committed if claim.is_committed else request.does_local


def _wanted(request: Request, ledger: Ledger) -> list[tuple[Claim, str]]:
    pairs = list(wanted(request.scope, request.choices)) if request.choices else []
    committed = {os.path.realpath(claim.path) for claim, _ in pairs if claim.is_committed}
    pairs = [
        (claim, entry)
        for claim, entry in pairs
        if _is_in_reach(request, claim) and (claim.is_committed or os.path.realpath(claim.path) not in committed)
    ]
    personal = dict.fromkeys(entry.path for _, entry in pairs if entry.is_personal)
    lines = (exclusion(request.scope.project, path, ledger.claims) for path in personal)
    return [(claim, entry.value) for claim, entry in pairs] + [(claim, "") for claim in lines if claim]


def _plan_file(
    request: Request,
    plan: InstallPlan,
    files: dict[str, FileRecord],
    known: list[Claim],
    listed: list[tuple[Claim, str]],
    terms: Terms,
) -> list[Claim]:
    """Add a file's write to the plan, bring its record up to date, and give its claims. Raises ConfigError."""
    scope, first = request.scope, listed[0][0] if listed else known[0]
    real, name = os.path.realpath(first.path), scope.project.show(first.path)
    before = read_bytes(real, name)
    record = files.get(real, FileRecord())
    merge = Merge(name, before, first.kind, record.empty, terms)
    merge.run(known, listed)
    plan.problems.extend(merge.conflicts)
    after, is_needed = merge.content, any(not claim.is_theirs for claim in merge.claims)
    is_untouched = before is not None and digest(before) in record.written
    old_mode = None if before is None else stat.S_IMODE(os.stat(real).st_mode)
    mode = _mode(request, first, merge.claims, old_mode) if is_needed else record.mode
    if not is_needed:
        files.pop(real, None)
        if is_untouched and record.origin == "backed-up":
            original = backups.original(scope.project, real)
            after = original if original is not None and digest(original) == record.original else after
        elif merge.changes and merge.is_blank and record.origin != "backed-up":
            after = None if record.origin == "created" or real == first.path else after
    elif after is not None and (after != before or mode is not None):
        if not merge.had_ours:
            origin = "created" if before is None else "backed-up"
            record, is_untouched = FileRecord(origin, (), record.mode, tuple(merge.empty)), True
            record = record._replace(original="" if before is None else digest(before))
        was_made_private = record.mode is None and mode is not None
        files[real] = record._replace(
            written=(digest(after),) * is_untouched, mode=old_mode if was_made_private else record.mode
        )
    if after != before or (after is not None and mode not in (None, old_mode)):
        if before is not None and not os.access(real, os.W_OK):
            raise ConfigError(f"{name}: read-only, and was left alone; make it writable and run this again")
        summary = _summary(merge.changes, before, after, mode)
        plan.writes.append(write_of(scope, first.path, before, after, summary)._replace(mode=mode))
    return merge.claims


def _mode(request: Request, first: Claim, claims: Sequence[Claim], old_mode: int | None) -> int | None:
    """The mode that the file must be given, if it needs another."""
    if first.kind == "script":
        return 0o755 if old_mode is None else None if old_mode & 0o100 else old_mode | 0o111
    token = request.choices.token if request.choices else ""
    has_token = bool(token) and any(f'"Bearer {token}"' in canonical(claim.value) for claim in claims)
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
    parts = [
        f"{verb} {', '.join(things)}{' (uninstall puts yours back)' * (verb == 'replace')}"
        for verb, things in by_verb.items()
    ]
    parts += [f"set its mode to {mode:o}"] if mode is not None and before is not None else []
    return "; ".join(parts).replace("create with the ", "create the ") or "restore"


def _plan_lock(request: Request, plan: InstallPlan, claims: Sequence[Claim]) -> None:
    scope, path = request.scope, lock_path(request.scope)
    before = read_bytes(path, NAME)
    if request.choices is None:
        plan.writes.extend([] if before is None else [write_of(scope, path, before, None, "delete")])
        return
    record, old = lock_record(scope, request.choices, claims), read_settings(path, NAME)
    if differing := [key for key in record if canonical(record[key]) != canonical(old.get(key))]:
        what = ", ".join("policy hash" if key == "policy" else key for key in differing)
        summary = "create, to record what is ours" if before is None else f"update the {what}"
        plan.writes.append(write_of(scope, path, before, lock_content(record), summary))
