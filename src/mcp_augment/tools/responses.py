"""The text and the keys that the agent gets. Some clients show it only one of the two, so each says everything."""

import json
import time
from collections.abc import Sequence

from mcp_augment.core import Call, Decision, Json, Project, Result, Trace, in_force, shorten, stop_request, worded
from mcp_augment.tools.tool import Response
from mcp_augment.undo.reports import StepReport

# The TypeScript SDK drops the connection at a message of 10 MiB, and each field is sent twice: as text and as data.
_MAX_FIELD_CHARACTERS = 500_000
_UNDO_ADVICE = "safe_undo with id {0} brings {1} back"


def subject_of(arguments: Json) -> Json:
    """The argument that says which call a refusal or an error is about."""
    keys = [key for key in ("file_path", "command") if isinstance(arguments.get(key), str)]
    return {key: shorten(arguments[key], 10_000) for key in keys}


def verdict_fields(decision: Decision) -> Json:
    findings = in_force(decision.findings)
    details = [{k: v for k, v in f.as_json().items() if v and k not in ("observed", "final")} for f in findings]
    return {**details[0], "findings": details} if details else {}


def refusal(decision: Decision, **extra_keys: str) -> Response:
    data = {"blocked": True, **verdict_fields(decision), "reason": decision.refusal, **subject_of(decision.call.input)}
    return Response(decision.explain(), data | extra_keys, is_error=True)


def as_json(data: Json, *, is_error: bool = False) -> Response:
    """The response of a tool whose answer is data."""
    return Response(json.dumps(data, indent=1, ensure_ascii=False), data, is_error)


def failure(message: str, arguments: Json) -> Response:
    return Response(f"Error: {message}", {"blocked": False, "error": message, **subject_of(arguments)}, is_error=True)


def success(call: Call, result: Result, project: Project, undo_reports: Sequence[StepReport]) -> Response:
    """The response for a call that ran, even if it failed. It uses only the result, so a hook's redaction holds."""
    data = {key: shorten(v, _MAX_FIELD_CHARACTERS) if isinstance(v, str) else v for key, v in result.data.items()}
    lines = _describe(call, data, project)
    lines += [f"Error: {data['error']}"] if data.get("error") else []
    lines += [f"[The tool ran, and its output is withheld. {data['withheld']}]"] if "withheld" in data else []
    is_error = bool(data.get("error")) or "withheld" in data
    subject = subject_of(call.input) if is_error else {}
    undo_keys = {key: value for report in undo_reports for key, value in report.keys.items()}
    remarks = (f"[{line}]" for report in undo_reports for line in report.remarks(_UNDO_ADVICE))
    lines = [_joined(lines) or "(no output)", *remarks]
    return Response(_joined(lines), {"blocked": False, **subject, **data, **undo_keys}, is_error, result.image)


def _describe(call: Call, data: Json, project: Project) -> list[str]:
    if "wrote" in data:
        lines = [f"wrote {project.show(str(data['wrote']))} ({data.get('bytes')} byte{'s' * (data.get('bytes') != 1)})"]
    elif "edited" in data:
        count = data.get("replacements")
        lines = [f"edited {project.show(str(data['edited']))} ({count} replacement{'s' * (count != 1)})"]
    elif "deleted" in data:
        lines = [f"deleted {project.show(str(data['deleted']))}"]
    else:
        lines = ["(empty file)"] if data.get("content") == "" and data.get("lines") == 0 else []
    lines += [_as_text(data[key]) for key in ("content", "diff", "output", "stdout") if data.get(key)]
    lines += [f"[stderr]\n{_as_text(data['stderr'])}"] if data.get("stderr") else []
    lines += [f"[exit code {data['exit_code']}]"] if data.get("exit_code") and "error" not in data else []
    return lines + ([f"[{data['note']}]"] if data.get("note") else [])


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _joined(parts: list[str]) -> str:
    return "".join(part if part.endswith("\n") else part + "\n" for part in parts[:-1]) + "".join(parts[-1:])


def with_remarks(response: Response, trace: Trace) -> Response:
    """The response, followed by the context, messages and warnings from hooks, guards and the config."""
    notes = trace.notes()
    context, messages = "\n\n".join(trace.context), "\n".join(trace.messages)
    added = {"additionalContext": context, "systemMessage": messages, "warnings": trace.warnings}
    data = response.data | {key: value for key, value in added.items() if value}
    if trace.stop_reason is not None:
        notes.append(("context", stop_request(trace.stop_reason)))
        data["stopReason"] = trace.stop_reason
    text = _joined([response.text, *(f"\n{worded(*note)}" for note in notes)])
    return response._replace(text=text, data=data)


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
