"""Zsh's modifiers, such as the `:h` in `$file:h`."""

import os
import re

from mcp_augment.core import normalise
from mcp_augment.shell.expansion import may_be_several
from mcp_augment.shell.unknowns import Unknowns, could_be_anywhere, is_known

_MODIFIER = re.compile(r"(?s)(?:([ht])([0-9]{0,4})|([aAcelPqQru])|(g?)s(.)((?:(?!\5).)++)\5((?:(?!\5).)*+)\5?)(?::|\Z)")
_MAX_CHARACTERS = 4096


def modified(value: str, modifiers: str, cwd: str, unknowns: Unknowns, label: str) -> str:
    """A value after modifiers with colons between them. An unknown named `label` stands for what cannot be told."""
    position = 0
    while position < len(modifiers):
        if not (match := _MODIFIER.match(modifiers, position)) or len(value) > _MAX_CHARACTERS:
            return unknowns.made_from(label, value + modifiers)
        letter, position = match[1] or match[3] or "s", match.end()
        if (result := _applied(value, letter, match, cwd)) is None:
            is_name = letter in "te" and not match[2]
            # An unknown name has no slash in it, and none of these puts one there.
            is_name |= letter in "rlu" and len(value) == 1 and not _may_hold_slashes(value)
            result = unknowns.made_from(label, value, is_name=is_name)
        value = result
    return value


def _may_hold_slashes(text: str) -> bool:
    return "**" in text or any(could_be_anywhere(character) for character in text)


def _applied(value: str, letter: str, match: re.Match[str], cwd: str) -> str | None:
    """A value may be a pattern that stands for its matches. The result then stands for at least all of theirs."""
    if letter in "ht":
        count = int(match[2] or 0)
        is_in_doubt = _may_hold_slashes(value if count else _tail(value, 1))
        return None if is_in_doubt else (_head if letter == "h" else _tail)(value, count)
    if letter in "re":
        return _cut_at_ending(value, letter)
    if letter in "aAP":
        return _absolute(value, letter, cwd)
    if may_be_several(value):
        return None
    if letter == "s":
        is_plain = not any(mark in match[6] + match[7] for mark in "&\\") and is_known(match[6])
        return value.replace(match[6], match[7], -1 if match[4] else 1) if is_plain else None
    if letter in "qQ":
        return value if re.fullmatch(r"[\w./:@%+,-]+", value) else None
    return {"l": value.lower(), "u": value.upper(), "c": value if "/" in value else f"/usr/bin/{value}"}[letter]


def _cut_at_ending(value: str, letter: str) -> str | None:
    """`:r` gives what stands before a name's last dot, and `:e` what follows it."""
    stem, dot, ending = value.rpartition(".")
    if dot and "/" not in ending:
        return None if not is_known(ending) else stem if letter == "r" else ending
    if letter == "r":
        return value if is_known(_tail(value, 1)) else None
    return None if may_be_several(value) else ""


def _absolute(value: str, letter: str, cwd: str) -> str | None:
    if not value or could_be_anywhere(value):
        return value
    path = os.path.join(cwd, value)
    if not is_known(path) or "\0" in path:
        return path
    return normalise(path) if letter == "a" else os.path.realpath(normalise(path) if letter == "A" else path)


def _head(path: str, count: int) -> str:
    stripped = path.rstrip("/") or path[:1]
    if count:
        return "/".join(stripped.split("/")[:count]) or path[:1]
    return os.path.dirname(stripped) or "."


def _tail(path: str, count: int) -> str:
    return "/".join(path.rstrip("/").split("/")[-(count or 1) :])
