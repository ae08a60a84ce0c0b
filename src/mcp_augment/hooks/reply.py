"""Reads what a hook answered.

Claude Code drops a whole reply, deny included, for one misplaced field. Here such a reply still refuses or redacts,
never approves, and gives a warning.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mcp_augment.core import Json, one_line

NOT_GIVEN: Any = object()
# Python and dash exit 2 for a file that is missing, which is also how a hook refuses.
NO_SUCH_FILE = re.compile(r"can't open file|cannot open .*No such file")
_PLAIN_TEXT_EVENTS = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_DECISION_KEYS = (
    r"""["'](permissionDecision|decision|hookSpecificOutput|continue|(modified|review|updated)\w+put)["']\s*:"""
)
_OUTPUT_KEYS = r"""["'](modified|review|updated\w+)Output["']\s*:"""
_OBJECTION = r'"(permissionDecision|decision|behavior)"\s*:\s*"(deny|block|ask)"'
_TYPE_NAMES = {dict: "an object", str: "text", bool: "true or false"}
_DECISIONS = {"allow": "allow", "approve": "allow", "ask": "ask", "deny": "deny", "block": "deny", "defer": "defer"}


@dataclass
class HookReply:
    failure: str = ""
    """Why the hook did not do its job. A hook that blocks has not failed."""
    must_block: bool = False
    """The failure stops the action whatever `onFailure` says."""
    problems: list[str] = field(default_factory=list)
    decision: str = ""
    """`allow`, `ask`, `deny`, `defer`, or empty for no opinion."""
    reason: str = ""
    context: str = ""
    message: str = ""
    stop_reason: str | None = None
    updated_input: Json | None = None
    modified_input: Json | None = None
    review_input: Json | None = None
    updated_output: Any = NOT_GIVEN
    modified_output: Json | None = None
    review_output: Json | None = None
    review_title: str = ""
    review_instructions: str = ""
    lost_a_redaction: bool = False
    """The hook meant to change the output, but its answer cannot be read. The output must then be withheld."""


def read_reply(event: str, exit_code: int, stdout: str, stderr: str) -> HookReply:
    reply, text = HookReply(), stdout.strip().lstrip("\ufeff")
    answer = _json_object(text)
    if answer is not None:
        _FieldReader(reply, answer, event).read()
    elif exit_code != 2 and (re.search(_DECISION_KEYS, text) or (text[:1] == "{" and text[-1:] == "}")):
        reply.failure = "printed something that is not exactly one JSON object, so its answer was not used"
        reply.lost_a_redaction = re.search(_OUTPUT_KEYS, text) is not None
    elif exit_code == 0 and event in _PLAIN_TEXT_EVENTS:
        reply.context = text
    # On PermissionRequest, only JSON decides.
    if exit_code == 2 and event != "PermissionRequest":
        in_json = reply.reason if reply.decision == "deny" else ""
        last_resort = text if answer is None else reply.reason or str(answer.get("permissionDecisionReason", ""))
        reply.decision, reply.reason = "deny", in_json or stderr.strip() or last_resort
    elif exit_code not in (0, 2):
        reply.failure = f"exited with status {exit_code}" + (f": {one_line(stderr, 300)}" if stderr.strip() else "")
    return reply


def read_cut_reply(ends: str, limit_bytes: int) -> HookReply:
    """A reply that was too long to keep. If its two ends show a refusal or a redaction, that is not dropped."""
    objects, redacts = (bool(re.search(pattern, ends)) for pattern in (_OBJECTION, _OUTPUT_KEYS))
    return HookReply(f"printed more than {limit_bytes:,} bytes", must_block=objects, lost_a_redaction=redacts)


def _json_object(text: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith("{") else None
    return None


class _FieldReader:
    """Reads a hook's JSON answer into a reply, noting each field that is of the wrong type or in the wrong place."""

    def __init__(self, reply: HookReply, answer: Json, event: str) -> None:
        self._reply, self._answer, self._event = reply, answer, event
        self._specific: Json = self._field(answer, "hookSpecificOutput", dict) or {}

    def read(self) -> None:
        reply, answer, specific = self._reply, self._answer, self._specific
        if specific and specific.get("hookEventName") != self._event:
            reply.problems.append(f'hookSpecificOutput needs "hookEventName": "{self._event}"')
        reply.message = self._text(answer, "systemMessage")
        reply.context = self._text(specific, "additionalContext")
        if self._field(answer, "continue", bool) is False:
            reply.stop_reason = self._text(answer, "stopReason")
        reply.reason = self._text(specific, "permissionDecisionReason") or self._text(answer, "reason")
        self._read_changes()
        words = self._decision_words()
        for name in ("permissionDecision", "updatedInput", "additionalContext"):
            if name in answer and name not in specific:
                reply.problems.append(f"{name} does nothing outside hookSpecificOutput")
        reply.decision = next((word for word in ("deny", "defer", "ask") if word in words), "")
        if not reply.decision and "allow" in words and not reply.problems:
            reply.decision = "allow"

    def _read_changes(self) -> None:
        reply, specific = self._reply, self._specific
        reply.updated_input = self._field(specific, "updatedInput", dict)
        for name in ("updatedMCPToolOutput", "updatedToolOutput"):
            if (output := (self._answer | specific).get(name)) is not None:
                reply.updated_output = output
        if reply.updated_output is not NOT_GIVEN and specific.get("updatedToolOutput") is None:
            reply.problems.append("new output belongs in hookSpecificOutput.updatedToolOutput")
        # The original mcp-augment's keys, which may stand in either place.
        either = specific | self._answer
        reply.modified_input = self._field(either, "modifiedInput", dict)
        reply.review_input = self._field(either, "reviewInput", dict)
        reply.modified_output = self._field(either, "modifiedOutput", dict)
        reply.review_output = self._field(either, "reviewOutput", dict)
        reply.review_title = self._text(either, "reviewTitle")
        reply.review_instructions = self._text(either, "reviewInstructions")

    def _decision_words(self) -> list[str]:
        words = [
            self._decision(self._answer, "decision", ("approve", "block")),
            self._decision(self._specific, "permissionDecision", ("allow", "deny", "ask", "defer")),
        ]
        if self._event != "PermissionRequest":
            return words
        if not (request := self._field(self._specific, "decision", dict)):
            return [word for word in words if word == "deny"]
        words.append(self._decision(request, "behavior", ("allow", "deny")))
        self._reply.reason = self._text(request, "message")
        self._reply.updated_input = self._field(request, "updatedInput", dict)
        return words

    def _decision(self, source: Json, name: str, valid: tuple[str, ...]) -> str:
        word = self._field(source, name, str)
        if word is not None and word not in valid:
            self._reply.problems.append(f"{name} must be one of {', '.join(valid)}")
        return _DECISIONS.get((word or "").lower(), "")

    def _text(self, source: Json, name: str) -> str:
        return self._field(source, name, str) or ""

    def _field(self, source: Json, name: str, kind: type) -> Any:
        reply, value = self._reply, source.get(name)
        if name not in source or isinstance(value, kind):
            return value
        reply.problems.append(f"{name} is not {_TYPE_NAMES[kind]}")
        # The hook meant to change the input or the output, so neither may go on unchanged.
        if value is not None and name.endswith(("Input", "Output")):
            reply.failure, reply.must_block = f"gave a {name} that is not an object", name.endswith("Input")
            reply.lost_a_redaction = name.endswith("Output")
        return None
