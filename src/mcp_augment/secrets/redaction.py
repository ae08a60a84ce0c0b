"""Keeps the project's secrets, and well-known tokens, out of what the agent is shown."""

import binascii
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

from mcp_augment.core import Project, decode_text
from mcp_augment.secrets.files import is_secret
from mcp_augment.secrets.masking import MASK, is_secret_name, mask_tokens
from mcp_augment.secrets.search import SecretSearch
from mcp_augment.secrets.values import credentials_in, looks_random, settings_in

MASK_START = MASK[:-1] + ": "
_MAX_FILE_BYTES = 1 << 18
_MAX_VALUES = 2000
_PIECE = 8
_COLOUR = r"\x1b\[[0-9;]*[mK]"
# After a look for changed files, the next waits this many times as long as it took, and at most a second.
_REST_FACTOR = 30


class _Value(NamedTuple):
    name: str
    text: str
    forms: tuple[str, ...]
    """The ways in which a command may print it, such as escaped or in base64. None has white space."""
    pieces: tuple[str, ...]
    """A random value, cut into runs of `_PIECE` characters. Any part of it twice that long holds a whole run."""


def _forms(value: str) -> tuple[str, ...]:
    raw = value.encode("utf-8", "replace")
    quoted = quote(raw, safe="")
    escaped = "".join(each if each.isalnum() or each in "-_./:=@%+" else "\\" + each for each in value)
    forms = [value, json.dumps(value)[1:-1], quoted, quoted.replace("%2F", "/"), escaped, raw.hex(), raw.hex().upper()]
    forms += [re.sub("%[0-9A-F]{2}", lambda match: chr(int(match[0][1:], 16)), value)] if "%" in value else []
    if len(value) >= 10:
        forms.append(value[::-1])
    for shift in range(3):
        # The characters at each end of the base64 also depend on the text around the value, so they are left out.
        encoded = binascii.b2a_base64(bytes(shift) + raw, newline=False).decode()
        forms.append(encoded[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3])
    return tuple(dict.fromkeys("".join(form.split()) for form in forms))


@lru_cache(2 * _MAX_VALUES)
def _value(name: str, text: str) -> _Value:
    is_fit_to_show = name.replace("-", "_").replace(".", "_").isidentifier() and len(name) < 60
    starts = range(0, min(len(text), 400) - _PIECE + 1, _PIECE) if len(text) >= 20 and looks_random(text) else ()
    pieces = tuple(text[start : start + _PIECE] for start in starts)
    return _Value(name if is_fit_to_show else "secret", text, _forms(text), pieces)


@lru_cache(64)
def _credentials_in_file(data: bytes, file_name: str) -> list[tuple[str, str]]:
    settings = settings_in(text, file_name) if "\0" not in (text := decode_text(data)) else ()
    return [(name, credential) for name, setting in settings for credential in credentials_in(name, setting)]


# The resident makes a new redactor for each event. A search can be shared, since it checks every folder each time.
_search_in = lru_cache(32)(SecretSearch)


class Redactor:
    """One project's secrets. A value that it has once seen stays hidden, even after its file is changed."""

    def __init__(self, project: Project, extra_patterns: Sequence[str], visible_names: Sequence[str]) -> None:
        self._project = project
        self._patterns = extra_patterns
        self._visible = visible_names
        self._search = _search_in(project.root, project.own_state_folder, tuple(extra_patterns))
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._values: list[_Value] = []
        self._next_look = 0.0
        self._common: dict[str, bool] = {}
        self._last: tuple[object, str, str] = (None, "", "")
        variables = ((name, value) for name, value in project.env.items() if len(value) >= 8 and is_secret_name(name))
        self._learn((name, text) for name, value in variables for text in credentials_in(name, value))
        self._from_environment = {value.text for value in self._values}

    def _learn(self, values: Iterable[tuple[str, str]]) -> None:
        self.add_values((name, text) for name, text in values if name not in self._visible)

    def add_values(self, values: Iterable[tuple[str, str]]) -> None:
        """Hide these too. Each is a setting's name, and a credential."""
        known = {value.text: value for value in self._values}
        for name, text in values:
            if text not in known and len(known) < _MAX_VALUES:
                known[text] = _value(name, text)
        self._values = sorted(known.values(), key=lambda value: -len(value.text))

    def values_from_files(self) -> list[tuple[str, str]]:
        """What another redactor could not learn again, once the secret files have changed."""
        return [(value.name, value.text) for value in self._values if value.text not in self._from_environment]

    def refresh(self, *, at_once: bool = False) -> None:
        """Take in new and changed secret files."""
        started = time.monotonic()
        if started < self._next_look and not at_once:
            return
        for path in self._search.candidates():
            with suppress(OSError):
                status = os.stat(path)
                stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
                if self._stamps.get(path) != stamp and os.path.isfile(path) and is_secret(path, self._patterns):
                    with open(path, "rb") as file:
                        data = file.read(_MAX_FILE_BYTES)
                    self._learn(_credentials_in_file(data, os.path.basename(path)))
                self._stamps[path] = stamp
        self._next_look = started + min((time.monotonic() - started) * _REST_FACTOR, 1)

    def hide(self, text: str) -> str:
        # A result holds the same long text twice, for the model and under a key, so the last one is remembered.
        last = self._last
        if last[0] is self._values and last[1] == text:
            return last[2]
        values = self._values
        hidden = mask_tokens(self._hide_values(text) if values and len(text) > 5 else text, MASK_START + "{}]")
        if 1000 < len(text) < 200_000:
            self._last = (values, text, hidden)
        return hidden

    def names_in(self, text: str) -> list[str]:
        """The names of the known values that a text holds in any form, once each."""
        return list(dict.fromkeys(value.name for value in self._values if any(form in text for form in value.forms)))

    def _hide_values(self, text: str) -> str:
        # Wrapping, indentation and colours can all come between a value's characters.
        squeezed = "".join((re.sub(_COLOUR, "", text) if "\x1b" in text else text).split())
        for value in self._values:
            mask = f"{MASK_START}{value.name}]"
            for form in filter(squeezed.__contains__, value.forms):
                if form == value.text and self._is_common(form):
                    # It is still a secret where it stands as one: after its name, or in an address.
                    name, word = re.escape(value.name), re.escape(form)
                    text = re.sub(rf"""({name}["']?\s?[=:]\s?["']?|://[^\s/:@]{{0,99}}:){word}\b""", rf"\1{mask}", text)
                    continue
                text = _without(form, text, mask, is_word=form == value.text and len(form) < 10)
            if any(map(text.__contains__, value.pieces)):
                text = _without_parts(value, text, mask)
        return text

    def _is_common(self, value: str) -> bool:
        """Whether a value is a plain word of the project's own, as when a development password is the app's name."""
        if not value.replace("-", "").replace("_", "").isalpha() or looks_random(value):
            return False
        if value not in self._common:
            self._common[value] = self._search.is_common(value, self._project.env)
        return self._common[value]

    def hide_json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.hide(value)
        if isinstance(value, dict):
            return {key: self.hide_json(item) for key, item in value.items()}
        return [self.hide_json(item) for item in value] if isinstance(value, list | tuple) else value

    def values_in(self, text: str) -> Iterator[str]:
        """The stretches of a text that the agent would not be shown."""
        shown = set(self.hide(text).split())
        return (word for word in text.split() if word not in shown)


def _without(form: str, text: str, mask: str, *, is_word: bool) -> str:
    if "\x1b" in text:
        return _without_spaced_out(form, text if is_word else text.replace(form, mask), mask)
    if is_word:
        # A short value is often part of a longer word, or of two.
        return re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", lambda _: mask, text)
    text = text.replace(form, mask)
    return _without_spaced_out(form, text, mask) if form in "".join(text.split()) else text


def _without_spaced_out(form: str, text: str, mask: str) -> str:
    return re.sub(rf"(?:\s|{_COLOUR})*+".join(map(re.escape, form)), lambda _: mask, text)


def _without_parts(value: _Value, text: str, mask: str) -> str:
    """Hide each long part of a value, as `cut`, `head -c` or our own limit on output leave one."""
    for number, piece in enumerate(value.pieces):
        head, tail = value.text[: number * _PIECE], value.text[number * _PIECE :]
        kept, done, at = [], 0, text.find(piece)
        while at >= 0:
            first = at - _shared(head[::-1], text[max(at - len(head), done) : at][::-1])
            last = at + _shared(tail, text[at : at + len(tail)])
            if last - first >= 2 * _PIECE and looks_random(text[first:last]):
                kept += [text[done:first], mask]
                done = last
            at = text.find(piece, max(done, at + 1))
        text = "".join([*kept, text[done:]])
    return text


def _shared(one: str, other: str) -> int:
    """How many characters two texts start with alike."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
