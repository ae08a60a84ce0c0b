"""Handles an event once, even if it reaches us through several registrations. Its *twins* get the same verdict.

No registration can simply stand aside for another, since the client may be skipping that one as untrusted.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from mcp_augment import clients
from mcp_augment.clients import claude
from mcp_augment.clients.client import ClientReply
from mcp_augment.clients.wiring import has_plugin, registrations
from mcp_augment.core import FROM_PLUGIN_VARIABLE, Project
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


def once(relayed: RelayedEvent, project: Project, line: ReplyLine, handle: Callable[[], ClientReply]) -> ClientReply:
    has_two_forms = relayed.client is claude.CLIENT and claude.has_two_forms(project, relayed.event.name)
    if not (has_two_forms or _may_have_twin(relayed, project)):
        return handle()
    client, event, options, _ = relayed
    # A registration for another project, or one that switches the client's tools off, may give another verdict.
    identity = [
        project.root,
        options.is_exclusive,
        client.name,
        event.name,
        event.session,
        event.fields.get("tool_use_id"),
        event.fields.get("prompt"),
    ]
    # The digest must be a strong one: a call that matched another's would get that call's reply.
    key = hashlib.sha256(json.dumps([*identity, event.calls, event.results]).encode()).hexdigest()
    folder = os.path.join(project.state_folder, "twins")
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
        record = None
        with suppress(ValueError, LookupError, TypeError):
            earlier = json.loads(os.pread(descriptor, os.fstat(descriptor).st_size, 0))
            # Another client's files may hold the very same command twice.
            repeat_seconds = _SAME_COMMAND_SECONDS * (has_two_forms or client.name != options.client)
            max_age_seconds = repeat_seconds if registration in earlier["by"] else _TWIN_SECONDS
            record = earlier if 0 <= time.time() - earlier["time"] < max_age_seconds else None
        is_repeat = record is not None
        record = record or {"reply": handle(), "time": time.time(), "by": []}
        with suppress(OSError):
            os.ftruncate(descriptor, 0)
            os.pwrite(descriptor, json.dumps(record | {"by": [*record["by"], registration]}).encode(), 0)
        reply = ClientReply(*record["reply"])
        return _without_notes(reply) if is_repeat and client.plugin else reply


def _without_notes(reply: ClientReply) -> ClientReply:
    """Claude Code and Gemini show the text of every hook, so only the first reply has it. The verdict is repeated."""
    answer = json.loads(reply.stdout or "{}")
    answer.pop("systemMessage", None)
    answer.get("hookSpecificOutput", {}).pop("additionalContext", None)
    return reply._replace(stdout=ClientReply.of_json(answer).stdout)
