"""Parses what zsh adds to a word: pattern groups, `=(...)`, and its own forms of parameter expansion."""

import re
from abc import ABC
from collections.abc import Mapping

from mcp_augment.shell.syntax import GlobGroup, Literal, Substitution, Word, ZshParameter
from mcp_augment.shell.words import WORD_ENDS, WordParser

NUMBER_RANGE = re.compile(r"<[0-9]*+-[0-9]*+>")
_UNQUOTED = re.compile(r"[^ \t\n;&|()<>'\"\\$`]+")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$!-]"
_BARE_NAME = re.compile(rf"([=^~]*+(?:[#+](?=[A-Za-z0-9_@*]))?)({_NAME})")
# Outside braces, a subscript or a modifier ends with its word. Each pattern is here as unquoted, then as quoted.
_BARE_SUBSCRIPT = (r"\[(?=(?:\$\(\(?[^()]*+\)\)?|[^]\s;&|<>])*+\])", r'\[(?=[^]\n"]*+\])')
_BARE_MODIFIERS = tuple(
    rf"(?::(?:[gfw]|F:\w++:|W:{inside}:)*+(?:[aAcehlPqQrtu]|s({inside})(?:(?!\1){inside})++\1(?:(?!\1){inside})*+\1?))+"
    for inside in (r"""[^\s"';&|<>()]""", r'[^\n"]')
)
_MARKS = re.compile(r"[=^~]*+(?:[#+](?=[A-Za-z0-9_@*$\"]))?!?(?=[\w@*])|[=^~]*+(?:#(?=[$\"]))?")
_OPERATOR = re.compile(r"::=|:?[-=+?]|:\^\^|:[#|*^/]|##?|%%?|/[/#%]?|:|")
# The flags that take an argument have it between two of any character, or in brackets.
_FLAGS = re.compile(r"\(((?:[gIjlrsZ_](?:\([^)]*+\)|\[[^]]*+\]|\{[^}]*+\}|([^)]).*?\2)|[^)])*+)\)")


class ZshWordParser(WordParser, ABC):
    OPENER_OF: Mapping[str, str] = {**WordParser.OPENER_OF, "}": "{"}
    open_braces = 0
    """How many `{` of command groups are open. In one, a `}` at the end of a word closes it."""

    def word(self) -> Word:
        parts: Word = []
        if self.take("=("):
            parts.append(Substitution("<", self.substitution_body(")"), True))
        level = 0
        while True:
            self.spend()
            if match := self.scan(_UNQUOTED):
                text = match.group()
                level += text.count("{") - text.count("}")
                if self.open_braces and level < 0 and text[-1] == "}" and self.peek() in WORD_ENDS:
                    self.position -= 1
                    return [*parts, Literal(text[:-1], False)] if text[:-1] else parts
                parts.append(Literal(text, False))
            if self.peek() == "(" and self.peek(2) != "()":
                self.position += 1
                parts.append(GlobGroup(self.enclosed(")", False)))
            elif self.scan(NUMBER_RANGE):
                parts.append(Literal("[0-9]*", False))
            elif not (self._process_substitution(parts) or self._special(parts, self.peek(), False)):
                return parts

    def _dollar(self, parts: Word, quoted: bool) -> None:
        if self.peek(2) == "${" and self.peek(3)[2:] not in " \t\n|":
            self.position += 2
            with self.budget.depth:
                parts.append(self._in_braces(quoted))
        elif match := _BARE_NAME.match(self.text, self.position + 1):
            self.position = match.end()
            subscripts = [self.enclosed("]", True)] if self.scan(_BARE_SUBSCRIPT[quoted]) else []
            part = ZshParameter(match[2], quoted, match[1], subscripts=subscripts)
            if modifiers := self.scan(_BARE_MODIFIERS[quoted]):
                part = part._replace(operator=":", operand=self.nested(modifiers[0][1:]).double_quoted(is_heredoc=True))
            parts.append(part)
        elif self.peek(2) == '$"':
            self.position += 1
            parts.append(Literal("$", True))
        else:
            super()._dollar(parts, quoted)

    def _in_braces(self, quoted: bool) -> ZshParameter:
        flags, marks = self.scan(_FLAGS), self.scan(_MARKS)
        subject: str | Word = []
        if self.peek(2) in ("${", "$(") or self.peek() in ('"', "`"):
            self._special(subject := [], self.peek(), quoted)
        elif name := self.scan(_NAME):
            subject = name.group()
        subscripts = []
        while self.take("["):
            subscripts.append(self.enclosed("]", True))
        operator = match.group() if (match := self.scan(_OPERATOR)) else ""
        # Double quotes around the whole expansion do not quote a pattern.
        operand = self.enclosed("}", quoted and not operator.startswith(("#", "%", "/", ":#")))
        return ZshParameter(
            subject, quoted, marks[0] if marks else "", flags[1] if flags else "", subscripts, operator, operand
        )
