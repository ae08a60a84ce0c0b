"""Turns what a send asks for into pieces of text and single keys."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from mcp_augment.core import CallError, one_line
from mcp_augment.tools.shell import check_size

_NAMES = "Tab BTab Escape BSpace DC IC Up Down Left Right Home End PageUp PageDown C-\\".split()
_NAMES += [f"F{number}" for number in range(1, 13)]
_NAMES += [f"{prefix}-{letter}" for prefix in "CM" for letter in "abcdefghijklmnopqrstuvwxyz"]
_SPELLINGS = {name.lower(): name for name in _NAMES}
_SPELLINGS |= {"backspace": "BSpace", "c-h": "BSpace", "esc": "Escape", "c-[": "Escape", "c-i": "Tab"}
_SPELLINGS |= {"delete": "DC", "ppage": "PageUp", "npage": "PageDown"}
_AS_TEXT = {"space": " ", **dict.fromkeys(("enter", "return", "kpenter", "c-m", "c-j"), "\n")}
_MAX_KEYS = 100


class Stroke(NamedTuple):
    text: str = ""
    """A newline in it is Enter."""
    key: str = ""


def checked_text(text: str) -> str:
    """The text with LF line ends. Raises CallError for a control character, which a terminal would take for a key."""
    check_size(text)
    if found := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise CallError(f"text holds the character {found.group()!a}; send a key by its name in keys, such as C-c")
    return re.sub("\r\n?", "\n", text)


def _stroke(given: object) -> Stroke:
    if isinstance(given, str):
        name = re.sub(r"^(\^|ctrl[-+])(?=.)", "c-", given.lower())
        if len(given) == 1:
            return Stroke(checked_text(given))
        if name in _AS_TEXT or name in _SPELLINGS:
            return Stroke(_AS_TEXT.get(name, ""), _SPELLINGS.get(name, ""))
    raise CallError(
        f"{one_line(repr(given), 40)} is not a key; use one character or a name such as Enter, C-c, Escape, Tab or Up, "
        "and put words in text"
    )


def strokes_of(text: str, keys: Sequence[object], enter: bool) -> list[Stroke]:
    """Raises CallError."""
    if len(keys) > _MAX_KEYS:
        raise CallError(f"keys has more than {_MAX_KEYS} items; send them in parts")
    given = [each for each in (Stroke(checked_text(text)), *map(_stroke, keys)) if any(each)]
    if enter and not (given and given[-1].text.endswith("\n")):
        given.append(Stroke("\n"))
    strokes: list[Stroke] = []
    for is_key, group in groupby(given, lambda stroke: bool(stroke.key)):
        if is_key:
            strokes += group
        else:
            lines, newline, rest = "".join(stroke.text for stroke in group).rpartition("\n")
            strokes += [Stroke(each) for each in (lines + newline, rest) if each]
    # A call leaves one record in the log, which must hold all that it submitted.
    entered = [index for index, stroke in enumerate(strokes) if stroke.text.endswith("\n")]
    if len(entered) > 1 and any(stroke.text.strip() for stroke in strokes[entered[0] + 1 : entered[-1] + 1]):
        raise CallError("keys submits a second text; send that in a call of its own")
    return strokes
