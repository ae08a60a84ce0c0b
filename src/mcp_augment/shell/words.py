"""Parses bash words: quoting, parameters and substitutions. `parser` builds commands out of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NoReturn, Self

from mcp_augment.core import ShellError
from mcp_augment.shell.budget import Budget
from mcp_augment.shell.syntax import Arithmetic, Literal, ParameterExpansion, Sequence, Substitution, Word

MAX_DEPTH = 40
MAX_TOKENS = 100_000
WORD_ENDS = " \t\n;&|()<>"

_RESCANNED_CHARACTERS_PER_TOKEN = 100
_UNQUOTED = re.compile(r"[^ \t\n;&|()<>'\"\\$`]+")
_QUOTED = re.compile(r'[^"\\$`]+')
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_ENCLOSED = r"[^'\"\\$`()\[\]{}<>]+"
_BRACED_NAME = r"([#!](?=[A-Za-z0-9_@*]))?([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$!-])?"
_OPERATOR = r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|[@:]|"
_ANSI_C = r"(?s)(?:[^'\\]|\\.)*+'"
_BACKTICKS = r"(?s)(?:[^`\\]|\\.)*+`"
_PARENTHESES = r"""(?s)\$\(?|[()]|[^$()\\'"]++|\\.|'[^']*+'?|"(?:[^"\\]|\\.)*+"?"""
_ESCAPE = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|([0-7]{1,3})|(.))"
_NAMED_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class BashSyntaxError(ShellError):
    readable = Sequence([])
    """The complete commands before the error. Bash runs them before it notices the error."""


class ParseBudget:
    """The tokens and levels of nesting that are left for a parser and the parsers nested in it."""

    def __init__(self) -> None:
        self.tokens = Budget(MAX_TOKENS, f"it has more than {MAX_TOKENS:,} words, lines and expansions")
        self.depth = Budget(MAX_DEPTH, f"it nests more than {MAX_DEPTH} levels deep")


class WordParser(ABC):
    OPENER_OF: Mapping[str, str] = {")": "(", "]": "["}
    """The brackets that nest."""

    def __init__(self, text: str, budget: ParseBudget) -> None:
        self.text = text
        self.position = 0
        self.budget = budget
        self.spend = budget.tokens.spend

    @abstractmethod
    def script(self) -> Sequence:
        """Read all of the text as commands."""

    @abstractmethod
    def substitution_body(self, closer: str) -> Sequence:
        """Read commands up to and including `closer`."""

    def fail(self, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, self.position) + 1
        raise BashSyntaxError(f"{problem} on line {line}")

    def nested(self, text: str) -> Self:
        self.spend(len(text) // _RESCANNED_CHARACTERS_PER_TOKEN)
        return type(self)(text, self.budget)

    def peek(self, length: int = 1) -> str:
        return self.text[self.position : self.position + length]

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.position)
        self.position += len(token) * found
        return found

    def scan(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := re.compile(pattern).match(self.text, self.position):
            self.position = match.end()
        return match

    def word(self) -> Word:
        """Read an unquoted word. It is empty if none starts here."""
        parts: Word = []
        while True:
            self.spend()
            if match := self.scan(_UNQUOTED):
                parts.append(Literal(match.group(), False))
            character = self.peek()
            if character == "(" and match and match.group()[-1] in "?*+@!":
                self.position += 1
                parts += [Literal("(", False), *self.enclosed(")", False), Literal(")", False)]
            elif not (self._process_substitution(parts) or self._special(parts, character, False)):
                return parts

    def double_quoted(self, *, is_heredoc: bool = False) -> Word:
        """Read up to the closing quote; or, for the body of a here-document, to the end."""
        parts: Word = []
        while True:
            self.spend()
            if match := self.scan(_QUOTED):
                parts.append(Literal(match.group(), True))
            character = self.peek()
            if not character:
                return parts if is_heredoc else self.fail("a double quote is never closed")
            if character == "\\":
                self._backslash(parts, "$`\\" if is_heredoc else '$`\\"')
            elif character != '"':
                self._special(parts, character, True)
            else:
                self.position += 1
                if not is_heredoc:
                    return parts or [Literal("", True)]
                parts.append(Literal('"', True))

    def enclosed(self, closer: str, quoted: bool) -> Word:
        """Read up to and including an unmatched `closer`. Blanks and operators are text here."""
        opener = None if quoted and closer == "}" else self.OPENER_OF.get(closer)
        parts: Word = []
        level = 0
        with self.budget.depth:
            while True:
                self.spend()
                if match := self.scan(_ENCLOSED):
                    parts.append(Literal(match.group(), quoted))
                character = self.peek()
                if not character:
                    self.fail(f"a '{closer}' is missing")
                if self.peek(2) == "$'":
                    self._dollar(parts, False)
                elif character == "'" and quoted:
                    # In `"${x:-'...'}"`, a closer between the single quotes does not count, yet `$` is expanded.
                    inside = self.nested(self._single_quoted()).double_quoted(is_heredoc=True)
                    parts += [Literal("'", True), *inside, Literal("'", True)]
                elif (quoted or not self._process_substitution(parts)) and not self._special(parts, character, quoted):
                    self.position += 1
                    level += (character == opener) - (character == closer)
                    if level < 0:
                        return parts
                    parts.append(Literal(character, quoted))

    def arithmetic(self) -> Word | None:
        """Read `((...))` if that is what starts here, and not two nested subshells."""
        if self.peek(2) != "((" or not self._closes_twice():
            return None
        self.position += 2
        parts = self.enclosed(")", True)
        return parts if self.take(")") else self.fail("a ')' is missing")

    def _closes_twice(self) -> bool:
        """Whether the `((` here is closed by `))`. True too if it never closes, so that `arithmetic` reports that."""
        level, position = 1, self.position + 2
        while match := re.compile(_PARENTHESES).match(self.text, position):
            token = match.group()
            if token == "$(" and not self.text.startswith("(", match.end()):
                # Only the parser can find the end of commands, whose comments and here-documents may hold anything.
                ahead = type(self)(self.text, self.budget)
                ahead.position = match.end()
                ahead.substitution_body(")")
                token = self.text[position : ahead.position]
            position += len(token)
            self.spend(1 + len(token) // _RESCANNED_CHARACTERS_PER_TOKEN)
            level += (token in ("(", "$(")) - (token == ")")
            if level == 0:
                return self.text.startswith(")", position)
        return True

    def _special(self, parts: Word, character: str, quoted: bool) -> bool:
        if character == "$":
            self._dollar(parts, quoted)
        elif character == '"':
            self.position += 1
            parts += self.double_quoted()
        elif character == "'":
            parts.append(Literal(self._single_quoted(), True))
        elif character == "\\":
            self._backslash(parts, None)
        elif character == "`":
            parts.append(self._backticks(quoted))
        else:
            return False
        return True

    def _single_quoted(self) -> str:
        start = self.position + 1
        end = self.text.find("'", start)
        if end < 0:
            self.fail("a single quote is never closed")
        self.position = end + 1
        return self.text[start:end]

    def _backslash(self, parts: Word, escapable: str | None) -> None:
        pair = self.peek(2)
        self.position += len(pair)
        if pair != "\\\n":
            escapes = len(pair) == 2 and (escapable is None or pair[1] in escapable)
            parts.append(Literal(pair[1] if escapes else pair, True))

    def _backticks(self, quoted: bool) -> Substitution:
        self.position += 1
        match = self.scan(_BACKTICKS) or self.fail("a backtick is never closed")
        source = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", match.group()[:-1])
        return Substitution("$", self.nested(source).script(), quoted)

    def _process_substitution(self, parts: Word) -> bool:
        opening = self.peek(2)
        if opening not in ("<(", ">("):
            return False
        self.position += 2
        parts.append(Substitution(opening[0], self.substitution_body(")"), True))
        return True

    def _dollar(self, parts: Word, quoted: bool) -> None:
        self.position += 1
        while self.take("\\\n"):
            self.spend()
        if match := self.scan(_NAME):
            parts.append(ParameterExpansion(match.group(), quoted))
        elif self.take("{"):
            parts.append(self._braced(quoted))
        elif (expression := self.arithmetic()) is not None:
            parts.append(Arithmetic(expression))
        elif self.take("("):
            parts.append(Substitution("$", self.substitution_body(")"), quoted))
        elif self.take("["):
            parts.append(Arithmetic(self.enclosed("]", True)))
        elif not quoted and self.take("'"):
            match = self.scan(_ANSI_C) or self.fail("a single quote is never closed")
            parts.append(Literal(unescape(match.group()[:-1]).partition("\0")[0], True))
        elif quoted or self.peek() != '"':
            parts.append(Literal("$", quoted))

    def _braced(self, quoted: bool) -> ParameterExpansion | Substitution:
        if self.scan(r"[ \t\n|]"):
            # Since bash 5.3, `${ command; }` is a substitution.
            return Substitution("$", self.substitution_body("}"), quoted)
        name = self.scan(_BRACED_NAME)
        assert name is not None
        subscript = self.enclosed("]", True) if name[2] and self.take("[") else None
        operator = match.group() if (match := self.scan(_OPERATOR)) else ""
        # Double quotes around the whole expansion do not quote a pattern.
        operand = self.enclosed("}", quoted and not operator.startswith(("#", "%", "/")))
        return ParameterExpansion(name[2] or "", quoted, name[1] or "", subscript, operator, operand)


def _escaped_character(match: re.Match[str]) -> str:
    if match[5] is not None:
        return _NAMED_ESCAPES.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return "\ufffd" if code >= 0x100000 or 0xD800 <= code <= 0xDFFF else chr(code)


def unescape(text: str) -> str:
    """Replace backslash escapes as `$'...'`, `printf` and most languages' strings do. An unknown one stays."""
    return re.sub(_ESCAPE, _escaped_character, text) if "\\" in text else text
