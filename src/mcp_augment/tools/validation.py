"""`pre_validate` and `batch_validate`: they judge an action and do not carry it out."""

import json
import os

from mcp_augment.core import CallError, Decision, Json, absolute, describe, in_force, one_line, shorten, suggest
from mcp_augment.core.arguments import described_call
from mcp_augment.pipeline.context import CallContext
from mcp_augment.system.storage import replace_file
from mcp_augment.tools.responses import as_json, timestamp, verdict_fields
from mcp_augment.tools.tool import Response, Tool, ToolCall

MAX_OPERATIONS = 500
_ACTIONS = {
    **dict.fromkeys(("read", "view"), "Read"),
    **dict.fromkeys(("write", "create"), "Write"),
    **dict.fromkeys(("edit", "modify"), "Edit"),
    **dict.fromkeys(("delete", "remove"), "delete_file"),
    **dict.fromkeys(("bash", "shell", "execute", "run", "command"), "Bash"),
}
_STATUS = {"allow": "allowed", "warn": "warning", "ask": "blocked", "deny": "blocked"}


def _validate(context: CallContext, operation: object) -> Json:
    given = operation if isinstance(operation, dict) else {}
    action, path = given.get("action"), given.get("path")
    try:
        if not isinstance(action, str) or not isinstance(path, str):
            raise CallError("each operation needs an action and a path, both as text")
        tool = _ACTIONS.get(action.lower().removeprefix("safe_").removesuffix("_file"))
        if tool is None:
            raise CallError(f"unknown action '{one_line(action, 40)}'; {suggest(action, _ACTIONS)}")
        tool_input = {"command" if tool == "Bash" else "file_path": path}
        call, findings, _ = context.examine(described_call(tool, tool_input, context.project.root, context.project))
        verdict, message = "allow", "Action permitted"
        if counted := in_force(findings):
            verdict = counted[0].verdict
            message = counted[0].reason + (" It needs a person's approval." if verdict == "ask" else "")
        outcome = {"status": _STATUS[verdict], "message": message, "verdict": verdict}
        outcome |= verdict_fields(Decision(call, tuple(findings)))
    except CallError as error:
        outcome = {"status": "blocked", "message": f"This cannot be judged: {error}.", "verdict": "deny"}
    asked = {"action": action, "path": path}
    echoed = {key: shorten(value, 5000) if isinstance(value, str) else None for key, value in asked.items()}
    return outcome | {"suggested_mode": None, **echoed, "current_mode": "", "timestamp": timestamp()}


def _remember(context: CallContext, result: Json) -> None:
    """Keep the last validation in `settings.state_file`, as the original mcp-augment does."""
    if state_file := context.policy.settings.state_file:
        path = absolute(state_file, context.project.root, context.project.home)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            replace_file(path, json.dumps(result, indent=2).encode())
        except OSError as error:
            context.trace.note("warnings", f"Cannot write settings.state_file {state_file}: {describe(error)}.")


def _pre_validate(job: ToolCall) -> Response:
    result = _validate(job.context, job.arguments)
    _remember(job.context, result)
    return as_json(result)


def _batch_validate(job: ToolCall) -> Response:
    operations = job.arguments["operations"]
    if (count := len(operations)) > MAX_OPERATIONS:
        raise CallError(f"there are {count:,} operations and the limit is {MAX_OPERATIONS}; send them in parts")
    results = [_validate(job.context, operation) for operation in operations]
    if results:
        _remember(job.context, results[-1])
    return as_json({"results": results})


TOOLS = (Tool("pre_validate", _pre_validate), Tool("batch_validate", _batch_validate))
