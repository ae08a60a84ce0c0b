"""Brace expansion: `a{b,c}` and `{1..9}`."""

import re
from collections.abc import Callable

from mcp_augment.core import ShellError
from mcp_augment.shell.syntax import Literal, Word

MAX_WORDS = 1024
_MAX_PIECES = 1024
_MAX_RANGE = 8
_RANGE = r"(?:(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?([0-9]{1,18}))?"


def _cut_at_marks(word: Word) -> Word:
    """The word with each unquoted brace and comma as a part of its own."""
    pieces: Word = []
    for part in word:
        if isinstance(part, Literal) and not part.quoted:
            pieces += [Literal(text, False) for text in re.split(r"([{},])", part.text, maxsplit=_MAX_PIECES) if text]
        else:
            pieces.append(part)
    if len(pieces) > _MAX_PIECES:
        raise ShellError(f"a word with braces has more than {_MAX_PIECES:,} pieces")
    return pieces


def expand_braces(word: Word, unknown_name: Callable[[str], str], spend: Callable[[int], None]) -> list[Word]:
    """The words that a word stands for. The middle of a long range becomes one unknown name."""
    pieces = _cut_at_marks(word)
    # For each open brace: the words before it, and its finished alternatives.
    opened: list[tuple[list[Word], list[list[Word]]]] = []
    current: list[Word] = [[]]
    for piece in pieces:
        spend(20 + len(current) * (2 + len(current[0]) // 8))
        mark = piece.text if isinstance(piece, Literal) and not piece.quoted else ""
        if mark == "{":
            opened.append((current, []))
            current = [[]]
        elif mark == "," and opened:
            opened[-1][1].append(current)
            current = [[]]
        elif mark == "}" and opened:
            before, finished = opened.pop()
            alternatives = [word for words in (*finished, current) for word in words]
            current = _product(before, alternatives if finished else _range(current, unknown_name))
        else:
            for growing in current:
                growing.append(piece)
    # A brace that is never closed is plain text, and so are the commas after it.
    for before, finished in reversed(opened):
        for index, words in enumerate((*finished, current)):
            spend(len(before) * len(words) * (2 + len(pieces) // 8))
            before = _product(before, [[Literal("," if index else "{", False), *w] for w in words])
        current = before
    return current


def _product(heads: list[Word], tails: list[Word]) -> list[Word]:
    if len(heads) * len(tails) > MAX_WORDS:
        raise ShellError(f"braces expand to more than {MAX_WORDS:,} words")
    return [head + tail for head in heads for tail in tails]


def _range(inside: list[Word], unknown_name: Callable[[str], str]) -> list[Word]:
    """The words for braces with no comma in them, which are a range or else plain text."""
    only = inside[0][0] if len(inside) == 1 and len(inside[0]) == 1 else None
    text = only.text if isinstance(only, Literal) and not only.quoted else ""
    match = re.fullmatch(_RANGE, text)
    if not match:
        return [[Literal("{", False), *word, Literal("}", False)] for word in inside]
    is_numeric = bool(match[1])
    ends = (match[1], match[2]) if is_numeric else (match[3], match[4])
    first, last = map(int if is_numeric else ord, ends)
    direction = 1 if last >= first else -1
    numbers = range(first, last + direction, direction * (int(match[5] or 1) or 1))
    width = max(map(len, ends)) if any(re.match("-?0.", end) for end in ends) else 0

    def spell(number: int) -> str:
        return str(number).zfill(width) if is_numeric else chr(number)

    if len(numbers) > _MAX_RANGE:
        items = [spell(numbers[0]), unknown_name("{" + text + "}"), spell(numbers[-1])]
    else:
        items = [spell(number) for number in numbers]
    return [[Literal(item, False)] for item in items]
