"""`validate_hook`: whether a script is fit to be a hook."""

import os

from mcp_augment.config.events import TOOL_EVENTS
from mcp_augment.config.policy import Hook
from mcp_augment.config.rules import matcher_fits
from mcp_augment.config.scripts import changed_scripts, pin_scripts
from mcp_augment.core import Decision, Json, Result, describe, in_force, strictest
from mcp_augment.core.arguments import described_call
from mcp_augment.hooks.before import call_fields
from mcp_augment.hooks.payloads import result_fields
from mcp_augment.hooks.script_checks import check_result, static_checks
from mcp_augment.pipeline.context import CallContext
from mcp_augment.tools.events import event_fields
from mcp_augment.tools.responses import as_json, refusal
from mcp_augment.tools.tool import Response, Tool, ToolCall

_SAMPLE_FILE = {"file_path": "mcp-augment-sample.txt"}
_SAMPLES = {"Bash": {"command": "true"}} | dict.fromkeys(("Write", "Edit", "Read", "delete_file"), _SAMPLE_FILE)


def _validate_hook(job: ToolCall) -> Response:
    context, project = job.context, job.project
    call = described_call("Read", {"file_path": job.arguments["hook_script_path"]}, project.root, project)
    # A syntax error quotes the file, so the call is judged as a read of it.
    findings = context.judge(call).findings
    if strictest(findings) in ("ask", "deny"):
        job.decision = Decision(call, tuple(findings), in_force(findings)[0].reason)
        return refusal(job.decision)
    path = call.input["file_path"]
    exists = os.path.isfile(path)
    checks = {"exists": check_result(exists, project.show(path) if exists else "there is no such file")}
    data: Json = {}
    if exists:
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
        fields = call_fields(call)
        if handler.event.startswith("Post"):
            fields |= result_fields(call, result, handler.event.endswith("Failure"))
    reply = context.runner.try_out(handler, fields)
    if fault := reply.failure or "; ".join(reply.problems):
        return check_result(False, fault)
    return check_result(True, f"it answered a sample {handler.event} event with {reply.decision or 'no objection'}")


TOOLS = (Tool("validate_hook", _validate_hook),)
