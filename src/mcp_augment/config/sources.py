"""Reads config files as text."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from mcp_augment.config.reader import STRAY_BYTE
from mcp_augment.core import HOOK_COMMAND, ConfigError, Project, decode_text, describe

CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_MAX_BYTES = 2_000_000
_CLAUDE_KEYS = ("hooks", "env", "disableAllHooks")

Sources = dict[str, str]
"""The text of each file, by the name under which it is shown."""


def read_text(path: str, name: str) -> str | None:
    """A file's text, with plain newlines; None if there is no file. Raises ConfigError.

    A byte that is not UTF-8 is kept as a surrogate, so that it does no harm in a comment and survives an edit.
    """
    if not os.path.lexists(path):
        return None
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MAX_BYTES:
            raise ConfigError(f"{name}: not an ordinary file of at most 2 MB; replace it with one")
        text = decode_text(Path(path).read_bytes(), "surrogateescape")
    except OSError as error:
        raise ConfigError(f"{name}: {describe(error)}; make it readable") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{name}: not valid {error.encoding}, as its first bytes claim; save it as UTF-8") from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def user_claude_settings(project: Project) -> str:
    return os.path.join(project.env.get("CLAUDE_CONFIG_DIR") or os.path.join(project.home, ".claude"), "settings.json")


@lru_cache(maxsize=64)
def claude_hooks_only(text: str) -> str | None:
    """The part of Claude Code's settings that counts here, since the rest changes all day. Bad JSON is kept whole."""
    try:
        kept = {key: value for key, value in json.loads(text.strip() or "{}").items() if key in _CLAUDE_KEYS}
    except (ValueError, AttributeError, RecursionError):
        return text
    if HOOK_COMMAND in text:
        kept = _without_our_hook(kept) or {}
    return json.dumps(kept, indent=2, ensure_ascii=False) + "\n" if kept else None


def _without_our_hook(value: Any) -> Any:
    """Take out our own native hook, which must not run as one of the user's, and any group that is then empty."""
    if isinstance(value, list) and value:
        return [item for item in map(_without_our_hook, value) if item is not None] or None
    if not isinstance(value, dict) or not value:
        return value
    kept = {key: each for key, item in value.items() if (each := _without_our_hook(item)) is not None}
    is_emptied_group = "matcher" in value and "hooks" not in kept
    return None if is_emptied_group or HOOK_COMMAND in str(value.get("command")) else kept or None


def read_sources(project: Project, paths: Sequence[str]) -> Sources:
    """The files that exist."""
    sources = {}
    for path in paths:
        name = project.show(path)
        text = read_text(path, name)
        if text is not None and path.endswith(".json"):
            text = claude_hooks_only(text)
        if text is not None:
            sources[name] = text
    return sources


def as_stored(sources: Sources, stored: Sources) -> Sources:
    """The same files, with the stored text for each whose bytes have not changed since that was stored.

    Earlier versions stored a file that is not UTF-8 as if it were Windows-1252, so the two texts can differ.
    """
    same = {}
    for name in sources.keys() & stored.keys():
        with suppress(UnicodeError):
            as_windows_1252 = sources[name].encode(errors="surrogateescape").decode("cp1252", "replace")
            if as_windows_1252 == stored[name] and re.search(STRAY_BYTE, sources[name]):
                same[name] = stored[name]
    return sources | same
