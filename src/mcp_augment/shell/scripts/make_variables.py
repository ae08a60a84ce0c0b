"""Expands a Makefile's variables and its commonest functions. What only running something would tell is an unknown."""

import glob
import os
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from itertools import islice

from mcp_augment.shell.budget import Budget
from mcp_augment.shell.unknowns import Unknowns, is_known

_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "SHELL": "sh", "MAKEFLAGS": ""}
_MAX_CHARACTERS = 2_000_000
_MAX_DEPTH = 30
_MAX_MATCHES = 500
_MARKS = re.compile(r"[(){},]")
_SAYS_NOTHING = ("info", "warning", "error", "eval")


def _replaced(pattern: str, replacement: str, text: str) -> str:
    def replace(word: str) -> str:
        start, mark, end = pattern.strip().partition("%")
        if mark and word.startswith(start) and word.endswith(end):
            return replacement.replace("%", word[len(start) : len(word) - len(end)], 1)
        return replacement if word == pattern else word

    return " ".join(map(replace, text.split()))


def _matches(patterns: str, word: str) -> bool:
    return any(fnmatchcase(word, pattern.replace("%", "*")) for pattern in patterns.split())


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


_FUNCTIONS: dict[tuple[str, int], Callable[..., str]] = {
    ("strip", 1): _each(str),
    ("sort", 1): _each(str),
    ("dir", 1): _each(lambda word: (os.path.dirname(word) or ".") + "/"),
    ("notdir", 1): _each(os.path.basename),
    ("basename", 1): _each(lambda word: os.path.splitext(word)[0]),
    ("firstword", 1): lambda text: "".join(text.split()[:1]),
    ("lastword", 1): lambda text: "".join(text.split()[-1:]),
    ("addprefix", 2): lambda start, text: _each(lambda word: start.strip() + word)(text),
    ("addsuffix", 2): lambda end, text: _each(lambda word: word + end.strip())(text),
    ("filter", 2): lambda patterns, text: " ".join(word for word in text.split() if _matches(patterns, word)),
    ("filter-out", 2): lambda patterns, text: " ".join(word for word in text.split() if not _matches(patterns, word)),
    ("subst", 3): lambda old, new, text: text.replace(old, new) if old else text + new,
    ("patsubst", 3): _replaced,
}


class MakeVariables:
    """Its methods raise ShellError past a limit."""

    def __init__(self, unknowns: Unknowns, folder: str, env: Mapping[str, str], given: Mapping[str, str]) -> None:
        """`given` are from the command line, and override the Makefile's."""
        self._unknowns, self._folder, self._given = unknowns, folder, dict(given)
        self._values = _BUILT_IN | {"CURDIR": folder, "PWD": folder} | {n: v.replace("$", "$$") for n, v in env.items()}
        self._undefined: str | None = None
        self.gaps: set[str] = set()
        """The unknowns that stand for functions which are not worked out here."""
        self._expanding: list[str] = []
        self._spend = Budget(_MAX_CHARACTERS, "its Makefile expands to too much text").spend
        self._depth = Budget(_MAX_DEPTH, "its Makefile nests too deeply")

    def assign(self, name: str, operator: str, text: str, *, is_sure: bool) -> None:
        old = self._values.get(name)
        if operator == "?=" and old is not None:
            return
        if operator == "!=" or (not is_sure and operator != "+=" and old not in (None, text)):
            text = self._unknowns.new(f"$({name})")
        elif operator.startswith(":"):
            text = self.expand(text).replace("$", "$$")
        self._values[name] = f"{old} {text}" if operator == "+=" and old else text

    def truth_of(self, directive: str, text: str) -> bool | None:
        """Of `ifeq`, `ifneq`, `ifdef` or `ifndef`. None if it cannot be told."""
        if directive.endswith("def"):
            return bool(self.expand(f"$({text.strip()})", undefined="")) == (directive == "ifdef")
        sides = _split(text.strip()[1:-1]) if text.startswith("(") else re.findall(r"""["'](.*?)["']""", text)
        values = [self.expand(side, undefined="").strip() for side in sides]
        if len(values) != 2 or not is_known("".join(values)):
            return None
        return (values[0] == values[1]) == (directive == "ifeq")

    def expand_recipe(self, line: str, automatic: Mapping[str, str]) -> str:
        """As shell text. An unknown at the start is taken for a prefix such as `$(Q)`, and dropped."""
        while (first := re.match(r"[@+\s-]*\$[({](\w+)[)}]", line)) and not self._is_defined(first[1]):
            line = line[first.end() :]
        text = self._with(automatic, line)
        text = re.sub(r"(?m)(?<!\\\n)^[@+ \t-]+", "", text)
        return text[1:] if not is_known(text[:1]) and text[1:2].isalpha() else text

    def _is_defined(self, name: str) -> bool:
        return name in self._given or name in self._values

    def _with(self, variables: Mapping[str, str], text: str) -> str:
        outer, self._given = self._given, {**self._given, **variables}
        try:
            return self.expand(text, undefined=self._undefined)
        finally:
            self._given = outer

    def expand(self, text: str, undefined: str | None = None) -> str:
        """An undefined variable may come from the environment, so it is an unknown unless `undefined` is given."""
        outer, self._undefined = self._undefined, undefined
        pieces, at = [], 0
        with self._depth:
            while (mark := text.find("$", at)) >= 0 and mark + 1 < len(text):
                end = _closing(text, mark + 1) if text[mark + 1] in "({" else mark + 1
                inside = text[mark + 2 : end] if end > mark + 1 else text[end]
                pieces += [text[at:mark], "$" if text[mark + 1] == "$" else self._reference(inside)]
                at = end + 1
        self._undefined = outer
        self._spend(len(result := "".join(pieces) + text[at:]) + len(text) + 20 * len(pieces))
        return result

    def _inner(self, text: str) -> str:
        return self.expand(text, self._undefined)

    def _reference(self, text: str) -> str:
        if call := re.fullmatch(r"([a-z-]+)\s+(.*)", text, re.DOTALL):
            return self._function(call[1], call[2])
        name, _, substitution = self._inner(text).partition(":")
        old, equals, new = substitution.partition("=")
        if not self._is_defined(name) or name in self._expanding:
            return self._unknowns.of_variable(name) if self._undefined is None else self._undefined
        self._expanding.append(name)
        value = self._inner(self._given.get(name, self._values.get(name, "")))
        self._expanding.pop()
        return _replaced(*((old, new) if "%" in old else (f"%{old}", f"%{new}")), value) if equals else value

    def _function(self, name: str, text: str) -> str:
        if name in _SAYS_NOTHING:
            return ""
        arguments = _split(text)
        if name == "foreach" and len(arguments) == 3:
            words = self._inner(arguments[1]).split()
            return " ".join(self._with({arguments[0].strip(): word}, arguments[2]) for word in words)
        if name == "if" and len(arguments) > 1 and is_known(test := self.expand(arguments[0], undefined="").strip()):
            return self._inner(arguments[1] if test else ",".join(arguments[2:]))
        values = [self._inner(each) for each in arguments]
        if name == "call":
            numbered = {str(number): value.replace("$", "$$") for number, value in enumerate(values)}
            return self._with(numbered, f"$({values[0].strip()})")
        if is_known(values[-1]) and (found := self._about_paths(name, values[0])) is not None:
            return found
        if (function := _FUNCTIONS.get((name, len(values)))) and (
            is_known("".join(values)) or name.startswith(("add", "s"))
        ):
            return function(*values)
        unknown = self._unknowns.new(f"$({name} ...)")
        self.gaps.update(unknown * (name != "shell"))
        return unknown

    def _about_paths(self, function: str, text: str) -> str | None:
        if function == "wildcard":
            matches = (each for word in text.split() for each in glob.iglob(word, root_dir=self._folder))
            return " ".join(islice(matches, _MAX_MATCHES))
        if function in ("abspath", "realpath"):
            return _each(lambda word: os.path.normpath(os.path.join(self._folder, word)))(text)
        return self._folder if (function, text.strip()) == ("shell", "pwd") else None


def _closing(text: str, start: int) -> int:
    """Where the bracket that opens at `start` closes."""
    opener, depth = text[start], 0
    for mark in _MARKS.finditer(text, start):
        depth += (mark[0] == opener) - (mark[0] == {"(": ")", "{": "}"}[opener])
        if not depth:
            return mark.start()
    return len(text)


def _split(text: str) -> list[str]:
    """At the commas that are in no brackets."""
    cuts, depth = [-1], 0
    for mark in _MARKS.finditer(text):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        cuts += [mark.start()] * (mark[0] == "," and not depth)
    return [text[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
