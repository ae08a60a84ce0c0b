"""Decodes a text file so that encoding it again gives back the same bytes."""

import codecs
import re
from typing import NamedTuple

from mcp_augment.core.errors import CallError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x7fELF")


class Encoding(NamedTuple):
    name: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The error handler under which bytes that are not valid in this encoding survive a round trip."""
        return "surrogateescape" if self.name in ("utf-8", "cp1252") else "surrogatepass"

    def decode(self, data: bytes) -> str:
        try:
            return data[len(self.mark) :].decode(self.name, self.errors)
        except UnicodeDecodeError as error:
            raise CallError(f"the file is not valid {self.name} at byte {error.start:,}") from error

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.name, self.errors)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise CallError(
                f"the file is in {self.name}, which has no {character!a}; leave it out, or convert the file"
            ) from error


def detect(data: bytes) -> Encoding | None:
    """The encoding of a file that starts with `data`, or None if it is binary."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return Encoding(name, mark)
    if data.startswith(_BINARY_STARTS):
        return None
    if b"\0" in data[:8192]:
        return _unmarked_utf16(data[:8192])
    try:
        codecs.utf_8_decode(data, "strict", len(data) < 8192)
    except UnicodeDecodeError:
        # A file with some valid multi-byte characters is UTF-8 with a few stray bytes.
        has_utf8 = re.search("[\x80-\udc7f\udd00-\U0010ffff]", data.decode("utf-8", "surrogateescape"))
        return Encoding("utf-8" if has_utf8 else "cp1252")
    return Encoding()


def _unmarked_utf16(start: bytes) -> Encoding | None:
    for name, high, low in (("utf-16-le", start[1::2], start[::2]), ("utf-16-be", start[::2], start[1::2])):
        is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", low)
        if len(start) % 2 == 0 and len(start) > 4 and is_text and high.count(0) > len(high) * 0.9:
            return Encoding(name)
    return None
