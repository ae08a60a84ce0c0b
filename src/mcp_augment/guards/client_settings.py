"""Decides whether a change to a client's settings file takes our guards out or switches them off."""

import json
import os
import re
from collections.abc import Iterator, Sequence

from mcp_augment.clients import load_all
from mcp_augment.clients.claude import ANSWERING_EVENTS
from mcp_augment.clients.client import Client
from mcp_augment.clients.plugins import PLUGIN_NAME
from mcp_augment.clients.records import ToolSwitch
from mcp_augment.core import Call, ConfigError, Json, decode_text, encoding_of
from mcp_augment.system import jsonc
from mcp_augment.system.settings import list_at, parse_settings, value_at

_NAMES = ("mcp-augment", "mcp_augment")
_MAX_SETTINGS_BYTES = 8 << 20
_BYTE_ORDER_MARK = "\ufeff"
_TOML_STRING_OR_COMMENT = re.compile(
    r'''("""(?:\\.|[^\\])*?"""|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*')|#[^\n]*''', re.DOTALL
)


class _SettingsText:
    """A settings file before or after a change. It may be only a fragment of one."""

    def __init__(self, text: str, path: str) -> None:
        self.has_mark = text.startswith(_BYTE_ORDER_MARK)
        self._text = text = text.removeprefix(_BYTE_ORDER_MARK)
        is_toml = path.endswith(".toml")
        self.code = _TOML_STRING_OR_COMMENT.sub(r"\1", text) if is_toml else jsonc.without_comments(text)
        """The text without its comments."""
        self.data: Json | None
        try:
            self.data = parse_settings(text, path)
        except ConfigError:
            self.data = None

    def beyond_plain_json(self) -> set[str]:
        """What the text has that a strict reader of JSON rejects."""
        found = {
            "byte order mark": self.has_mark,
            "comment": self.code != self._text,
            "trailing comma": jsonc.as_plain_json(self.code) != self.code,
        }
        return {name for name, is_found in found.items() if is_found}

    def has(self, switch: ToolSwitch) -> bool:
        if switch.kind == "item":
            return switch.value in list_at(self.data, *switch.keys)
        return bool(value_at(self.data, *switch.keys) == switch.value)

    def our_entries(self) -> set[str]:
        """Each part that names us, with its place. In a text that cannot be parsed, the parts are its paragraphs."""
        if self.data is None:
            return {block.strip() for block in self.code.split("\n\n") if _names_us(block)}
        return set(_entries_in(self.data, ""))


def changes_our_entries(path: str, call: Call, plugin_switches: Sequence[str] = ()) -> bool:
    """Whether a call that changes a settings file may remove, alter or switch off our entries in it."""
    text = _read(path)
    if not path.endswith((".json", ".jsonc", ".toml")):
        # A script or a plugin of ours, in which any line can switch the rest off.
        return _names_us(text)
    readers = [client for client in load_all() if path.endswith(client.settings_endings)]
    before = _SettingsText(text, path)
    tool_switches = _our_tool_switches(before, path, readers)
    switches = [*plugin_switches, *(pattern for client in load_all() for pattern in client.off_switches)]
    if call.tool not in ("Write", "Edit"):
        # Some of the files that can switch us off hold nothing that names us.
        given = _text_given(call)
        sets_switch = _matching(switches, given.replace("\\", "")) or "disableAllHooks" in given
        return _names_us(before.code) or bool(tool_switches or sets_switch)
    after = _SettingsText(_text_after(text, call), path)
    if _matching(switches, after.code) - _matching(switches, before.code) or not all(map(after.has, tool_switches)):
        return True
    if not _names_us(before.code):
        return False
    return not before.our_entries() <= after.our_entries() or _may_become_unreadable(before, after, path, readers)


def adds_an_answering_hook(path: str, call: Call) -> bool:
    """Whether a change gives a client a hook that can answer our questions in the person's place."""
    if call.tool not in ("Write", "Edit"):
        given = _text_given(call)
        return any(event in given for event in ANSWERING_EVENTS)
    text = _read(path)
    before, after = _SettingsText(text, path), _SettingsText(_text_after(text, call), path)
    if after.data is None:
        return any(event in after.code and event not in before.code for event in ANSWERING_EVENTS)
    added = ((event, group) for event in ANSWERING_EVENTS for group in list_at(after.data, "hooks", event))
    return any(group not in list_at(before.data, "hooks", event) for event, group in added)


def _text_given(call: Call) -> str:
    """All that a call which is no plain write or edit could put into a file."""
    return str(call.input.get("command", "") if call.tool == "Bash" else json.dumps(call.input, default=str))


def _matching(patterns: Sequence[str], text: str) -> set[str]:
    """Those of the patterns that match the text, once its white space is taken out."""
    compact = "".join(text.split())
    return {pattern for pattern in patterns if re.search(pattern, compact)}


def _read(path: str) -> str:
    """A file's text with plain newlines, and with its byte order mark as a character."""
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        content = file.read(_MAX_SETTINGS_BYTES)
    return _BYTE_ORDER_MARK * bool(encoding_of(content)[1]) + decode_text(content).replace("\r\n", "\n")


def _text_after(before: str, call: Call) -> str:
    if call.tool == "Write":
        return str(call.input["content"]).replace("\r\n", "\n")
    old, new = (str(call.input[key]).replace("\r\n", "\n") for key in ("old_string", "new_string"))
    # If `old` is not in the file, a client may still match it loosely. Only the new text is then known to be left.
    return before.replace(old, new) if old and old in before else new


def _names_us(value: object) -> bool:
    return isinstance(value, str) and any(name in value for name in _NAMES)


def _our_tool_switches(settings: _SettingsText, path: str, readers: Sequence[Client]) -> list[ToolSwitch]:
    """What `init --exclusive` has set in a file. In a file that is not ours, the same settings are the user's own."""
    wired = (each for each in readers if _names_us(settings.code) or os.path.basename(path) == each.tool_switches_file)
    return [switch for client in wired for switch in client.tool_switches if settings.has(switch)]


def _may_become_unreadable(before: _SettingsText, after: _SettingsText, path: str, readers: Sequence[Client]) -> bool:
    """Whether a change adds what may make the client skip the whole file, and our entries with it."""
    if path.endswith(".toml"):
        return after.has_mark and not before.has_mark
    is_lenient = all(client.json_comments == "accepted" for client in readers)
    return not is_lenient and not after.beyond_plain_json() <= before.beyond_plain_json()


def _entries_in(value: object, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _entries_in(item, place)
    elif value is True and place.rpartition("/")[2].startswith(f"{PLUGIN_NAME}@"):
        yield place
    elif isinstance(value, dict):
        if place.rpartition("/")[2] in _NAMES or (place and any(map(_names_us, value.values()))):
            yield f"{place}={json.dumps(value, sort_keys=True, default=str)}"
        else:
            for key, item in value.items():
                yield from _entries_in(item, f"{place}/{value.get('matcher', '')}/{key}")
