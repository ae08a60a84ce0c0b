"""What the native hook's event before a tool leaves, in the state directory, for the event after it."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from mcp_augment.audit import open_calls
from mcp_augment.clients.caller import Caller
from mcp_augment.core import Call, Json, StateError, checksum_of_text
from mcp_augment.other_tools.meaning import OWN_VOCABULARY
from mcp_augment.pipeline.context import CallContext
from mcp_augment.pipeline.parts import CallPart
from mcp_augment.system.storage import scrambled


def session_prefix(caller: Caller) -> str:
    """How the keys of one session's calls start."""
    return f"{checksum_of_text(caller.runtime + caller.session_id)}-"


def key_for(caller: Caller, calls: Sequence[Call]) -> str:
    """A name for a tool use that is the same at both of its events. Not every client gives it an id."""
    return session_prefix(caller) + checksum_of_text(json.dumps(_use_id(caller) or _subjects(calls), sort_keys=True))


def _use_id(caller: Caller) -> object:
    return caller.event_fields.get("tool_use_id")


def _subjects(calls: Sequence[Call]) -> list[object]:
    fields = ("command", "file_path", "pattern")
    return [
        next(filter(None, map(call.input.get, fields)), call.tool) if call.tool in OWN_VOCABULARY else call[:2]
        for call in calls
    ]


def _digest(parts: Sequence[CallPart]) -> str:
    return hashlib.sha256(
        json.dumps(_subjects([part.decision.call for part in parts]), sort_keys=True).encode()
    ).hexdigest()


def _scrambled(data: bytes, caller: Caller, key: str) -> bytes:
    return scrambled(data, json.dumps([caller.session_id, _use_id(caller), key]).encode())


def store(context: CallContext, key: str, parts: Sequence[CallPart], reveals_secret: bool) -> None:
    """The audit records wait for the call's end too, unless the client is not set up to report that."""
    caller, awaits_answer = context.caller, any(part.decision.awaits_answer for part in parts)
    ending = {"outcome": "asked" if awaits_answer else "passed"}
    waiting = [part for part in parts if part.is_worth_logging and caller.reports_ends]
    facts: Json = {"awaits_answer": awaits_answer, "reveals": _digest(parts) if reveals_secret else ""}
    is_command = context.runs_a_command([part.decision.call for part in parts])
    if context.is_masking and is_command and (values := context.redactor.values_from_files()):
        facts["secrets"] = _scrambled(json.dumps(values).encode(), caller, key).hex()
    try:
        records = [part.record(ending) for part in waiting]
        open_calls.store_for_next_event(context.project, key, records, facts, context.policy.logging)
    except StateError as error:
        waiting = []
        if "secrets" in facts:
            unmasked = "If this command rewrites a secret file, its old values will not be masked"
            context.trace.note("warnings", f"{unmasked}: {error}.")
    for part in parts:
        if part not in waiting:
            part.log(ending)


def restore(context: CallContext, key: str, parts: Sequence[CallPart]) -> tuple[open_calls.OpenCall | None, bool]:
    """Bring the parts and the masker up to date. Gives the stored call, and whether its output may show a secret."""
    stored = open_calls.take(context.project, key)
    if stored is None:
        return None, False
    facts = stored.facts
    with suppress(KeyError, ValueError, TypeError):
        context.redactor.add_values(json.loads(_scrambled(bytes.fromhex(facts["secrets"]), context.caller, key)))
    for part in parts:
        part.decision = part.decision._replace(awaits_answer=bool(facts.get("awaits_answer")))
    for part, record in zip(parts, stored.records, strict=False):
        part.begun = record
        seconds_open = time.time() - datetime.fromisoformat(record["time"]).timestamp()
        part.started -= max(seconds_open, 0) + record.get("ms", 0) / 1000
    return stored, facts.get("reveals") == _digest(parts)
