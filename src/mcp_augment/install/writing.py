"""Writes what a plan says. If that is interrupted at any point, planning again gives the remaining writes."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from mcp_augment.core import CallError, ConfigError, Project, describe
from mcp_augment.install.ledger import FileRecord, Ledger, as_record, save_backup, write_ledger
from mcp_augment.install.plan import InstallPlan, PlannedWrite
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.replacing import hold
from mcp_augment.system.settings import read_bytes
from mcp_augment.system.storage import locked, make_private_folder, replace_file


@contextmanager
def install_lock(project: Project) -> Iterator[None]:
    """Keep other runs from planning or writing meanwhile. Raises OSError."""
    make_private_folder(project.state_folder)
    with locked(os.path.join(project.state_folder, "wired.lock"), create=True):
        yield


def carry_out(plan: InstallPlan) -> None:
    """Raises ConfigError, StateError and OSError."""
    project, old = plan.scope.project, plan.old
    if not plan.writes and canonical(as_record(old)) == canonical(as_record(plan.new)):
        return
    made = [folder for write in plan.writes if write.after is not None for folder in _missing_folders(write.path)]
    new = plan.new._replace(folders=(*old.folders, *made))
    for write in plan.writes:
        if write.before is not None:
            record = new.files.get(write.path, FileRecord())
            is_continued = old.files.get(write.path, FileRecord()).is_as_written(write.before)
            is_original = record.origin == "backed-up" and bool(record.written) and not is_continued
            save_backup(project, write.path, write.before, is_original=is_original)
    write_ledger(project, _interim_ledger(old, new))
    deleted: list[str] = []
    for write in plan.writes:
        try:
            _write(write)
        except (OSError, CallError) as error:
            raise ConfigError(f"{write.name}: {describe(error)}; mend that, and run this again to finish") from error
        if write.after is None:
            deleted.append(write.path)
        for path in deleted:
            _remove_empty_folders(plan, path, new.folders)
    write_ledger(project, new._replace(folders=tuple(filter(os.path.isdir, new.folders))))


def _remove_empty_folders(plan: InstallPlan, path: str, made: Collection[str]) -> None:
    # We have no record of the folders of a file that came with a clone. git keeps no empty ones, so they can go.
    is_cloned = plan.old.files.get(path, FileRecord()).origin == "unknown"
    scope, folder = plan.scope, os.path.dirname(path)
    with suppress(OSError):
        while folder in made or (is_cloned and folder != scope.project.root and scope.is_in_project(folder)):
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def _interim_ledger(old: Ledger, new: Ledger) -> Ledger:
    """The ledger to store during the writes, when each file may be in its old or its new state."""
    files = {**old.files, **new.files}
    for path, record in new.files.items():
        if record.written and path in old.files and old.files[path].origin == record.origin:
            files[path] = record._replace(written=tuple(dict.fromkeys((*old.files[path].written, *record.written))))
    entries = {canonical(entry): entry for entry in (*new.entries, *old.entries)}
    return Ledger({**old.scopes, **new.scopes}, tuple(entries.values()), files, new.folders)


def _missing_folders(path: str) -> Iterator[str]:
    while not os.path.lexists(path := os.path.dirname(path)):
        yield path


def _write(write: PlannedWrite) -> None:
    os.makedirs(os.path.dirname(write.path), exist_ok=True)
    with hold(write.path, write.name) as file:
        if read_bytes(write.path, write.name) != write.before:
            raise ConfigError(f"{write.name} was changed by another program just now; run this again to finish")
        if write.after is None:
            os.unlink(write.path)
        elif write.mode is None:
            file.replace(write.after)
        else:
            replace_file(write.path, write.after, write.mode)
