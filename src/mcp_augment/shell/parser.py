"""A recursive-descent parser for bash. Time is linear in the input, which is bounded in size and depth."""

import re
from collections.abc import Mapping

from mcp_augment.core import ShellError
from mcp_augment.shell import syntax
from mcp_augment.shell.simple_commands import SimpleCommandParser
from mcp_augment.shell.syntax import Node, Sequence, Word
from mcp_augment.shell.words import WORD_ENDS, BashSyntaxError, ParseBudget

MAX_CHARACTERS = 1_000_000

# Bash removes a backslash and newline before it looks for a keyword.
_KEYWORD = re.compile(r"(?:[a-z{}!\[\]](?:\\\n)*+){1,8}+(?![^ \t\n;&|()<>])")


def parse(
    text: str, budget: ParseBudget | None = None, grammar: "type[Parser] | None" = None, aliases: Mapping[str, str] = {}
) -> Sequence:
    """Read a script, as bash unless `grammar` is given. Raises ShellError if it is not valid, or is past a limit."""
    if len(text) > MAX_CHARACTERS:
        raise ShellError(f"it is longer than {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise ShellError("it holds a NUL character")
    return (grammar or Parser)(text, budget or ParseBudget(), aliases).script()


class Parser(SimpleCommandParser):
    CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
    OPENERS = frozenset(("if", "while", "until", "for", "select", "case", "{", "[["))
    BACKGROUND = re.compile("&")
    SEPARATOR = re.compile(r";(?![;&])")
    CASE_ENDINGS: tuple[str, ...] = (";;", ";&")
    BRACKET_ENDS_HEREDOC = True

    def script(self) -> Sequence:
        commands: list[Node] = []
        try:
            body = self._sequence(commands=commands)
            return self._unexpected() if self.peek() else body
        except BashSyntaxError as error:
            error.readable = Sequence(commands)
            raise

    def substitution_body(self, closer: str) -> Sequence:
        outer = self._pending_heredocs, self._in_substitution
        self._pending_heredocs, self._in_substitution = [], self.BRACKET_ENDS_HEREDOC
        body = self._sequence(closer)
        if not self.take(closer):
            self._unexpected(closer)
        outer[0].extend(self._pending_heredocs)
        self._pending_heredocs, self._in_substitution = outer
        return body

    def _keyword(self) -> str:
        match = _KEYWORD.match(self.text, self.position)
        return match.group().replace("\\\n", "") if match else ""

    def _take_keyword(self, keyword: str) -> bool:
        self._skip_blanks()
        return self._keyword() == keyword and bool(self.scan(_KEYWORD))

    def _expect(self, keyword: str) -> None:
        if not self._take_keyword(keyword):
            self._unexpected(keyword)

    def _sequence(self, closer: str = ")", commands: list[Node] | None = None) -> Sequence:
        commands = [] if commands is None else commands
        with self.budget.depth:
            while True:
                self._skip_lines()
                is_closed = self.peek() in ("", ")", closer) or self.peek(2) in self.CASE_ENDINGS
                if is_closed or self._keyword() in self.CLOSERS:
                    break
                command = self._and_or()
                in_background = self.scan(self.BACKGROUND)
                commands.append(syntax.Subshell(command, in_background=True) if in_background else command)
                if not (in_background or self.peek() == "\n" or self.scan(self.SEPARATOR)):
                    break
        return Sequence(commands)

    def _body(self, closer: str = "") -> Sequence:
        body = self._sequence()
        if not body.commands:
            self._unexpected()
        if closer:
            self._expect(closer)
        return body

    def _and_or(self) -> Node:
        first = self._pipeline()
        rest = []
        while (operator := self.peek(2)) in ("&&", "||"):
            self.position += 2
            self._skip_lines()
            rest.append((operator, self._pipeline()))
        return syntax.AndOr(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = False
        self._expand_alias()
        while (keyword := self._keyword()) in ("!", "time"):
            self.spend()
            self._take_keyword(keyword)
            negated ^= keyword == "!"
            if keyword == "time":
                self.scan(r"([ \t]+-p(?![^ \t\n;]))?([ \t]+--(?![^ \t\n;]))?")
            self._skip_blanks()
            self._expand_alias()
            if self.peek() in ("", "\n", ";"):
                return Sequence([])
        commands = [self._command()]
        while self.peek(2) != "||" and (self.take("|&") or self.take("|")):
            self._skip_lines()
            self._expand_alias()
            commands.append(self._command())
        return syntax.Pipeline(commands, negated) if negated or len(commands) > 1 else commands[0]

    def _command(self) -> Node:
        keyword = self._keyword()
        if keyword in self.OPENERS or self.peek() == "(":
            return self._redirected_compound()
        if keyword in self.CLOSERS or keyword in ("in", "]]", "!"):
            self._unexpected()
        if keyword == "function" and self._take_keyword(keyword):
            name = self._required_word()
            self.scan(r"[ \t]*\([ \t]*\)")
            return self._function(name)
        if keyword == "coproc" and self._take_keyword(keyword):
            self.scan(r"[ \t]+\w+(?=[ \t]+(?:\(|(?:\{|\[\[|if|while|until|for|case)[ \t\n]))")
            self._skip_blanks()
            is_compound = self._keyword() in self.OPENERS or self.peek() == "("
            return syntax.Subshell(self._redirected_compound() if is_compound else self._simple(), in_background=True)
        return self._simple()

    def _function(self, name: Word) -> Node:
        self._skip_lines()
        return syntax.Function(syntax.literal_text(name) or "", self._redirected_compound())

    def _definition(self, command: syntax.Simple) -> Node | None:
        is_bare_name = len(command.words) == 1 and not (command.assignments or command.redirections)
        return self._function(command.words[0]) if is_bare_name and self.scan(r"\([ \t]*\)") else None

    def _redirected_compound(self) -> Node:
        body = self._compound()
        self._skip_blanks()
        start, redirections = self.position, self._redirections()
        return syntax.Redirected(body, redirections, self.text[start : self.position]) if redirections else body

    def _compound(self) -> Node:
        self.spend()
        if (expression := self.arithmetic()) is not None:
            return syntax.Test([[syntax.Arithmetic(expression)]])
        if self.take("("):
            body = self._body()
            return syntax.Subshell(body) if self.take(")") else self._unexpected(")")
        keyword = self._keyword()
        if keyword not in self.OPENERS:
            self._unexpected()
        self._take_keyword(keyword)
        if keyword == "{":
            return self._body("}")
        if keyword in ("while", "until"):
            return syntax.While(self._body("do"), self._body("done"))
        return {"if": self._if, "case": self._case, "[[": self._test}.get(keyword, self._for)()

    def _if(self) -> Node:
        branches = [(self._body("then"), self._body())]
        while self._take_keyword("elif"):
            branches.append((self._body("then"), self._body()))
        otherwise = self._body() if self._take_keyword("else") else None
        self._expect("fi")
        return syntax.If(branches, otherwise)

    def _for(self) -> Node:
        self._skip_blanks()
        if (expression := self.arithmetic()) is not None:
            return syntax.While(syntax.Test([[syntax.Arithmetic(expression)]]), self._loop_body())
        name = syntax.literal_text(self._required_word()) or ""
        self._skip_lines()
        if not self._take_keyword("in"):
            return syntax.For([name], [[syntax.ParameterExpansion("@", True)]], self._loop_body())
        return syntax.For([name], self._words(), self._loop_body())

    def _loop_body(self) -> Node:
        self._skip_blanks()
        self.take(";")
        self._skip_lines()
        if self._take_keyword("{"):
            return self._body("}")
        self._expect("do")
        return self._body("done")

    def _case(self) -> Node:
        subject = self._required_word()
        closer, arms = self._case_closer(), []
        self._skip_lines()
        while not self._take_keyword(closer):
            patterns, body = self._case_patterns(), self._sequence()
            ending = self.scan(r";;&?|;[&|]") if self.peek(2) in self.CASE_ENDINGS else None
            if not ending and self._keyword() != closer:
                self._unexpected(closer)
            arms.append(syntax.CaseArm(patterns, body, falls_through=bool(ending and ending.group() != ";;")))
            self._skip_lines()
        return syntax.Case(subject, arms)

    def _case_closer(self) -> str:
        """Read what opens the arms of a `case`, and give the keyword that will close them."""
        self._skip_lines()
        self._expect("in")
        return "esac"

    def _case_patterns(self) -> list[Word]:
        self.take("(")
        return self._alternatives()

    def _alternatives(self) -> list[Word]:
        patterns = [self._required_word()]
        while self.scan(r"(?:[ \t]|\\\n)*+\|"):
            patterns.append(self._required_word())
        self._skip_blanks()
        return patterns if self.take(")") else self._unexpected(")")

    def _test(self) -> Node:
        """Read `[[ ... ]]` for its words. Whether its operators make sense is left to bash."""
        words: list[Word] = []
        self._skip_lines()
        while not self._take_keyword("]]"):
            self.spend()
            if not self.scan(r"&&|\|\||[()]|[<>](?!\()|!(?=\()"):
                words.append(self._required_word())
                if operand := self._test_operand(syntax.literal_text(words[-1]) or ""):
                    words.append(operand)
            self._skip_lines()
        return syntax.Test(words)

    def _test_operand(self, operator: str) -> Word:
        """Read the word after an operator if brackets and `|` are part of it, as in a regular expression."""
        if operator != "=~":
            return []
        self._skip_blanks()
        parts: Word = []
        while (character := self.peek()) and (character in "(|" or character not in WORD_ENDS):
            self.spend()
            if self.take("("):
                parts += self.enclosed(")", False)
            elif not self.take("|"):
                parts += self.word()
        return parts
