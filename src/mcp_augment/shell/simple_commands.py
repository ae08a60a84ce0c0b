"""Parses one simple command: its assignments, words, redirections and here-documents."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import NoReturn

from mcp_augment.shell import syntax
from mcp_augment.shell.aliases import AliasParser
from mcp_augment.shell.syntax import Assignment, Literal, Node, Redirection, Word
from mcp_augment.shell.words import ParseBudget

# Bash removes a backslash and newline before it looks for a descriptor or an assignment.
_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_](?:[A-Za-z0-9_]|\\\n)*+)(?:\[|(\+?)(?:\\\n)*+=)")
_PLAIN_SUBSCRIPT = r"[^][ \t\n;&|()<>]*+\]\+?="
DECLARATIONS = frozenset(("declare", "typeset", "local", "export", "readonly"))


class SimpleCommandParser(AliasParser):
    REDIRECTION = re.compile(r"([0-9]{1,9}|\{\w{1,99}\}|)(?:\\\n)*+(<<<|<<-?|<[>&]|>[>&|]|[<>](?!\())|&>>?")

    def __init__(self, text: str, budget: ParseBudget, aliases: Mapping[str, str] = {}) -> None:
        super().__init__(text, budget, aliases)
        self._pending_heredocs: list[tuple[Redirection, str, bool]] = []
        self._in_substitution = False

    @abstractmethod
    def _definition(self, command: syntax.Simple) -> Node | None:
        """The function that a command's words name, if `()` follows them."""

    def _unexpected(self, wanted: str = "") -> NoReturn:
        found = self.peek(20).split("\n")[0].split(" ")[0]
        what = f"'{found}'" if found else "end of line" if self.peek() else "end of input"
        self.fail(f"unexpected {what}" + (f" where '{wanted}' belongs" if wanted else ""))

    def _skip_blanks(self) -> None:
        self.scan(_BLANKS)

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.take("\n"):
            self.spend()
            self._read_heredocs()
            self._skip_blanks()

    def _required_word(self) -> Word:
        self._skip_blanks()
        return self.word() or self._unexpected()

    def _simple(self, redirections: Iterable[Redirection] = (), start: int | None = None) -> Node:
        """Read a command. If its first `redirections` have been read already, it began at `start`."""
        command = syntax.Simple([], [], [], [*redirections])
        start, end = self.position if start is None else start, self.position
        declares = False
        while True:
            if self._aliases:
                command = self._with_alias(command)
            if redirection := self._redirection():
                command.redirections.append(redirection)
            elif isinstance(word := self._argument(command, declares), Assignment):
                (command.declared if declares else command.assignments).append(word)
            elif word:
                declares = declares or (not command.words and syntax.literal_text(word) in DECLARATIONS)
                command.words.append(word)
            else:
                break
            end = self.position
            self._skip_blanks()
        if end == start:
            self._unexpected()
        definition = self._definition(command) if self.peek() == "(" else None
        return definition or command._replace(source=self.text[start:end])

    def _with_alias(self, command: syntax.Simple) -> syntax.Simple:
        """Expand an alias where the command's next word may be one, and note which words come from it."""
        if command.words:
            self._expand_alias_after_blank()
        else:
            self._expand_alias()
        alias = self._enclosing_alias()
        is_at_start = not command.words or (command.alias and command.alias[0] == alias)
        return command._replace(alias=(alias, len(command.words) + 1)) if alias and is_at_start else command

    def _argument(self, command: syntax.Simple, declares: bool) -> Assignment | Word:
        """Read an assignment, where the command can still take one, or else a word."""
        match = _ASSIGNMENT.match(self.text, self.position) if declares or not command.words else None
        if not match:
            return self.word()
        # Only at the start of a command does bash let a subscript hold blanks and operators.
        is_at_start = not (command.words or (command.assignments and command.redirections))
        if match.group()[-1] == "[" and not (is_at_start or re.compile(_PLAIN_SUBSCRIPT).match(self.text, match.end())):
            return self.word()
        self.position = match.end()
        name, subscript, appends = match[1].replace("\\\n", ""), None, bool(match[2])
        if match.group().endswith("["):
            subscript = self.enclosed("]", True)
            operator = self.scan(r"\+?=")
            if not operator:
                return [Literal(name + "[", False), *subscript, Literal("]", False), *self.word()]
            appends = operator.group() == "+="
        if not self.take("("):
            return Assignment(name, subscript, appends, False, [self.word()])
        words = self._words_in_brackets()
        if suffix := self.word():
            words.append(suffix)
        return Assignment(name, subscript, appends, True, words)

    def _words_in_brackets(self) -> list[Word]:
        words = []
        self._skip_lines()
        while not self.take(")"):
            words.append(self._required_word())
            self._skip_lines()
        return words

    def _words(self) -> list[Word]:
        words = []
        self._skip_blanks()
        while word := self.word():
            words.append(word)
            self._skip_blanks()
        return words

    def _redirections(self) -> list[Redirection]:
        redirections = []
        while redirection := self._redirection():
            redirections.append(redirection)
            self._skip_blanks()
        return redirections

    def _redirection(self) -> Redirection | None:
        if not (match := self.scan(self.REDIRECTION)):
            return None
        self._skip_blanks()
        start = self.position
        redirection = Redirection(match[1] or "", match[2] or match.group(), self._required_word())
        if redirection.operator in ("<<", "<<-"):
            spelling = self.text[start : self.position].replace("\\\n", "")
            delimiter = syntax.literal_text(redirection.target)
            if delimiter is None:
                delimiter = re.sub(r"""\\(.)|['"]""", r"\1", spelling)
            self._pending_heredocs.append((redirection, delimiter, any(c in spelling for c in "'\"\\")))
            # `_read_heredocs` puts the body here once the line has ended.
            redirection.target.clear()
        return redirection

    def _read_heredocs(self) -> None:
        pending, self._pending_heredocs = self._pending_heredocs, []
        for redirection, delimiter, is_quoted in pending:
            body = self._heredoc_body(delimiter, is_quoted, strips_tabs=redirection.operator == "<<-")
            parts = [Literal(body, True)] if is_quoted else self.nested(body).double_quoted(is_heredoc=True)
            redirection.target.extend(parts)

    def _heredoc_body(self, delimiter: str, is_quoted: bool, strips_tabs: bool) -> str:
        pattern = re.compile(r"([^\n]*)\n?" if is_quoted else r"(?s)((?:[^\n\\]++|\\.?)*+)\n?")
        lines = []
        while self.position < len(self.text):
            self.spend()
            match = pattern.match(self.text, self.position)
            assert match is not None
            written = match[1].lstrip("\t") if strips_tabs else match[1]
            line = written if is_quoted else written.replace("\\\n", "")
            if self._in_substitution and written.startswith(delimiter) and ")" in written[len(delimiter) :]:
                # Inside `$(...)`, bash 5.2 ends the body at a line that starts with the delimiter and holds a `)`.
                # It reads the rest of that line as commands.
                self.position = match.end(1) - len(written) + len(delimiter)
                break
            self.position = match.end()
            if line == delimiter:
                break
            lines.append(written + "\n")
        return "".join(lines)
