"""Reads JSON that may have comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0], text)


def without_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that every other character keeps its offset."""
    return _blank(_COMMENTS, text)


def as_plain_json(text: str) -> str:
    """The text with spaces in place of its comments and trailing commas."""
    return _blank(_TRAILING_COMMAS, without_comments(text))


def loads(text: str) -> Any:
    """The data. A file with nothing but comments is an empty object. Raises ValueError, naming the line."""
    plain = as_plain_json(text)
    return json.loads(plain) if plain.strip() else {}
