"""Brace expansion: `a{b,c}` and `{1..9}`."""

import re
from collections.abc import Callable

from mcp_augment.errors import ShellError
from mcp_augment.shell.syntax import Literal, Word, literal_text

MAX_WORDS = 1024
_MAX_PIECES = 1024
_MAX_RANGE = 8


def expand_braces(word: Word, unknown_name: Callable[[str], str]) -> list[Word]:
    """The words that a word stands for. The middle of a long range becomes one unknown name."""
    pieces: Word = []
    for part in word:
        if isinstance(part, Literal) and not part.quoted:
            pieces += [Literal(text, False) for text in re.split(r"([{},])", part.text) if text]
        else:
            pieces.append(part)
    if len(pieces) > _MAX_PIECES:
        raise ShellError(f"a word with braces has more than {_MAX_PIECES:,} pieces")
    # For each open brace: the words before it, and its finished alternatives.
    opened: list[tuple[list[Word], list[list[Word]]]] = []
    current: list[Word] = [[]]
    for piece in pieces:
        mark = piece.text if isinstance(piece, Literal) and not piece.quoted else ""
        if mark == "{":
            opened.append((current, []))
            current = [[]]
        elif mark == "," and opened:
            opened[-1][1].append(current)
            current = [[]]
        elif mark == "}" and opened:
            before, finished = opened.pop()
            choices = (
                [w for words in (*finished, current) for w in words] if finished else _range(current, unknown_name)
            )
            current = _product(before, choices)
        else:
            for growing in current:
                growing.append(piece)
    for before, finished in reversed(opened):
        for index, words in enumerate((*finished, current)):
            before = _product(before, [[Literal("," if index else "{", False), *w] for w in words])
        current = before
    return current


def _product(heads: list[Word], tails: list[Word]) -> list[Word]:
    if len(heads) * len(tails) > MAX_WORDS:
        raise ShellError(f"braces expand to more than {MAX_WORDS:,} words")
    return [head + tail for head in heads for tail in tails]


def _range(inside: list[Word], unknown_name: Callable[[str], str]) -> list[Word]:
    text = literal_text(inside[0]) or "" if len(inside) == 1 else ""
    match = re.fullmatch(r"(?:(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(\.\.-?\d+)?", text)
    if not match:
        return [[Literal("{", False), *word, Literal("}", False)] for word in inside]
    ends = (match[1], match[2]) if match[1] else (match[3], match[4])
    first, last = map(int, ends) if match[1] else map(ord, ends)
    if match[5] or abs(last - first) >= _MAX_RANGE or any(len(end) > 1 and end[0] == "0" for end in ends):
        items = [ends[0], unknown_name("{" + text + "}"), ends[1]]
    else:
        direction = 1 if last >= first else -1
        items = [str(n) if match[1] else chr(n) for n in range(first, last + direction, direction)]
    return [[Literal(item, False)] for item in items]
