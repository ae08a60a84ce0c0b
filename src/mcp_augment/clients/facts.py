"""Reads the fields of a `Client` that are data from NAME.toml in this folder."""

import json
import re
import tomllib
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from mcp_augment.clients.client import Client
from mcp_augment.core import Json


def load(name: str) -> Json:
    """Raises on an unknown key or a wrong type. A file's `shell_event` is a payload with `{command}` and `{folder}`."""
    facts = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
    if "shell_event" in facts:
        facts["shell_event"] = partial(_filled_in, facts["shell_event"])
    return {"name": name} | {field: _validator(field).validate_python(value) for field, value in facts.items()}


@cache
def _validator(field: str) -> TypeAdapter[Any]:
    return TypeAdapter(Client.__annotations__[field])


def _filled_in(payload: Json, command: str, folder: str) -> Any:
    values = {"command": command, "folder": folder}
    return json.loads(re.sub(r'"{(command|folder)}"', lambda match: json.dumps(values[match[1]]), json.dumps(payload)))
