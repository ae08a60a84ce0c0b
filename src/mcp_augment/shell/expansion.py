"""Expands words as bash would, as far as their values can be known. Globs are left for the guards to match."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from mcp_augment.shell.braces import expand_braces
from mcp_augment.shell.scope import Scope, Value
from mcp_augment.shell.syntax import Arithmetic, Literal, ParameterExpansion, Part, Substitution, Word, plain_text
from mcp_augment.shell.unknowns import Unknowns, is_known

if TYPE_CHECKING:
    from mcp_augment.shell.flow import ControlFlowWalker

BAD_SUBSTITUTION = "${...}"
"""The label of an expansion that the shell gives up on, as bash does on `${(f)text}` and zsh on `${text^^}`."""
_NAME_VARIABLES = frozenset("$ ! ? # - RANDOM BASHPID PPID UID EUID SECONDS EPOCHSECONDS HOSTNAME USER LOGNAME".split())
_TILDE_VARIABLES = {"": "HOME", "+": "PWD", "-": "OLDPWD"}
_BLANKS = " \t\n"
_ASSIGNED_IN_ARITHMETIC = r"(?:\+\+|--)\s*+(\w++)|\b(\w++)(?:\[[^][]*+\])?\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))"
_WORK_PER_PART = 40
_MAX_EDITED_CHARACTERS = 512
# Syntax in a pattern or a replacement that bash reads and `fnmatch` or `str.replace` does not.
_UNSUPPORTED = ("[^", "[:", "(", "&", "\\")

Piece = tuple[Value, bool]
"""The items that part of a word expands to, and whether they are quoted."""


@dataclass
class Expansion:
    """Expands words in one folder, taking one value wherever a variable may have several."""

    _walk: "ControlFlowWalker"
    scope: Scope
    env: Mapping[str, str]
    cwd: str
    choice: int = 0
    picks: Mapping[str, int] = field(default_factory=dict)
    """The index of the value to take, by the variable's name. For any other variable it is `choice`."""
    forks: dict[str, int] = field(default_factory=dict)
    """For each variable read so far that may have several values, how many. The walker then tries the others."""

    @property
    def unknowns(self) -> Unknowns:
        return self._walk.unknowns

    def spend(self, work: int) -> None:
        self._walk.spend(work)

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        if len(word) == 1 and isinstance(part := word[0], Literal) and "{" not in part.text and "~" not in part.text:
            self.spend(len(part.text) + _WORK_PER_PART // 2)
            return [part.text]
        words = [word]
        if any(isinstance(part, Literal) and not part.quoted and "{" in part.text for part in word):
            words = expand_braces(word, lambda label: self.unknowns.new(label, is_name=True), self.spend)
        return [text for each in words for text in self.split(self._tilde(each))]

    def text(self, word: Word) -> str:
        """A word as one string, as in an assignment or a here-document."""
        return "".join(" ".join(items) for items, _ in self._pieces(self._tilde(word)))

    def lookup(self, name: str) -> Value | None:
        """A variable's value, or None if neither this command nor the environment gives one."""
        if name == "PWD":
            return (self.cwd,)
        if name.isascii() and name.isdigit() and name.strip("0"):
            arguments = self.lookup("@")
            return None if arguments is None else self._item(arguments, int(name.lstrip("0")[:9]) - 1, "$" + name)
        name = "@" if name == "*" else name
        possible = self.scope.possible(name)
        value = possible[self._pick(name, len(possible))]
        if value:
            self.spend(len(value) + sum(map(len, value)))
        if name in self.scope.opaque:
            return (self.unknowns.made_from("$" + name, "".join(value or ())),)
        # Only paths are taken from the environment. Its other values may be secrets, and would show in explanations.
        if value is None and self.env.get(name, "").startswith("/"):
            return (self.env[name],)
        return value

    def assign(self, name: str, *possible: Value | None) -> None:
        self.spend(_WORK_PER_PART + len(self.scope.variables))
        self.scope = self.scope.assign(name, *possible)

    def calculate(self, expression: str) -> str:
        """An unknown for the result of arithmetic. Each variable that it assigns to takes that value too."""
        result = self.unknowns.made_from("$((...))", expression, is_name=True)
        self.spend(4 * len(expression))
        for incremented, assigned in dict.fromkeys(re.findall(_ASSIGNED_IN_ARITHMETIC, expression)):
            if (name := incremented or assigned).isidentifier():
                self.assign(name, (result,))
        return result

    def _pick(self, key: str, count: int) -> int:
        if count == 1:
            return 0
        self.forks[key] = max(count, self.forks.get(key, 0))
        return self.picks.get(key, self.choice) % count

    def _tilde(self, word: Word) -> Word:
        first = word[0] if word else None
        if not isinstance(first, Literal) or first.quoted or "~" not in first.text:
            return word
        # Bash also expands it in an argument that looks like an assignment, such as `of=~/disk`.
        before, _, path = first.text.partition("~")
        if before and not (before.endswith("=") and before[:-1].isidentifier()):
            return word
        user, slash, rest = path.partition("/")
        if not slash and len(word) > 1:
            return word
        home: ParameterExpansion | Literal
        if user in _TILDE_VARIABLES:
            home = ParameterExpansion(_TILDE_VARIABLES[user], True)
        elif user.replace("-", "_").isidentifier():
            self.spend(50 * _WORK_PER_PART)
            found = os.path.expanduser("~" + user)
            home = Literal(f"/home/{user}" if found[0] == "~" else found, True)
        else:
            return word
        return [Literal(before, False), home, Literal(slash + rest, False), *word[1:]]

    def split(self, word: Word, *, is_operand: bool = False) -> list[str]:
        """The fields of a word whose braces and tilde have been expanded."""
        fields: list[list[str]] = [[]]
        for items, quoted in self._pieces(word, is_operand=is_operand):
            for index, item in enumerate(items):
                if index:
                    fields.append([])
                if quoted:
                    fields[-1].append(item)
                else:
                    self._split_into(fields, item)
        return ["".join(chunks) for chunks in fields if chunks]

    def _split_into(self, fields: list[list[str]], text: str) -> None:
        """Add unquoted text to the last field, and start a new one at each separator."""
        separators = (self.lookup("IFS") or (_BLANKS,))[0]
        if separators != _BLANKS:
            self.spend(20 * (len(separators) + _WORK_PER_PART))
        chunks = re.split(f"([{re.escape(separators)}]+)", text) if separators else [text]
        self.spend(len(chunks) * _WORK_PER_PART // 4)
        for index, chunk in enumerate(chunks):
            if index % 2 == 0:
                fields[-1] += [chunk] if chunk else []
                continue
            # A separator that is not a blank ends a field even if it is empty.
            for _ in range(len(chunk) - sum(map(chunk.count, _BLANKS))):
                self.spend(_WORK_PER_PART // 4)
                fields[-1].append("")
                fields.append([])
            fields.append([])

    def _pieces(self, word: Word, *, is_operand: bool = False) -> Iterator[Piece]:
        for part in word:
            self.spend(_WORK_PER_PART)
            if isinstance(part, Literal):
                self.spend(len(part.text))
                if part.text or part.quoted:
                    yield (part.text,), part.quoted or not is_operand
            else:
                yield from self._pieces_of(part)

    def _pieces_of(self, part: Part) -> Iterator[Piece]:
        if isinstance(part, Substitution):
            yield (self._walk.substitute(part, self),), part.quoted
        elif isinstance(part, Arithmetic):
            yield (self.calculate(self.text(part.parts)),), True
        elif isinstance(part, ParameterExpansion):
            yield from self._parameter(part)

    def _parameter(self, part: ParameterExpansion) -> Iterator[Piece]:
        subscript = None if part.subscript is None else self.text(part.subscript)
        # The operand of `${x:-$(command)}` is walked even when x is set, like any other branch that looks dead.
        before = self.scope
        operand = list(self._pieces(self._tilde(part.operand), is_operand=True)) if part.operand else []
        operand_text = "".join(" ".join(items) for items, _ in operand)
        value = self._selected(part, subscript)
        test = part.operator.removeprefix(":")
        if test in ("-", "=", "+"):
            if self.is_set(part, value) == (test == "+"):
                if test == "=":
                    self.assign(part.name, (operand_text,))
                yield from [(("",), True)] if part.quoted and not operand else operand
                return
            self.scope = before
            value = () if test == "+" else value
        if value is None:
            value = (self.unknown_for(part),)
        elif part.operator and test not in ("-", "=", "+", "?"):
            value = tuple(self._edited(part, item, operand_text) for item in value)
        if part.quoted and "@" not in (part.name, subscript):
            value = ((self.lookup("IFS") or (" ",))[0][:1].join(value),)
        yield value, part.quoted

    def _selected(self, part: ParameterExpansion, subscript: str | None) -> Value | None:
        """The items that a parameter's name and subscript select."""
        value = self.lookup(part.name)
        if part.prefix:
            label = f"${{{part.prefix}{part.name}}}"
            return (self.unknowns.new(label, is_name=part.prefix == "#"),)
        if value is None or part.name in ("@", "*") or subscript in ("@", "*"):
            return value
        index = subscript or "0"
        if not (index.isascii() and index.isdigit()):
            return (self.unknowns.made_from("$" + part.name, "".join(value)),)
        return self._item(value, int(index[:9]), "$" + part.name)

    def _item(self, items: Value, index: int, label: str) -> Value:
        if index >= len(items) and may_be_several(text := "".join(items)):
            return (self.unknowns.made_from(label, text),)
        return items[index : index + 1]

    def is_set(self, part: ParameterExpansion, value: Value | None) -> bool:
        if value is None:
            return part.operator.endswith("+") or bool(self.env.get(part.name))
        if not part.operator.startswith(":"):
            return bool(value)
        if len(value) == 1 and len(value[0]) == 1 and not is_known(value[0]):
            return self._pick(f"{part.name} is empty", 2) == 0
        return any(value)

    def unknown_for(self, part: ParameterExpansion) -> str:
        unknowns, is_name = self.unknowns, part.name in _NAME_VARIABLES
        if not part.name:
            return unknowns.new(BAD_SUBSTITUTION)
        if part.operator or part.subscript or not part.name.isidentifier() or is_name:
            return unknowns.new(f"${{{part.name}:...}}" if part.operator == ":" else "$" + part.name, is_name=is_name)
        return unknowns.of_variable(part.name)

    def _edited(self, part: ParameterExpansion, item: str, operand: str) -> str:
        if part.operator == ":" and re.fullmatch("[a-zA-Z](:[a-zA-Z])*", operand):
            # Zsh's `${file:h}` is a substring here, whose offset and length are variables that count as 0 if not set.
            letters = operand.split(":")
            if len(letters) > 2:
                return self.unknowns.new(BAD_SUBSTITUTION)
            if not any(letter in self.scope.variables or letter in self.env for letter in letters):
                return item if len(letters) == 1 else ""
        result = edited(item, part.operator, part.operand, operand, self.spend)
        return self.unknowns.made_from("$" + part.name, item) if result is None else result


def may_be_several(text: str) -> bool:
    """Whether text may stand for any number of words, as an unknown or a glob does."""
    return not is_known(text) or "*" in text or "?" in text


def _edit_cost(value: str, operand: str) -> int:
    """The work of an edit: a pattern is compiled, and then tried at each place in the value."""
    if len(value) + len(operand) > _MAX_EDITED_CHARACTERS:
        return len(operand)
    return 100 * len(operand) + len(value) * (10 + len(value) // 8)


def edited(value: str, operator: str, written: Word, operand: str, spend: Callable[[int], None]) -> str | None:
    """The result of `${value<operator><written>}`, or None if it cannot be told. `written` expands to `operand`."""
    spend(_WORK_PER_PART + _edit_cost(value, operand))
    if operator == "%" and operand == "/":
        return value.removesuffix("/")
    if len(value) + len(operand) > _MAX_EDITED_CHARACTERS or not is_known(value + operand):
        return None
    if not _is_plain_pattern(operator, written, operand):
        return None
    if operator in ("#", "##", "%", "%%"):
        return _trim(value, operator, operand)
    if operator in ("/", "//") and not any(mark in operand for mark in "*?["):
        old, _, new = operand.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1) if old else None
    return None if operand else {"^^": value.upper(), ",,": value.lower()}.get(operator)


def _is_plain_pattern(operator: str, written: Word, operand: str) -> bool:
    """Whether `fnmatch` and `str.replace` would read the operand as bash does."""
    if any(mark in operand for mark in _UNSUPPORTED):
        return False
    # The expanded operand no longer shows which of its characters were quoted, or came from a variable.
    plain = plain_text(written)
    special = "*?[/" if operator[0] == "/" else "*?["
    return all(plain.count(mark) == operand.count(mark) for mark in special)


def _trim(value: str, operator: str, pattern: str) -> str:
    """Remove the shortest or longest start (`#`, `##`) or end (`%`, `%%`) that matches."""
    rising = range(len(value) + 1)
    cuts = rising if operator in ("#", "%%") else reversed(rising)
    if operator[0] == "#":
        return next((value[cut:] for cut in cuts if fnmatchcase(value[:cut], pattern)), value)
    return next((value[:cut] for cut in cuts if fnmatchcase(value[cut:], pattern)), value)
