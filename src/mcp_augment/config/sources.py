"""Reads config files, and compiles them through a cache so that a short-lived process needs no YAML parser."""

import codecs
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from mcp_augment import __version__
from mcp_augment.config.policy import GuardSpec
from mcp_augment.core import Json
from mcp_augment.core.errors import ConfigError, StateError, describe
from mcp_augment.core.project import HOOK_COMMAND, Project
from mcp_augment.system.storage import read_record, write_record

CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_MAX_BYTES = 2_000_000
_CLAUDE_KEYS = ("hooks", "env", "disableAllHooks")

Sources = dict[str, str]
"""The text of each file, by the name under which it is shown."""


def read_text(path: str, name: str) -> str | None:
    """A file's text as editors save it, with plain newlines; None if there is no file. Raises ConfigError."""
    if not os.path.lexists(path):
        return None
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MAX_BYTES:
            raise ConfigError(f"{name}: not an ordinary file of at most 2 MB; replace it with one")
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise ConfigError(f"{name}: {describe(error)}; make it readable") from error
    try:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_wide else "utf-8")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def user_claude_settings(project: Project) -> str:
    return os.path.join(project.env.get("CLAUDE_CONFIG_DIR") or os.path.join(project.home, ".claude"), "settings.json")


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
    """Settings less our own native hook, which must not be run as one of the user's, and less what held only that."""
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


def compile_sources(sources: Mapping[str, str], guards: Sequence[GuardSpec], cache_path: str = "") -> dict[str, Json]:
    """Each file's `config`, `errors` and `warnings`."""
    if not sources:
        return {}
    # Timestamps tell a changed checkout from the same version.
    here = os.path.dirname(__file__)
    files = (entry for folder in (here, f"{here}/features") for entry in os.scandir(folder) if entry.is_file())
    compiler = f"{__version__} {max(entry.stat().st_mtime_ns for entry in files)}"
    with suppress(StateError, KeyError):
        cached = read_record(cache_path, 1) if cache_path else None
        is_whole = cached and cached["checksum"] == _checksum(cached["compiled"])
        if cached and is_whole and cached["compiler"] == compiler and cached["sources"] == sources:
            return dict(cached["compiled"])
    from mcp_augment.config.schema import compile_claude_settings, compile_config

    compiled = {
        name: compile_claude_settings(text, name) if name.endswith(".json") else compile_config(text, name, guards)
        for name, text in sources.items()
    }
    if cache_path:
        with suppress(StateError):
            record = {"compiler": compiler, "sources": sources, "compiled": compiled, "checksum": _checksum(compiled)}
            write_record(cache_path, 1, record)
    return compiled


def _checksum(compiled: object) -> int:
    """A cache that is damaged, yet still JSON, could have lost a rule."""
    return zlib.crc32(json.dumps(compiled).encode())


def gather(compiled: Mapping[str, Json], kind: str) -> list[str]:
    """All the files' `errors`, or all their `warnings`."""
    return [line for file in compiled.values() for line in file[kind]]
