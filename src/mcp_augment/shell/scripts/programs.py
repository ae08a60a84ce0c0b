"""Finds the script file that a step runs, and reads it: shell as it is, and other languages as inline programs are."""

import os
import re
from collections.abc import Sequence

from mcp_augment.core import normalise
from mcp_augment.core.rebuilt import is_rebuilt_name
from mcp_augment.programs.matching import entry_for, program_name
from mcp_augment.shell.inline import read_inline
from mcp_augment.shell.options import leading_options
from mcp_augment.shell.powershell.reader import read_powershell
from mcp_augment.shell.scripts.files import ScriptFiles
from mcp_augment.shell.step import ScriptText, Step
from mcp_augment.shell.unknowns import Unknowns, is_known, locate
from mcp_augment.shell.words import ParseBudget
from mcp_augment.shell.wrappers import WrappedCommand, dialect_of

_LANGUAGE_BY_ENDING = {
    ".py": "python",
    ".rb": "ruby",
    ".pl": "perl",
    ".php": "php",
    ".ps1": "powershell",
    **dict.fromkeys((".sh", ".bash", ".zsh"), "shell"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), "javascript"),
}
_SYSTEM_FOLDERS = (
    "/usr/bin/",
    "/usr/lib/",
    "/usr/local/bin/",
    "/usr/share/",
    "/bin/",
    "/etc/",
    "/opt/homebrew/",
    "/nix/",
)


def _language_of(program: str) -> str:
    interpreter = entry_for(program).interpreter
    return interpreter.language if interpreter else "javascript" if program == "deno" else ""


def may_run_a_file(step: Step) -> bool:
    """A quick test, without the disk."""
    is_run_by_name = "/" in step.argv[0] or (step.parent and (step.parent.script or "." in step.argv[0]))
    return bool(is_run_by_name or step.script or (step.stdin and _language_of(step.program)))


def file_commands(step: Step, files: ScriptFiles, unknowns: Unknowns) -> list[WrappedCommand]:
    name, language = _script_of(step, unknowns)
    if not name or not is_known(name):
        return []
    path = normalise(locate(name, step.cwd))
    # An installed program is known by its entry, and not by its code.
    is_installed = path.startswith(_SYSTEM_FOLDERS) or any(
        is_rebuilt_name(p) or p == "site-packages" for p in os.path.relpath(path, step.cwd).split("/")
    )
    if is_installed or path.endswith("/bin/activate"):
        return []
    # The module in `python -m NAME` is seldom a file of the project.
    if not step.place and not (step.parent and name == step.parent.script != step.argv[0]):
        files.named.append(path)
    if files.read(path) is None and language == "python":
        path = path.removesuffix(".py") + "/__main__.py"
    if not (text := files.read(path)):
        return []
    if step.program in ("source", "."):
        return [WrappedCommand(script=text, same_shell=True, keeps_stdin=False, place=ScriptText(path, text))]
    argv = [name, *step.arguments] if not _language_of(step.program) else [name]
    return launches_of_text(ScriptText(path, text), language, argv, unknowns, step)


def _script_of(step: Step, unknowns: Unknowns) -> tuple[str, str]:
    """The file's name, and its language if the step shows that."""
    parent = step.parent
    if step.program in ("source", ".", "deno"):
        return "" if step.code and step.program != "deno" else step.script, _language_of(step.program)
    if language := _language_of(step.program):
        return "" if step.script else _file_on_stdin(step, unknowns), language
    if parent and parent.script and (language := _language_of(parent.program)):
        return parent.script, language
    is_runners = parent is not None and parent.program in ("uv", "bun") and "." in step.argv[0]
    # A step that has code already runs what the same command has written there.
    return step.argv[0] if ("/" in step.argv[0] or is_runners) and not step.code else "", ""


def _file_on_stdin(step: Step, unknowns: Unknowns) -> str:
    """The file in `sh < FILE` and `cat FILE | sh`."""
    only_parses = step.program != "pwsh" and leading_options(step.program, step.arguments).has("-n")
    if step.code != step.stdin or only_parses:
        return ""
    redirected = [each.target for each in step.redirects if each.operator == "<"]
    piped = [each.arguments[-1] for each in unknowns.producers(step.stdin) if each.program == "cat" and each.arguments]
    return next(iter(redirected + piped), "")


def launches_of_text(
    script: ScriptText, language: str, argv: Sequence[str], unknowns: Unknowns, step: Step
) -> list[WrappedCommand]:
    """Without a language, the first line says which it is, or else the file's name. Raises ShellError past a limit."""
    if not language and script.text.startswith("#!"):
        words = re.findall(r"[\w.-]+", script.text.partition("\n")[0])
        language = next(filter(None, (_language_of(program_name(word)) for word in words)), "")
        language = language or ("python" if "uv" in words else "unknown")
    language = language or _LANGUAGE_BY_ENDING.get(os.path.splitext(script.path)[1].lower(), "shell")
    if language == "shell":
        return [WrappedCommand(argv, script.text, place=script, dialect=dialect_of(step, script.text, script.path))]
    if language == "powershell":
        tree = read_powershell(script.text, ParseBudget(), script.path)
        return [WrappedCommand(argv, place=script._replace(has_gaps=True), tree=tree)]
    if language == "unknown":
        return []
    launches = []
    for line, found in read_inline(language, script.text, argv, unknowns, step.env.get("HOME", "~"), script.path):
        if language == "python" and _is_never_called(script.text, line, argv):
            continue
        place = ScriptText(script.path, "", script.first_line + line - 1, is_shell=False, has_gaps=True)
        launches.append(
            WrappedCommand(script=found, place=place) if isinstance(found, str) else WrappedCommand(found, place=place)
        )
    return launches


def _is_never_called(code: str, line: int, argv: Sequence[str]) -> bool:
    """Whether a line of Python is in a function that neither the file nor the arguments name."""
    unindented = [text for text in code.split("\n")[:line] if re.match(r"[A-Za-z_@]", text)]
    function = re.match(r"(?:async )?def (\w+)", unindented[-1]) if unindented else None
    if not function or len(re.findall(rf"\b{function[1]}\b", code)) > 1:
        return False
    # A decorator may make it a subcommand, or the program's only command.
    is_decorated = "".join(unindented[-2:-1]).startswith("@")
    is_only_command = is_decorated and len(re.findall(r"(?m)^@\w+\.command", code)) <= 1
    return not is_only_command and not any(word.replace("-", "_") in function[1] for word in argv[1:2])
