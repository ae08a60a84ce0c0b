"""`hook_event`: the user's hooks, for an event that the server cannot see."""

from mcp_augment.config.events import MATCHED_FIELD
from mcp_augment.core import Asking, CallError, Decision, Json, Result, one_line, suggest
from mcp_augment.core.arguments import described_call
from mcp_augment.pipeline.admission import request_permission
from mcp_augment.pipeline.results import shape
from mcp_augment.pipeline.session_events import fire
from mcp_augment.tools.responses import as_json, timestamp, verdict_fields
from mcp_augment.tools.tool import Response, Tool, ToolCall

CALL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
"""The events that are about a tool call."""
_EVENT_DEFAULTS: dict[str, Json] = {
    "SessionStart": {"source": "startup"},
    "SessionEnd": {"reason": "other"},
    "Stop": {"stop_hook_active": False},
    "SubagentStop": {"stop_hook_active": False},
    "UserPromptSubmit": {"prompt": ""},
}
_SET_BY_US = ("session_id", "transcript_path", "cwd", "hook_event_name")


def require_event(name: str) -> str:
    if name not in MATCHED_FIELD:
        raise CallError(f"there is no event '{one_line(name, 40)}'; {suggest(name, MATCHED_FIELD)}")
    return name


def event_fields(event: str, tool_name: str, given: Json) -> Json:
    """The input of an event that is not about a tool. The original mcp-augment's hooks read `tool_input`."""
    matched = {MATCHED_FIELD[event]: tool_name} if MATCHED_FIELD[event] and tool_name else {}
    own = {key: value for key, value in given.items() if key not in _SET_BY_US}
    return _EVENT_DEFAULTS.get(event, {}) | matched | own | {"tool_name": tool_name, "tool_input": given}


def _hook_event(job: ToolCall) -> Asking[Response]:
    context, arguments = job.context, job.arguments
    event, tool_name = require_event(arguments["event_name"]), arguments.get("tool_name", "")
    given = arguments.get("tool_input", {})
    data: Json = {}
    if event in CALL_EVENTS:
        call = described_call(tool_name, given, job.project.root, job.project)
        if event == "PreToolUse":
            decision = yield from job.admit(call)
        elif event == "PermissionRequest":
            decision, data["approved"] = request_permission(context, call)
        else:
            decision, output = Decision(call), arguments.get("tool_output", {})
            shaped = yield from shape(context, call, Result(output), 0, event == "PostToolUseFailure")
            data |= {"modifiedOutput": shaped.data} if shaped.data != output else {}
        if decision.call != call:
            changed = decision.call.input.items()
            data["modifiedInput"] = {k: v for k, v in changed if k in given or v != call.input.get(k)}
        job.decision = job.decision._replace(findings=decision.findings, refusal=decision.refusal)
    else:
        findings = fire(context, event, event_fields(event, tool_name, given))
        job.decision = job.decision._replace(findings=tuple(findings), refusal=findings[0].reason if findings else "")
    refusal = job.decision.refusal
    data |= {**verdict_fields(job.decision), "reason": refusal} if refusal else {}
    common = {"blocked": bool(refusal), "event": event, "tool_name": tool_name, "timestamp": timestamp()}
    return as_json(common | data | {"handlers_dispatched": len(context.trace.hooks)}, is_error=bool(refusal))


TOOLS = (Tool("hook_event", _hook_event),)
