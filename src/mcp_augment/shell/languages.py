"""The languages of inline programs, and their tokens: a string, a pattern or a comment is not taken for code."""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from mcp_augment.core import ShellError
from mcp_augment.programs.loading import load_records

MAX_TOKENS = 100_000

InlineAction = Literal[
    "remove-tree", "remove", "open", "read", "write", "append", "copy", "move", "shell", "spawn", "join", "glob",
    "split", "parent", "chdir", "home", "getenv", "cwd", "temp", "self-remove", "self-open", "self-read",
    "self-write", "self-move", "self-join", "self-glob", "self-format", "self-split",
]  # fmt: skip
Token = tuple[str, str, int]
"""A kind (`string`, `pattern`, `name` or `mark`), the text, and where that ends."""

_PATTERN = r"/(?:[^/\\\[\n]++|\\.|\[(?:[^]\\\n]++|\\.)*+\]?)*+/?[a-z]*"
_BEFORE_A_PATTERN = frozenset("return if unless while and or not when split grep typeof case".split())


class Language(NamedTuple):
    """A table of `languages.toml`."""

    actions: dict[InlineAction, str]
    joiners: tuple[str, ...] = ()
    """The operators that join or fill in strings and paths."""
    members: tuple[str, ...] = (".",)
    interpolation: str = ""
    """A regular expression for a variable inside a string."""
    interpolating_quotes: str = ""
    calls_without_parentheses: bool = False
    joined_by_adjacency: tuple[str, ...] = ()
    """The kinds of token that join the value before them with no operator."""
    has_slash_patterns: bool = False
    """`/.../` is a regular expression."""


@cache
def language_named(name: str) -> Language:
    return load_records(Path(__file__).with_name("languages.toml"), Language)[name]


@cache
def function_actions(language: str) -> dict[str, str]:
    """What each of a language's functions does, by the function's name."""
    return {name: action for action, listed in language_named(language).actions.items() for name in listed.split()}


def _tokens(comment: str, strings: str, patterns: str = "(?!)") -> str:
    kinds = {
        "skip": rf"\\\n|{comment}",
        "pattern": patterns,
        "string": strings,
        "name": r"[$@]?\w+",
        "mark": r"""::|->|\?\.|\+\+|--|[-+*.=!<>]=|=[>~]|!~|\$['"`#]|.""",
    }
    return r"(?s)[ \t\r]*+(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()) + ")"


def _delimited(opener: str, closer: str, parts: int = 1) -> str:
    """Text between any marks, as in Perl's `s|a|b|`. Like a string, it ends with the text if it is never closed."""
    opener, closer = re.escape(opener), re.escape(closer)
    return opener + rf"(?:[^{closer}\\]++|\\.)*+{closer}?" * parts


def _quoted(quote: str, *, multiline: bool = False) -> str:
    """A string. One that is never closed ends with its line, or the text, so that scanning stays linear."""
    return rf"{quote}(?:[^{quote}\\{'' if multiline else chr(10)}]++|\\.)*+{quote}?"


_HASH_COMMENT = r"(?<!\$)#[^\n]*"
_STRINGS = f"""{_quoted('"')}|{_quoted("'")}"""
_SCRIPT_STRINGS = (
    "|".join(_quoted(quote, multiline=True) for quote in "\"'`") + r"|(?:%x|qx)(?:\([^)]*+\)?|\{[^}]*+\}?)"
)
_BRACKETED = "|".join(_delimited(*pair) for pair in ("()", "[]", "{}"))
_ONE_PART, _TWO_PARTS = ("|".join(_delimited(mark, mark, parts) for mark in "/|#!") for parts in (1, 2))
_PERL_PATTERNS = rf"(?:s|tr|y)(?:{_TWO_PARTS}|(?:{_BRACKETED}){{2}})|(?:m|q[rw]?)(?:{_ONE_PART}|{_BRACKETED})"
_RUBY_PATTERNS = rf"%[rqwi](?:{_ONE_PART}|{_BRACKETED})"
_TRIPLE = "|".join(rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'")
_TOKENS = {
    "python": _tokens(_HASH_COMMENT, rf"[rRbBfFuU]{{0,2}}(?:{_TRIPLE}|{_STRINGS})"),
    "javascript": _tokens(r"//[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?", f"{_STRINGS}|{_quoted('`', multiline=True)}"),
    "ruby": _tokens(_HASH_COMMENT, _SCRIPT_STRINGS, _RUBY_PATTERNS),
    "perl": _tokens(_HASH_COMMENT, _SCRIPT_STRINGS, _PERL_PATTERNS),
    "php": _tokens(r"(?://|#)[^\n]*", _SCRIPT_STRINGS),
    "awk": _tokens(_HASH_COMMENT, _quoted('"')),
}


def tokenise(language: str, code: str) -> list[Token]:
    """Raises ShellError past the limit. A line break inside parentheses or square brackets is dropped."""
    scanner, rules = re.compile(_TOKENS[language]), language_named(language)
    tokens: list[Token] = []
    brackets = ["{"]
    position = 0
    for _ in range(MAX_TOKENS):
        match = scanner.match(code, position)
        if not match or not match.lastgroup:
            return tokens
        kind, text, position = match.lastgroup, match[match.lastgroup], match.end()
        if text == "/" and rules.has_slash_patterns and _expects_value(tokens):
            pattern = re.compile(_PATTERN).match(code, position - 1)
            assert pattern is not None
            kind, text, position = "pattern", pattern.group(), pattern.end()
        if text in ("(", "[", "{"):
            brackets.append(text)
        elif text in (")", "]", "}") and len(brackets) > 1:
            brackets.pop()
        if kind != "skip" and (text != "\n" or brackets[-1] == "{"):
            tokens.append((kind, text, position))
    raise ShellError(f"an inline program has more than {MAX_TOKENS:,} words")


def _expects_value(tokens: list[Token]) -> bool:
    """Whether a slash here starts a pattern. After a value, it divides."""
    kind, text, _ = tokens[-1] if tokens else ("mark", "", 0)
    return text not in (")", "]", "<", "++", "--") if kind == "mark" else text in _BEFORE_A_PATTERN
