"""Reads a program given inline to Python, Node, Ruby, Perl, PHP or awk, far enough to see what it does to files.

Each delete, read, write or shell-out that it finds is given back as the shell command that does the same, so the
guards need to know no other language. Strings and comments are told from code, so a mention is not a match.
"""

import os
import re
from collections.abc import Sequence

from mcp_augment.errors import ShellError
from mcp_augment.shell.escapes import unescape
from mcp_augment.shell.inline_table import LANGUAGES, Language
from mcp_augment.shell.unknowns import Unknowns, blank_out, is_known

Value = str | list[str]
Found = str | list[str]
"""Shell text, or an argv."""

_MAX_NESTING = 60
_MAX_TOKENS = 100_000
_MAX_VALUE_CHARACTERS = 100_000
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def read_inline(language: str, code: str, argv: Sequence[str], unknowns: Unknowns, home: str) -> list[Found]:
    """The shell commands that do what `code` does. Raises ShellError if it is past a limit."""
    rules = LANGUAGES[language]
    if not any(word in code for word in rules.cues):
        return []
    return _Reader(rules, code, argv, unknowns, home).read()


class _Reader:
    """Evaluates what it can of each expression in turn: literals, variables, joins and calls. The rest is unknown."""

    def __init__(self, rules: Language, code: str, argv: Sequence[str], unknowns: Unknowns, home: str) -> None:
        self._rules = rules
        self._unknown = unknowns.new("(a value in the program)")
        self._home = home
        matches = re.finditer(rules.tokens, code)
        self._tokens = [(m.lastgroup or "", m.group()) for m in matches if m.lastgroup != "skip"]
        if len(self._tokens) > _MAX_TOKENS:
            raise ShellError(f"an inline program has more than {_MAX_TOKENS:,} words")
        self._index = 0
        self._nesting = 0
        self._variables: dict[str, Value] = {
            "sys.argv": list(argv),
            "process.argv": ["node", *argv[1:]],
            **{name: list(argv[1:]) for name in ("ARGV", "$ARGV", "@ARGV")},
            **dict.fromkeys(("process.env.HOME", "Dir.home"), home),
            **dict.fromkeys(("__dirname", "Dir.pwd"), "."),
        }
        self._found: list[Found] = []

    def read(self) -> list[Found]:
        self._items("")
        return self._found

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead][1] if self._index + ahead < len(self._tokens) else ""

    def _kind(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead][0] if self._index + ahead < len(self._tokens) else ""

    def _take(self, *texts: str) -> bool:
        found = self._peek() in texts
        self._index += found
        return found

    def _items(self, closer: str) -> list[Value]:
        """Read statements or arguments up to `closer`. An item that is more than one expression is unknown."""
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise ShellError(f"an inline program nests more than {_MAX_NESTING} levels deep")
        items: list[Value] = []
        starts_item = True
        while self._peek() and not self._take(closer):
            if self._take(",", "\n", ";", *_CLOSERS.values()):
                starts_item = True
            elif starts_item:
                items.append(self._statement())
                starts_item = False
            else:
                self._statement()
                items[-1] = self._unknown
        self._nesting -= 1
        return items

    def _statement(self) -> Value:
        name = self._peek()
        if self._rules.name == "awk" and self._take("<") and self._kind() == "string":
            self._act("read", [self._expression()])
        elif self._kind() == "name" and self._peek(1) in ("=", "in", "of"):
            is_loop = self._peek(1) != "="
            self._index += 2
            value = self._expression()
            self._variables[name] = value[0] if is_loop and isinstance(value, list) and len(value) == 1 else value
            if name == "mode" and isinstance(value, str):
                return value
        elif self._peek():
            value = self._expression()
            if self._rules.name == "awk" and self._peek() == "|" and self._peek(1) == "getline":
                self._act("shell", [value])
            return value
        return self._unknown

    def _expression(self) -> Value:
        value = self._term()
        while True:
            operator = self._peek()
            is_adjacent = self._rules.name in ("awk", "python") and self._kind() == "string"
            if not (is_adjacent or (operator in self._rules.joiners and self._take(operator))):
                return value
            right = self._term()
            if isinstance(value, list) and isinstance(right, list):
                value = (value + right)[:1000]
            elif operator == "/":
                value = self._join([value, right])
            elif operator == "%":
                value = self._fill(r"%[sdr]", value, right if isinstance(right, list) else [right])
            else:
                value = self._text(self._text(value) + self._text(right))

    def _term(self) -> Value:
        kind, text = self._kind(), self._peek()
        if not text or text in _CLOSERS.values():
            return self._unknown
        self._index += 1
        value: Value = self._unknown
        name = ""
        if kind == "string":
            value = self._string(text)
        elif kind == "name":
            name, value = text, self._variables.get(text, self._unknown)
        elif text in _CLOSERS:
            items = self._items(_CLOSERS[text])
            value = items[0] if text == "(" and len(items) == 1 else [self._text(item) for item in items]
        return self._suffixes(name, value) if kind != "mark" or text in _CLOSERS else value

    def _suffixes(self, name: str, value: Value) -> Value:
        """Read the `.member`, `(arguments)` and `[index]` that follow a name or a value."""
        receiver: Value | None = None
        while True:
            if self._peek() in self._rules.members and self._kind(1) == "name":
                receiver, member = value, self._peek(1)
                self._index += 2
                name = f"{name[-40:]}.{member}"
                value = self._variables.get(name, self._unknown)
                if member == "parent" and isinstance(receiver, str):
                    value = self._join([receiver, ".."])
                elif self._rules.calls_without_parentheses and self._peek() != "(" and self._kind() != "string":
                    value = self._call(name, receiver, []) if "." + member in self._rules.actions else value
            elif self._take("("):
                arguments = self._items(")")
                value = self._call(name, receiver, arguments)
                name = (
                    self._text(arguments[0]).removeprefix("node:")
                    if name in ("require", "__import__") and arguments
                    else ""
                )
            elif self._peek() == "[" or (self._peek() == "{" and name == "$ENV"):
                opener, key = self._peek(), self._peek(1).strip("'\"")
                self._index += 1
                self._items(_CLOSERS[opener])
                items = value if isinstance(value, list) and key.isascii() and key.isdigit() else []
                value = (
                    self._home
                    if key == "HOME"
                    else (items[int(key[:6]) :] or [self._unknown])[0]
                    if items
                    else self._unknown
                )
                name = ""
            elif self._rules.calls_without_parentheses and self._action(name) and self._kind() in ("string", "name"):
                return self._call(name, receiver, self._bare_arguments())
            else:
                return value

    def _bare_arguments(self) -> list[Value]:
        self._nesting += 1
        arguments = [self._expression()] if self._nesting < _MAX_NESTING else []
        while arguments and self._take(","):
            arguments.append(self._expression())
        self._nesting -= 1
        return arguments

    def _action(self, name: str) -> str | None:
        actions = self._rules.actions
        owner, dot, last = name.rpartition(".")
        return actions.get(owner.rpartition(".")[2] + dot + last) or actions.get(dot + last) or actions.get("*" + last)

    def _call(self, name: str, receiver: Value | None, arguments: list[Value]) -> Value:
        action = self._action(name) or ""
        if action.startswith("self-"):
            action, arguments = action[5:], [receiver or self._unknown, *arguments]
        first = arguments[0] if arguments else ""
        if action == "join":
            return self._join(arguments)
        if action == "glob":
            return self._join([first, "**", *arguments[1:2]] if name.endswith("rglob") else arguments[:2])
        if action == "format":
            return self._fill(r"\{\w*\}", first, arguments[1:])
        if action == "split":
            return self._text(first).split()
        if action in ("home", "getenv"):
            return self._home if action == "home" or first == "HOME" else self._unknown
        if action in ("cwd", "temp"):
            return "." if action == "cwd" else "/tmp/tmp.XXXXXXXXXX"
        self._act(action, arguments)
        return self._unknown

    def _act(self, action: str, arguments: list[Value]) -> None:
        if not arguments:
            return
        first, rest = arguments[0], arguments[1:]
        if action == "open":
            first, action = self._opened([self._text(argument) for argument in arguments])
        paths = first if isinstance(first, list) else [first]
        if action == "shell":
            is_argv = isinstance(first, list) or (
                rest and (isinstance(rest[0], list) or self._rules.name in ("ruby", "perl"))
            )
            words = [word for each in ([first] if isinstance(first, list) else arguments) for word in _listed(each)]
            self._found.append(words if is_argv else self._text(first))
        elif action == "spawn":
            self._found.append(
                " ".join(paths) if " " in paths[0] and len(paths) == 1 else [*paths, *_listed(rest[0] if rest else [])]
            )
        elif action == "copy" and rest:
            self._found.append(["cp", "-r", "--", *paths, self._text(rest[0])])
        elif action in ("remove-tree", "remove", "read", "write", "append"):
            command = {"remove-tree": "rm -r", "remove": "rm", "read": "cat", "write": "tee", "append": "tee -a"}[
                action
            ]
            # A program that removes one file that it works out itself is no more telling than an opaque script.
            known = [path for path in paths if action == "remove-tree" or blank_out(path, "").strip("/")]
            self._found += [[*command.split(), "--", *known]] if known else []

    def _opened(self, arguments: list[str]) -> tuple[str, str]:
        """The path and the action of an `open` call."""
        if self._rules.name != "perl":
            mode = next((each for each in arguments[1:] if is_known(each) and len(each) <= 3), "r")
            return arguments[0], "append" if "a" in mode else "write" if "w" in mode or "x" in mode else "read"
        spelling = "".join(arguments[1:3]).strip()
        action = "append" if spelling.startswith(">>") else "write" if spelling.startswith(">") else "read"
        return spelling.lstrip("<> "), action

    def _string(self, token: str) -> str:
        start = next(i for i, character in enumerate(token) if character in "'\"`({[/")
        prefix, quote = token[:start].lower(), token[start]
        width = 3 if self._rules.name == "python" and token.startswith(quote * 3, start) else 1
        body = token[start + width : -width]
        body = body if "r" in prefix else unescape(body).replace("\0", "")
        if self._rules.interpolation and ("f" in prefix or quote in self._rules.interpolating_quotes or "x" in prefix):
            body = self._text(re.sub(self._rules.interpolation, self._interpolate, body))
        if (quote == "`" and self._rules.name != "javascript") or "x" in prefix:
            self._found.append(body)
            return self._unknown
        return body

    def _interpolate(self, match: re.Match[str]) -> str:
        inside = next(filter(None, match.groups()), "")
        return (
            self._home
            if "HOME" in inside or "home" in inside.split("(")[0][-7:]
            else self._text(self._variables.get(inside, self._unknown))
        )

    def _fill(self, slot: str, template: Value, values: Sequence[Value]) -> str:
        remaining = iter(values)
        return self._text(re.sub(slot, lambda _: self._text(next(remaining, self._unknown)), self._text(template)))

    def _join(self, parts: Sequence[Value]) -> Value:
        if len(parts) == 1 and isinstance(parts[0], list):
            return parts[0]
        path = os.path.join(*map(self._text, parts)) if parts else "."
        return self._text(self._home + path[1:] if path == "~" or path.startswith("~/") else path)

    def _text(self, value: Value) -> str:
        return value if isinstance(value, str) and len(value) <= _MAX_VALUE_CHARACTERS else self._unknown


def _listed(value: Value) -> list[str]:
    return value if isinstance(value, list) else [value]
