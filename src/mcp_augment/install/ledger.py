"""Stores this machine's record of which clients were wired, and of which entries in each file are ours.

With it are private copies of each settings file from before we changed it.
It lies in the state directory, where an agent cannot write. All projects share it, since they share files.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from mcp_augment.clients.records import SettingsEntry
from mcp_augment.config.trust_record import former_roots
from mcp_augment.core import Json, Project, StateError, after_move, checksum
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.storage import make_private_folder, read_record, replace_file, write_record

USER = "user"
"""The name of the user's scope. A project's is its root."""
WHOLE_FILES = ("file", "script")
_FORMAT = 1
# `.mcp-augment` does not count: a command that names that folder runs one of the user's own scripts.
_OUR_NAME = re.compile(r"(?<![.\w])mcp-augment")
_BACKUPS_KEPT = 10
_ORIGINAL = "original"


def digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def names_us(value: object) -> bool:
    return _OUR_NAME.search(canonical(value)) is not None


class Choices(NamedTuple):
    """All that decides a scope's entries."""

    events: Mapping[str, list[str]]
    """The events that are registered, by client."""
    policy: str = ""
    """The hash of the config that the clients and events were derived from."""
    is_exclusive: bool = False
    port: int = 0
    """Of the HTTP server; 0 for stdio."""
    token: str = ""
    env: Mapping[str, str] = {}
    """The variables that move settings files, as they were set when the scope was wired."""
    links: tuple[str, ...] = ()
    """Files outside the project to which its symlinks lead, and which the person has seen in a plan."""
    is_confirmed: bool = False
    """False while these options come only from the lock file, which an agent can edit."""
    is_required: bool = False
    """Whether the hooks refuse on a machine where we were never set up."""
    is_local: bool = False
    """Wired for this clone alone: no tracked file is written, and git is told to ignore the others."""
    local_clients: tuple[str, ...] = ()
    """The clients of a local wiring that a tracked config does not list."""


class ManagedEntry(NamedTuple):
    """An entry that we manage in a file, as it was written. For a whole file, `value` is a digest."""

    path: str
    kind: str
    keys: tuple[str, ...]
    value: Any
    is_committed: bool = False
    is_shared: bool = False
    is_theirs: bool = False
    """The user had it already, so it is never removed."""
    replaced: tuple[Any, ...] = ()
    """What was in its place, if anything was."""
    owners: tuple[str, ...] = ()
    """The scopes that need it."""

    @classmethod
    def of(cls, setting: SettingsEntry, *, is_committed: bool) -> "ManagedEntry":
        value = digest(setting.value.encode()) if setting.kind in WHOLE_FILES else setting.value
        return cls(setting.path, setting.kind, setting.keys, value, is_committed, setting.is_shared)

    @property
    def slot(self) -> tuple[tuple[str, ...], str]:
        """Within one file, two entries with the same slot are about the same thing."""
        return self.keys, canonical(self.value) if self.kind in ("item", "line") else ""

    @property
    def names_us(self) -> bool:
        return self.kind in WHOLE_FILES or names_us([self.keys, self.value])


class FileRecord(NamedTuple):
    origin: str = "unknown"
    """`created` by us, `backed-up` before our first write, or `unknown` if it came with our entries in it."""
    written: tuple[str, ...] = ()
    """The digests of what we wrote. Empty once somebody else has changed the file."""
    mode: int | None = None
    """The file's mode before we changed it, to be restored on uninstall."""
    empty: tuple[tuple[str, ...], ...] = ()
    """The objects and lists that were there already, with nothing in them."""
    original: str = ""
    """The digest of its backup, so that a damaged one is never put back."""

    def is_as_written(self, content: bytes | None) -> bool:
        return content is not None and digest(content) in self.written


class Ledger(NamedTuple):
    scopes: Mapping[str, Choices]
    entries: tuple[ManagedEntry, ...]
    files: Mapping[str, FileRecord]
    """By real path."""
    folders: tuple[str, ...]
    """The folders that we created."""


def existing_scopes(names: Iterable[str]) -> tuple[str, ...]:
    """The scopes' names, without those of projects that have been deleted."""
    return tuple(name for name in names if name == USER or os.path.isdir(name))


def ledger_path(project: Project) -> str:
    return os.path.join(project.state_folder, "wired.json")


def _tuples(record: Json, *names: str) -> Json:
    return record | {name: tuple(record[name]) for name in names}


def read_ledger(project: Project) -> Ledger:
    """If this project has been moved, its records have its present path. Raises StateError."""
    ledger = _as_stored(project)
    gone = set(ledger.scopes).difference(existing_scopes(ledger.scopes))
    if gone and project.root not in ledger.scopes and not project.is_none:
        # If the trust cannot be read, whatever needs it says so.
        with suppress(StateError):
            if old_root := next((root for root in former_roots(project) if root in gone), None):
                return _moved(ledger, old_root, project.root)
    return ledger


def _moved(ledger: Ledger, old_root: str, new_root: str) -> Ledger:
    now = partial(after_move, old_folder=old_root, new_folder=new_root)
    return Ledger(
        {now(name): choices for name, choices in ledger.scopes.items()},
        tuple(each._replace(path=now(each.path), owners=tuple(map(now, each.owners))) for each in ledger.entries),
        {now(path): record for path, record in ledger.files.items()},
        tuple(map(now, ledger.folders)),
    )


def _as_stored(project: Project) -> Ledger:
    path = ledger_path(project)
    advice = "; move it away, and run `mcp-augment init` again"
    try:
        record = read_record(path, _FORMAT)
        if record is None:
            return Ledger({}, (), {}, ())
        first_release = {"is_required": True, "local_clients": ()}
        files = {name: each | {"empty": map(tuple, each["empty"])} for name, each in record["files"].items()}
        return Ledger(
            {
                name: Choices(**_tuples(first_release | each, "links", "local_clients"))
                for name, each in record["scopes"].items()
            },
            tuple(ManagedEntry(**_tuples(each, "keys", "replaced", "owners")) for each in record["claims"]),
            {name: FileRecord(**_tuples(each, "written", "empty")) for name, each in files.items()},
            tuple(record["folders"]),
        )
    except StateError as error:
        raise StateError(f"{error}{advice}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise StateError(f"{path} is damaged{advice}") from error


def as_record(ledger: Ledger) -> Json:
    return {
        "scopes": {name: each._asdict() for name, each in ledger.scopes.items()},
        "claims": sorted((each._asdict() for each in ledger.entries), key=canonical),
        "files": {name: each._asdict() for name, each in ledger.files.items()},
        "folders": sorted(set(ledger.folders)),
    }


def write_ledger(project: Project, ledger: Ledger) -> None:
    """Raises StateError."""
    write_record(ledger_path(project), _FORMAT, as_record(ledger))


def backups_folder(project: Project) -> str:
    return os.path.join(project.state_folder, "backups")


def _backups_of(project: Project, path: str) -> str:
    name = f"{os.path.basename(path).lstrip('.')[:60]}-{checksum(os.fsencode(path))}"
    return os.path.join(backups_folder(project), name)


def save_backup(project: Project, path: str, content: bytes, *, is_original: bool) -> None:
    """Raises OSError."""
    folder = _backups_of(project, path)
    make_private_folder(folder)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    dated = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds:09}Z"
    replace_file(os.path.join(folder, _ORIGINAL if is_original else dated), content)
    for name in sorted(set(os.listdir(folder)) - {_ORIGINAL})[:-_BACKUPS_KEPT]:
        os.unlink(os.path.join(folder, name))


def original_of(project: Project, path: str) -> bytes | None:
    """The file as it was before it had any entry of ours."""
    try:
        with open(os.path.join(_backups_of(project, path), _ORIGINAL), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
