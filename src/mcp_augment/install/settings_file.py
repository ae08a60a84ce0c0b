"""A client's settings file: JSON, JSON with comments, or TOML."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from mcp_augment.core import Json
from mcp_augment.core.errors import CallError, ConfigError, describe
from mcp_augment.core.text import one_line
from mcp_augment.install import json_edits, toml_edits
from mcp_augment.tools.operations.encoding import Encoding, detect

ABSENT: Any = object()
# With a comment or a trailing comma in a file, these clients run none of its hooks.
STRICT_JSON = ("claude", "codex")


def canonical(value: object) -> str:
    """A form in which to compare values. Python itself takes `true` for 1."""
    return "" if value is ABSENT else json.dumps(value, sort_keys=True, default=str)


def read_bytes(path: str, name: str) -> bytes | None:
    """None if there is no file. Raises ConfigError."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ConfigError(f"{name}: not an ordinary file, and was left alone; move it away")
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{name}: {describe(error)}, so it was left alone; make it a readable file") from error


def read_settings(path: str, name: str = "") -> Json:
    """A file's data, which is empty if there is no file. Raises ConfigError, calling the file `name`."""
    return SettingsFile(read_bytes(path, name or path) or b"", name or path).data


def read_strictly(path: str) -> Json:
    """The same for a client that takes only plain JSON."""
    data = read_settings(path)
    if data:
        try:
            json.loads(read_bytes(path, path) or b"")
        except ValueError as error:
            raise ConfigError(
                f"{path}: has a comment or a stray comma, which this client cannot read ({error})"
            ) from error
    return data


def encode_like(old: bytes, text: str) -> bytes:
    """A text with plain newlines, in the encoding and line endings of the file that it replaces."""
    encoding = detect(old) or Encoding()
    return encoding.encode(text.replace("\n", "\r\n" if "\r\n" in encoding.decode(old) else "\n"))


class SettingsFile:
    """A file's text, to be edited. The ending of its name gives the format. Every method raises ConfigError."""

    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        self._format = toml_edits if name.endswith(".toml") else json_edits
        self._encoding = detect(content) or Encoding()
        try:
            self._text = self._encoding.decode(content)
            self.data: Json = self._format.loads(self._text)
        except (ValueError, RecursionError, CallError) as error:
            raise self._fault(f"cannot be parsed ({one_line(str(error), 120)})") from error
        if not isinstance(self.data, dict):
            raise self._fault("is not an object of settings")

    def _fault(self, what: str) -> ConfigError:
        return ConfigError(f"{self._name}: {what}, and was left alone; correct it and run this again")

    def content(self) -> bytes:
        return self._encoding.encode(self._text)

    @property
    def is_blank(self) -> bool:
        """Whether it has neither a setting nor a comment."""
        return "".join(self._text.split()) in ("", "{}")

    def get(self, keys: Sequence[str]) -> Any:
        """The value, or ABSENT."""
        value: Any = self.data
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                raise self._fault(f"has no object at {'.'.join(keys[:depth])}")
            if (value := value.get(key, ABSENT)) is ABSENT:
                break
        return value

    def items(self, keys: Sequence[str]) -> list[Any]:
        value = self.get(keys)
        if value is not ABSENT and not isinstance(value, list):
            raise self._fault(f"has no list at {'.'.join(keys)}")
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

    def remove(self, parent: Sequence[str], key: str | int, keep: Sequence[Sequence[str]] = ()) -> None:
        """Take a member or an item out, and whatever held nothing else, unless its keys are among `keep`."""
        is_last = parent and len(self.get(parent)) == 1 and list(parent) not in map(list, keep)
        if is_last and (self._format is toml_edits or not json_edits.has_comment_beside(self._text, parent)):
            self.remove(parent[:-1], parent[-1], keep)
            return
        del self.get(parent)[key]
        self._edit(lambda: self._format.remove(self._text, parent, key))

    def _edit(self, edit: Callable[[], str]) -> None:
        """The new text is read again, so that a layout that defeats the editor can never change a setting."""
        try:
            text = edit()
            is_right = canonical(self._format.loads(text)) == canonical(self.data)
        except ValueError:
            is_right = False
        if not is_right:
            raise self._fault("has a repeated key or a layout that cannot be edited safely")
        self._text = text
