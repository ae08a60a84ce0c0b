"""Cuts an inline program into tokens, so that its strings, patterns and comments are not taken for code."""

import re

from mcp_augment.core import ShellError
from mcp_augment.shell.inline_table import Language

MAX_TOKENS = 100_000

Token = tuple[str, str]
"""A kind (`string`, `pattern`, `name` or `mark`) and the text."""

_PATTERN = r"/(?:[^/\\\[\n]++|\\.|\[(?:[^]\\\n]++|\\.)*+\]?)*+/?[a-z]*"
_BEFORE_A_PATTERN = frozenset("return if unless while and or not when split grep typeof case".split())


def tokenise(rules: Language, code: str) -> list[Token]:
    """Raises ShellError past the limit. A line break inside parentheses or square brackets is dropped."""
    scanner = re.compile(rules.tokens)
    tokens: list[Token] = []
    brackets = ["{"]
    position = 0
    for _ in range(MAX_TOKENS):
        match = scanner.match(code, position)
        if not match or not match.lastgroup:
            return tokens
        kind = match.lastgroup
        text = match[kind]
        position = match.end()
        if text == "/" and rules.has_slash_patterns and _expects_value(tokens):
            pattern = re.compile(_PATTERN).match(code, position - 1)
            assert pattern is not None
            kind, text, position = "pattern", pattern.group(), pattern.end()
        if text in ("(", "[", "{"):
            brackets.append(text)
        elif text in (")", "]", "}") and len(brackets) > 1:
            brackets.pop()
        if kind != "skip" and (text != "\n" or brackets[-1] == "{"):
            tokens.append((kind, text))
    raise ShellError(f"an inline program has more than {MAX_TOKENS:,} words")


def _expects_value(tokens: list[Token]) -> bool:
    """Whether a slash here starts a pattern. After a value, it divides."""
    kind, text = tokens[-1] if tokens else ("mark", "")
    return text not in (")", "]", "<", "++", "--") if kind == "mark" else text in _BEFORE_A_PATTERN
