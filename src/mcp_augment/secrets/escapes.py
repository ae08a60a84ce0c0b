"""Reads a text without its escapes or its white space, and tells where each part of that came from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from html.entities import html5
from itertools import accumulate

_BLOCK_CHARACTERS = 2048
_MAX_LAYERS = 5
_HEX = "[0-9a-fA-F]"
# One character's escape. The bytes of a UTF-8 sequence, and the halves of a surrogate pair, are taken together.
_ESCAPE = (
    rf"%{_HEX}{{2}}(?:%[89abAB]{_HEX}){{0,3}}"
    rf"|&(?:#\d{{1,7}}|#[xX]{_HEX}{{1,6}}|[A-Za-z]\w{{1,20}});"
    r"|\x1b\[[0-9;]{0,40}[mK]"
    rf"|\\\\*+(?:[ux]\{{{_HEX}{{1,6}}\}}|u{_HEX}{{4}}(?:\\++u[dD][c-fC-F]{_HEX}{{2}})?|U{_HEX}{{8}}"
    rf"|x{_HEX}{{2}}(?:\\++x[89abAB]{_HEX}){{0,3}}|[0-3][0-7]{{2}}(?:\\++2[0-7]{{2}}){{0,3}}|[\s\S]?)"
)
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


class Rewritten:
    """A text in which each match of a pattern is replaced. No match may go on past white space that ends a block.

    It is made in blocks, so that the way back to the source is worked out only where it is asked for.
    """

    def __init__(
        self, source: str, pattern: str, replacement: Callable[[str], str], rewrite: Callable[[str], str]
    ) -> None:
        """`rewrite` replaces all the matches in a block at once."""
        self.source, self._pattern, self._replacement = source, pattern, replacement
        self._source_starts = list(_block_starts(source))
        ends = [*self._source_starts[1:], len(source)]
        blocks = [rewrite(source[start:end]) for start, end in zip(self._source_starts, ends, strict=True)]
        self._source_ends, self._starts = ends, list(accumulate(map(len, blocks[:-1]), initial=0))
        self._changes: dict[int, list[tuple[int, int, int, int]]] = {}
        self.text = "".join(blocks)

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        """The stretch of the source that a stretch of the text comes from. It is quickest when asked in order."""
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, at: int) -> tuple[int, int]:
        changes = self._changes_in(bisect_right(self._starts, at) - 1)
        _, end, source_start, source_end = changes[bisect_right(changes, (at + 1,)) - 1]
        return (source_start, source_end) if at < end else (source_end + at - end, source_end + at - end + 1)

    def _changes_in(self, block: int) -> list[tuple[int, int, int, int]]:
        """The start and end of each replacement, in the text and then in the source."""
        if block not in self._changes:
            end, source_end = self._starts[block], self._source_starts[block]
            changes = [(end, end, source_end, source_end)]
            for match in re.compile(self._pattern).finditer(self.source, source_end, self._source_ends[block]):
                start = end + match.start() - source_end
                end, source_end = start + len(self._replacement(match[0])), match.end()
                changes.append((start, end, match.start(), source_end))
            if len(self._changes) > 8:
                del self._changes[next(iter(self._changes))]
            self._changes[block] = changes
        return self._changes[block]


def _block_starts(text: str) -> Iterator[int]:
    yield (start := 0)
    while len(text) - start > _BLOCK_CHARACTERS and (gap := re.compile(r"\s").search(text, start + _BLOCK_CHARACTERS)):
        yield (start := gap.end())


def squeeze(text: str) -> str:
    return "".join(text.split())


def squeezed(text: str) -> Rewritten:
    """The text without white space."""
    return Rewritten(text, r"\s+", lambda _: "", squeeze)


class Unescaped:
    """A text with its backslash, percent and HTML escapes read, and its colours dropped, however they are nested.

    A value and any escaped form of it come out the same. For that, a run of backslashes counts as one.
    """

    def __init__(self, source: str) -> None:
        self.text = source
        self._layers: list[Rewritten] = []
        while len(self._layers) < _MAX_LAYERS and _may_hold_escapes(self.text):
            layer = Rewritten(self.text, _ESCAPE, _meaning, _unescape)
            if layer.text == self.text:
                break
            self._layers.append(layer)
            self.text = layer.text

    @property
    def differs(self) -> bool:
        return bool(self._layers)

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        for layer in reversed(self._layers):
            start, end = layer.source_span(start, end)
        return start, end


def _may_hold_escapes(text: str) -> bool:
    return "\\" in text or "%" in text or "\x1b" in text or ("&" in text and ";" in text)


def _unescape(text: str) -> str:
    return re.sub(_ESCAPE, lambda match: _meaning(match[0]), text) if _may_hold_escapes(text) else text


def _meaning(escape: str) -> str:
    body = escape.lstrip("\\")
    if escape[0] == "\\" and len(body) < 2:
        return _CONTROLS.get(body, body)
    if escape[0] == "\x1b":
        return ""
    if escape[0] == "&" and escape[1] != "#":
        return html5.get(escape[1:], escape)
    with suppress(ValueError, OverflowError):
        if escape[0] == "&":
            return chr(int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1]))
        if body[0] == "U" or body[1] == "{":
            return chr(int(body[1:].strip("{}"), 16))
        parts = [part for part in body.replace("%", "\\").split("\\") if part]
        if body[0] == "u":
            return bytes.fromhex("".join(part[1:] for part in parts)).decode("utf-16-be", "surrogatepass")
        data = bytes(int(part.lstrip("x"), 8 if body[0].isdigit() else 16) for part in parts)
        with suppress(UnicodeDecodeError):
            return data.decode()
        # Python and JavaScript write a character below 256 as one byte.
        return data.decode("latin-1")
    return escape
