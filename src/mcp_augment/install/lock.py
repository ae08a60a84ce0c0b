"""The project's lock, which is committed. It tells a fresh clone what is ours.

Anyone can edit it, so none of its text is ever written to a client, and it is believed only about our own places.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.core import Json
from mcp_augment.core.errors import ConfigError
from mcp_augment.install.ledger import WHOLE_FILES, Choices, Claim
from mcp_augment.install.projection import InstallScope, wanted
from mcp_augment.install.settings_file import canonical
from mcp_augment.system.settings import read_settings

NAME = ".mcp-augment/lock.json"
_FORMAT = 1


class Lock(NamedTuple):
    choices: Choices
    claims: tuple[Claim, ...]


def lock_path(scope: InstallScope) -> str:
    return os.path.join(scope.project.root, NAME)


def _is_plain(value: object) -> bool:
    """A switch or a word. Anything longer could hold a secret, or a path of one machine."""
    return isinstance(value, bool) or (isinstance(value, str) and re.fullmatch("[a-z]{1,12}", value) is not None)


def lock_record(scope: InstallScope, choices: Choices, claims: Iterable[Claim]) -> Json:
    entries = []
    for claim in claims:
        entry: Json = {"file": os.path.relpath(claim.path, scope.project.root), "kind": claim.kind}
        entry |= {"keys": list(claim.keys)} if claim.keys else {}
        entry |= {"value": claim.value} | ({"theirs": True} if claim.is_theirs else {})
        entry |= {"replaced": claim.replaced[0]} if claim.replaced and _is_plain(claim.replaced[0]) else {}
        entries.append(entry)
    return {
        "version": _FORMAT,
        "policy": choices.policy,
        "clients": dict(choices.events),
        "options": {"exclusive": choices.is_exclusive, "http_port": choices.port or None},
        "entries": sorted(entries, key=lambda entry: canonical([entry["file"], entry.get("keys"), entry["value"]])),
    }


def lock_content(record: Json) -> bytes:
    return json.dumps(record, indent=2).encode() + b"\n"


def read_lock(scope: InstallScope) -> Lock | None:
    """Raises ConfigError."""
    if scope.is_user or not os.path.exists(lock_path(scope)):
        return None
    try:
        record = read_settings(lock_path(scope), NAME)
        if record["version"] <= _FORMAT:
            return Lock(_choices_in(record), tuple(_believable(scope, record["entries"])))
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
    return Choices(events, str(record["policy"]), options["exclusive"], port)


def _believable(scope: InstallScope, entries: Iterable[Json]) -> Iterator[Claim]:
    everything = Choices({name: list(clients.load(name).events) for name in CLIENTS}, is_exclusive=True)
    places = [claim for claim, _ in wanted(scope, everything) if claim.is_committed]
    for entry in entries:
        path, keys = os.path.join(scope.project.root, entry["file"]), tuple(entry.get("keys", ()))
        replaced = (entry["replaced"],) if _is_plain(entry.get("replaced")) and entry["kind"] == "member" else ()
        claim = Claim(path, entry["kind"], keys, entry["value"], True, False, entry.get("theirs") is True, replaced)
        for place in places:
            is_same = (place.path, place.kind, place.keys) == (path, claim.kind, keys)
            if is_same and (claim.kind in WHOLE_FILES or claim.names_us or place.value == claim.value):
                yield claim._replace(is_shared=place.is_shared, owners=(scope.name,))
                break
