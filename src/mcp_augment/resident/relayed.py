"""An event as the relay hands it over, decoded, and the reply for when it cannot be handled."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mcp_augment import clients
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, Client, ClientReply, Event, EventOutcome
from mcp_augment.core import AugmentError, Result, UsageError, decode_text, describe
from mcp_augment.resident.options import HookOptions, read_options

_REPAIR = "The user can find the cause with `mcp-augment doctor`."
# Cursor may append the event to the command, and the one that 0.1.0 wrote for Claude Code does not pass that on.
_MISSED_EVENT = "the command in Claude Code's settings did not pass it on; the user can run `mcp-augment sync`"
# What the client must have left, to read our answer before it gives up on us.
_MARGIN_SECONDS = 5


class RelayProcess(NamedTuple):
    """The process that the client started. Nothing about an event is taken from the process that handles it."""

    env: Mapping[str, str]
    cwd: str
    parent_pid: int


class RelayedEvent(NamedTuple):
    client: Client
    event: Event
    options: HookOptions
    relay: RelayProcess

    @property
    def limit_seconds(self) -> float:
        timeout_seconds = self.options.timeout_seconds or self.client.timeout_seconds
        return timeout_seconds - min(_MARGIN_SECONDS, timeout_seconds / 5)

    def failure(self, what: str | Exception) -> ClientReply:
        """An event that could not be handled stops its call, or withholds its output."""
        if isinstance(what, Exception):
            what = f"failed: {what}" if isinstance(what, AugmentError) else f"failed ({describe(what)})"
        client, event, text = self.client, self.event, f"mcp-augment {what.rstrip('.')}. {_REPAIR}"
        if event.name == BEFORE:
            reason = f"BLOCKED: This call was not checked, so it does not run. {text}"
            return client.encode(event, EventOutcome("deny", reason))
        outcome = EventOutcome()
        outcome.message = text
        if event.name == AFTER and event.results and client.replaces_output:
            outcome.new_output = Result({"withheld": text})
        elif event.name in client.context_events and event.name != "Stop":
            outcome.context = text
        return client.encode(event, outcome)._replace(stderr=text + "\n")


def decode(argv: Sequence[str], data: bytes | None, relay: RelayProcess) -> RelayedEvent | ClientReply:
    """The event to handle. Or the reply at once, for one that is unreadable or needs no handling."""
    try:
        options = read_options(argv)
    except UsageError as error:
        # Most clients take any other status for a yes.
        return ClientReply(stderr=f"mcp-augment: {error}\n", exit_code=2)
    client, event = clients.load(options.client), Event(options.event)
    try:
        if data is None:
            raise AugmentError("its input did not end")
        if not data and (client := clients.sender(options.client, {}, relay.env)).name != options.client:
            raise AugmentError(_MISSED_EVENT)
        if not isinstance(payload := json.loads(decode_text(data)), dict):
            raise TypeError("it is not a JSON object")
        client, event = clients.sender(options.client, payload, relay.env), event._replace(payload=payload)
        event = clients.read_event(client, payload, options.event, relay.env, relay.cwd or "/")
        relay = relay._replace(cwd=relay.cwd or _folder_named_by(event))
    except Exception as error:
        whys = {KeyError: f"it has no {error}", RecursionError: "its input nests too deeply"}
        why = whys.get(type(error)) or describe(error)
        unread = RelayedEvent(client, event, options, relay)
        return unread.failure(f"could not read this event from {client.title}: {why}")
    if event.name == NOTHING and options.guards_a_tool:
        # A client that renames this event must not switch the guards off by that.
        unknown = RelayedEvent(client, Event(BEFORE, payload=payload), options, relay)
        return unknown.failure(f"does not know this event from {client.title}")
    if event.is_ours and not event.calls:
        return client.encode(event, EventOutcome())
    return RelayedEvent(client, event._replace(payload=payload) if event.name == NOTHING else event, options, relay)


def _folder_named_by(event: Event) -> str:
    """For a relay whose own folder has been deleted. Raises AugmentError."""
    for folder in (event.workspace, *(call.cwd for call in event.calls), event.payload.get("cwd")):
        if str(folder).startswith("/"):
            return str(folder)
    raise AugmentError("its working folder is gone")


def as_bytes(reply: ClientReply) -> tuple[bytes, bytes, int]:
    return reply.stdout.encode("utf-8", "replace"), reply.stderr.encode("utf-8", "replace"), reply.exit_code
