"""Turns a tool's arguments, or a hook's rewrite of them, into a valid call."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from mcp_augment.core.call import Call, Json
from mcp_augment.core.errors import CallError
from mcp_augment.core.paths import absolute
from mcp_augment.core.project import Project
from mcp_augment.core.text import one_line

MAX_TEXT_CHARACTERS = 10_000_000
# Linux passes no single argument longer than 128 KiB to a program.
MAX_COMMAND_BYTES = 128_000
MAX_PATH_CHARACTERS = 4096


class Parameter(NamedTuple):
    kind: str
    """A JSON Schema type."""
    description: str
    required: bool = True
    items: Json | None = None
    """For an array: the schema of its items."""


_FILE_PATH = Parameter("string", "An absolute path, or one from the project root.")
PARAMETERS: dict[str, dict[str, Parameter]] = {
    "Read": {
        "file_path": _FILE_PATH,
        "offset": Parameter("integer", "The first line to read, counting from 1.", required=False),
        "limit": Parameter("integer", "The most lines to read. 2000 unless given.", required=False),
    },
    "Write": {"file_path": _FILE_PATH, "content": Parameter("string", "The whole new text of the file.")},
    "Edit": {
        "file_path": _FILE_PATH,
        "old_string": Parameter("string", "The exact text to replace, with enough around it to be unique."),
        "new_string": Parameter("string", "The text to put in its place."),
        "replace_all": Parameter("boolean", "Replace every occurrence.", required=False),
    },
    **{tool: {"file_path": _FILE_PATH} for tool in ("delete_file", "MultiEdit", "NotebookEdit")},
    "Bash": {
        "command": Parameter("string", "The bash command."),
        "timeout": Parameter("number", "Seconds after which the command is ended. 30 unless given.", required=False),
        "cwd": Parameter("string", "The folder to run it in. The project root unless given.", required=False),
    },
}
EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "delete_file")
_SPELLINGS = {tool.lower(): tool for tool in PARAMETERS} | {"delete": "delete_file"}
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict, "array": list}


def check_arguments(parameters: Mapping[str, Parameter], arguments: Json) -> Json:
    """The arguments with their types checked. Others are kept as they are, and nulls are dropped. Raises CallError."""
    checked = {name: value for name, value in arguments.items() if value is not None}
    for name, parameter in parameters.items():
        if name in checked:
            checked[name] = _typed(name, checked[name], parameter.kind)
        elif parameter.required:
            raise CallError(f"{name} is missing")
    return checked


def _typed(name: str, value: Any, kind: str) -> Any:
    if isinstance(value, str) and len(value) > MAX_TEXT_CHARACTERS:
        limit = f"the limit is {MAX_TEXT_CHARACTERS:,}"
        raise CallError(f"{name} has {len(value):,} characters and {limit}; send it in parts")
    given = value
    if isinstance(value, str) and kind != "string":
        # Some models quote every argument.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    is_right_type = type(value) is _TYPES[kind] or (kind == "number" and type(value) is int)
    if not is_right_type or (isinstance(value, float) and not math.isfinite(value)):
        raise CallError(f"{name} must be {'an' if kind[0] in 'aio' else 'a'} {kind}, not {one_line(repr(given), 40)}")
    return value


def make_call(tool: str, tool_input: Json, cwd: str, project: Project) -> Call:
    """A call with checked input and absolute paths. A Bash `timeout` is in milliseconds here. Raises CallError."""
    tool_input = check_arguments(PARAMETERS.get(tool, {}), tool_input)
    if tool == "Bash":
        if "cwd" in tool_input:
            cwd = _path("cwd", tool_input.pop("cwd") or ".", project.root, project)
        if "\0" in tool_input["command"]:
            raise CallError("command holds a NUL character, which bash cannot take")
        if not 0 < tool_input.get("timeout", 1) <= 1e12:
            raise CallError("timeout must be a positive number of seconds")
    elif tool in PARAMETERS:
        if tool == "Write" and tool_input["file_path"].endswith("/"):
            raise CallError("file_path ends in a slash, so it names a folder; give a file's path")
        tool_input["file_path"] = _path("file_path", tool_input["file_path"], cwd, project)
    if tool == "Edit":
        tool_input.setdefault("replace_all", False)
    if tool == "Read" and (tool_input.get("offset", 1) < 0 or tool_input.get("limit", 1) < 1):
        raise CallError("offset and limit count lines, and must be 1 or more")
    return Call(tool, tool_input, cwd)


def call_from_arguments(tool: str, arguments: Json, cwd: str, project: Project) -> Call:
    """The same from a `safe_*` tool's own arguments, in which `timeout` is in seconds."""
    arguments = check_arguments(PARAMETERS.get(tool, {}), arguments)
    if tool == "Bash" and "timeout" in arguments:
        arguments["timeout"] = math.ceil(min(arguments["timeout"], 1e9) * 1000)
    return make_call(tool, arguments, cwd, project)


def described_call(tool: str, tool_input: Json, cwd: str, project: Project) -> Call:
    """A call that is only described and will not be run here, so that the text to be written may be left out."""
    tool = _SPELLINGS.get(tool.lower().rpartition("safe_")[2], tool)
    if "notebook_path" in tool_input:
        tool_input = {"file_path": tool_input["notebook_path"], **tool_input}
    blanks = {name: "" for name in PARAMETERS.get(tool, {}) if name in ("content", "old_string", "new_string")}
    return make_call(tool, blanks | tool_input, cwd, project)


def arguments_of(call: Call) -> Json:
    """A call's input as the tool's own arguments."""
    if call.tool == "Bash" and "timeout" in call.input:
        return call.input | {"timeout": call.input["timeout"] / 1000}
    return dict(call.input)


def amended(call: Call, changes: Json, project: Project) -> Call:
    """The call with some of the tool's own arguments changed. Raises CallError."""
    return call_from_arguments(call.tool, arguments_of(call) | changes, call.cwd, project)


def _path(name: str, given: str, cwd: str, project: Project) -> str:
    if not given or "\0" in given or len(given) > MAX_PATH_CHARACTERS:
        raise CallError(f"{name} must be a path of 1 to {MAX_PATH_CHARACTERS} characters, with no NUL in it")
    try:
        given.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise CallError(f"{name} holds a character that no file name can") from None
    return absolute(given, cwd, project.home)
