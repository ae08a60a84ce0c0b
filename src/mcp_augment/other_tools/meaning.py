"""Translates a call of any tool into what the guards judge: file calls, one command, and losses on a service."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple
from urllib.parse import unquote

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.config.tool_names import OUR_SERVER, server_and_tool
from mcp_augment.core import Call, CallError, Json, Project, ShellError, absolute
from mcp_augment.core.arguments import MAX_PATH_CHARACTERS, PARAMETERS
from mcp_augment.core.nested import check_depth, texts_in, values_at
from mcp_augment.other_tools.descriptions import description_for, leaves_the_rest_to_guessing
from mcp_augment.other_tools.guessing import guess, only_looks
from mcp_augment.shell.parser import MAX_CHARACTERS, parse
from mcp_augment.shell.words import BashSyntaxError

OWN_VOCABULARY = frozenset((*PARAMETERS, "Grep"))
"""The tools that the guards judge as they are."""
SEND_FILE = "(send a file)"
"""In `Meaning.calls`. No real tool has such a name."""
MAX_VALUES = 1000
_WEB_TOOLS = ("WebFetch", "WebSearch")
_PLACEHOLDER = re.compile(r"\{([\w.-]+)(?:([?|])([^{}]*))?\}")
_ONE_QUERY = re.compile(r"(?i)\s*(select|show|describe)\b[^;]*+;?\s*")


class Meaning(NamedTuple):
    names: tuple[str, ...]
    """All that a rule may call the tool."""
    calls: tuple[Call, ...] = ()
    """The same work as calls of the file tools, and at most one of Bash. For those tools, the call itself."""
    description: ToolDescription | None = None
    is_of_a_server: bool = False
    sends_arguments: bool = False
    """Its arguments may leave this machine."""
    has_stand_in: bool = False
    """The command in `calls` only does the same. No shell is given it."""
    may_not_be_shell: bool = False
    """That command has a syntax error, which is no fault since it is meant for an unknown program."""
    problem: str = ""
    """Why the call cannot be judged."""

    @property
    def command(self) -> Call | None:
        return next((call for call in self.calls if call.tool == "Bash"), None)

    @property
    def may_change_elsewhere(self) -> bool:
        """Whether it is another server's tool that does more than its `calls` show, as far as we can tell."""
        tool = self.description
        if not self.is_of_a_server or not tool or tool.read_only:
            return False
        return bool(tool.destroys or tool.sends) or not (self.calls or only_looks(server_and_tool(self.names[0])[1]))


def meaning_of(
    call: Call, project: Project, described: Sequence[ToolDescription], names: Sequence[str] = ()
) -> Meaning:
    """`described` is the user's own list. `names` are the tool's names in Claude Code's spelling, if those differ."""
    names = tuple(dict.fromkeys((*names, call.tool)))
    if call.tool in OWN_VOCABULARY:
        return Meaning((call.tool,), (call,))
    if server_and_tool(names[0])[0] == OUR_SERVER:
        return Meaning(names)
    is_of_a_server = names[0].startswith("mcp__")
    try:
        check_depth(call.input)
        # A server is started in the project's root, and does not follow the agent's `cd`.
        cwd = project.root if is_of_a_server else call.cwd
        found = description_for(names, call.input, described)
        description = found
        if description is None or leaves_the_rest_to_guessing(description):
            description = guess(names[0], call.input, cwd, found)
        calls = tuple(_Translation(description, call.input, cwd, project.home).calls())
    except CallError as error:
        return Meaning(names, problem=str(error))
    goes_out = is_of_a_server or "url" in call.input or bool(description.sends) or names[0] in _WEB_TOOLS
    is_for_any_program = bool(description.types or (description.runs and description is not found))
    return Meaning(
        names,
        calls,
        description,
        is_of_a_server,
        sends_arguments=goes_out and not description.local,
        has_stand_in=not (description.runs or description.types),
        may_not_be_shell=is_for_any_program and any(map(_has_syntax_error, calls)),
    )


def _has_syntax_error(call: Call) -> bool:
    """A command that is only past a limit has none, so that it does not pass unread."""
    try:
        parse(call.input.get("command", ""))
    except (ShellError, RecursionError) as error:
        return isinstance(error, BashSyntaxError)
    return False


class _Translation:
    def __init__(self, description: ToolDescription, given: Json, cwd: str, home: str) -> None:
        self._description, self._given, self._home = description, given, home
        self._cwd = cwd
        self._cwd = next(iter(self._paths(description.folder)), cwd)

    def _values(self, keys: Sequence[str]) -> list[str]:
        values = [value for key in keys for value in values_at(self._given, key)]
        if len(values) > MAX_VALUES:
            raise CallError(f"{keys[0]} has {len(values):,} items and the limit is {MAX_VALUES:,}")
        return values

    def _paths(self, keys: Sequence[str]) -> list[str]:
        """A text that no file can be named is left out, since the tool will fail on it."""
        values = self._values(keys)
        plain = (unquote(value[7:]) if value.startswith("file://") else value for value in values)
        given = (path.encode("utf-8", "replace").decode() for path in plain if 0 < len(path) <= MAX_PATH_CHARACTERS)
        usable = (path for path in given if "\0" not in path and "://" not in path)
        return [absolute(path, self._cwd, self._home) for path in usable]

    def calls(self) -> Iterator[Call]:
        description = self._description
        deleted = self._paths(description.deletes)
        folders = [path for path in deleted if os.path.isdir(path) and not os.path.islink(path)]
        files = {
            "Read": self._paths(description.reads),
            SEND_FILE: self._paths(description.sends),
            "delete_file": [path for path in deleted if path not in folders],
        }
        for tool, paths in files.items():
            yield from (Call(tool, {"file_path": path}, self._cwd) for path in paths)
        yield from self._writes()
        if command := "\n".join([*(shlex.join(("rm", "-rf", path)) for path in folders), *self._commands()]):
            if len(command) > MAX_CHARACTERS:
                raise CallError(f"what it runs is longer than the limit of {MAX_CHARACTERS:,} characters")
            text = command.replace("\0", "").encode("utf-8", "replace").decode()
            yield Call("Bash", {"command": text}, self._cwd)

    def _writes(self) -> Iterator[Call]:
        description = self._description
        paths, new, old = (
            self._paths(description.writes),
            self._values(description.content),
            self._values(description.old),
        )
        if description.old and len(paths) == 1 and new:
            for before, after in zip_longest(old, new, fillvalue=""):
                yield Call("Edit", {"file_path": paths[0], "old_string": before, "new_string": after}, self._cwd)
        elif not description.old and len(new) == len(paths):
            for path, content in zip(paths, new, strict=True):
                yield Call("Write", {"file_path": path, "content": content}, self._cwd)
        elif paths:
            # How the file changes is not known, only that this text may go into it.
            text = "\n".join(texts_in(self._given))
            yield from (Call("MultiEdit", {"file_path": path, "content": text}, self._cwd) for path in paths)

    def _commands(self) -> Iterator[str]:
        """What was typed comes last, since a syntax error in it hides all that follows."""
        description = self._description
        typed = self._values(description.types)
        if description.like:
            yield _PLACEHOLDER.sub(self._filled_in, description.like)
        for statement in (*self._values(description.sql), *typed):
            if not _ONE_QUERY.fullmatch(statement):
                yield shlex.join(("sql", statement))
        cells = self._values(description.python)
        yield from (shlex.join(("python", "-c", code)) for code in (*cells, *typed))
        for cell in cells:
            # A notebook hands these to a shell.
            is_shell = cell.lstrip().startswith(("%%bash", "%%sh"))
            yield from [cell.lstrip().partition("\n")[2]] if is_shell else re.findall(r"(?m)^[ \t]*!(.+)$", cell)
        yield from (*self._values(description.runs), *typed)

    def _filled_in(self, placeholder: re.Match[str]) -> str:
        key, sign, text = placeholder.groups("")
        values = self._values([key])
        if sign == "?":
            is_object = isinstance(self._given.get(key), dict) and bool(self._given[key])
            return text if is_object or any(each not in ("", "false", "none") for each in values) else ""
        words = (self._home + each[1:] if (each + "/").startswith("~/") else each for each in values)
        return shlex.join(words) if any(values) else text
