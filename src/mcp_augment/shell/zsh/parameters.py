"""Expands one zsh parameter: its subscripts, operator and flags, in the order in which zsh applies them."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from mcp_augment.shell.expansion import BAD_SUBSTITUTION, edited, may_be_several
from mcp_augment.shell.scope import Array, Value
from mcp_augment.shell.syntax import Literal, ParameterExpansion, Substitution, ZshParameter
from mcp_augment.shell.unknowns import is_known
from mcp_augment.shell.words import unescape
from mcp_augment.shell.zsh.modifiers import modified

if TYPE_CHECKING:
    from mcp_augment.shell.zsh.expansion import ZshExpansion

_FLAG = re.compile(r"(?s)([gIjlrsZ_])(?:\(([^)]*+)\)|\[([^]]*+)\]|\{([^}]*+)\}|(.)(.*?)\5)|(.)")
_FOLLOWED_FLAGS = frozenset("@0AFLMOPUefjopsuz")
_RANGE = re.compile(r"\s*(-?[0-9]{1,9})\s*(?:,\s*(-?[0-9]{1,9})\s*)?")
_SUBSTRING = re.compile(r"\s*\(?(-?[0-9]{1,9})\)?\s*(?::\s*\(?(-?[0-9]{1,9})\)?\s*)?")
_MAX_PATTERN_CHARACTERS = 512


class ParameterUse:
    """One use of a parameter. A value is an `Array`, or else one text, or no item if it is not set."""

    def __init__(self, part: ZshParameter, expansion: "ZshExpansion") -> None:
        self._part, self._expansion, self._unknowns = part, expansion, expansion.unknowns
        self._name = part.subject if isinstance(part.subject, str) else ""
        self._label = "$" + (self._name or "{...}")
        self._flags = {m[1] or m[7]: m[2] or m[3] or m[4] or m[6] or "" for m in _FLAG.finditer(part.flags)}
        self._stays_apart = "@" in self._flags or self._name == "@"
        self._is_split = False

    def value(self) -> Value:
        part, expansion = self._part, self._expansion
        if self._flags.keys() == {"%"} and expansion.text(part.operand) in ("%x", "%N"):
            return expansion.lookup("BASH_SOURCE") or self._unknown(())
        if part.operand and not part.operator:
            return self._unknown((expansion.text(part.operand),), label=BAD_SUBSTITUTION)
        value = self._operated_on(self._selected())
        if "#" in part.marks or "+" in part.marks:
            return self._unknown(value, label=f"${{#{self._name}}}", is_name=True)
        if "!" in part.marks or not self._flags.keys() <= _FOLLOWED_FLAGS:
            value = self._unknown(value)
        value = self._rearranged(self._split(value))
        return self._each(value, expansion.evaluated) if "e" in self._flags else value

    @property
    def keeps_empty_items(self) -> bool:
        return self._part.quoted and (self._stays_apart or not self._is_split)

    def _unknown(self, value: Value, *, label: str = "", is_name: bool = False) -> Value:
        return (self._unknowns.made_from(label or self._label, "".join(value), is_name=is_name),)

    def _each(self, value: Value, change: Callable[[str], str]) -> Value:
        self._expansion.spend(sum(len(item) + 40 for item in value))
        return type(value)(map(change, value))

    def _selected(self) -> Value | None:
        """The subject after its subscripts. None if only the environment could have it."""
        part, expansion = self._part, self._expansion
        value = self._subject()
        if "P" in self._flags:
            name = "".join(value or "?")
            self._name, self._label = (name, "$" + name) if name.isidentifier() else ("", self._label)
            value = expansion.lookup(name) if name.isidentifier() else self._unknown(value or ())
        for subscript in map(expansion.text, part.subscripts):
            self._stays_apart |= subscript == "@"
            if value is not None and subscript not in ("@", "*"):
                value = self._subscripted(value, subscript)
        if isinstance(value, Array) and self._name.isidentifier() and not part.subscripts:
            value = value[:1] if expansion.is_on("ksharrays") else value
        return value

    def _subject(self) -> Value | None:
        subject, expansion = self._part.subject, self._expansion
        if isinstance(subject, str):
            value = expansion.lookup(subject)
            return Array(value) if value is not None and (subject in ("@", "*", "argv") or len(value) > 1) else value
        if len(subject) == 1 and isinstance(subject[0], ZshParameter):
            inner = ParameterUse(subject[0], expansion)
            value = inner.value()
            self._label = inner._label
            return value if inner.keeps_empty_items or not isinstance(value, Array) else Array(filter(None, value))
        is_split = any(isinstance(part, Substitution) and not part.quoted for part in subject)
        return Array(expansion.split(subject)) if is_split else (expansion.text(subject),) if subject else ()

    def _subscripted(self, value: Value, subscript: str) -> Value:
        expansion = self._expansion
        if subscript.isidentifier():
            subscript = "".join(expansion.lookup(subscript) or "?")
        if not (match := _RANGE.fullmatch(subscript)):
            return self._unknown(value)
        shift = int(expansion.is_on("ksharrays"))
        first, last = (int(each) + shift * (int(each) >= 0) for each in (match[1], match[2] or match[1]))
        if (first, last) == (0, 0) and expansion.is_on("kshzerosubscript"):
            first = last = 1
        start, stop = first - (first > 0), None if last == -1 else last + (last < 0)
        return self._sliced(value, slice(start, stop), is_one=not match[2])

    def _sliced(self, value: Value, wanted: slice, *, is_one: bool = False) -> Value:
        """Some items of an array, or some characters of a text."""
        if isinstance(value, Array) and len(value) == 1 and may_be_several(value[0]):
            # A pattern or an unknown stands for all of the items, and so for any of them.
            return value[:1] if is_one else value
        if any(map(may_be_several, value)) and not (isinstance(value, Array) and _are_single(value, wanted)):
            return self._unknown(value)
        if not isinstance(value, Array):
            return tuple(text[wanted] for text in value)
        return value[wanted] if is_one else Array(value[wanted])

    def _joined(self, value: Value) -> Value:
        flags = self._flags
        separator = self._separator("j") if "j" in flags else "\n" if "F" in flags else None
        separator = (self._expansion.lookup("IFS") or (" ",))[0][:1] if separator is None else separator
        self._expansion.spend(len(separator) * len(value))
        return (separator.join(value),)

    def _separator(self, flag: str) -> str:
        return unescape(self._flags[flag]) if "p" in self._flags else self._flags[flag]

    def _operated_on(self, value: Value | None) -> Value:
        part, expansion = self._part, self._expansion
        if isinstance(value, Array) and part.quoted and not self._stays_apart and "#" not in part.marks:
            value = self._joined(value)
        as_in_bash = ParameterExpansion(self._name, part.quoted, "", None, part.operator)
        test = part.operator.lstrip(":")
        if test in ("-", "=", "+"):
            # The operand is walked even when it is not used, like any other branch that looks dead.
            before, operand = expansion.scope, expansion.operand(part.operand)
            if part.operator == "::=" or expansion.is_set(as_in_bash, value) == (test == "+"):
                if test == "=":
                    expansion.assign(self._name, operand := (" ".join(operand),))
                self._is_split = isinstance(operand, Array)
                return operand
            expansion.scope = before
            value = () if test == "+" else value
        operand_text = expansion.text(part.operand) if test not in ("-", "=", "+") else ""
        if value is None:
            value = (expansion.unknown_for(as_in_bash._replace(operator="")),)
        return self._edited(value, operand_text) if part.operator and test not in ("-", "=", "+", "?") else value

    def _edited(self, value: Value, operand: str) -> Value:
        operator, expansion = self._part.operator, self._expansion
        if operator == ":#":
            return self._filtered(value, operand)
        if operator == ":" and (match := _SUBSTRING.fullmatch(operand)):
            return self._substring(value, int(match[1]), None if match[2] is None else int(match[2]))
        if operator == ":":
            expansion.spend(len(operand) * sum(map(len, value)))
            return self._each(value, lambda item: modified(item, operand, expansion.cwd, self._unknowns, self._label))
        if "M" in self._flags or not self._is_plain(operand):
            return self._unknown(value)

        def edit(item: str) -> str:
            result = edited(item, operator, self._part.operand, operand, expansion.spend)
            return self._unknown((item,))[0] if result is None else result

        return self._each(value, edit)

    def _is_plain(self, pattern: str) -> bool:
        """Whether a pattern means what it would in bash."""
        return not (re.search("[#^~]", pattern) and self._expansion.is_on("extendedglob")) and "[0-9]*" not in pattern

    def _substring(self, value: Value, offset: int, length: int | None) -> Value:
        if self._name in ("@", "*") and offset >= 0:
            value = Array((*(self._expansion.lookup("0") or self._unknown(())), *value)) if not offset else value
            offset -= bool(offset)
        stop = length if length is None or length < 0 else (offset + length or None) if offset < 0 else offset + length
        return self._sliced(value, slice(offset, stop))

    def _filtered(self, value: Value, pattern: str) -> Value:
        """`${items:#pattern}`. An item that may or may not go is kept."""
        is_written = all(isinstance(part, Literal) and not part.quoted for part in self._part.operand)
        is_exact = is_written or not re.search(r"[*?\[]", pattern)
        is_short = len(pattern) + max(map(len, value), default=0) < _MAX_PATTERN_CHARACTERS
        if not (is_exact and is_short and is_known(pattern) and self._is_plain(pattern)) or re.search(
            r"\(|\[[:^]", pattern
        ):
            return value
        self._expansion.spend(100 * len(pattern) + 100 * len(value))
        keeps = "M" in self._flags
        return type(value)(item for item in value if may_be_several(item) or fnmatchcase(item, pattern) == keeps)

    def _split(self, value: Value) -> Value:
        flags, expansion = self._flags, self._expansion
        # What `find -print0` and `printf` put between names is a newline here.
        separator = self._separator("s") if "s" in flags else "\n" if flags.keys() & {"f", "0"} else None
        if isinstance(value, Array) and (separator is not None or flags.keys() & {"j", "F"}):
            value = self._joined(value)
        if separator is not None:
            value = Array(piece for item in value for piece in (item.split(separator) if separator else item))
        elif "z" in flags and re.search(r"[^\w\s./=:,@%+-]", "".join(value)):
            return self._unknown(value)
        elif "z" in flags or self._splits_into_words(value):
            value = Array(word for item in value for word in expansion.words_in(item))
        else:
            return value
        self._is_split = True
        expansion.spend(10 * len(value))
        return value

    def _splits_into_words(self, value: Value) -> bool:
        """`${=name}` does, and `${==name}` does not. Otherwise an option decides."""
        if equals := self._part.marks.count("="):
            return equals % 2 == 1
        return bool(value) and not (self._part.quoted or self._is_split) and self._expansion.is_on("shwordsplit")

    def _rearranged(self, value: Value) -> Value:
        flags = self._flags
        if "U" in flags or "L" in flags:
            value = self._each(value, str.upper if "U" in flags else str.lower)
        if "u" in flags:
            value = type(value)(dict.fromkeys(value))
        return type(value)(sorted(value, reverse="O" in flags)) if "o" in flags or "O" in flags else value


def _are_single(items: Value, wanted: slice) -> bool:
    """Whether the items up to the end of a slice are each one item for sure, so that they can be counted."""
    is_from_start = wanted.start >= 0 and (wanted.stop is None or wanted.stop >= 0)
    return is_from_start and not any(map(may_be_several, items[: wanted.start if wanted.stop is None else wanted.stop]))
