"""Reads what a hook answered.

Claude Code drops a whole reply, deny included, for one misplaced field. Here such a reply still refuses or redacts,
never approves, and earns a warning.
"""

import json
import re
from typing import Any

from mcp_augment.core import Json
from mcp_augment.core.text import one_line

NOT_GIVEN: Any = object()
_PLAIN_TEXT_EVENTS = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_DECISION_KEYS = (
    r"""["'](permissionDecision|decision|hookSpecificOutput|continue|(modified|review|updated)\w+put)["']\s*:"""
)
_OUTPUT_KEYS = r"""["'](modified|review|updated\w+)Output["']\s*:"""
_OBJECTION = r'"(permissionDecision|decision|behavior)"\s*:\s*"(deny|block|ask)"'
_DECISIONS = {"allow": "allow", "approve": "allow", "ask": "ask", "deny": "deny", "block": "deny", "defer": "defer"}


class HookReply:
    def __init__(self, failure: str = "") -> None:
        self.failure = failure
        """Why the hook did not do its job. A hook that blocks has not failed."""
        self.must_block = False
        """The failure stops the action whatever `onFailure` says."""
        self.problems: list[str] = []
        self.decision = ""
        """`allow`, `ask`, `deny`, `defer`, or empty for no opinion."""
        self.reason = ""
        self.context = ""
        self.message = ""
        self.stop_reason: str | None = None
        self.updated_input: Json | None = None
        self.modified_input: Json | None = None
        self.review_input: Json | None = None
        self.updated_output: Any = NOT_GIVEN
        self.modified_output: Json | None = None
        self.review_output: Json | None = None
        self.review_title = ""
        self.review_instructions = ""
        self.lost_a_redaction = False
        """It meant to change the output, and how cannot be read."""


def read_reply(event: str, exit_code: int, stdout: str, stderr: str) -> HookReply:
    reply, text = HookReply(), stdout.strip().lstrip("\ufeff")
    answer = _json_object(text)
    if answer is not None:
        _read_fields(reply, answer, event)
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
    reply = HookReply(f"printed more than {limit_bytes:,} bytes")
    reply.must_block = re.search(_OBJECTION, ends) is not None
    reply.lost_a_redaction = re.search(_OUTPUT_KEYS, ends) is not None
    return reply


def _json_object(text: str) -> Json | None:
    try:
        return json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _read_fields(reply: HookReply, answer: Json, event: str) -> None:
    def field(source: Json, name: str, kind: type) -> Any:
        value = source.get(name)
        if name in source and not isinstance(value, kind):
            reply.problems.append(
                f"{name} is not {'an object' if kind is dict else 'text' if kind is str else 'true or false'}"
            )
            if value is not None and name.endswith("put"):
                reply.failure, reply.must_block = f"gave a {name} that is not an object", name.endswith("Input")
                reply.lost_a_redaction = name.endswith("Output")
            return None
        return value

    specific = field(answer, "hookSpecificOutput", dict) or {}
    if specific and specific.get("hookEventName") != event:
        reply.problems.append(f'hookSpecificOutput needs "hookEventName": "{event}"')
    reply.message = field(answer, "systemMessage", str) or ""
    reply.context = field(specific, "additionalContext", str) or ""
    if field(answer, "continue", bool) is False:
        reply.stop_reason = field(answer, "stopReason", str) or ""
    reply.reason = field(specific, "permissionDecisionReason", str) or field(answer, "reason", str) or ""
    reply.updated_input = field(specific, "updatedInput", dict)
    for name in ("updatedMCPToolOutput", "updatedToolOutput"):
        if (output := (answer | specific).get(name)) is not None:
            reply.updated_output = output
    if reply.updated_output is not NOT_GIVEN and specific.get("updatedToolOutput") is None:
        reply.problems.append("new output belongs in hookSpecificOutput.updatedToolOutput")
    # The original mcp-augment's keys.
    either = specific | answer
    reply.modified_input, reply.review_input = field(either, "modifiedInput", dict), field(either, "reviewInput", dict)
    reply.modified_output, reply.review_output = (
        field(either, "modifiedOutput", dict),
        field(either, "reviewOutput", dict),
    )
    reply.review_title = field(either, "reviewTitle", str) or ""
    reply.review_instructions = field(either, "reviewInstructions", str) or ""
    words = [
        _decision(reply, "decision", field(answer, "decision", str), ("approve", "block")),
        _decision(
            reply, "permissionDecision", field(specific, "permissionDecision", str), ("allow", "deny", "ask", "defer")
        ),
    ]
    if event == "PermissionRequest" and (request := field(specific, "decision", dict)):
        words.append(_decision(reply, "behavior", field(request, "behavior", str), ("allow", "deny")))
        reply.reason, reply.updated_input = field(request, "message", str) or "", field(request, "updatedInput", dict)
    elif event == "PermissionRequest":
        words = [word for word in words if word == "deny"]
    for name in ("permissionDecision", "updatedInput", "additionalContext"):
        if name in answer and name not in specific:
            reply.problems.append(f"{name} does nothing outside hookSpecificOutput")
    reply.decision = next((word for word in ("deny", "defer", "ask") if word in words), "")
    if not reply.decision and "allow" in words and not reply.problems:
        reply.decision = "allow"


def _decision(reply: HookReply, name: str, word: str | None, valid: tuple[str, ...]) -> str:
    if word is not None and word not in valid:
        reply.problems.append(f"{name} must be one of {', '.join(valid)}")
    return _DECISIONS.get((word or "").lower(), "")
