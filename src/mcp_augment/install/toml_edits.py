"""Edits TOML, keeping comments and layout. Its functions take the same arguments as those of `json_edits`."""

import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

_LAST_BLANK = re.compile(r"(?<=\n)\r?\n\Z")


def _edited(text: str, parent: Sequence[str], change: Callable[[Any], object]) -> str:
    # tomlkit ends the lines that it adds with LF, whatever the others have.
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    try:
        holder: Any = tomlkit.parse(text.replace("\r\n", "\n") if is_crlf else text)
        document = holder
        for key in parent:
            holder = holder[key]
        change(holder)
        new = tomlkit.dumps(document)
    except TOMLKitError as error:
        raise ValueError(str(error)) from error
    return new.replace("\n", "\r\n") if is_crlf else new


def _inline(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def put(text: str, parent: Sequence[str], key: str, value: object) -> str:
    # A new table goes at the end if TOML allows. Beside its siblings, it could part a table from the comment above it.
    with suppress(ValueError):
        if isinstance(value, dict):
            nested = {key: value}
            for name in reversed(parent):
                nested = {name: nested}
            newline = "\r\n" if "\r\n" in text else "\n"
            gap = newline * (bool(text) + (text[-1:] not in ("", "\n")))
            appended = text + gap + tomlkit.dumps(nested).replace("\n", newline)
            holder = tomllib.loads(text)
            for name in parent:
                holder = holder[name]
            if key not in holder:
                tomllib.loads(appended)
                return appended

    def change(holder: Any) -> None:
        holder[key] = _inline(value) if isinstance(holder, InlineTable) else value

    return _with_comments_of(text, _edited(text, parent, change))


def append(text: str, parent: Sequence[str], value: object) -> str:
    return _edited(text, parent, lambda holder: holder.append(_inline(value)))


def remove(text: str, parent: Sequence[str], key: str | int) -> str:
    new = _with_comments_of(text, _edited(text, parent, lambda holder: holder.__delitem__(key)))
    # The blank line that set the last table apart goes with it.
    return new if _LAST_BLANK.search(text) else _LAST_BLANK.sub("", new)


def _with_comments_of(old: str, new: str) -> str:
    """Put back the comments below a table, which tomlkit removes with it though they are usually about what follows."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lost = [n for n, line in enumerate(old_lines) if line.lstrip().startswith("#") and line.strip() not in new]
    for number in reversed(lost):
        following = old_lines[number + 1 :]
        anchor = next((line for line in following if line.strip() and line in new_lines), None)
        new_lines.insert(len(new_lines) if anchor is None else new_lines.index(anchor), old_lines[number])
    return "".join(new_lines)
