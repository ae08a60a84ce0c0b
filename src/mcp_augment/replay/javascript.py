"""Finds the `tools.NAME(...)` calls in a script of Codex's code mode, without running it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from mcp_augment.core import Json
from mcp_augment.shell.languages import tokenise

_ESCAPE = re.compile(r"(?s)\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
_INTERPOLATION = re.compile(r"(?<!\\)(?:\\\\)*\$\{")


def tool_calls(script: str) -> Iterator[tuple[str, Any]]:
    """Each tool's name and its input, which is None if the script computes it. Raises ShellError past a limit."""
    return _LiteralReader(script).calls()


class _LiteralReader:
    """Each method that reads a value raises ValueError if that is not written out."""

    def __init__(self, script: str) -> None:
        # The empty words let every look ahead find something.
        self._words = [text for _, text, _ in tokenise("javascript", script) if text != "\n"] + [""] * 4
        self._at = 0
        self._constants: Json = {}
        self._declared = Counter(name for word, name in pairwise(self._words) if word in ("const", "let", "var"))

    def calls(self) -> Iterator[tuple[str, Any]]:
        words = self._words
        for at, word in enumerate(words):
            if word == "const" and words[at + 2] == "=" and self._declared[words[at + 1]] == 1:
                value = self._value_at(at + 3)
                # An object may be changed later. A mark after the value shows that the expression goes on.
                if isinstance(value, str) and (words[self._at] == ";" or words[self._at].isidentifier()):
                    self._constants[words[at + 1]] = value
            elif word == "tools" and words[at + 1] == "." and words[at + 3] == "(":
                value = {} if words[at + 4] == ")" else self._value_at(at + 4)
                yield words[at + 2], value if words[at + 4] == ")" or words[self._at] in (")", ",") else None

    def _value_at(self, at: int) -> Any:
        self._at = at
        try:
            return self._value()
        except (ValueError, IndexError, RecursionError):
            self._at = at
            return None

    def _next(self) -> str:
        self._at += 1
        return self._words[self._at - 1]

    def _takes(self, *words: str) -> bool:
        is_next = tuple(self._words[self._at : self._at + len(words)]) == words
        self._at += len(words) * is_next
        return is_next

    def _value(self) -> Any:
        value = self._operand()
        while isinstance(value, str) and self._takes("+"):
            if not isinstance(more := self._operand(), str):
                raise ValueError("not a text")
            value += more
        return value

    def _operand(self) -> Any:
        if self._takes("{"):
            return dict(self._member() for _ in self._until("}"))
        if self._takes("["):
            return [self._value() for _ in self._until("]")]
        is_raw = self._takes("String", ".", "raw")
        word = self._next()
        if word[:1] in ("'", '"', "`"):
            return _text_of(word, is_raw=is_raw)
        return self._constants[word] if word in self._constants else json.loads(word.replace("_", ""))

    def _member(self) -> tuple[str, Any]:
        word = self._next()
        if not self._takes(":"):
            # `{cmd}` is short for `{cmd: cmd}`.
            self._at -= 1
        return _text_of(word) if word[0] in "'\"" else word, self._value()

    def _until(self, closer: str) -> Iterator[None]:
        """Once for each item of a list or an object, which the caller reads."""
        while not self._takes(closer):
            yield None
            if not self._takes(",") and self._words[self._at] != closer:
                raise ValueError("the expression goes on")


def _text_of(literal: str, *, is_raw: bool = False) -> str:
    if literal[0] == "`" and _INTERPOLATION.search(literal):
        raise ValueError("a template with an expression in it")
    text = literal[1:-1] if is_raw else _ESCAPE.sub(_unescaped, literal[1:-1])
    # JavaScript escapes a character beyond U+FFFF as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(min(int(digits, 16), 0x10FFFF)) if digits else _ESCAPED.get(escape[4], escape[4])
