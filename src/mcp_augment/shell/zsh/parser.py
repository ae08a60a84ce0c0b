"""Parses zsh's commands: its short forms of loops and conditions, anonymous functions and further redirections."""

import re
from collections.abc import Callable

from mcp_augment.shell import syntax
from mcp_augment.shell.parser import Parser
from mcp_augment.shell.syntax import Literal, Node, Redirection, Sequence, Word
from mcp_augment.shell.zsh.words import NUMBER_RANGE, ZshWordParser

ANONYMOUS = "(anon)"
_NAMED_DESCRIPTOR = re.compile(r"\{\w+\}[<>]")
_LOOP_VARIABLE = re.compile(r"(?!(?:in|do)\b)\w+")


class ZshParser(ZshWordParser, Parser):
    CLOSERS = Parser.CLOSERS | {"end"}
    OPENERS = Parser.OPENERS | {"foreach", "repeat"}
    REDIRECTION = re.compile(
        r"([0-9]|\{\w{1,99}\}|)(?:\\\n)*+(<<<|<<-?|<[>&]|>>?&[|!]?|>>[|!]?|>[|!]|[<>](?!\())|&>>?[|!]?"
    )
    BACKGROUND = re.compile(r"&[|!]?")
    SEPARATOR = re.compile(r";(?![;&|])")
    CASE_ENDINGS = (";;", ";&", ";|")
    BRACKET_ENDS_HEREDOC = False

    def _keyword(self) -> str:
        """A `{` opens a group even with no blank after it."""
        if self.peek() == "{" and not _NAMED_DESCRIPTOR.match(self.text, self.position):
            return "{"
        return super()._keyword()

    def _take_keyword(self, keyword: str) -> bool:
        self._skip_blanks()
        return self._keyword() == "{" and self.take("{") if keyword == "{" else super()._take_keyword(keyword)

    def substitution_body(self, closer: str) -> Sequence:
        outer, self.open_braces = self.open_braces, int(closer == "}")
        body = super().substitution_body(closer)
        self.open_braces = outer
        return body

    def _body(self, closer: str = "") -> Sequence:
        """Unlike in bash, it may be empty."""
        self.open_braces += closer == "}"
        body = self._sequence()
        self.open_braces -= closer == "}"
        if closer:
            self._expect(closer)
        return body

    def _short_body(self) -> Sequence:
        """`{ commands }`, or one command with whatever `&&`, `||` and `|` join to it."""
        if self._take_keyword("{"):
            return self._body("}")
        if self.peek() in ("", ")") or self._keyword() in self.CLOSERS:
            return Sequence([])
        with self.budget.depth:
            return Sequence([self._and_or()])

    def _skip_lines(self) -> None:
        """Wherever a line may end, so may a `;`."""
        super()._skip_lines()
        while self.scan(self.SEPARATOR):
            self.spend()
            super()._skip_lines()

    def _redirection(self) -> Redirection | None:
        """With the operator as bash spells it. A `|` or `!` after it only overrides the option NO_CLOBBER."""
        if NUMBER_RANGE.match(self.text, self.position) or not (redirection := super()._redirection()):
            return None
        operator = redirection.operator.rstrip("|!")
        return redirection._replace(operator="&>>" if operator == ">>&" else operator)

    def _command(self) -> Node:
        while self.scan(r"nocorrect[ \t]+"):
            self._expand_alias()
        if self._take_keyword("coproc"):
            self._skip_blanks()
            with self.budget.depth:
                return syntax.Subshell(self._pipeline(), in_background=True)
        if self.scan(r"\(\)"):
            return self._functions([])
        if self._take_keyword("function"):
            names = []
            while self.scan(r"[ \t]*+(?!\{)") and (name := self.word()):
                names.append(name)
            self.scan(r"\(\)")
            return self._functions(names)
        start, leading = self.position, self._redirections()
        if not leading:
            return super()._command()
        if self._keyword() in self.OPENERS or self.peek() == "(":
            source = self.text[start : self.position]
            return syntax.Redirected(self._redirected_compound(), leading, source)
        return self._simple(leading, start)

    def _definition(self, command: syntax.Simple) -> Node | None:
        is_only_names = command.words and not (command.assignments or command.redirections)
        return self._functions(command.words) if is_only_names and self.scan(r"\(\)") else None

    def _functions(self, names: list[Word]) -> Node:
        """One body may have several names. With none, it is called at once, with the words after it."""
        self._skip_lines()
        start = self.position
        with self.budget.depth:
            body = self._command()
        if names:
            return Sequence([syntax.Function(syntax.literal_text(name) or "", body) for name in names])
        call = syntax.Simple([], [[Literal(ANONYMOUS, True)], *self._words()], [], self._redirections())
        return Sequence([syntax.Function(ANONYMOUS, body), call._replace(source=self.text[start : self.position])])

    def _compound(self) -> Node:
        readers: dict[str, Callable[[], Node]] = {
            "{": self._group,
            "while": self._while,
            "until": self._while,
            "repeat": self._repeat,
            "foreach": lambda: syntax.For(*self._loop_head(), self._foreach_body()),
        }
        if not (read := readers.get(keyword := self._keyword())):
            return super()._compound()
        self.spend()
        self._take_keyword(keyword)
        return read()

    def _group(self) -> Node:
        body = self._body("}")
        if not self._take_keyword("always"):
            return body
        self._skip_lines()
        self._expect("{")
        return Sequence([body, self._body("}")])

    def _while(self) -> Node:
        return syntax.While(self._body(), self._loop_body())

    def _repeat(self) -> Node:
        return syntax.While(syntax.Test([self._required_word()]), self._loop_body())

    def _for(self) -> Node:
        self._skip_blanks()
        return super()._for() if self.peek(2) == "((" else syntax.For(*self._loop_head(), self._loop_body())

    def _loop_head(self) -> tuple[list[str], list[Word]]:
        names = []
        self._skip_blanks()
        while name := self.scan(_LOOP_VARIABLE):
            self.spend()
            names.append(name.group())
            self._skip_blanks()
        if not names:
            self._unexpected()
        if self.take("("):
            return names, self._words_in_brackets()
        self._skip_lines()
        return names, self._words() if self._take_keyword("in") else [[syntax.ZshParameter("@", True)]]

    def _loop_body(self) -> Node:
        self._skip_lines()
        return self._body("done") if self._take_keyword("do") else self._short_body()

    def _foreach_body(self) -> Node:
        self._skip_lines()
        return self._loop_body() if self._keyword() in ("do", "{") else self._body("end")

    def _if(self) -> Node:
        branches = []
        while True:
            condition = self._body()
            has_then = self._take_keyword("then")
            branches.append((condition, self._body() if has_then else self._short_body()))
            if not self._take_keyword("elif"):
                break
        if not self._take_keyword("else"):
            if has_then:
                self._expect("fi")
            return syntax.If(branches, None)
        self._skip_lines()
        return syntax.If(branches, self._body("}" if not has_then and self._take_keyword("{") else "fi"))

    def _case_closer(self) -> str:
        self._skip_lines()
        return "}" if self._take_keyword("{") else super()._case_closer()

    def _case_patterns(self) -> list[Word]:
        """A `(` at the start is the optional one, unless the pattern goes on after its `)`."""
        if self.peek() == "(":
            start, pattern = self.position, self.word()
            if len(pattern) == 1 and not self.scan(r"(?=[ \t]*[|)])"):
                return [pattern]
            self.position = start
        return self._alternatives()

    def _test_operand(self, operator: str) -> Word:
        self._skip_blanks()
        return self.word() if operator in ("=", "==", "!=") else super()._test_operand(operator)
