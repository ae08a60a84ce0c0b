"""Edits JSON, with or without comments, so that every character outside the edit stays where it was."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.system import jsonc

_SPACE = re.compile(r"\s*")
_BLANKS = " \t\r\n"


class _JsonChild(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


class _JsonText:
    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        if not jsonc.without_comments(text).strip():
            text += self.newline * (text[-1:] not in ("", "\n")) + "{}" + self.newline
        self.text = text
        # Both copies have spaces in place of what they leave out, so an offset means the same in them as in `text`.
        self._bare = jsonc.without_comments(text)
        self._strict = jsonc.as_plain_json(text)
        indent = re.search(r'(?m)^([ \t]+)"', self._bare)
        self.step = indent[1] if indent else "  "

    def _skip(self, at: int) -> int:
        match = _SPACE.match(self._bare, at)
        return match.end() if match else at

    def container(self, keys: Sequence[str]) -> tuple[int, list[_JsonChild], int]:
        """Where the object or list at `keys` opens, what is in it, and where it closes."""
        start = self._skip(0)
        for key in keys:
            start = _named(self._children(start)[0], key).value_start
        return start, *self._children(start)

    def _children(self, opening: int) -> tuple[list[_JsonChild], int]:
        decode = json.JSONDecoder().raw_decode
        children: list[_JsonChild] = []
        at = self._skip(opening + 1)
        while self._bare[at] not in "]}":
            key, value_start = len(children), at
            if self._bare[opening] == "{":
                key, key_end = decode(self._strict, at)
                value_start = self._skip(self._skip(key_end) + 1)
            end = decode(self._strict, value_start)[1]
            following = self._skip(end)
            comma = following if self._bare[following] == "," else None
            children.append(_JsonChild(key, at, value_start, end, comma))
            at = following if comma is None else self._skip(comma + 1)
        return children, at

    def indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, at: int) -> bool:
        return not self._bare[self._bare.rfind("\n", 0, at) + 1 : at].strip()

    def follows_comment(self, at: int) -> bool:
        return len(self.text[:at].rstrip(_BLANKS)) != len(self._bare[:at].rstrip(_BLANKS))

    def render(self, value: object, indent: str | None) -> str:
        """A value as JSON, on one line if `indent` is None."""
        if indent is None:
            return json.dumps(value)
        return json.dumps(value, indent=self.step).replace("\n", self.newline + indent)

    def add(self, keys: Sequence[str], label: str, value: object) -> str:
        text, (opening, children, closing) = self.text, self.container(keys)
        if children and not any(self.starts_line(child.start) for child in children):
            at = children[-1].end
            return f"{text[:at]}, {label}{self.render(value, None)}{text[at:]}"
        indent = self.indent_at(children[-1].start) if children else self.indent_at(opening) + self.step
        # The new entry goes after any closing comment, since that comment is about the entries before it.
        at = len(text[:closing].rstrip(_BLANKS))
        if (line_end := re.match(r"[ \t]*(?=\r?\n)", text[at:closing])) is not None:
            at += line_end.end()
        new = self.newline + indent + label + self.render(value, indent)
        if not children:
            new += "" if "\n" in text[at:closing] else self.newline + self.indent_at(opening)
        elif children[-1].comma is None:
            new = "," + text[children[-1].end : at] + new
            return text[: children[-1].end] + new + text[at:]
        else:
            new += ","
        return text[:at] + new + text[at:]


def _named(children: Sequence[_JsonChild], key: str | int) -> _JsonChild:
    """The child with this key or index. If a key is repeated it is the last, as for any reader of JSON."""
    return [child for child in children if child.key == key][-1]


def has_comment_beside(text: str, parent: Sequence[str]) -> bool:
    """Whether an object or a list with one thing in it also holds a comment."""
    opening, (child,), closing = _JsonText(text).container(parent)
    return "/" in text[opening : child.start] + text[child.end : closing]


def put(text: str, parent: Sequence[str], key: str | int, value: object) -> str:
    """Set a member of the object at `parent`, or replace an item of the list there. That must exist."""
    source = _JsonText(text)
    children = source.container(parent)[1]
    if all(child.key != key for child in children):
        return source.add(parent, json.dumps(key) + ": ", value)
    child = _named(children, key)
    indent = source.indent_at(child.start) if source.starts_line(child.start) else None
    return text[: child.value_start] + source.render(value, indent) + text[child.end :]


def append(text: str, parent: Sequence[str], value: object) -> str:
    """Add to the list at `parent`, which must exist."""
    return _JsonText(text).add(parent, "", value)


def remove(text: str, parent: Sequence[str], key: str | int) -> str:
    """Take a member or an item out, with its comma and its line. Comments around it stay."""
    source = _JsonText(text)
    opening, children, closing = source.container(parent)
    child = _named(children, key)
    start, end = child.start, child.end if child.comma is None else child.comma + 1
    kept = "" if child.comma is None else text[child.end : child.comma].lstrip(" \t")
    ends_line = not kept and re.match(r"[ \t]*\r?\n", text[end:]) is not None
    if source.starts_line(start) and ends_line:
        start = len(text[: text.rfind("\n", 0, start)].removesuffix("\r"))
        end += len(text[end:]) - len(text[end:].lstrip(" \t"))
    elif (child == children[-1] or ends_line) and not source.follows_comment(start) and not kept:
        start = len(text[:start].rstrip(_BLANKS))
    elif not kept:
        end += len(text[end:]) - len(text[end:].lstrip(" \t"))
    head, tail = text[:start], kept + text[end:]
    if len(children) == 1 and not (head[opening + 1 :] + kept + text[end:closing]).strip():
        return text[: opening + 1] + text[closing:]
    if child.comma is None and len(children) > 1 and (comma := children[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + tail
