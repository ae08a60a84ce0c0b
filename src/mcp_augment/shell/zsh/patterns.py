"""Rewrites a zsh file pattern as plain wildcards that match at least the same files. The guards match those."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mcp_augment.shell.syntax import GlobGroup, Literal, Word, plain_text

SOME_NAMES = "?*"
"""It matches every name, yet the guards do not take it for "everything in the folder", as they do `*`."""
_DELIMITED = (
    r"(?:\((?P<a>[^)]*+)\)|\[(?P<b>[^]]*+)\]|\{(?P<c>[^}]*+)\}|<(?P<d>[^>]*+)>|(?P<mark>\W)(?P<e>.*?)(?P=mark))"
)
_QUALIFIER = re.compile(
    rf"(?s)(?P<letter>[oO]e|[ePugf]){_DELIMITED}|[oO]?\+(?P<function>\w+)|[oO][nLlamcdN]|[amc][Mwhmsd]?[-+]?[0-9]+"
    r"|L[kKmMgGtTpP]?[-+]?[0-9]+|[ldugYf][-+=]?[0-9?]+|\[[^]]*+\]|%[bc]?|[-/F.@=p*rwxAIERWXsStUG^MTNDn,]"
)
_KEEP_EVERY_MATCH = re.compile(r"[-NDnMT]|[oO].*")


class Qualifiers(NamedTuple):
    """What the brackets at the end of a pattern do, as in `*(.N)`."""

    narrow: bool = False
    match_dots: bool = False
    code: tuple[str, ...] = ()
    """Shell text that is run for each match, and that may put any name in its place."""
    add_words: bool = False
    modifiers: str = ""


def read_qualifiers(text: str) -> Qualifiers | None:
    """None if they are not all known."""
    found, position = Qualifiers(), 0
    while position < len(text) and text[position] != ":":
        if not (match := _QUALIFIER.match(text, position)):
            return None
        position = match.end()
        if match["function"] or (match["letter"] or "").endswith("e"):
            code = next(filter(None, match.group("function", *"abcde")), "")
            found = found._replace(code=(*found.code, code))
        found = found._replace(
            narrow=found.narrow or not _KEEP_EVERY_MATCH.fullmatch(match.group()),
            match_dots=found.match_dots or match.group() == "D",
            add_words=found.add_words or match["letter"] == "P",
        )
    return found._replace(modifiers=text[position + 1 :])


def split_qualifiers(word: Word, are_bare: bool) -> tuple[Word, Word | None]:
    """A word without its qualifiers, and those. Unless `are_bare`, only `(#q...)` counts."""
    last = word[-1] if word else None
    if not isinstance(last, GlobGroup) or len(word) < 2:
        return word, None
    plain = plain_text(last.parts)
    if plain.startswith("#q") and isinstance(first := last.parts[0], Literal):
        return word[:-1], [first._replace(text=first.text[2:]), *last.parts[1:]]
    is_pattern = plain.startswith("#") or "|" in plain or "(" in plain
    return (word[:-1], last.parts) if are_bare and not is_pattern else (word, None)


def groups_as_braces(word: Word) -> Word:
    """The word with `{a,b}` for each `(a|b)`, so that brace expansion gives one word for each alternative."""
    result: Word = []
    for part in word:
        if not isinstance(part, GlobGroup):
            result.append(part)
            continue
        result += _as_lists([Literal("(", False), *part.parts, Literal(")", False)])
    return result


def _as_lists(parts: Word) -> Word:
    result: Word = []
    # For each open bracket: its place in the result, and whether it has alternatives. Without any, it is left out.
    has_comma: list[tuple[int, bool]] = []
    for part in parts:
        if not isinstance(part, Literal) or part.quoted:
            result.append(part)
            continue
        for text in filter(None, re.split(r"([(|)])", part.text)):
            if text == "(":
                has_comma.append((len(result), False))
                result.append(Literal("{", False))
            elif text == "|" and has_comma:
                has_comma[-1] = (has_comma[-1][0], True)
                result.append(Literal(",", False))
            elif text == ")" and has_comma:
                start, is_list = has_comma.pop()
                result[start] = Literal("{" * is_list, False)
                result.append(Literal("}" * is_list, False))
            else:
                result.append(Literal(text, "," in text))
    return result


def without_operators(word: Word, is_on: Callable[[str], bool]) -> Word:
    """The word with `SOME_NAMES` for each name that has an operator of EXTENDED_GLOB or KSH_GLOB in it."""
    marks = _marks(word)
    is_extended = bool(re.search(r"[#^]|.~", marks)) and is_on("extendedglob")
    is_ksh = bool(re.search(r"[?*+@!]\(", marks)) and is_on("kshglob")
    if not (is_extended or is_ksh):
        return word
    if is_extended and re.search(r"[*?\[(#^]", marks):
        word = _before_exclusion(word)
    names, ignores_case = _names(word), False
    for index, name in enumerate(names):
        marks = _marks(name)
        ignores_case |= is_extended and "(#" in marks
        is_inexact = re.search(r"(?<!\[)\^|#|\(.*~", marks) if is_extended else None
        if (ignores_case and name) or is_inexact or (is_ksh and re.search(r"[?*+@!]\(", marks)):
            wildcard = "**" if re.search(r"\(.*/", marks) else SOME_NAMES
            names[index] = [Literal(("{.,}" if re.search(r"(^|[(|)])\.", marks) else "") + wildcard, False)]
    return [part for index, name in enumerate(names) for part in [Literal("/", False)] * bool(index) + name]


def _marks(word: Word) -> str:
    """The word as written, with `x` for each part that cannot hold an operator."""
    return "".join(
        f"({_marks(part.parts)})"
        if isinstance(part, GlobGroup)
        else part.text
        if isinstance(part, Literal) and not part.quoted
        else "x"
        for part in word
    )


def _before_exclusion(word: Word) -> Word:
    """`a~b` matches some of what `a` does."""
    for index, part in enumerate(word):
        if isinstance(part, Literal) and not part.quoted and (cut := part.text.find("~", not index)) >= 0:
            return [*word[:index], Literal(re.sub(r"(?<![^/])\*$", SOME_NAMES, part.text[:cut]), False)]
    return word


def _names(word: Word) -> list[Word]:
    """The word, cut at each slash."""
    names: list[Word] = [[]]
    for part in word:
        if not isinstance(part, Literal):
            names[-1].append(part)
            continue
        for index, text in enumerate(part.text.split("/")):
            names += [[]] * bool(index)
            names[-1] += [part._replace(text=text)] * bool(text)
    return names


def with_hidden_names(pattern: str) -> list[str]:
    """The patterns that together also match names with a dot at the start, as under GLOB_DOTS."""
    first, last = (re.sub(rf"(?<![^/])(?!\*\*/)(?=[*?\[]{where})", ".", pattern) for where in ("", "[^/]*$"))
    # A wildcard at the start may also match nothing, as the one in `*.env` does.
    bare = re.sub(r"(?<![^/])\??\*(?=\.[^/]*$)", "", pattern)
    return list(dict.fromkeys((pattern, last, first, bare)))


def in_any_case(pattern: str) -> str:
    """A pattern that also matches in another case, in each name that has a wildcard."""

    def spelt(name: str) -> str:
        is_pattern = any(each in "*?[" for each in name)
        return re.sub(r"\[[^]]*+\]|[A-Za-z]", both_cases, name) if is_pattern else name

    def both_cases(match: re.Match[str]) -> str:
        return "?" if len(match[0]) > 1 else f"[{match[0].lower()}{match[0].upper()}]"

    return "/".join(map(spelt, pattern.split("/")))
