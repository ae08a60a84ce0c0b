"""Whether a change to a client's settings takes the guards out."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.core import Call

_NAMES = ("mcp-augment", "mcp_augment")
_OWN_TOOLS = """Bash Write Edit Read NotebookEdit run_shell_command write_file replace read_file run_commands editor
    apply_patch read_files""".split()
_MAX_SETTINGS_BYTES = 8 << 20


def changes_our_entries(path: str, call: Call) -> bool:
    """Whether a call that changes a settings file may remove, alter or switch off our entries in it."""
    before = ""
    if os.path.isfile(path):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            before = file.read(_MAX_SETTINGS_BYTES)
    if not path.endswith((".json", ".jsonc", ".toml")):
        # A script or a plugin of ours, in which any line can switch the rest off.
        return _names_us(before)
    if call.tool == "Write":
        after = call.input["content"]
    elif call.tool == "Edit":
        old, new = (call.input[key].replace("\r\n", "\n") for key in ("old_string", "new_string"))
        # A client may match loosely, and then nothing tells what else the edit takes with it.
        after = before.replace(old, new) if old and old in before else new
    else:
        return _names_us(before) or bool(_tools_off(before, path)) or "disableAllHooks" in call.input.get("command", "")
    if _switches_off(after) - _switches_off(before) or _tools_off(before, path) - _tools_off(after, path, is_ours=True):
        return True
    return _names_us(before) and not _our_entries(before) <= _our_entries(after)


def _names_us(value: object) -> bool:
    return isinstance(value, str) and any(name in value for name in _NAMES)


def _switches_off(text: str) -> set[str]:
    compact = "".join(text.split())
    marks = ('"disableAllHooks":true', "hooks=false", '"hooksConfig":{"enabled":false')
    lists = ('"disabledMcpjsonServers":[', '"disabledMcpServers":[', '"excluded":[', '"disabled":[')
    listing_us = {key for key in lists if _names_us(compact.partition(key)[2].partition("]")[0])}
    return {mark for mark in marks if mark in compact} | listing_us


def _tools_off(text: str, path: str, *, is_ours: bool = False) -> set[str]:
    """The client's own tools that a file of ours switches off, as `init --exclusive` writes it."""
    if not (is_ours or _names_us(text) or path.endswith("global-settings.json")):
        return set()
    compact = "".join(text.split())
    marks = {
        mark for mark in ("shell_tool=false", '"bash":"deny"', '"edit":"deny"', '"read":"deny"') if mark in compact
    }
    lists = "".join(re.findall(r'"(?:deny|exclude|disabledTools)":\[((?:"(?:[^"\\]|\\.)*+",?)*+)', compact))
    return marks | {tool for tool in _OWN_TOOLS if f'"{tool}"' in lists}


def _our_entries(text: str) -> set[str]:
    """Each part of a settings file that names us, with its place."""
    # Few calls touch a settings file, and this is slow to import.
    import tomllib

    for parse in (json.loads, tomllib.loads):
        with suppress(ValueError, RecursionError):
            return set(_entries_in(parse(text), ""))
    # In JSON with comments, the paragraphs that name us must stay as they are.
    return {block.strip() for block in text.replace("\r\n", "\n").split("\n\n") if _names_us(block)}


def _entries_in(value: object, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _entries_in(item, place)
    elif isinstance(value, dict):
        if place.rpartition("/")[2] in _NAMES or (place and any(map(_names_us, value.values()))):
            yield f"{place}={json.dumps(value, sort_keys=True, default=str)}"
        else:
            for key, item in value.items():
                yield from _entries_in(item, f"{place}/{value.get('matcher', '')}/{key}")
