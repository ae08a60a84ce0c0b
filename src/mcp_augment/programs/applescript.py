"""Reads AppleScript far enough to see the shell commands that it runs and the files that it deletes.

Each is given back as the command that does the same. Strings and comments are told from code, so a mention is no match.
"""

import re
from collections.abc import Iterator, Sequence

from mcp_augment.core import ShellError

_TOKEN = re.compile(
    r'(?P<comment>(?:--|#)[^\n]*|\(\*.*?(?:\*\)|\Z)|¬[ \t]*\n)|"(?:[^"\\]++|\\.)*+"?|\w+|\S|\n', re.DOTALL
)
_MAX_NESTING = 50
_MAX_TOTAL_CHARACTERS = 5_000_000
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}
# The last two type into a window of Terminal or of iTerm.
_SHELL_VERBS = ("do shell script", "do script", "write text")
_FILE_CLASSES = ("posix file", "posix path of", "file", "folder", "item", "disk item", "document file", "alias")
_ALL_ITEMS = ("every item of", "every file of", "every folder of", "items of", "files of", "entire contents of")
_HOME_FOLDERS = {"home": "", "desktop": "/Desktop", "documents": "/Documents", "downloads": "/Downloads"}
_HOME_FOLDERS |= {"trash": "/.Trash"}


def read_applescript(code: str, argv: Sequence[str], unknown: str, home: str) -> list[list[str]]:
    """The commands that do what the script does. `unknown` stands for a value that we cannot tell.

    Raises ShellError past a limit.
    """
    return list(_AppleScriptReader(code, argv, unknown, home).commands())


class _AppleScriptReader:
    def __init__(self, code: str, argv: Sequence[str], unknown: str, home: str) -> None:
        found = (match[0] for match in _TOKEN.finditer(code) if not match["comment"])
        self._tokens = [each if each[0] == '"' else each.lower() for each in found if each.lower() != "the"]
        self._argv, self._unknown, self._home = argv, unknown, home
        self._index, self._characters = 0, 0
        self._variables: dict[str, str] = {}
        self._application = ""

    def commands(self) -> Iterator[list[str]]:
        while self._peek():
            if self._take(*_SHELL_VERBS):
                command = ["sh", "-c", self._expression()]
                yield ["sudo"] * self._line_has("administrator") + command
            elif self._take("tell application", "tell app"):
                self._application = self._peek().strip('"').lower()
            elif self._take("set") and self._peek(1) == "to":
                name, self._index = self._peek(), self._index + 2
                self._variables[name] = self._expression()
            elif self._application in ("finder", "system events") and (command := self._desktop_command()):
                yield command
            else:
                self._index += 1

    def _desktop_command(self) -> list[str]:
        """Finder deletes to the Trash, and System Events for good."""
        if self._take("shut down", "restart", "log out"):
            return ["shutdown"]
        if self._take("empty"):
            return ["rm", "-r", f"{self._home}/.Trash/*"]
        if self._take("delete login item", "delete every login item"):
            return []
        if self._take("delete") or (self._peek() == "move" and self._line_has("trash") and self._take("move")):
            path = self._expression()
            # What we cannot place may lie on a server, which has no Trash.
            is_trashed = self._application == "finder" and path.startswith("/") and self._unknown not in path
            return ["trash", path] if is_trashed else ["rm", "-r", path if path.startswith("/") else self._unknown]
        return []

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._index + ahead] if self._index + ahead < len(self._tokens) else ""

    def _take(self, *phrases: str) -> bool:
        for words in (phrase.split() for phrase in phrases if phrase.startswith(self._peek())):
            if self._tokens[self._index : self._index + len(words)] == words:
                self._index += len(words)
                return True
        return False

    def _line_has(self, word: str) -> bool:
        ahead = self._tokens[self._index : self._index + 100]
        return word in (ahead[: ahead.index("\n")] if "\n" in ahead else ahead)

    def _expression(self, depth: int = 0) -> str:
        parts = [self._term(depth)]
        while self._take("&"):
            parts.append(self._term(depth))
        if self._take("as"):
            self._index += 1 + (self._peek() == "posix")
        return "".join(parts)

    def _term(self, depth: int) -> str:
        if depth > _MAX_NESTING or self._characters > _MAX_TOTAL_CHARACTERS:
            raise ShellError("an AppleScript nests too deeply, or builds too much text")
        value = self._value(depth + 1)
        self._characters += len(value)
        return value

    def _value(self, depth: int) -> str:
        token = self._peek()
        if self._take("("):
            value = self._expression(depth)
            return value if self._take(")") else self._unknown
        if self._take("quoted form of"):
            return "'{}'".format(self._term(depth).replace("'", "'\\''"))
        if token == "item" and self._peek(1).isdecimal() and self._peek(2) == "of" and self._peek(3) == "argv":
            number, self._index = int(self._peek(1)[:6]), self._index + 4
            return self._argv[number - 1] if 0 < number <= len(self._argv) else self._unknown
        if token.startswith('"'):
            self._index += 1
            return re.sub(r'(?s)\\(.)|"', lambda match: _ESCAPES.get(match[1], match[1] or ""), token)
        if token in self._variables or token == "space":
            self._index += 1
            return self._variables.get(token, " ")
        return self._file(depth)

    def _file(self, depth: int) -> str:
        """A reference such as `folder "Notes" of home`, as a path."""
        if self._take(*_ALL_ITEMS):
            return f"{self._term(depth).rstrip('/')}/*"
        if self._take(*_FILE_CLASSES):
            name = self._term(depth)
            return f"{self._term(depth).rstrip('/')}/{name}" if self._take("of", "in") else name
        self._take("path to")
        if (name := self._peek()) in _HOME_FOLDERS:
            self._index += 1 + (self._peek(1) == "folder")
            return f"{self._home}{_HOME_FOLDERS[name]}/"
        return self._unknown
