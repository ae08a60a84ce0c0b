"""`validate_hook`: whether a script is fit to be a hook."""

import ast
import os
import re
import warnings

from mcp_augment import process
from mcp_augment.calls import Parameter, described_call
from mcp_augment.config.events import TOOL_EVENTS
from mcp_augment.config.matchers import matcher_fits
from mcp_augment.config.policy import Handler
from mcp_augment.config.scripts import changed_scripts, pin_scripts
from mcp_augment.engine import Engine
from mcp_augment.errors import describe
from mcp_augment.hooks.before import call_fields
from mcp_augment.hooks.payloads import result_fields
from mcp_augment.model import Decision, Json, Result, in_force, strictest
from mcp_augment.project import Project
from mcp_augment.shell.step import program_name
from mcp_augment.shell.steps import find_steps
from mcp_augment.text import one_line
from mcp_augment.tools.events import event_fields
from mcp_augment.tools.responses import as_json, refusal
from mcp_augment.tools.tool import Job, Response, Tool

_MAX_BYTES = 1 << 20
_LANGUAGES = {
    ".sh": "bash",
    ".bash": "bash",
    ".py": "python",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".rb": "ruby",
    ".php": "php",
}
# None of these runs any of the script. `perl -c` would, so it is not here.
_SYNTAX_FLAGS = {"bash": "-n", "sh": "-n", "dash": "-n", "zsh": "-n", "node": "--check", "ruby": "-c", "php": "-l"}
_SHELLS = ("bash", "sh", "dash", "zsh")
_READS_STDIN = (
    r"(?i)stdin|\$\(\s*<?\s*(cat|&0)|`cat`|\bcat\s*($|[|>-])|\b(read|mapfile|jq|gets|ARGF|fileinput)\b"
    r"|(open|Sync)\(\s*0|\binput\(|<>"
)
_SAMPLES = {
    "Bash": {"command": "true"},
    **{tool: {"file_path": "mcp-augment-sample.txt"} for tool in ("Write", "Edit", "Read", "delete_file")},
}


def _check(passes: bool | None, detail: str) -> Json:
    return {"pass": passes, "detail": detail}


def _validate_hook(job: Job) -> Response:
    engine, project = job.engine, job.project
    call = described_call("Read", {"file_path": job.arguments["hook_script_path"]}, project.root, project)
    # A syntax error quotes the file, so this is a read.
    findings = engine.guard_findings(call)
    if strictest(findings) in ("ask", "deny"):
        job.decision = Decision(call, tuple(findings), in_force(findings)[0].reason)
        return refusal(job.decision)
    path = call.input["file_path"]
    checks = {
        "exists": _check(os.path.isfile(path), project.show(path) if os.path.isfile(path) else "there is no such file")
    }
    data: Json = {}
    if checks["exists"]["pass"]:
        try:
            checks |= static_checks(path, project)
        except OSError as error:
            checks["read_error"] = _check(False, describe(error))
        if handler := _trusted_handler(path, engine):
            checks["trial_run"] = _trial(handler, engine)
        else:
            data["note"] = "It was not run, because it is not a script that the user has trusted."
    verdict = "FAIL" if any(check["pass"] is False for check in checks.values()) else "PASS"
    return as_json({"verdict": verdict, "checks": checks, **data})


def static_checks(path: str, project: Project) -> Json:
    with open(path, "rb") as file:
        source = file.read(_MAX_BYTES).decode("utf-8", "replace")
    first_line = source.partition("\n")[0]
    words = [program_name(word) for word in first_line[2:].split()] if first_line.startswith("#!") else []
    language = next((word for word in words if word not in ("env", "-s")), "")
    language = "python" if language == "uv" else language or _LANGUAGES.get(os.path.splitext(path)[1], "")
    executable = _check(os.access(path, os.X_OK), "yes" if os.access(path, os.X_OK) else "no; run chmod +x on it")
    if words and first_line.endswith("\r"):
        executable = _check(False, "its first line ends in CRLF, so its interpreter is not found; save it with LF")
    if "\0" in source:
        return {
            "executable": executable,
            **dict.fromkeys(("bash_syntax", "reads_stdin", "silent"), _check(None, "a binary")),
        }
    reads = re.search(_READS_STDIN, re.sub(r"(?m)^\s*#.*", "", source), re.MULTILINE)
    return {
        "executable": executable,
        # The original's name for the key. It is the check for any language.
        "bash_syntax": _syntax(path, source, language, project),
        "reads_stdin": _check(bool(reads), "yes" if reads else "nothing in it reads the event, which comes on stdin"),
        "silent": _stray_output(source, project)
        if language in _SHELLS
        else _check(True, "only shell scripts are read for this"),
    }


def _syntax(path: str, source: str, language: str, project: Project) -> Json:
    if language == "python":
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(source)
        except (SyntaxError, RecursionError, MemoryError) as error:
            return _check(False, f"python: {error}")
        return _check(True, "valid python")
    if language not in _SYNTAX_FLAGS:
        return _check(None, f"not checked: there is no way to check {language or 'this language'} without running it")
    try:
        done = process.run(
            [language, _SYNTAX_FLAGS[language], path], cwd=project.root, env=project.child_env(), timeout_seconds=10
        )
    except OSError as error:
        return _check(False, f"{language} could not be run: {describe(error)}")
    return (
        _check(False, one_line(done.stderr.text() or done.stdout.text(), 300))
        if done.exit_code
        else _check(True, f"valid {language}")
    )


def _stray_output(source: str, project: Project) -> Json:
    """Text on stdout beside a JSON answer voids the answer."""
    steps = find_steps(source, project.root, {"HOME": project.home}).all
    printers = (
        step for step in steps if step.program in ("echo", "printf") and not step.captured and not step.redirects
    )
    lines = [next((word for word in step.arguments if not word.startswith("-")), "").lstrip() for step in printers]
    stray = [line for line in lines if line[:1].isalnum() or line[:1] in ("[", "=")]
    if stray and re.search(r'\\?"(decision|hookSpecificOutput|(modified|review)\w+put)\\?"', source):
        return _check(False, f"it prints '{one_line(stray[0], 40)}' to stdout beside its JSON; send that to stderr")
    return _check(True, "it prints nothing that would spoil a JSON answer")


def _trusted_handler(path: str, engine: Engine) -> Handler | None:
    for handler in (each for each in engine.policy.hooks if each.spec["type"] == "command"):
        scripts = pin_scripts(handler.spec, engine.project) if handler.is_users else handler.pins
        if path in scripts and not changed_scripts(handler.pins):
            return handler
    return None


def _trial(handler: Handler, engine: Engine) -> Json:
    """Run a hook as it is registered, on a harmless sample of its event."""
    fields = event_fields(handler.event, "", {})
    if handler.event in TOOL_EVENTS:
        tool = next((name for name in _SAMPLES if matcher_fits(handler.matcher, name)), "Bash")
        call = described_call(tool, _SAMPLES[tool], engine.project.root, engine.project)
        result = Result({"exit_code": 0, "stdout": "", "stderr": ""} if tool == "Bash" else {})
        is_after = handler.event.startswith("Post")
        fields = call_fields(call) | (
            result_fields(call, result, handler.event.endswith("Failure")) if is_after else {}
        )
    reply = engine.runner.try_out(handler, fields)
    fault = reply.failure or "; ".join(reply.problems)
    return _check(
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
