"""Expands words as bash would, as far as their values can be known. Globs are left for the guards to match."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Protocol

from mcp_augment.shell.braces import expand_braces
from mcp_augment.shell.scope import Scope, Value
from mcp_augment.shell.syntax import Arithmetic, Literal, Parameter, Part, Substitution, Word
from mcp_augment.shell.unknowns import Unknowns, is_known

_NAME_VARIABLES = frozenset("$ ! ? # - RANDOM BASHPID PPID UID EUID SECONDS EPOCHSECONDS HOSTNAME USER LOGNAME".split())
_MAX_PATTERN_SUBJECT = 512


class Surroundings(Protocol):
    """What expansion needs from the walk over the command."""

    unknowns: Unknowns

    def substitute(self, part: Substitution, expansion: "Expansion") -> str: ...

    def spend(self, characters: int) -> None: ...


class Expansion:
    """Expands words in one folder, taking possibility number `choice` of each variable that has several."""

    def __init__(self, walk: Surroundings, scope: Scope, env: Mapping[str, str], cwd: str, choice: int) -> None:
        self._walk = walk
        self._env = env
        self._choice = choice
        self.scope = scope
        self.cwd = cwd
        self.choices = 1
        """The most possibilities that any variable read so far has."""

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        if len(word) == 1 and isinstance(part := word[0], Literal) and "{" not in part.text and part.text[:1] != "~":
            return [part.text]
        words = [word]
        if any(isinstance(part, Literal) and not part.quoted and "{" in part.text for part in word):
            words = expand_braces(word, lambda label: self._walk.unknowns.new(label, is_name=True))
        return [field for each in words for field in self._split(self._tilde(each))]

    def text(self, word: Word) -> str:
        """A word as one string, as in an assignment or a here-document."""
        text = "".join(" ".join(self._values(part)) for part in self._tilde(word))
        self._walk.spend(len(text))
        return text

    def lookup(self, name: str) -> Value | None:
        """A variable's value, or None if neither this command nor the environment gives one."""
        if name == "PWD":
            return (self.cwd,)
        if name.isdigit() and name != "0":
            arguments = self.lookup("@")
            return None if arguments is None else arguments[int(name[:9]) - 1 : int(name[:9])]
        possible = self.scope.variables.get("@" if name == "*" else name, (None,))
        self.choices = max(self.choices, len(possible))
        value = possible[self._choice % len(possible)]
        # Only paths are taken from the environment. Its other values may be secrets, and would show in explanations.
        if value is None and self._env.get(name, "").startswith("/"):
            return (self._env[name],)
        return value

    def _tilde(self, word: Word) -> Word:
        first = word[0] if word else None
        if not isinstance(first, Literal) or first.quoted or not first.text.startswith("~"):
            return word
        user, slash, rest = first.text[1:].partition("/")
        if not slash and len(word) > 1:
            return word
        if variable := {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user):
            return [Parameter(variable, True), Literal(slash + rest, False), *word[1:]]
        if not user.replace("-", "_").isidentifier():
            return word
        home = os.path.expanduser("~" + user)
        return [Literal((f"/home/{user}" if home[0] == "~" else home) + slash + rest, False), *word[1:]]

    def _split(self, word: Word) -> list[str]:
        fields: list[str] = []
        current: list[str] = []
        for part in word:
            values = self._values(part)
            quoted = isinstance(part, Literal | Arithmetic) or part.quoted
            if not quoted:
                separators = re.escape((self.lookup("IFS") or (" \t\n",))[0])
                values = tuple(re.split(f"[{separators}]+", " ".join(values))) if separators else values
            for index, value in enumerate(values):
                if index and current:
                    fields.append("".join(current))
                    current = []
                if value or quoted:
                    current.append(value)
        fields += ["".join(current)] if current else []
        self._walk.spend(sum(map(len, fields)) + 8 * len(fields))
        return fields

    def _values(self, part: Part) -> Value:
        if isinstance(part, Literal):
            return (part.text,)
        if isinstance(part, Substitution):
            return (self._walk.substitute(part, self),)
        if isinstance(part, Arithmetic):
            return (self._walk.unknowns.made_from("$((...))", self.text(part.parts), is_name=True),)
        return self._parameter(part)

    def _parameter(self, part: Parameter) -> Value:
        unknowns, label = self._walk.unknowns, "$" + part.name
        subscript = None if part.subscript is None else self.text(part.subscript)
        operand = self.text(part.operand) if part.operand else ""
        value = self.lookup(part.name)
        if part.prefix:
            return (unknowns.new(f"${{{part.prefix}{part.name}}}", is_name=part.prefix == "#"),)
        if value is not None and part.name not in ("@", "*") and subscript not in ("@", "*"):
            index = subscript or "0"
            if not (index.isascii() and index.isdigit()):
                return (unknowns.made_from(label, "".join(value)),)
            value = value[int(index[:9]) :][:1]
        is_set = any(value) if value and part.operator[:1] == ":" else bool(value)
        if part.operator in (":-", "-", ":=", "=") and not is_set:
            if "=" in part.operator:
                self.scope = self.scope.assign(part.name, (operand,))
            return (operand,)
        if part.operator in (":+", "+"):
            return (operand if is_set or value is None else "",)
        if value is None:
            label = f"${{{part.name}:...}}" if part.operator == ":" else label
            return (unknowns.new(label, is_name=part.name in _NAME_VARIABLES),)
        if part.operator.lstrip(":") in ("-", "=", "?") or not part.operator:
            return value
        edits = [_edit(item, part.operator, operand) for item in value]
        return tuple(unknowns.made_from(label, v) if e is None else e for v, e in zip(value, edits, strict=True))


def _edit(value: str, operator: str, operand: str) -> str | None:
    """The result of `${value<operator><operand>}`, or None if it cannot be worked out."""
    if operator == "%" and operand == "/":
        return value.removesuffix("/")
    if not is_known(value + operand) or len(value) + len(operand) > _MAX_PATTERN_SUBJECT:
        return None
    rising = range(len(value) + 1)
    if operator in ("#", "##"):
        cuts = rising if operator == "#" else reversed(rising)
        return next((value[cut:] for cut in cuts if fnmatchcase(value[:cut], operand)), value)
    if operator in ("%", "%%"):
        cuts = reversed(rising) if operator == "%" else rising
        return next((value[:cut] for cut in cuts if fnmatchcase(value[cut:], operand)), value)
    if operator in ("/", "//") and not any(c in operand for c in "*?[") and operand.count("/") <= 1:
        old, _, new = operand.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1) if old else None
    return {"^^": value.upper(), ",,": value.lower()}.get(operator) if not operand else None
