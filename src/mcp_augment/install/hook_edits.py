"""Adds a hook to a config file or removes one, keeping the rest of the file as it was."""

import difflib
import io
import json
import re
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mcp_augment.config.reader import hide_stray_bytes, restore_stray_bytes
from mcp_augment.core import ConfigError, Json, one_line

MATCH_ALL = ("", "*", ".*")
_SUBJECT_KEYS = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt"}


class HookEdit(NamedTuple):
    action: str
    """`add` or `remove`."""
    event: str
    """For `remove`, empty means any."""
    subject: str
    """The command, the URL or the prompt."""
    matcher: str | None = None
    kind: str = "command"
    extra: Json = {}  # noqa: RUF012

    def entry(self) -> Json:
        if self.kind not in _SUBJECT_KEYS:
            raise ConfigError(
                f"there is no hook type '{one_line(self.kind, 40)}'; use one of: {', '.join(_SUBJECT_KEYS)}"
            )
        return {"type": self.kind, _SUBJECT_KEYS[self.kind]: self.subject, **self.extra}


def subject_of(entry: Json) -> str:
    return str(entry.get("command") or entry.get("url") or entry.get("prompt") or "")


def edited(text: str, name: str, edit: HookEdit) -> str:
    """The file's new text; the same text if there is nothing to do. Raises ConfigError."""
    try:
        if name.endswith(".json"):
            return _edit_json(text, edit)
        return restore_stray_bytes(_edit_yaml(hide_stray_bytes(text), edit))
    except (ValueError, TypeError, AttributeError, YAMLError) as error:
        raise ConfigError(
            f"{name} cannot be edited ({one_line(str(error), 120)}), and was left alone; correct it first"
        ) from error


def _edit_json(text: str, edit: HookEdit) -> str:
    document = json.loads(text.strip() or "{}")
    indent = re.search(r"(?m)^[ \t]+", text)
    if not _apply(document, edit):
        return text
    return json.dumps(document, indent=indent.group() if indent else 2, ensure_ascii=False) + "\n"


def _edit_yaml(text: str, edit: HookEdit) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    yaml.explicit_start = re.search(r"(?m)^---", text) is not None
    nested = re.search(r"(?m)^( *)\w.*:[ ]*(?:#.*)?\n(?: *(?:#.*)?\n)*\1( +)\w", text)
    listed = re.search(r"(?m)^( *)\w.*:[ ]*(?:#.*)?\n(?: *(?:#.*)?\n)*\1( *)- ", text)
    dash_offset = len(listed[2]) if listed else 2
    yaml.indent(mapping=len(nested[2]) if nested else 2, sequence=dash_offset + 2, offset=dash_offset)
    document = yaml.load(text) or {}
    if not _apply(document, edit):
        return text
    output = io.StringIO()
    yaml.dump(document, output)
    return _with_comments_of(text, output.getvalue() if document else "")


def _with_comments_of(old: str, new: str) -> str:
    """Put back comment lines that went with a removed entry, since they are usually about what follows it."""
    old_lines, new_lines = old.splitlines(), new.splitlines()
    lines: list[str] = []
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, old_lines, new_lines, False
    ).get_opcodes():
        lost = [line for line in old_lines[old_start:old_end] if tag != "equal" and line.lstrip().startswith("#")]
        lines += [line for line in lost if line.strip() not in new] + new_lines[new_start:new_end]
    return "".join(line + "\n" for line in lines)


def _listed(parent: Any, key: str) -> Any:
    """The list under a key. The config takes one item on its own for a list of one."""
    if not isinstance(parent.get(key), list):
        parent[key] = [parent[key]] if parent.get(key) else []
    return parent[key]


def _same_matcher(group: Json, matcher: str | None) -> bool:
    theirs = group.get("matcher") or ""
    return bool(theirs == matcher or (theirs in MATCH_ALL and (matcher or "") in MATCH_ALL))


def _apply(document: Any, edit: HookEdit) -> bool:
    """Make the edit in a parsed file, and say whether anything changed."""
    return (_add if edit.action == "add" else _remove)(document, document.get("hooks") or {}, edit)


def _add(document: Any, events: Any, edit: HookEdit) -> bool:
    entry, groups = edit.entry(), _listed(events, edit.event)
    alike = (hook for group in groups if _same_matcher(group, edit.matcher) for hook in _listed(group, "hooks"))
    if edit.subject in map(subject_of, alike):
        return False
    groups.append(({"matcher": edit.matcher} if edit.matcher else {}) | {"hooks": [entry]})
    document["hooks"] = events
    return True


def _remove(document: Any, events: Any, edit: HookEdit) -> bool:
    changed = False
    for event in [name for name in events if edit.event in ("", name) and events[name]]:
        groups = _listed(events, event)
        for group in [g for g in groups if edit.matcher is None or _same_matcher(g, edit.matcher)]:
            for entry in [each for each in _listed(group, "hooks") if subject_of(each) == edit.subject]:
                group["hooks"].remove(entry)
                changed = True
                if not group["hooks"]:
                    groups.remove(group)
        if not groups:
            del events[event]
    if changed and not events:
        del document["hooks"]
    return changed
