"""PowerShell's values and commands, as the words and nodes of a shell's tree."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mcp_augment.shell import syntax
from mcp_augment.shell.syntax import Literal, ParameterExpansion, Substitution, Word

Value = list[Word]
"""An array's items. A command is a value too: one word, which is the substitution of its output."""

UNREAD = "(PowerShell)"
"""The program of a step that stands for an expression that is not read."""
_DRIVE = re.compile(r"([A-Za-z]):(?:/|$)")


class Argument(NamedTuple):
    """`-parameter`, `-parameter:value`, or a value alone."""

    parameter: str
    value: Value


def literal(text: str) -> Value:
    return [[Literal(text, True)]]


def text_of(value: Value) -> str:
    """The text of a value that is one literal, or else nothing."""
    return (syntax.literal_text(value[0]) or "") if len(value) == 1 else ""


def joined(words: Iterable[Word], separator: str) -> Word:
    return [part for word in words for part in (Literal(separator, True), *word)][1:]


def output_of(*nodes: syntax.Node) -> Value:
    return [[Substitution("$", syntax.Sequence(list(nodes)), True)]]


def node_in(value: Value) -> syntax.Node | None:
    """The command whose output a value is."""
    if len(value) == 1 and len(value[0]) == 1 and isinstance(part := value[0][0], Substitution):
        return part.body.commands[0] if len(part.body.commands) == 1 else part.body
    return None


def printing(value: Value, source: str) -> syntax.Node:
    """The command that prints a value, as a statement does."""
    node = node_in(value)
    return command(source, "echo", value) if node is None else node


def command(source: str, *arguments: str | Value) -> syntax.Simple:
    """A text among the arguments is fixed words, with spaces between them."""
    words: Value = []
    for each in arguments:
        words += [[Literal(word, True)] for word in each.split()] if isinstance(each, str) else each
    return syntax.Simple([], words, [], [], source)


def unread(source: str, value: Value) -> Value:
    """Something unknown that is made from a value. The commands in that value are still walked."""
    return output_of(command(source, UNREAD, value))


def only_evaluated(value: Value) -> list[syntax.Node]:
    """Walks the commands in a value, and prints nothing."""
    words = [word for word in value if any(isinstance(part, Substitution) for part in word)]
    return [syntax.Test(words)] if words else []


def optional(body: syntax.Node) -> syntax.If:
    return syntax.If([(syntax.Sequence([syntax.Test([])]), syntax.Sequence([body]))], None)


def as_paths(value: Value) -> Value:
    """With slashes for backslashes, the home folder for `~`, and a Windows drive where WSL mounts it."""
    paths = []
    for word in value:
        parts = [
            each._replace(text=each.text.replace("\\", "/")) if isinstance(each, Literal) else each for each in word
        ]
        start = parts[0].text if parts and isinstance(parts[0], Literal) else ""
        if start == "~" or start.startswith("~/"):
            parts[:1] = [ParameterExpansion("HOME", True), Literal(start[1:], True)]
        elif drive := _DRIVE.match(start):
            parts[0] = Literal(f"/mnt/{drive[1].lower()}/{start[drive.end() :]}", True)
        paths.append(parts)
    return paths
