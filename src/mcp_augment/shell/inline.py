"""Reads a program given inline to Python, Node, Ruby, Perl, PHP or awk, far enough to see what it does to files.

Each delete, read, write, move or shell-out that it finds is given back as the shell command that does the same, so the
guards need to know no other language. Strings and comments are told from code, so a mention is not a match.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Sequence

from mcp_augment.shell.budget import Budget
from mcp_augment.shell.languages import function_actions, language_named, tokenise
from mcp_augment.shell.unknowns import Unknowns, blank_out, is_known, locate
from mcp_augment.shell.words import unescape

InlineValue = str | list[str]
ShellEquivalent = str | list[str]
"""Shell text, or an argv."""

_MAX_NESTING = 60
_MAX_LIST_ITEMS = 1000
_MAX_TOTAL_CHARACTERS = 10_000_000
_MAX_VALUE_CHARACTERS = 100_000
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ITEM_ENDS = ("", ",", "\n", ";", *_CLOSERS.values())
_FILE_COMMANDS = {"remove-tree": "rm -r", "remove": "rm", "read": "cat", "write": "tee", "append": "tee -a"}
# Keyword arguments that stand for the positional ones read here.
_POSITIONAL_KEYWORDS = ("args", "cmd", "command", "dst", "file", "mode", "path", "src")


def read_inline(
    language: str, code: str, argv: Sequence[str], unknowns: Unknowns, home: str, path: str = ""
) -> list[tuple[int, ShellEquivalent]]:
    """The shell commands that do what `code` does, each after its line. Raises ShellError if it is past a limit.

    `path` is the file that holds the code, if there is one.
    """
    functions = (name.rpartition(".")[2].lstrip("*") for name in function_actions(language))
    # A program that has none of these words touches no file and starts nothing that the reader could find.
    if not any(word in code for word in ("`", "getline", "%x", "qx", *functions)):
        return []
    return _InlineReader(language, code, argv, unknowns, home, path).read()


class _InlineReader:
    """Evaluates what it can of each expression in turn: literals, variables, joins and calls. The rest is unknown."""

    def __init__(self, language: str, code: str, argv: Sequence[str], unknowns: Unknowns, home: str, path: str) -> None:
        self._language = language
        self._rules, self._actions = language_named(language), function_actions(language)
        self._unknown = unknowns.new("(a value in the program)")
        self._home = home
        self._tokens = tokenise(language, code)
        self._spend = Budget(_MAX_TOTAL_CHARACTERS, "an inline program builds too much text").spend
        self._folder = ""
        self._call_folder: str | None = None
        """The `cwd` option of the call being read."""
        self._index = 0
        self._depth = Budget(_MAX_NESTING, f"an inline program nests more than {_MAX_NESTING} levels deep")
        self._variables: dict[str, InlineValue] = {
            "sys.argv": list(argv),
            "process.argv": ["node", *argv[1:]],
            **{name: list(argv[1:]) for name in ("ARGV", "$ARGV", "@ARGV")},
            **dict.fromkeys(("process.env.HOME", "Dir.home"), home),
            **dict.fromkeys(("__dirname", "Dir.pwd"), "."),
        }
        if path:
            self._variables |= dict.fromkeys(("__file__", "__filename", "__FILE__"), path)
            self._variables |= dict.fromkeys(
                ("__dirname", "import.meta.dirname", "__dir__", "__DIR__"), os.path.dirname(path)
            )
        self._line_ends = [match.end() for match in re.finditer("\n", code)] if path else []
        self._found: list[tuple[int, ShellEquivalent]] = []

    def read(self) -> list[tuple[int, ShellEquivalent]]:
        self._items("")
        return self._found

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead][1] if 0 <= self._index + ahead < len(self._tokens) else ""

    def _kind(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead][0] if self._index + ahead < len(self._tokens) else ""

    def _take(self, *texts: str) -> bool:
        found = self._peek() in texts
        self._index += found
        return found

    def _items(self, closer: str) -> list[InlineValue]:
        """Read statements or arguments up to `closer`. An item that is more than one expression is unknown."""
        items: list[InlineValue] = []
        starts_item = True
        with self._depth:
            while self._peek() and not self._take(closer):
                if self._take(*_ITEM_ENDS):
                    starts_item = True
                elif starts_item:
                    items.append(self._statement(in_call=closer == ")"))
                    starts_item = False
                else:
                    self._statement(in_call=False)
                    items[-1] = self._unknown
        return items

    def _statement(self, *, in_call: bool) -> InlineValue:
        name, operator = self._peek(), self._peek(1)
        is_awk = self._language == "awk"
        if is_awk and name == "<" and self._kind(1) == "string":
            self._index += 1
            self._act("read", [self._expression()])
        elif name == "cwd" and (operator == ":" or (in_call and operator == "=")):
            self._call_folder = self._text(self._right_side())
        elif self._kind() == "name" and operator == "=" and in_call and self._language == "python":
            value = self._right_side()
            return value if name in _POSITIONAL_KEYWORDS else self._unknown
        elif self._kind() == "name" and (assigned := self._assigned_value(name, operator)) is not None:
            self._variables[name] = assigned
        else:
            value = self._expression()
            if is_awk and self._peek() == "|" and self._peek(1) == "getline":
                self._act("shell", [value])
            return value
        return self._unknown

    def _assigned_value(self, name: str, operator: str) -> InlineValue | None:
        """Read an assignment or the head of a `for` loop, if one starts here, and give the variable's new value."""
        if operator == "=":
            # In `a, b = pair`, the right side is not the value of `b`.
            unpacks = self._language != "javascript" and self._peek(-1) == ","
            value = self._right_side()
            return self._unknown if unpacks else value
        if operator in ("+=", ".="):
            return self._add(self._variables.get(name, self._unknown), self._right_side())
        if operator in ("in", "of") and self._peek(-1) in ("for", "const", "let", "var", ","):
            self._index += 2
            value = self._expression()
            return value[0] if isinstance(value, list) and len(value) == 1 else value
        return None

    def _right_side(self) -> InlineValue:
        """Read `name = value`. The value is unknown if there is more to it, as in `a if test else b`."""
        self._index += 2
        value = self._expression()
        return value if self._peek() in _ITEM_ENDS else self._unknown

    def _add(self, left: InlineValue, right: InlineValue) -> InlineValue:
        if isinstance(left, list) and isinstance(right, list):
            count = len(left) + len(right)
            self._spend(8 * count)
            return left + right if count <= _MAX_LIST_ITEMS else [*left[:_MAX_LIST_ITEMS], self._unknown]
        return self._text(self._text(left) + self._text(right))

    def _expression(self) -> InlineValue:
        value = self._term()
        while True:
            operator = self._peek()
            is_adjacent = self._kind() in self._rules.joined_by_adjacency
            if not (is_adjacent or (operator in self._rules.joiners and self._take(operator))):
                return value
            right = self._term()
            if operator == "/":
                value = self._join([value, right])
            elif operator == "%":
                value = self._fill(r"%[sdr]", value, _listed(right))
            else:
                value = self._add(value, right)

    def _term(self) -> InlineValue:
        kind, text = self._kind(), self._peek()
        if not text or text in _CLOSERS.values():
            return self._unknown
        self._index += 1
        value: InlineValue = self._unknown
        name = ""
        if kind == "string":
            value = self._string(text)
        elif kind == "name":
            name, value = text, self._variables.get(text, self._unknown)
        elif text in _CLOSERS:
            items = self._items(_CLOSERS[text])
            value = items[0] if text == "(" and len(items) == 1 else [self._text(item) for item in items]
        return self._suffixes(name, value) if kind != "mark" or text in _CLOSERS else value

    def _suffixes(self, name: str, value: InlineValue) -> InlineValue:
        """Read the `.member`, `(arguments)` and `[index]` that follow a name or a value."""
        receiver: InlineValue | None = None
        while True:
            if self._peek() in self._rules.members and self._kind(1) == "name":
                receiver, member = value, self._peek(1)
                self._index += 2
                name = f"{name[-40:]}.{member}"
                value = self._variables.get(name, self._unknown)
                if member == "parent" and isinstance(receiver, str):
                    value = self._parent(receiver)
                elif self._rules.calls_without_parentheses and self._peek() != "(" and self._kind() != "string":
                    value = self._call(name, receiver, []) if "." + member in self._actions else value
            elif self._take("("):
                outer, self._call_folder = self._call_folder, None
                arguments = self._items(")")
                value = self._call(name, receiver, arguments)
                self._call_folder = outer
                imports = name in ("require", "__import__") and arguments
                name = self._text(arguments[0]).removeprefix("node:") if imports else ""
            elif self._peek() == "[" or (self._peek() == "{" and name == "$ENV"):
                name, value = "", self._indexed(value)
            elif self._rules.calls_without_parentheses and self._action(name) and self._kind() in ("string", "name"):
                return self._call(name, receiver, self._bare_arguments())
            else:
                return value

    def _indexed(self, value: InlineValue) -> InlineValue:
        opener = self._peek()
        self._index += 1
        key, is_alone = self._peek().strip("'\""), self._peek(1) == _CLOSERS[opener]
        self._items(_CLOSERS[opener])
        if key == "HOME":
            return self._home
        is_index = is_alone and key.isascii() and key.isdigit() and len(key) < 9
        return value[int(key)] if is_index and isinstance(value, list) and int(key) < len(value) else self._unknown

    def _bare_arguments(self) -> list[InlineValue]:
        with self._depth:
            arguments = [self._expression()]
            while self._take(","):
                arguments.append(self._expression())
        return arguments

    def _action(self, name: str) -> str | None:
        actions = self._actions
        owner, dot, last = name.rpartition(".")
        return actions.get(owner.rpartition(".")[2] + dot + last) or actions.get(dot + last) or actions.get("*" + last)

    def _call(self, name: str, receiver: InlineValue | None, arguments: list[InlineValue]) -> InlineValue:
        action = self._action(name) or ""
        if action == "self-move" and (len(arguments) != 1 or receiver in (None, self._unknown)):
            # Strings, dates and tables have a `replace` or a `rename` too.
            return self._unknown
        if action.startswith("self-"):
            action, arguments = action[5:], [receiver or self._unknown, *arguments]
        first = arguments[0] if arguments else ""
        if action in ("join", "parent"):
            return self._join(arguments) if action == "join" else self._parent(first)
        if action == "glob":
            return self._join([first, "**", *arguments[1:2]] if name.endswith("rglob") else arguments[:2])
        if action == "format":
            return self._fill(r"\{\w*\}", first, arguments[1:])
        if action == "split":
            return self._text(first).split(maxsplit=_MAX_LIST_ITEMS)
        if action in ("home", "getenv"):
            return self._home if action == "home" or first == "HOME" else self._unknown
        if action in ("cwd", "temp"):
            return "." if action == "cwd" else "/tmp/tmp.XXXXXXXXXX"
        self._act(action, arguments)
        return self._unknown

    def _act(self, action: str, arguments: list[InlineValue]) -> None:
        if not arguments or not arguments[0]:
            return
        first, rest = arguments[0], arguments[1:]
        if action == "open":
            first, action = self._opened([self._text(argument) for argument in arguments])
        paths = _listed(first)
        if action == "chdir":
            self._folder = locate(self._text(first), self._folder)
        elif action == "shell":
            self._report(self._shell_out(arguments))
        elif action == "spawn":
            is_script = len(paths) == 1 and " " in paths[0]
            self._report(paths[0] if is_script else [*paths, *(_listed(rest[0]) if rest else [])])
        elif action == "copy" and rest:
            self._report(["cp", "-r", "--", *paths, self._text(rest[0])])
        elif action == "move" and rest:
            self._move(paths, self._text(rest[0]))
        elif action in _FILE_COMMANDS and (named := paths if action == "remove-tree" else self._named(paths)):
            self._report([*_FILE_COMMANDS[action].split(), "--", *named])

    def _move(self, sources: list[str], destination: str) -> None:
        if self._named(sources):
            self._report(["mv", "--", *sources, destination])
        elif self._named([destination]):
            self._report(["tee", "--", destination])

    def _named(self, paths: list[str]) -> list[str]:
        """A wholly unknown path says no more than a script that we cannot read."""
        return [path for path in paths if blank_out(self._text(path), "").strip("/")]

    def _shell_out(self, arguments: list[InlineValue]) -> ShellEquivalent:
        first, *rest = arguments
        if isinstance(first, list):
            return first
        is_argv = rest and (isinstance(rest[0], list) or self._language in ("ruby", "perl"))
        return [self._text(word) for each in arguments for word in _listed(each)] if is_argv else self._text(first)

    def _report(self, found: ShellEquivalent) -> None:
        self._spend(sum(len(word) + 8 for word in _listed(found)))
        if folder := locate(self._call_folder, self._folder) if self._call_folder else self._folder:
            found = ["env", "-C", self._text(folder), *(["sh", "-c", found] if isinstance(found, str) else found)]
        end = self._tokens[min(self._index, len(self._tokens)) - 1][2]
        self._found.append((1 + bisect_left(self._line_ends, end), found))

    def _opened(self, arguments: list[str]) -> tuple[str, str]:
        """The path and the action of an `open` call."""
        if self._language != "perl":
            mode = next((each for each in arguments[1:] if is_known(each) and len(each) <= 3), "r")
            return arguments[0], "append" if "a" in mode else "write" if "w" in mode or "x" in mode else "read"
        spelling = "".join(arguments[1:3]).strip()
        action = "append" if spelling.startswith(">>") else "write" if spelling.startswith(">") else "read"
        return spelling.lstrip("<> "), action

    def _string(self, token: str) -> str:
        start = next(i for i, character in enumerate(token) if character in "'\"`({[/")
        prefix, quote = token[:start].lower(), token[start]
        width = 3 if self._language == "python" and token.startswith(quote * 3, start) else 1
        body = token[start + width : -width]
        body = body if "r" in prefix else unescape(body).replace("\0", "")
        interpolates = "f" in prefix or "x" in prefix or quote in self._rules.interpolating_quotes
        if interpolates and self._rules.interpolation:
            body = self._text(re.sub(self._rules.interpolation, self._interpolate, body))
        if (quote == "`" and self._language != "javascript") or "x" in prefix:
            self._report(body)
            return self._unknown
        return body

    def _interpolate(self, match: re.Match[str]) -> str:
        inside = next(filter(None, match.groups()), "")
        if re.search(r"\bHOME\b|\.home(?:dir)?(?:\(\))?$", inside):
            return self._home
        return self._text(self._variables.get(inside, self._unknown))

    def _fill(self, slot: str, template: InlineValue, values: Sequence[InlineValue]) -> str:
        remaining = iter(values)
        return self._text(re.sub(slot, lambda _: self._text(next(remaining, self._unknown)), self._text(template)))

    def _join(self, parts: Sequence[InlineValue]) -> InlineValue:
        if len(parts) == 1 and isinstance(parts[0], list):
            return parts[0]
        path = os.path.join(*map(self._text, parts)) if parts else "."
        return self._text(self._home + path[1:] if path == "~" or path.startswith("~/") else path)

    def _parent(self, value: InlineValue) -> str:
        path = self._text(value)
        return os.path.normpath(os.path.join(path, "..")) if is_known(path) else self._text(os.path.join(path, ".."))

    def _text(self, value: InlineValue) -> str:
        text = value if isinstance(value, str) and len(value) <= _MAX_VALUE_CHARACTERS else self._unknown
        self._spend(len(text))
        return text


def _listed(value: InlineValue) -> list[str]:
    return value if isinstance(value, list) else [value]
