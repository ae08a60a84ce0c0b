"""What can be told of a hook's script without running it."""

import ast
import os
import re
import warnings

from mcp_augment.core import Json, Project, describe, one_line
from mcp_augment.programs.matching import program_name
from mcp_augment.shell.steps import find_steps
from mcp_augment.system import process

_MAX_BYTES = 1 << 20
_ENDINGS = {"bash": ".sh .bash", "python": ".py", "node": ".js .mjs .cjs", "ruby": ".rb", "php": ".php"}
_LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}
# None of these runs any of the script. `perl -c` would, so it is not here.
_SYNTAX_FLAGS = {"bash": "-n", "sh": "-n", "dash": "-n", "zsh": "-n", "node": "--check", "ruby": "-c", "php": "-l"}
_SHELLS = ("bash", "sh", "dash", "zsh")
_READS_STDIN = (
    r"(?i)stdin|\$\(\s*<?\s*(cat|&0)|`cat`|\bcat\s*($|[|>-])|\b(read|mapfile|jq|gets|ARGF|fileinput)\b"
    r"|(open|Sync)\(\s*0|\binput\(|<>"
)


def check_result(passes: bool | None, detail: str) -> Json:
    return {"pass": passes, "detail": detail}


def static_checks(path: str, project: Project) -> Json:
    with open(path, "rb") as file:
        source = file.read(_MAX_BYTES).decode("utf-8", "replace")
    first_line = source.partition("\n")[0]
    words = [program_name(word) for word in first_line[2:].split()] if first_line.startswith("#!") else []
    language = next((word for word in words if word not in ("env", "-s")), "")
    language = "python" if language == "uv" else language or _LANGUAGES.get(os.path.splitext(path)[1], "")
    executable = check_result(os.access(path, os.X_OK), "yes" if os.access(path, os.X_OK) else "no; run chmod +x on it")
    if words and first_line.endswith("\r"):
        fault = "its first line ends in CRLF, so its interpreter is not found; save it with LF"
        executable = check_result(False, fault)
    if "\0" in source:
        skipped = dict.fromkeys(("bash_syntax", "reads_stdin", "silent"), check_result(None, "a binary"))
        return {"executable": executable, **skipped}
    reads = bool(re.search(_READS_STDIN, re.sub(r"(?m)^\s*#.*", "", source), re.MULTILINE))
    return {
        "executable": executable,
        # The original mcp-augment named this key. It holds the syntax check for any language.
        "bash_syntax": _syntax(path, source, language, project),
        "reads_stdin": check_result(reads, "yes" if reads else "nothing in it reads the event, which comes on stdin"),
        "silent": _stray_output(source, language, project),
    }


def _syntax(path: str, source: str, language: str, project: Project) -> Json:
    if language == "python":
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(source)
        except (SyntaxError, RecursionError, MemoryError) as error:
            return check_result(False, f"python: {error}")
        return check_result(True, "valid python")
    if language not in _SYNTAX_FLAGS:
        named = language or "this language"
        return check_result(None, f"not checked: there is no way to check {named} without running it")
    argv = [language, _SYNTAX_FLAGS[language], path]
    try:
        done = process.run(argv, cwd=project.root, env=project.child_env(), timeout_seconds=10)
    except OSError as error:
        return check_result(False, f"{language} could not be run: {describe(error)}")
    if done.exit_code:
        return check_result(False, one_line(done.stderr.text() or done.stdout.text(), 300))
    return check_result(True, f"valid {language}")


def _stray_output(source: str, language: str, project: Project) -> Json:
    """Other text on stdout makes a hook's JSON answer unreadable."""
    if language not in _SHELLS:
        return check_result(True, "only shell scripts are read for this")
    steps = find_steps(source, project.root, {"HOME": project.home}).all
    printers = (s for s in steps if s.program in ("echo", "printf") and not s.captured and not s.redirects)
    lines = [next((word for word in step.arguments if not word.startswith("-")), "").lstrip() for step in printers]
    stray = [line for line in lines if line[:1].isalnum() or line[:1] in ("[", "=")]
    if stray and re.search(r'\\?"(decision|hookSpecificOutput|(modified|review)\w+put)\\?"', source):
        quoted = one_line(stray[0], 40)
        return check_result(False, f"it prints '{quoted}' to stdout beside its JSON; send that to stderr")
    return check_result(True, "it prints nothing that would spoil a JSON answer")
