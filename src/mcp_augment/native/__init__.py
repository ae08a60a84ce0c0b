"""`mcp-augment hook`: one process for each event of a client. What it imports decides its speed."""

import gc
import json
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from mcp_augment import clients
from mcp_augment.clients.client import AFTER, BEFORE, NOTHING, Client, ClientReply, Event, EventOutcome
from mcp_augment.core import Result
from mcp_augment.core.errors import AugmentError, UsageError, describe
from mcp_augment.native.options import HookOptions, read_options
from mcp_augment.native.worker import Line, read_stdin, supervise

_REPAIR = "The user can find the cause with `mcp-augment doctor`."
# What the client must have left, to read our answer before it gives up on us.
_MARGIN_SECONDS = 5


def main(argv: Sequence[str]) -> NoReturn:
    # The process is over in a moment, and collections during its imports would add a twentieth.
    gc.disable()
    try:
        reply = _answer(read_options(argv))
    except UsageError as error:
        # Most clients take any other status for a yes.
        reply = ClientReply(stderr=f"mcp-augment: {error}\n", exit_code=2)
    for stream, text in ((sys.stdout, reply.stdout), (sys.stderr, reply.stderr)):
        stream.buffer.write(text.encode("utf-8", "replace"))
        stream.flush()
    os._exit(reply.exit_code)


def _answer(options: HookOptions) -> ClientReply:
    client, event = clients.load(options.client), Event(options.event)
    try:
        payload = json.loads(read_stdin(_limit_seconds(client, options)).decode("utf-8", "replace").lstrip("\ufeff"))
        if not isinstance(payload, dict):
            raise TypeError("it is not a JSON object")
        client, event = clients.sender(options.client, payload), event._replace(payload=payload)
        event = clients.read_event(client, payload, options.event, os.environ, os.getcwd())
    except Exception as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else describe(error)
        return _failure(client, event, f"could not read this event from {client.title}: {why}")
    if event.name == NOTHING and options.guards_a_tool:
        # A client that renames this event must not switch the guards off by that.
        return _failure(client, Event(BEFORE, payload=payload), f"does not know this event from {client.title}")
    if event.name == NOTHING or (event.is_ours and not event.calls):
        return client.encode(event, EventOutcome())

    def work(line: Line) -> None:
        from mcp_augment.native.handling import handle

        handle(client, event, options, line)

    try:
        return supervise(work, _limit_seconds(client, options))
    except (AugmentError, OSError) as error:
        return _failure(client, event, str(error))


def _limit_seconds(client: Client, options: HookOptions) -> float:
    timeout_seconds = options.timeout_seconds or client.timeout_seconds
    return timeout_seconds - min(_MARGIN_SECONDS, timeout_seconds / 5)


def _failure(client: Client, event: Event, what: str) -> ClientReply:
    """An event that could not be handled stops its call, or withholds its output."""
    text = f"mcp-augment {what.rstrip('.')}. {_REPAIR}"
    if event.name == BEFORE:
        return client.encode(
            event, EventOutcome("deny", f"BLOCKED: This call was not checked, so it does not run. {text}")
        )
    outcome = EventOutcome()
    outcome.message = text
    if event.name == AFTER and event.results and client.replaces_output:
        outcome.new_output = Result({"withheld": text})
    elif event.name in client.context_events and event.name != "Stop":
        outcome.context = text
    return client.encode(event, outcome)._replace(stderr=text + "\n")
