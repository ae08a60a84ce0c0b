"""Splits PowerShell into statements, pipelines and arguments. No text is a syntax error: what is odd is passed over."""

import os
import re
from functools import cache

from mcp_augment.shell import syntax
from mcp_augment.shell.powershell.commands import fed, static_call, translate
from mcp_augment.shell.powershell.values import (
    Argument,
    Value,
    as_paths,
    command,
    joined,
    literal,
    node_in,
    only_evaluated,
    optional,
    output_of,
    printing,
    text_of,
    unread,
)
from mcp_augment.shell.syntax import Literal, ParameterExpansion, Word
from mcp_augment.shell.words import ParseBudget

_MAX_SOURCE_CHARACTERS = 1000
# PowerShell takes typographic dashes and quotes for the plain ones.
_PLAIN_MARKS = str.maketrans("\u2013\u2014\u2015\u2018\u2019\u201a\u201b\u201c\u201d\u201e\r", "---''''\"\"\"\n")
_COMMENT = r"<#(?:[^#]++|#(?!>))*+(?:#>)?|#[^\n]*+"
_BLANKS = rf"(?:[^\S\n]++|`\n|{_COMMENT})*+"
_LINES = rf"(?:\s++|`\n|{_COMMENT})*+"
_WORD_END = r"(?![^\s;|&(){},])"
_TYPE = r"\[([\w.]{1,99}(?:\[[\w., ]{0,99}\])?)\]"
_VARIABLE = r"\$(?:\{([^}]*+)\}?|((?:\w++:(?=\w))?\w++))"
_ASSIGNMENT = rf"(?:{_TYPE} *){{0,3}}{_VARIABLE}[ \t]*+([-+*/]?)="
_KEYWORD = r"(?i)(if|foreach|for|while|do|switch|try|catch|finally|trap|function|filter|begin|process|end|param)"
_STARTS_EXPRESSION = rf"""[$"'(@\[{{!,+-]|[\d.]*\d{_WORD_END}"""
# What is plain text, and what ends it, in a bare word, a string and a here-string.
_BARE = (r"""[^\s;|&(){},`$'"]++|\$""", _WORD_END)
_QUOTED = (r'[^`$"]++|\$', r'"(?!")|\Z')
_HERE = (r"[^`$\n]++|[$\n]", r'\n"@|\Z')
_ESCAPES = {"n": "\n", "t": "\t", "r": "", "0": ""}
_CONSTANTS = {"true": "true", "false": "false", "null": ""}
_SHELL_NAMES = {"home": "HOME", "env:userprofile": "HOME", "pwd": "PWD", "psitem": "_"}
# To the guards, a file is its path and a response is its text.
_SAME_VALUE = ("fullname", "path", "pspath", "providerpath", "content", "id", "tostring", "trim")


def read_powershell(code: str, budget: ParseBudget, path: str = "") -> syntax.Sequence:
    """The shell commands that do what `code` plainly does. `path` is its file. Raises ShellError only past a limit."""
    text = code.replace("\r\n", "\n").translate(_PLAIN_MARKS).removeprefix("\ufeff")
    return _Reader(text, budget, path).body("")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _shell_name(variable: str) -> str:
    """Only the names of environment variables have a case."""
    name = re.sub("^(script|global|local|private|using):", "", variable.lower())
    return _SHELL_NAMES.get(name) or (variable[4:] if name.startswith("env:") else name)


class _Reader:
    def __init__(self, text: str, budget: ParseBudget, path: str) -> None:
        self._text, self._at = text, 0
        self._budget = budget
        self._constants = _CONSTANTS | ({"psscriptroot": os.path.dirname(path), "pscommandpath": path} if path else {})

    def _sees(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self._text, self._at)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if (match := self._sees(pattern)) and match.end() > self._at:
            self._at = match.end()
            self._budget.tokens.spend()
        return match

    def _since(self, start: int) -> str:
        return self._text[start : min(self._at, start + _MAX_SOURCE_CHARACTERS)].strip()

    def body(self, closer: str) -> syntax.Sequence:
        return syntax.Sequence([printing(*each) for each in self._statements(closer)])

    def _statements(self, closer: str, *, has_keys: bool = False) -> list[tuple[Value, str]]:
        """The value and the text of each statement up to `closer`."""
        found = []
        while self._take(rf"(?:{_LINES};)*+{_LINES}") and self._at < len(self._text):
            if stray := self._take(r"[)}|]|&&"):
                if stray[0] == closer:
                    break
                continue
            if has_keys:
                self._take(r"""(?:[\w.-]++|'[^'\n]{0,99}'|"[^"\n]{0,99}")[ \t]*+=""")
            start = self._at
            found.append((self._statement(), self._since(start)))
        return found

    def _group(self, closer: str = ")", *, has_keys: bool = False) -> Value:
        return [word for value, _ in self._statements(closer, has_keys=has_keys) for word in value]

    def _statement(self) -> Value:
        self._take(_LINES)
        start = self._at
        with self._budget.depth:
            if keyword := self._take(rf"{_KEYWORD}(?=[\s({{\[])"):
                return output_of(self._compound(keyword[1].lower(), start))
            if assigned := self._take(_ASSIGNMENT):
                return output_of(self._assignment(assigned[2] or assigned[3] or "", assigned[4], start))
            value, rest = self._pipeline(), []
            first = printing(value, self._since(start))
            while operator := self._take(rf"(&&|\|\|){_LINES}"):
                start = self._at
                rest.append((operator[1], printing(self._pipeline(), self._since(start))))
        return output_of(syntax.AndOr(first, rest)) if rest else value

    def _assignment(self, variable: str, operator: str, start: int) -> syntax.Simple:
        # A variable's uses are not known here, and a backslash matters most in a path.
        value, name, source = as_paths(self._statement()), _shell_name(variable), self._since(start)
        if operator:
            value = unread(source, [[ParameterExpansion(name, True)], *value])
        if variable.lower().startswith("env:"):
            setting = syntax.Assignment(name, None, False, False, [joined(value, " ")])
            return command(source, "export")._replace(declared=[setting])
        return syntax.Simple([syntax.Assignment(name, None, False, True, value)], [], [], [], source)

    def _block(self) -> syntax.Sequence:
        return self.body("}") if self._take(rf"{_LINES}\{{") else syntax.Sequence([])

    def _compound(self, keyword: str, start: int) -> syntax.Node:
        if keyword == "if":
            return self._if()
        if keyword == "foreach" and (loop := self._take(rf"(?i)\s*+\(\s*+{_VARIABLE}\s++in\b")):
            return syntax.For([_shell_name(loop[1] or loop[2] or "")], as_paths(self._group()), self._block())
        # A function's name, the options of `switch` and the types of `catch`.
        self._take(r"[^(){};\n]*+")
        head = self._group() if self._take(r"\(") else []
        if keyword == "param":
            # A default is not the value that the caller gives.
            return syntax.Sequence([])
        body = self._block()
        if keyword in ("try", "finally", "do", "begin", "process", "end"):
            return body
        return syntax.Sequence([*only_evaluated([] if keyword == "function" else head), optional(body)])

    def _if(self) -> syntax.If:
        branches: list[tuple[syntax.Sequence, syntax.Sequence]] = []
        while not branches or self._take(rf"(?i){_LINES}elseif\b"):
            test = self._group() if self._take(rf"{_LINES}\(") else []
            node = node_in(test)
            is_file_test = isinstance(node, syntax.Pipeline | syntax.Simple) and _tests_a_file(node)
            condition = node if node and is_file_test else syntax.Test(test)
            branches.append((syntax.Sequence([condition]), self._block()))
        return syntax.If(branches, self._block() if self._take(rf"(?i){_LINES}else\b") else None)

    def _pipeline(self) -> Value:
        value = self._stage([])
        while self._take(rf"{_LINES}\|(?!\|){_LINES}"):
            value = self._stage(value or output_of())
        return value

    def _stage(self, piped: Value) -> Value:
        start = self._at
        is_called = self._take(rf"(?:&|\.(?=[\s$'\"({{])){_BLANKS}")
        is_expression = bool(self._sees(r"\{" if is_called else _STARTS_EXPRESSION))
        arguments, redirections = self._arguments(is_expression)
        source = self._since(start)
        if is_expression or not arguments:
            value = _expression(arguments, source)
            value = output_of(fed(piped, printing(value, source), source)) if piped else value
        else:
            value = translate(arguments[0].value, arguments[1:], piped, source)
        if not redirections:
            return value
        node = printing(value, source)
        if isinstance(node, syntax.Simple):
            return output_of(node._replace(redirections=node.redirections + redirections))
        return output_of(syntax.Redirected(node, redirections, source))

    def _arguments(self, is_expression: bool) -> tuple[list[Argument], list[syntax.Redirection]]:
        arguments, redirections = [], []
        while self._take(_BLANKS) and not self._sees(r"[\n;|&)}]|\Z"):
            if redirect := self._take(rf"([\d*]?)(>>?)(&\d)?{_BLANKS}"):
                if not redirect[3] and (target := as_paths(self._term(False))):
                    path = literal("/dev/null")[0] if syntax.literal_text(target[0]) == "" else target[0]
                    redirections.append(syntax.Redirection(redirect[1].strip("*"), redirect[2], path))
            elif parameter := self._take(rf"-([A-Za-z][\w-]*+)(?:(:){_BLANKS}|{_WORD_END})"):
                arguments.append(Argument(parameter[1], self._list(False) if parameter[2] else []))
            else:
                arguments.append(Argument("", self._list(is_expression)))
        return arguments, redirections

    def _list(self, is_expression: bool) -> Value:
        items = list(self._term(is_expression))
        while self._take(rf"{_BLANKS},{_LINES}"):
            items += self._term(is_expression)
        return items

    def _term(self, is_expression: bool) -> Value:
        start = self._at
        if is_expression and (sign := self._take(r"[+!]")):
            return literal(sign[0])
        while is_expression and (named := self._take(rf"{_TYPE}(?:(::\w+)(\()?)?")):
            if named[2]:
                arguments = self._group() if named[3] else []
                return self._members(static_call(named[1] + named[2], arguments, self._since(start)), start)
        if self._take(r"\{"):
            return output_of(optional(self.body("}")))
        if self._take(r"@\{"):
            return [joined([*literal("@{"), *self._group("}", has_keys=True)], " ")]
        if self._take(r"[$@]?\("):
            value = self._members(self._group(), start)
        elif variable := self._take(_VARIABLE):
            value = self._members([self._variable(variable)], start)
        elif (string := self._string()) is not None:
            return self._members([string], start)
        else:
            return [word] if (word := self._parts(_BARE)) else []
        # In `$HOME/bin`, the rest belongs to the same argument.
        rest = [] if is_expression or self._text[start] != "$" else self._parts(_BARE)
        return [joined(value, " ") + rest] if rest else value

    def _members(self, value: Value, start: int) -> Value:
        """Read the `.property`, `.method(...)` and `[index]` after a value."""
        others: Value = []
        is_same = True
        while member := self._take(r"\.(\w++)(\()?|\[[^\[\]\n]*+\]"):
            name, arguments = (member[1] or "").lower(), self._group() if member[2] else []
            if name == "downloadstring":
                others, value, is_same = [], output_of(command(self._since(start), "curl", arguments)), True
            elif name not in _SAME_VALUE or arguments:
                others += arguments
                is_same = False
        return value if is_same else unread(self._since(start), value + others)

    def _variable(self, match: re.Match[str]) -> Word:
        written = match[1] or match[2] or ""
        if (name := _shell_name(written)) in self._constants:
            return [Literal(self._constants[name], True)]
        is_array = not written.lower().startswith("env:") and name.islower()
        return [ParameterExpansion(name, True, subscript=[Literal("@", False)] if is_array else None)]

    def _string(self) -> Word | None:
        if here := self._take(r"@'[ \t]*+(?=\n)((?:[^\n]++|\n(?!'@))*+)(?:\n'@)?"):
            return [Literal(here[1][1:], True)]
        if single := self._take(r"'((?:[^']++|'')*+)'?"):
            return [Literal(single[1].replace("''", "'"), True)]
        if opener := self._take(r'@"[ \t]*+(?=\n"@)|@"[ \t]*+\n|"'):
            return self._parts(_QUOTED if opener[0] == '"' else _HERE) or [Literal("", True)]
        return None

    def _parts(self, kind: tuple[str, str]) -> Word:
        """Text with variables and subexpressions in it."""
        plain, end = kind
        word: Word = []
        while not self._take(end):
            if self._take(r"\$\("):
                word += joined(self._group(), " ")
            elif variable := self._take(_VARIABLE):
                word += self._variable(variable)
            elif escape := self._take(r"(?s)`(.?)"):
                word.append(Literal(_ESCAPES.get(escape[1], escape[1]), True))
            elif text := self._take(plain):
                word.append(Literal(text[0], True))
            elif kind is _BARE:
                word += self._string() or []
            else:
                self._take('""')
                word.append(Literal('"', True))
        return word


def _tests_a_file(node: syntax.Node) -> bool:
    """Whether a condition is `Test-Path` or its negation. The shell's walk then knows where the file is missing."""
    inner = node.commands[0] if isinstance(node, syntax.Pipeline) and node.negated else node
    return isinstance(inner, syntax.Simple) and text_of(inner.words[:1]) == "test"


def _expression(arguments: list[Argument], source: str) -> Value:
    """Only a value alone, a sum of texts and a negated `Test-Path` are worked out."""
    values = [each.value for each in arguments]
    signs = [each.parameter.lower() or text_of(each.value) for each in arguments]
    if len(values) == 1:
        return values[0]
    if len(values) == 2 and signs[0] in ("not", "!") and (node := node_in(values[1])) and _tests_a_file(node):
        return output_of(syntax.Pipeline([node], True))
    if len(values) % 2 and set(signs[1::2]) == {"+"} and all(len(value) == 1 for value in values):
        return [[part for value in values[::2] for part in value[0]]]
    return unread(source, [word for value in values for word in value])
