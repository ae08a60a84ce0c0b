"""Handles an event once, even if it reaches us through several registrations. Its *twins* get the same verdict.

No registration can simply stand aside for another, since the client may be skipping that one as untrusted.

A plugin that is only loaded with `claude --plugin-dir` is not on record, so beside `init` its calls are judged twice.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from mcp_augment import clients
from mcp_augment.clients import claude
from mcp_augment.clients.client import ClientReply, Event
from mcp_augment.clients.wiring import has_plugin, registrations
from mcp_augment.core import FROM_PLUGIN_VARIABLE, Json, Project, is_within
from mcp_augment.resident.line import ReplyLine
from mcp_augment.resident.memory import prune
from mcp_augment.resident.relayed import RelayedEvent
from mcp_augment.system.storage import locked, make_private_folder

_TWIN_SECONDS = 30
_SAME_COMMAND_SECONDS = 2


def _may_have_twin(relayed: RelayedEvent, project: Project) -> bool:
    client, event, options, _ = relayed
    if client.sends_events_once and not has_plugin(client, project):
        return False
    readers = [client, *map(clients.load, client.also_runs_hooks_of)]
    return client.name != options.client or sum(len(registrations(each, project, event.name)) for each in readers) > 1


def _key(relayed: RelayedEvent, project: Project, event: Event) -> str:
    # A registration for another project, or one that switches the client's tools off, may give another verdict.
    identity = [
        project.root,
        relayed.options.is_exclusive,
        relayed.client.name,
        event.name,
        event.session,
        event.sent_at,
        event.fields.get("tool_use_id"),
        event.fields.get("prompt"),
    ]
    # The digest must be a strong one: a call that matched another's would get that call's reply.
    return hashlib.sha256(json.dumps([*identity, event.calls, event.results]).encode()).hexdigest()


def _keys_after(relayed: RelayedEvent, project: Project, reply: ClientReply) -> set[str]:
    """The key under which our next registration gets this event, in a client that applies each reply in turn."""
    client, event, options, relay = relayed
    if not client.as_next_hook_sees or not reply.stdout:
        return set()
    payload = client.as_next_hook_sees(event.payload, reply)
    return {_key(relayed, project, clients.read_event(client, payload, options.event, relay.env, relay.cwd))}


def once(relayed: RelayedEvent, project: Project, line: ReplyLine, handle: Callable[[], ClientReply]) -> ClientReply:
    has_two_forms = relayed.client is claude.CLIENT and claude.has_two_forms(project, relayed.event.name)
    if not (has_two_forms or _may_have_twin(relayed, project)):
        return handle()
    client, event, options, _ = relayed
    key, folder = _key(relayed, project, event), os.path.join(project.state_folder, "twins")
    registration = f"{options.client} {options.is_user}" + " plugin" * (FROM_PLUGIN_VARIABLE in project.env)
    with ExitStack() as stack:
        try:
            make_private_folder(folder)
            # About one event in sixteen clears the old replies away.
            if key.endswith("0"):
                prune(folder, 3600)
            line.ask_for_time()
            wait_seconds = line.deadline - time.monotonic()
            descriptor = stack.enter_context(locked(f"{folder}/{key}", create=True, timeout_seconds=wait_seconds))
        except OSError:
            # Handling an event twice is better than not handling it.
            return handle()
        # Another client's files may hold the very same command twice.
        repeat_seconds = _SAME_COMMAND_SECONDS * (has_two_forms or client.name != options.client)
        earlier = _recent_record(descriptor, registration, _TWIN_SECONDS if event.sent_at else repeat_seconds)
        record = earlier or {"reply": handle(), "time": time.time(), "by": []}
        reply, content = ClientReply(*record["reply"]), json.dumps(record | {"by": [*record["by"], registration]})
        with suppress(OSError):
            _overwrite(descriptor, content)
            for other in _keys_after(relayed, project, reply) - {key}:
                with locked(f"{folder}/{other}", create=True, timeout_seconds=1) as other_descriptor:
                    _overwrite(other_descriptor, content)
        if earlier and event.sent_at and earlier["by"].count(registration) < _copies(relayed, project):
            reply = _without_question(reply)
        return _without_notes(reply) if earlier and (client.plugin or client.as_next_hook_sees) else reply


def _overwrite(descriptor: int, content: str) -> None:
    os.ftruncate(descriptor, 0)
    os.pwrite(descriptor, content.encode(), 0)


def _recent_record(descriptor: int, registration: str, repeat_seconds: float) -> Json | None:
    """What a twin has stored. A record that this registration has used already counts only for `repeat_seconds`."""
    with suppress(ValueError, LookupError, TypeError):
        earlier: Json = json.loads(os.pread(descriptor, os.fstat(descriptor).st_size, 0))
        max_age_seconds = repeat_seconds if registration in earlier["by"] else _TWIN_SECONDS
        return earlier if 0 <= time.time() - earlier["time"] < max_age_seconds else None
    return None


def _copies(relayed: RelayedEvent, project: Project) -> int:
    """How many of the project's files hold this registration. Any more arrivals of it belong to another call."""
    paths = registrations(clients.load(relayed.options.client), project, relayed.event.name)
    return max(1, sum(is_within(path, project.root) for path in paths))


def _without_question(reply: ClientReply) -> ClientReply:
    """Copilot asks once for each hook that asks, and it has asked for the first."""
    answer = json.loads(reply.stdout or "{}")
    for part in (answer, answer.get("hookSpecificOutput", {})):
        if part.get("permissionDecision") == "ask":
            del part["permissionDecision"], part["permissionDecisionReason"]
    return reply._replace(stdout=ClientReply.of_json(answer).stdout)


def _without_notes(reply: ClientReply) -> ClientReply:
    """Some clients show the text of every hook, so only the first reply has it. The verdict is repeated."""
    answer = json.loads(reply.stdout or "{}")
    answer.pop("systemMessage", None)
    answer.pop("additionalContext", None)
    answer.get("hookSpecificOutput", {}).pop("additionalContext", None)
    return reply._replace(stdout=ClientReply.of_json(answer).stdout)
