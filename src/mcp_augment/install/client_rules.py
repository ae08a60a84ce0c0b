"""Reads the user's own permission rules from a client's settings, and tells them from those of `init --exclusive`."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress

from mcp_augment import clients
from mcp_augment.clients.caller import Caller
from mcp_augment.clients.client import Client
from mcp_augment.clients.records import RuleList, ToolSwitch
from mcp_augment.core import AugmentError, ConfigError, Json, Project, name_some
from mcp_augment.install.ledger import ManagedEntry, ledger_path, read_ledger
from mcp_augment.install.lock import lock_path, read_lock
from mcp_augment.install.scope import InstallScope
from mcp_augment.system.settings import list_at, object_at, read_settings, value_at

CANNOT_READ = "We cannot read its own permission rules, so the safe_* tools do not obey them."
COPY_THEM = "Repeat those that matter under `rules` in the config."
_Stamp = tuple[int, ...]


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class ClientRules:
    """The server asks for these at each call, so a file is read again only when it has changed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._files: dict[tuple[str, str], tuple[object, Json]] = {}

    def of(self, caller: Caller) -> tuple[Sequence[RuleList], list[str]]:
        """For a session of the server: its client's rules, and a notice for each that cannot be followed."""
        return self.read(clients.load(caller.runtime)) if caller.is_recognised else ((), [])

    def read(self, client: Client) -> tuple[Sequence[RuleList], list[str]]:
        """The client's rules, and a sentence for each gap in them."""
        gaps = []

        def read_file(path: str) -> Json:
            try:
                return self._users_part(client, path)
            except ConfigError as error:
                gaps.append(f"The safe_* tools cannot obey the rules in {str(error).partition(', and was left')[0]}.")
                return {}

        try:
            lists = list(client.read_rules(self._project, read_file)) if client.read_rules else []
        except ConfigError as error:
            return (), [f"The safe_* tools cannot obey {client.title}'s own rules: {error}."]
        if unread := [rule for each in lists for rule in each.unread]:
            gaps.append(f"The safe_* tools cannot follow {name_some(unread, 3)}.")
        return lists, gaps

    def _users_part(self, client: Client, path: str) -> Json:
        if not (stamp := _stamp(path)):
            return {}
        stamps = (stamp, _stamp(ledger_path(self._project)), _stamp(lock_path(InstallScope(self._project))))
        known = self._files.get((client.name, path))
        if not known or known[0] != stamps:
            data = read_settings(path, self._project.show(path))
            known = self._files[client.name, path] = (stamps, self._without_switches(data, client, path))
        return known[1]

    def _without_switches(self, data: Json, client: Client, path: str) -> Json:
        """Whoever switches all of a client's own tools off, by `--exclusive` or by hand, wants ours in their place."""
        present = [switch for switch in client.tool_switches if _has(data, switch)]
        recorded = {switch: self._record_of(switch, path) for switch in present}
        theirs = [switch for switch, entry in recorded.items() if entry is None or entry.is_theirs]
        is_whole_set = all(switch in theirs or switch.is_later for switch in client.tool_switches)
        data = copy.deepcopy(data)
        for switch, entry in recorded.items():
            if switch in theirs and not is_whole_set:
                continue
            if switch.kind == "item":
                list_at(data, *switch.keys).remove(switch.value)
            elif entry and entry.replaced:
                object_at(data, *switch.keys[:-1])[switch.keys[-1]] = entry.replaced[0]
            else:
                del object_at(data, *switch.keys[:-1])[switch.keys[-1]]
        return data

    def _record_of(self, switch: ToolSwitch, path: str) -> ManagedEntry | None:
        """From this machine's ledger or, in a fresh clone, from the lock file."""
        entries: list[ManagedEntry] = []
        with suppress(AugmentError):
            entries += read_ledger(self._project).entries
            entries += lock.entries if (lock := read_lock(InstallScope(self._project))) else ()
        same = (each for each in entries if (each.keys, each.value) == (switch.keys, switch.value))
        return next((each for each in same if os.path.realpath(each.path) == os.path.realpath(path)), None)


def _has(data: Json, switch: ToolSwitch) -> bool:
    if switch.kind == "item":
        return switch.value in list_at(data, *switch.keys)
    return bool(value_at(data, *switch.keys) == switch.value)
