"""Translates the input and output of a client's own tools to our calls and results, and back."""

import os
import re
from collections.abc import Mapping
from typing import Any

from mcp_augment.clients.client import AFTER, Event
from mcp_augment.core import Call, CallError, Json, Result

Table = Mapping[str, tuple[str, Mapping[str, str]]]
"""For each of a client's tools: our name for it, and the client's names, parted by spaces, for each of our fields."""

PATCH = "apply_patch"
OUR_TOOLS = frozenset(
    """safe_read safe_write safe_edit safe_delete safe_bash safe_undo doctor hook_event pre_validate batch_validate
    get_hooks_config manage_hook validate_hook start_file_monitor check_file_changed notify_user
    open_in_editor search_text search_ast jq tmux_start tmux_send tmux_capture tmux_list tmux_end""".split()
)
CLAUDE_TOOLS: Table = {
    **{name: (name, {}) for name in ("Bash", "Read", "Write", "Edit", "MultiEdit", "Grep")},
    "NotebookEdit": ("NotebookEdit", {"file_path": "notebook_path"}),
    "Monitor": ("Bash", {}),
    PATCH: (PATCH, {"patch": "command patchText input"}),
}
# These also watch or stop what is running already.
_MAY_HAVE_NO_COMMAND = ("Monitor", "monitor", "background_process", "interactive_terminal")
# The clients trim a patch header's line, so an indented one counts too.
_PATCH_HEADER = r"(?m)^[^\S\n]*\*\*\* ?(Add File|Update File|Delete File|Move to):(.*)$"


def is_ours(tool: str, prefix: str) -> bool:
    """Whether a tool is our server's, which judges its own calls. Another server's tool of the same name is not."""
    return tool.startswith(prefix) and tool.removeprefix(prefix) in OUR_TOOLS


def servers_call(tool: str, given: Json, cwd: str) -> Call:
    """Roughly what a call of one of our own tools does: it runs a command, changes files, or neither."""
    if tool == "safe_bash" or (tool.startswith("tmux_") and (given.get("command") or given.get("text"))):
        return Call("Bash", {"command": str(given.get("command") or given.get("text") or "")}, cwd)
    if tool in ("safe_write", "safe_edit", "safe_delete", "safe_undo"):
        return Call("Write", {"file_path": str(given.get("file_path") or ".")}, cwd)
    return Call(tool, {}, cwd)


def _row(table: Table, tool: str) -> tuple[str, Mapping[str, str]] | None:
    return table.get(tool) or CLAUDE_TOOLS.get(tool)


def _spelling(names: Mapping[str, str], field: str, given: Json) -> str:
    candidates = [*names.get(field, "").split(), field]
    return next((name for name in candidates if name in given), candidates[0])


def calls_of(table: Table, tool: str, given: Any, cwd: str) -> tuple[Call, ...]:
    """What a tool would do. One that is in no table keeps its name, for the user's hooks. Raises CallError."""
    if not isinstance(tool, str) or not tool:
        raise CallError("it names no tool")
    row = _row(table, tool)
    if row is None:
        return (Call(tool, given if isinstance(given, dict) else {"input": given}, cwd),)
    ours, names = row
    if ours == PATCH:
        return patch_calls(given.get(_spelling(names, "patch", given)) if isinstance(given, dict) else given, cwd)
    if not isinstance(given, dict):
        raise CallError(f"the input of {tool} is not an object")
    if tool in _MAY_HAVE_NO_COMMAND and not given.get("command"):
        return (Call(tool, given, cwd),)
    fields = given | {field: given.get(_spelling(names, field, given)) for field in names}
    for field in names:
        # Claude Code's own hooks look for `notebook_path`.
        if (name := _spelling(names, field, given)) not in (field, "notebook_path"):
            fields.pop(name, None)
    # A `cwd` counts only for a tool whose row has that field. For any other, the client ignores it.
    folder = fields.pop("cwd", None)
    for field in ("timeout", "offset", "limit"):
        if not (isinstance(number := fields.get(field), int) and number > 0):
            fields.pop(field, None)
    fields = {field: value for field, value in fields.items() if value is not None}
    return (Call(ours, fields, os.path.join(cwd, folder) if "cwd" in names and isinstance(folder, str) else cwd),)


def rewritten(table: Table, event: Event, calls: list[Call]) -> Json | None:
    """A tool's input with a call's changes in it. None if the tool cannot express them."""
    ours, names = _row(table, event.tool) or (event.tool, {})
    if ours == PATCH or not isinstance(event.given, dict):
        return None
    (before,), (call,) = event.calls, calls
    given = dict(event.given)
    for field in before.input.keys() | call.input.keys():
        name = _spelling(names, field, event.given)
        if field not in call.input:
            given.pop(name, None)
        elif call.input[field] != before.input.get(field):
            given[name] = call.input[field]
    if call.cwd != before.cwd:
        if "cwd" not in names:
            return None
        given[_spelling(names, "cwd", event.given)] = call.cwd
    return given


def result_of(call: Call, text: str, *, exit_code: int = 0, error: str = "") -> Result:
    """A tool's output under the keys that our own tools use."""
    if call.tool == "Bash":
        return Result({"stdout": text or error, "stderr": "", "exit_code": exit_code or int(bool(error))})
    return Result({"error": error} if error else {"content" if call.tool == "Read" else "output": text})


def with_output(event: Event, text: str, *, exit_code: int = 0, error: str = "") -> Event:
    """An event after a tool, whose one output stands for each of its calls."""
    results = tuple(result_of(call, text, exit_code=exit_code, error=error) for call in event.calls)
    return event._replace(name=AFTER, results=results)


def text_of(result: Result) -> str:
    """A result as one text, for a client that takes no more."""
    data = result.data
    if "withheld" in data:
        return f"[The tool ran, and its output is withheld. {data['withheld']}]"
    texts = (str(data[key]) for key in ("content", "output", "stdout", "stderr", "error") if data.get(key))
    return "\n".join(texts) or "(no output)"


def as_block_reason(result: Result, context: str) -> str:
    """A result for a client that can replace an output only by blocking it, which its model takes for a failure."""
    status = f" with exit code {result.data['exit_code']}" if result.data.get("exit_code") else ""
    head = "" if "withheld" in result.data else f"[The tool ran{status}. This is its output, as the policy left it.]"
    return "\n".join(filter(None, (head, text_of(result), context)))


def flattened(value: Any) -> str:
    """The text in a tool's output, be it a string, a list of parts, or an MCP result."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(flattened, value)))
    if isinstance(value, dict):
        keys = ("text", "content", "output", "result", "stdout", "stderr", "textResultForLlm", "text_result_for_llm")
        return flattened([value.get(key) for key in keys])
    return value if isinstance(value, str) else ""


def patch_calls(patch: object, cwd: str) -> tuple[Call, ...]:
    """A write, an edit or a delete for each file in an `apply_patch` text. Raises CallError.

    Codex, OpenCode, Kilo and Cline use that tool for every change. A move is an edit and a write.
    """
    parts = re.split(_PATCH_HEADER, patch.replace("\r\n", "\n")) if isinstance(patch, str) else []
    calls = []
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        given, old, new = {"file_path": path.strip()}, _side(body, "-"), _side(body, "+")
        if verb == "Delete File":
            calls.append(Call("delete_file", given, cwd))
        elif verb == "Update File":
            calls.append(Call("Edit", given | {"old_string": old, "new_string": new}, cwd))
        else:
            calls.append(Call("Write", given | {"content": new}, cwd))
    if not calls:
        raise CallError("the patch names no file; start each with a line such as `*** Update File: PATH`")
    return tuple(calls)


def _side(body: str, sign: str) -> str:
    """The text before or after the change, as far as the hunks show it."""
    return "".join(line[1:] + "\n" for line in body.split("\n")[1:-1] if line[:1] in (sign, " ", ""))
