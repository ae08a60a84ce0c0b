"""`validate_hook`: whether a script is fit to be a hook."""

import os

from mcp_augment.config.events import TOOL_EVENTS
from mcp_augment.config.policy import Hook
from mcp_augment.config.rules import matcher_fits
from mcp_augment.config.scripts import changed_scripts, pin_scripts
from mcp_augment.core import Decision, Json, Result, describe, in_force, strictest
from mcp_augment.core.arguments import Parameter, described_call
from mcp_augment.hooks.before import call_fields
from mcp_augment.hooks.payloads import result_fields
from mcp_augment.hooks.script_checks import check_result, static_checks
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.events import event_fields
from mcp_augment.tools.responses import as_json, refusal
from mcp_augment.tools.tool import Response, Tool, ToolCall

_SAMPLES = {
    "Bash": {"command": "true"},
    **{tool: {"file_path": "mcp-augment-sample.txt"} for tool in ("Write", "Edit", "Read", "delete_file")},
}


def _validate_hook(job: ToolCall) -> Response:
    context, project = job.context, job.project
    call = described_call("Read", {"file_path": job.arguments["hook_script_path"]}, project.root, project)
    # A syntax error quotes the file, so this is a read.
    findings = context.judge(call).findings
    if strictest(findings) in ("ask", "deny"):
        job.decision = Decision(call, tuple(findings), in_force(findings)[0].reason)
        return refusal(job.decision)
    path = call.input["file_path"]
    checks = {
        "exists": check_result(
            os.path.isfile(path), project.show(path) if os.path.isfile(path) else "there is no such file"
        )
    }
    data: Json = {}
    if checks["exists"]["pass"]:
        try:
            checks |= static_checks(path, project)
        except OSError as error:
            checks["read_error"] = check_result(False, describe(error))
        if handler := _trusted_handler(path, context):
            checks["trial_run"] = _trial(handler, context)
        else:
            data["note"] = "It was not run, because it is not a script that the user has trusted."
    verdict = "FAIL" if any(check["pass"] is False for check in checks.values()) else "PASS"
    return as_json({"verdict": verdict, "checks": checks, **data})


def _trusted_handler(path: str, context: CallContext) -> Hook | None:
    for handler in (each for each in context.policy.hooks if each.spec.type == "command"):
        scripts = pin_scripts(handler.spec, context.project) if handler.is_users else handler.pins
        if path in scripts and not changed_scripts(handler.pins):
            return handler
    return None


def _trial(handler: Hook, context: CallContext) -> Json:
    """Run a hook as it is registered, on a harmless sample of its event."""
    fields = event_fields(handler.event, "", {})
    if handler.event in TOOL_EVENTS:
        tool = next((name for name in _SAMPLES if matcher_fits(handler.matcher, name)), "Bash")
        call = described_call(tool, _SAMPLES[tool], context.project.root, context.project)
        result = Result({"exit_code": 0, "stdout": "", "stderr": ""} if tool == "Bash" else {})
        is_after = handler.event.startswith("Post")
        fields = call_fields(call) | (
            result_fields(call, result, handler.event.endswith("Failure")) if is_after else {}
        )
    reply = context.runner.try_out(handler, fields)
    fault = reply.failure or "; ".join(reply.problems)
    return check_result(
        not fault, fault or f"it answered a sample {handler.event} event with {reply.decision or 'no objection'}"
    )


TOOLS = (
    Tool(
        "validate_hook",
        "Check a hook script",
        "Check a hook script in any language: that it exists, is executable, has valid syntax and reads stdin. "
        "A script that the user has trusted is also run on a sample event.",
        {"hook_script_path": Parameter("string", "The script's path.")},
        _validate_hook,
        "adds",
    ),
)
