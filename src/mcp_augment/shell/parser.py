"""A recursive-descent parser for bash. Time is linear in the input, which is bounded in size and depth."""

import re
from collections.abc import Iterable, Mapping
from typing import NoReturn

from mcp_augment.core import ShellError
from mcp_augment.shell import syntax
from mcp_augment.shell.aliases import AliasParser
from mcp_augment.shell.syntax import Assignment, Literal, Node, Redirection, Sequence, Word
from mcp_augment.shell.words import WORD_ENDS, BashSyntaxError, ParseBudget

MAX_CHARACTERS = 1_000_000

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
# Bash removes a backslash and newline before it looks for a keyword, a descriptor or an assignment.
_KEYWORD = re.compile(r"(?:[a-z{}!\[\]](?:\\\n)*+){1,8}+(?![^ \t\n;&|()<>])")
_ASSIGNMENT = re.compile(r"([A-Za-z_](?:[A-Za-z0-9_]|\\\n)*+)(?:\[|(\+?)(?:\\\n)*+=)")
_PLAIN_SUBSCRIPT = r"[^][ \t\n;&|()<>]*+\]\+?="
DECLARATIONS = frozenset(("declare", "typeset", "local", "export", "readonly"))


def parse(
    text: str, budget: ParseBudget | None = None, grammar: "type[Parser] | None" = None, aliases: Mapping[str, str] = {}
) -> Sequence:
    """Read a script, as bash unless `grammar` is given. Raises ShellError if it is not valid, or is past a limit."""
    if len(text) > MAX_CHARACTERS:
        raise ShellError(f"it is longer than {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise ShellError("it holds a NUL character")
    return (grammar or Parser)(text, budget or ParseBudget(), aliases).script()


class Parser(AliasParser):
    CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
    OPENERS = frozenset(("if", "while", "until", "for", "select", "case", "{", "[["))
    REDIRECTION = re.compile(r"([0-9]{1,9}|\{\w{1,99}\}|)(?:\\\n)*+(<<<|<<-?|<[>&]|>[>&|]|[<>](?!\())|&>>?")
    BACKGROUND = re.compile("&")
    SEPARATOR = re.compile(r";(?![;&])")
    CASE_ENDINGS: tuple[str, ...] = (";;", ";&")
    BRACKET_ENDS_HEREDOC = True

    def __init__(self, text: str, budget: ParseBudget, aliases: Mapping[str, str] = {}) -> None:
        super().__init__(text, budget, aliases)
        self._pending_heredocs: list[tuple[Redirection, str, bool]] = []
        self._in_substitution = False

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

    def _keyword(self) -> str:
        match = _KEYWORD.match(self.text, self.position)
        return match.group().replace("\\\n", "") if match else ""

    def _take_keyword(self, keyword: str) -> bool:
        self._skip_blanks()
        return self._keyword() == keyword and bool(self.scan(_KEYWORD))

    def _expect(self, keyword: str) -> None:
        if not self._take_keyword(keyword):
            self._unexpected(keyword)

    def _required_word(self) -> Word:
        self._skip_blanks()
        return self.word() or self._unexpected()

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

    def _definition(self, command: syntax.Simple) -> Node | None:
        """The function that a command's words name, if `()` follows them."""
        is_bare_name = len(command.words) == 1 and not (command.assignments or command.redirections)
        return self._function(command.words[0]) if is_bare_name and self.scan(r"\([ \t]*\)") else None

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
