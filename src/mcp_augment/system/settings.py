"""Reads other programs' settings files (JSON, JSON with comments, or TOML), and looks values up in them."""

import json
import os
import tomllib
from typing import Any

from mcp_augment.core import ConfigError, Json, decode_text, describe, one_line
from mcp_augment.system import jsonc


def read_bytes(path: str, name: str) -> bytes | None:
    """A file's content, or None if there is no file. Raises ConfigError, calling the file `name`."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ConfigError(f"{name}: not an ordinary file, and was left alone; move it away")
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{name}: {describe(error)}, so it was left alone; make it a readable file") from error


def settings_error(name: str, what: str) -> ConfigError:
    return ConfigError(f"{name}: {what}, and was left alone; correct it and run this again")


def parse_settings(content: bytes | str, name: str) -> Json:
    """A file's data. The ending of its name gives the format. Raises ConfigError."""
    try:
        text = content if isinstance(content, str) else decode_text(content, "surrogateescape")
        data = tomllib.loads(text) if name.endswith(".toml") else jsonc.loads(text)
    except (ValueError, RecursionError) as error:
        raise settings_error(name, f"cannot be parsed ({one_line(str(error), 120)})") from error
    if not isinstance(data, dict):
        raise settings_error(name, "is not an object of settings")
    return data


def read_settings(path: str, name: str = "") -> Json:
    """A file's data, which is empty if there is no file. Raises ConfigError, calling the file `name`."""
    return parse_settings(read_bytes(path, name or path) or b"", name or path)


def read_plain_json(path: str) -> Json:
    """Like `read_settings`, for a client that rejects comments and trailing commas."""
    data = read_settings(path)
    try:
        return dict(json.loads(read_bytes(path, path) or b"")) if data else {}
    except ValueError as error:
        raise ConfigError(f"{path}: has a comment or a stray comma, which this client cannot read ({error})") from error


def value_at(data: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def object_at(data: Any, *keys: str) -> Json:
    found = value_at(data, *keys)
    return found if isinstance(found, dict) else {}


def list_at(data: Any, *keys: str) -> list[Any]:
    found = value_at(data, *keys)
    return found if isinstance(found, list) else []
