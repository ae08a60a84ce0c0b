"""Finds known values in a text, in any form in which a command may print them."""

import binascii
import re
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

from mcp_augment.secrets.escapes import Unescaped, squeeze, squeezed
from mcp_augment.secrets.wording import looks_random

SHORT_CHARACTERS = 10
"""A value shorter than this is often part of a longer word, so it counts only as a word of its own."""
_PIECE = 8
_PREFIX = 6
# Up to this many strings, a search for each is quicker than a look-up at each place in the text.
_MAX_SEARCHED_SINGLY = 250
# How SQL, CSV, shells, Make, Compose and web forms write a character without an escape.
_RESPELLINGS = (("'", "''"), ("'", "'''"), ("'", "'\"'\"'"), ('"', '""'), ("$", "$$"), (" ", "+"))


class Occurrence(NamedTuple):
    start: int
    end: int
    value: str
    part: str = ""
    """What stands there, if that is not the whole value."""


def _spellings(value: str) -> list[str]:
    """The value as it reads, before and after escapes are taken out."""
    written = [value, *(value.replace(old, new) for old, new in _RESPELLINGS if old in value)]
    unescaped = (squeeze(Unescaped(each).text) for each in written)
    return [*map(squeeze, written), *(each for each in unescaped if len(each) >= _PREFIX - 2)]


def _encodings(value: str) -> Iterator[str]:
    raw = value.encode("utf-8", "replace")
    yield raw.hex()
    yield raw.hex().upper()
    if len(value) >= SHORT_CHARACTERS:
        yield squeeze(value[::-1])
    for shift in range(3):
        # The characters at each end of the base64 also depend on the text around the value, so they are left out.
        encoded = binascii.b2a_base64(bytes(shift) + raw, newline=False).decode()
        yield (inner := encoded[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3])
        yield inner.replace("+", "-").replace("/", "_")


class ValueIndex:
    """The time that a search takes grows with the text, and past a few dozen values not with their number."""

    def __init__(self, values: Iterable[str]) -> None:
        self._spelt: dict[str, str] = {}
        self._encoded: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        """Random values, cut into runs of `_PIECE` characters. Any part twice that long holds a whole run."""
        for value in values:
            self._spelt.update(dict.fromkeys(_spellings(value), value))
            self._encoded.update(dict.fromkeys(_encodings(value), value))
            if len(plain := squeeze(value)[:400]) >= 20 and looks_random(value):
                self._pieces.update(
                    (plain[at : at + _PIECE], value) for at in range(0, len(plain) - _PIECE + 1, _PIECE)
                )
        sought = [*filter(None, self._spelt | self._encoded | self._pieces)]
        are_few = len(sought) <= _MAX_SEARCHED_SINGLY
        self._searched = [each for each in sought if are_few or len(each) < _PREFIX]
        self._lengths: dict[str, tuple[int, ...]] = {}
        """For the start of each of the other strings, how long those are that start so."""
        for each in () if are_few else sought:
            if len(each) >= _PREFIX and len(each) not in (known := self._lengths.get(each[:_PREFIX], ())):
                self._lengths[each[:_PREFIX]] = (*known, len(each))

    def occurrences(self, text: str) -> Iterator[Occurrence]:
        """In order. Wrapping and indentation can come between a value's characters."""
        if len(text) < 2000 and not self._lengths and not any(map(squeeze(text).__contains__, self._searched)):
            return
        tight, reached = squeezed(text), dict[str, int]()
        for at, found in sorted(self._places(tight.text), key=lambda place: (place[0], -len(place[1]))):
            if value := self._spelt.get(found) or self._encoded.get(found):
                start, end = tight.source_span(at, at + len(found))
                if found not in self._spelt or _stands_as(value, text, start, end):
                    reached[value] = at + len(found)
                    yield Occurrence(start, end, value)
            elif (value := self._pieces.get(found)) and reached.get(value, 0) <= at:
                first, reached[value] = _shared_stretch(squeeze(value), found, tight.text, at)
                if reached[value] - first >= 2 * _PIECE and looks_random(tight.text[first : reached[value]]):
                    start, end = _without_strays(text, *tight.source_span(first, reached[value]))
                    yield Occurrence(start, end, value, squeeze(text[start:end]))

    def _places(self, text: str) -> Iterator[tuple[int, str]]:
        for sought in self._searched:
            at = text.find(sought)
            while at >= 0:
                yield at, sought
                at = text.find(sought, at + len(sought))
        if self._lengths:
            prefixes = map(text.__getitem__, map(slice, count(), range(_PREFIX, len(text) + 1)))
            for at in compress(count(), map(self._lengths.__contains__, prefixes)):
                for length in self._lengths[text[at : at + _PREFIX]]:
                    found = text[at : at + length]
                    if found in self._spelt or found in self._encoded or found in self._pieces:
                        yield at, found


def _stands_as(value: str, text: str, start: int, end: int) -> bool:
    """Whether this is the value, and not part of a longer word, or several words that happen to spell it."""
    found, is_short = text[start:end], len(value) < SHORT_CHARACTERS
    if is_short and any(0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum() for edge in (start, end)):
        return False
    if len(found.split()) == 1 or len(Unescaped(value).text.split()) > 1 or len(value.split()) > 1:
        return True
    return not is_short and ("\n" in found or not value.isalpha() or looks_random(value))


def _shared_stretch(value: str, piece: str, text: str, at: int) -> tuple[int, int]:
    """How far the text agrees with a value on both sides of a piece, as when `cut` or `head -c` has left a part."""
    offset = value.find(piece)
    before = _shared(value[:offset][::-1], text[max(at - offset, 0) : at][::-1])
    return at - before, at + _shared(value[offset:], text[at : at + len(value) - offset])


def _shared(one: str, other: str) -> int:
    """How many characters two texts start with alike."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _without_strays(text: str, start: int, end: int) -> tuple[int, int]:
    """A letter or two of the next word may agree with the value by chance."""
    found = text[start:end]
    head, tail = re.match(r"\S{1,2}\s+(?=\S{8})", found), re.match(r"\S{1,2}\s+(?=\S{8})", found[::-1])
    return start + (head.end() if head else 0), end - (tail.end() if tail else 0)
