"""Asking through the client.

Up to protocol 2025-11-25 the server sends a request and waits. From 2026-07-28 it returns the question, and the client
calls the tool again with the answer; the call is kept suspended meanwhile, so that nothing in it runs twice.
"""

import asyncio
import os
import time

from mcp.types import CallToolRequestParams, ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult

from mcp_augment.core import Answer, Json, Question, visible
from mcp_augment.review.card import SCOPES, answer_with, card_text
from mcp_augment.server.workers import RequestContext, RunningCall, wait_with_progress

MAX_WAIT_SECONDS = 7 * 24 * 3600
NOTE = "note_for_the_agent"
HOW_LONG = "allow_for"
_KEY = "review"
_MAX_WAITING_CALLS = 100
_MAX_MESSAGE_CHARACTERS = 20_000
_MAX_FIELD_CHARACTERS = 100_000
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number"}


def can_elicit(context: RequestContext) -> bool:
    """Whether the client can show a form. One that declares elicitation and names no mode can."""
    capabilities = context.session.client_capabilities
    declared = capabilities.elicitation if capabilities else None
    return declared is not None and (declared.form is not None or declared.url is None)


def _form(card: Json) -> tuple[str, Json]:
    properties = {
        field["name"]: {"type": _KINDS[type(field["value"])], "title": field["name"], "default": field["value"]}
        for field in card["fields"]
        if len(str(field["value"])) <= _MAX_FIELD_CHARACTERS
    }
    if card["offer"]:
        properties[HOW_LONG] = {"type": "string", "title": "Allow it", "enum": list(SCOPES), "default": "once"}
        # Claude Code cuts off the end of the message, which says this too.
        covered = "; ".join(visible(each["text"]) for each in card["offer"])
        properties[HOW_LONG]["description"] = f"Session and always cover: {covered}"
    properties[NOTE] = {"type": "string", "title": "A note for the agent (optional)"}
    message = card_text(card, _MAX_MESSAGE_CHARACTERS, is_for_client=True)
    message += "\n\nAccept as it is, change a field and accept, or decline."
    return message, {"type": "object", "properties": properties}


def _answer(result: ElicitResult, question: Question) -> Answer:
    content = dict(result.content or {})
    note = str(content.get(NOTE) or "")
    if result.action != "accept":
        return Answer(result.action, note=note)
    if time.monotonic() > question.deadline:
        return Answer("timeout")
    return answer_with(question.card, content, content.get(HOW_LONG))._replace(note=note)


async def ask_and_wait(question: Question, context: RequestContext) -> Answer:
    asking = asyncio.ensure_future(
        context.session.elicit_form(*_form(question.card), related_request_id=context.request_id)
    )
    try:
        async with asyncio.timeout(min(question.deadline - time.monotonic(), MAX_WAIT_SECONDS)):
            return _answer(await wait_with_progress(asking, context, "waiting for a person"), question)
    except TimeoutError:
        return Answer("timeout")
    except Exception as error:
        return Answer("nobody", note=f"The client could not show the question ({error}).")
    finally:
        asking.cancel()


class WaitingCalls:
    """Calls that wait for the client to call again with an answer, each under an id that works once."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[RunningCall, Question]] = {}

    def add(self, call: RunningCall, question: Question) -> InputRequiredResult:
        call_id = os.urandom(16).hex()
        self._calls[call_id] = call, question
        if len(self._calls) > _MAX_WAITING_CALLS:
            self._calls.pop(next(iter(self._calls)))[0].abandon()
        message, schema = _form(question.card)
        request = ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=schema))
        return InputRequiredResult(request_state=call_id, input_requests={_KEY: request})

    def take(self, params: CallToolRequestParams) -> tuple[RunningCall, Answer] | None:
        """The call that a request answers, and the answer. None if the request's id has been used already."""
        waiting = self._calls.pop(params.request_state or "", None)
        if waiting is None:
            return None
        result = (params.input_responses or {}).get(_KEY)
        return waiting[0], _answer(result, waiting[1]) if isinstance(result, ElicitResult) else Answer("cancel")

    def abandon_all(self) -> None:
        while self._calls:
            self._calls.popitem()[1][0].abandon()
