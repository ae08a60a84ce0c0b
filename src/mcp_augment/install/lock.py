"""Reads and builds the project's lock file, which is committed and tells a fresh clone which entries are ours.

Anyone can edit it, so none of its text is ever written to a client, and an entry in it counts only if it is at a
file and key where `init` could have written one.

    policy    the hash of the parsed config
    clients   the events that are registered for each client
    options   `exclusive`, `http_port` and `required`
    entries   each has a `file`, a `kind` and a `value`. A `member` is the value at `keys`, an `item` is one item of the
              list at `keys`, and a `file` or a `script` is a whole file, by its hash. `theirs` marks an entry that was
              there before us, and `replaced` is the plain value that ours took the place of.
"""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.core import ConfigError, Json
from mcp_augment.install.ledger import WHOLE_FILES, Choices, ManagedEntry
from mcp_augment.install.scope import InstallScope, wanted
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.settings import read_settings

NAME = ".mcp-augment/lock.json"
_FORMAT = 1


class LockFile(NamedTuple):
    choices: Choices
    entries: tuple[ManagedEntry, ...]


def lock_path(scope: InstallScope) -> str:
    return os.path.join(scope.project.root, NAME)


def _is_plain(value: object) -> bool:
    """Whether a value may go in the lock: a boolean or one word. More could hold a secret or a local path.

    A table of permission rules may too, since our tools must obey it in every clone.
    """
    if isinstance(value, dict):
        return bool(value) and all(each in ("allow", "ask", "deny") for each in value.values())
    return isinstance(value, bool) or (isinstance(value, str) and re.fullmatch("[a-z]{1,12}", value) is not None)


def lock_record(scope: InstallScope, choices: Choices, entries: Iterable[ManagedEntry]) -> Json:
    rows = []
    for entry in entries:
        row: Json = {"file": os.path.relpath(entry.path, scope.project.root), "kind": entry.kind}
        row |= {"keys": list(entry.keys)} if entry.keys else {}
        row |= {"value": entry.value} | ({"theirs": True} if entry.is_theirs else {})
        row |= {"replaced": entry.replaced[0]} if entry.replaced and _is_plain(entry.replaced[0]) else {}
        rows.append(row)
    options: Json = {"exclusive": choices.is_exclusive, "http_port": choices.port or None}
    return {
        "version": _FORMAT,
        "policy": choices.policy,
        "clients": dict(choices.events),
        # With no such key it is required, as all wiring of the first release is.
        "options": options if choices.is_required else options | {"required": False},
        "entries": sorted(rows, key=lambda row: canonical([row["file"], row.get("keys"), row["value"]])),
    }


def read_lock(scope: InstallScope, choices: Choices | None = None) -> LockFile | None:
    """None too if `choices` are those of a local wiring, which leaves the lock to the team. Raises ConfigError."""
    if scope.is_user or (choices and choices.is_local) or not os.path.exists(lock_path(scope)):
        return None
    try:
        record = read_settings(lock_path(scope), NAME)
        if record["version"] <= _FORMAT:
            return LockFile(_choices_in(record), tuple(_plausible_entries(scope, record["entries"])))
    except (ConfigError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ConfigError(f"{NAME} is damaged; restore it from git, or delete it and run `mcp-augment init`") from error
    raise ConfigError(f"{NAME} was written by a newer mcp-augment; upgrade this one")


def _choices_in(record: Json) -> Choices:
    options, events = record["options"], record["clients"]
    port = options["http_port"] or 0
    is_whole = type(port) is int and 0 <= port < 65536 and isinstance(options["exclusive"], bool)
    if not is_whole or not all(name in CLIENTS and isinstance(each, list) for name, each in events.items()):
        raise ValueError
    events = {name: [str(event) for event in each] for name, each in events.items()}
    return Choices(
        events, str(record["policy"]), options["exclusive"], port, is_required=options.get("required") is not False
    )


def _plausible_entries(scope: InstallScope, rows: Iterable[Json]) -> Iterator[ManagedEntry]:
    everything = Choices({name: list(clients.load(name).events) for name in CLIENTS}, is_exclusive=True)
    places = [entry for entry, _ in wanted(scope, everything) if entry.is_committed]
    for row in rows:
        path, keys = os.path.join(scope.project.root, row["file"]), tuple(row.get("keys", ()))
        replaced = (row["replaced"],) if _is_plain(row.get("replaced")) and row["kind"] == "member" else ()
        entry = ManagedEntry(path, row["kind"], keys, row["value"], True, False, row.get("theirs") is True, replaced)
        for place in places:
            is_same = (place.path, place.kind, place.keys) == (path, entry.kind, keys)
            if is_same and (entry.kind in WHOLE_FILES or entry.names_us or place.value == entry.value):
                yield entry._replace(is_shared=place.is_shared, owners=(scope.name,))
                break
