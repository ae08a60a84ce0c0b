"""What the file tools do about a file's encoding.

A file is UTF-8 unless a byte order mark says otherwise. If its bytes are not valid UTF-8, its encoding is unknown, and
we never guess it. Only ASCII, which such encodings share, can then be found in the file or put into it.
"""

import codecs
import re
from typing import NamedTuple

from mcp_augment.core import CallError, encoding_of

REPLACEMENT = "\ufffd"
BINARY = "a binary file, or UTF-16 or UTF-32 text without a byte order mark"
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x7fELF")
_NOT_ASCII = r"[^\x00-\x7f]"
# In Shift-JIS, GBK and Big5, the second byte of a character can be any from `@` to `~`. In GB18030, the second and
# the fourth byte of a character can be digits.
_MAYBE_INSIDE_A_CHARACTER = re.compile(
    rf"(?<={_NOT_ASCII})(?:[@-~]|[0-9]{_NOT_ASCII}[0-9])|(?<={_NOT_ASCII}[0-9]{_NOT_ASCII})[0-9]"
)
_CONVERT = "convert the file with safe_bash (`iconv -f ENCODING -t UTF-8`) if the user agrees"


class Encoding(NamedTuple):
    """Decodes a file so that encoding the text again gives back the same bytes, the invalid ones included."""

    name: str = "utf-8"
    mark: bytes = b""

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.name == "utf-8" else "surrogatepass"

    def decode(self, data: bytes) -> str:
        """Raises CallError for UTF-16 or UTF-32 that is cut off or out of range."""
        try:
            return data[len(self.mark) :].decode(self.name, self._errors)
        except UnicodeDecodeError as error:
            raise CallError(f"the file is not valid {self.name} at byte {error.start + len(self.mark):,}") from error

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name, self._errors)


def text_encoding(data: bytes) -> Encoding | None:
    """The encoding of a file that starts with `data`, or None if it is binary."""
    name, mark = encoding_of(data)
    return None if not mark and (data.startswith(_BINARY_STARTS) or b"\0" in data[:8192]) else Encoding(name, mark)


def invalid_bytes_note(encoding: Encoding) -> str:
    """What `safe_read` says of a page with bytes that it could not decode."""
    note = f"The file is not valid {encoding.name.upper()}: each {REPLACEMENT} stands for bytes that cannot be decoded."
    if encoding.name != "utf-8":
        return note
    return (
        f"{note} It is not UTF-8 text, or it is damaged. safe_edit keeps those bytes, and takes only ASCII here. "
        "To read them, use safe_bash with `iconv -f ENCODING -t UTF-8`."
    )


def check_new_text(data: bytes, text: str, shown: str, *, is_whole_file: bool = True) -> bool:
    """Whether a file's bytes are valid. If not, raises CallError for text that cannot go into it or be found in it."""
    name, mark = encoding_of(data)
    try:
        codecs.getincrementaldecoder(name)().decode(data[len(mark) :], is_whole_file)
    except UnicodeDecodeError as error:
        line = data[: len(mark) + error.start].decode(name, "replace").count("\n") + 1
        cause = f"{shown} is not {name.upper()} (line {line:,} has bytes that are not valid in it)"
    else:
        return True
    if REPLACEMENT in text:
        raise CallError(
            f"{cause}, and U+FFFD in your text only stands for bytes that safe_read could not decode, so they would be "
            f"lost; use safe_edit on the ASCII text around them, or {_CONVERT}"
        )
    if name == "utf-8" and (character := re.search(_NOT_ASCII, text)):
        raise CallError(
            f"{cause}, so its encoding is unknown, and so are the bytes for {character[0]!r} in it; "
            f"use only ASCII, or {_CONVERT}"
        )
    return False


def check_match_starts(text: str, old: str, shown: str) -> None:
    """For a file in an unknown encoding: raises CallError if a match of `old` may begin inside a character."""
    text, old = (each.replace("\r\n", "\n") for each in (text, old))
    for match in re.finditer(re.escape(old), text) if old else ():
        if _MAYBE_INSIDE_A_CHARACTER.match(text, match.start()):
            line = text.count("\n", 0, match.start()) + 1
            raise CallError(
                f"{shown} is not UTF-8, and on line {line:,} old_string follows a byte that is not ASCII. In an "
                f"encoding such as Shift-JIS or GBK, that {old[0]!r} may be the end of another character; start "
                f"old_string elsewhere, or {_CONVERT}"
            )
