"""Edits a client's settings file: JSON, JSON with comments, or TOML."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from mcp_augment.core import ConfigError, decode_text, encoding_of
from mcp_augment.install import json_edits, toml_edits
from mcp_augment.system.settings import parse_settings, settings_error

ABSENT: Any = object()


def canonical(value: object) -> str:
    """A form in which to compare values. Python itself takes `true` for 1."""
    return "" if value is ABSENT else json.dumps(value, sort_keys=True, default=str)


def _encode_as(old: bytes, text: str) -> bytes:
    name, mark = encoding_of(old)
    return mark + text.encode(name, "surrogateescape")


def encode_like(old: bytes, text: str) -> bytes:
    """A text with plain newlines, in the encoding and line endings of the file that it replaces."""
    return _encode_as(old, text.replace("\n", "\r\n" if "\r\n" in decode_text(old) else "\n"))


class SettingsFile:
    """A file's text, to be edited. The ending of its name gives the format. Every method raises ConfigError."""

    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._format = toml_edits if name.endswith(".toml") else json_edits
        self._original = content
        self.data = parse_settings(content, name)
        self._text = decode_text(content, "surrogateescape")

    def content(self) -> bytes:
        return _encode_as(self._original, self._text)

    @property
    def is_blank(self) -> bool:
        """Whether it has neither a setting nor a comment."""
        return "".join(self._text.split()) in ("", "{}")

    def get(self, keys: Sequence[str]) -> Any:
        """The value, or ABSENT."""
        value: Any = self.data
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                raise settings_error(self._name, f"has no object at {'.'.join(keys[:depth])}")
            if (value := value.get(key, ABSENT)) is ABSENT:
                break
        return value

    def items(self, keys: Sequence[str]) -> list[Any]:
        value = self.get(keys)
        if value is not ABSENT and not isinstance(value, list):
            raise settings_error(self._name, f"has no list at {'.'.join(keys)}")
        return [] if value is ABSENT else list(value)

    def put(self, keys: Sequence[str], value: object) -> None:
        *parent, key = keys
        if self.get(parent) is ABSENT:
            self.put(parent, {key: value})
            return
        self.get(parent)[key] = json.loads(json.dumps(value))
        self._edit(lambda: self._format.put(self._text, parent, key, value))

    def append(self, keys: Sequence[str], value: object) -> None:
        if self.get(keys) is ABSENT:
            self.put(keys, [value])
            return
        self.get(keys).append(value)
        self._edit(lambda: self._format.append(self._text, keys, value))

    def replace_item(self, keys: Sequence[str], old: object, new: object) -> None:
        """For JSON only."""
        index = [canonical(each) for each in self.items(keys)].index(canonical(old))
        self.get(keys)[index] = new
        self._edit(lambda: json_edits.put(self._text, keys, index, new))

    def remove(self, parent: Sequence[str], key: str | int, keep: Sequence[Sequence[str]] = ()) -> None:
        """Take a member or an item out, and whatever held nothing else, unless its keys are among `keep`."""
        is_last = parent and len(self.get(parent)) == 1 and list(parent) not in map(list, keep)
        if is_last and (self._format is toml_edits or not json_edits.has_comment_beside(self._text, parent)):
            self.remove(parent[:-1], parent[-1], keep)
            return
        del self.get(parent)[key]
        self._edit(lambda: self._format.remove(self._text, parent, key))

    def _edit(self, edit: Callable[[], str]) -> None:
        """Make an edit, and parse the result to confirm that it changed only the setting that was meant."""
        try:
            text = edit()
            is_right = canonical(parse_settings(text, self._name)) == canonical(self.data)
        except (ValueError, ConfigError):
            is_right = False
        if not is_right:
            raise settings_error(self._name, "has a repeated key or a layout that cannot be edited safely")
        self._text = text
