"""Making text from an agent or a file fit to send, store or show."""

import codecs
import difflib
import re
import zlib
from collections.abc import Iterable
from typing import Any

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SURROGATES = "[\ud800-\udfff]"
# Control characters, and those that hide or reorder text. Tab and newline are left alone.
_INVISIBLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"


def encoding_of(data: bytes) -> tuple[str, bytes]:
    """The codec that a file's byte order mark names, and that mark. Without one it is UTF-8: nothing is guessed."""
    return next(((name, mark) for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), ("utf-8", b""))


def decode_text(data: bytes, errors: str = "replace") -> str:
    """A file's text, without its byte order mark. With `errors="strict"` it raises UnicodeDecodeError."""
    name, mark = encoding_of(data)
    return data[len(mark) :].decode(name, errors)


def encodable(value: Any) -> Any:
    """A JSON value with each lone surrogate replaced. One of them in a result would end a stdio server."""
    if isinstance(value, str):
        return value if value.isascii() else re.sub(_SURROGATES, "\ufffd", value)
    if isinstance(value, dict):
        return {encodable(key): encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encodable(item) for item in value]
    return value


def visible(text: str) -> str:
    """The text with control and invisible characters as escapes, so that it cannot drive a terminal or hide a part."""
    return re.sub(_INVISIBLE, lambda match: ascii(match.group())[1:-1], text)


def shorten(text: str, limit: int) -> str:
    """At most about `limit` characters, saying how many were left out."""
    return text if len(text) <= limit else f"{text[:limit]}[... {len(text) - limit:,} more characters]"


def one_line(text: str, limit: int = 200) -> str:
    """The start of a text, on one line."""
    flat = " ".join(text[: limit * 4].split())
    return flat if len(flat) <= limit else flat[: limit - 3] + "..."


def name_some(names: Iterable[str], limit: int = 5) -> str:
    """`a, b, c and 7 more`."""
    unique = list(dict.fromkeys(names))
    listed = ", ".join(unique[:limit])
    return listed if len(unique) <= limit else f"{listed} and {len(unique) - limit} more"


def counted(count: int, noun: str) -> str:
    """`1 file`, `2,000 files`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def checksum_of_text(text: str) -> str:
    return checksum(text.encode("utf-8", "replace"))


def checksum(raw: bytes) -> str:
    """Sixteen hex digits for a file's name. Stored state is found by it, so it must never change."""
    return f"{zlib.crc32(raw):08x}{zlib.adler32(raw):08x}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """`did you mean 'x'?` for the nearest choice, or the list of choices if none is near."""
    by_folded = {choice.lower(): choice for choice in choices}
    word = word[:100].lower()
    near = difflib.get_close_matches(word, by_folded, n=1) or [c for c in by_folded if c.endswith("." + word)]
    return f"did you mean '{by_folded[near[0]]}'?" if near else f"use one of: {name_some(by_folded.values(), 12)}"
