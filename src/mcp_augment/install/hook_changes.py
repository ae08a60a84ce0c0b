"""Adds or removes a hook in the project's file, keeping the rest as it was, and puts that change in force.

The edit is made to the file and to the trusted copy separately. So a yes to one hook never also trusts whatever else
has been written to the file, or to a script, since.
"""

import difflib
import io
import json
import os
import re
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mcp_augment.config import trust
from mcp_augment.config.layers import pin_key
from mcp_augment.config.policy import Policy
from mcp_augment.config.reader import hide_stray_bytes, restore_stray_bytes
from mcp_augment.config.scripts import pin_scripts
from mcp_augment.config.sources import CLAUDE_SETTINGS, claude_hooks_only, read_text
from mcp_augment.core import ConfigError, Json, Project, one_line
from mcp_augment.install.scope import layers_of
from mcp_augment.install.settings_file import encode_like
from mcp_augment.system.replacing import hold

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
            kinds = ", ".join(_SUBJECT_KEYS)
            raise ConfigError(f"there is no hook type '{one_line(self.kind, 40)}'; use one of: {kinds}")
        return {"type": self.kind, _SUBJECT_KEYS[self.kind]: self.subject, **self.extra}


class HookChange(NamedTuple):
    path: str
    before: str
    after: str
    trusted_before: trust.ProposedConfig
    trusted_after: trust.ProposedConfig


def plan(project: Project, policy: Policy, edit: HookEdit, *, in_claude: bool) -> HookChange:
    """Work a change out, and write nothing. Raises ConfigError."""
    path = os.path.join(project.root, CLAUDE_SETTINGS[0]) if in_claude else project.config_file()
    name, trusted = project.show(path), trust.in_force(project)
    before = read_text(path, name) or ""
    after = edited(before, name, edit)
    reaches_us = not in_claude or policy.settings.import_claude_hooks
    if trusted is None or (reaches_us and policy.trust == "untrusted"):
        advice = "run `mcp-augment trust` first"
        raise ConfigError(f"the project's config is not trusted, so it cannot be changed this way; {advice}")
    new_trusted = _edit_trusted(project, trusted, name, edit, before, after) if reaches_us else trusted
    if edit.action == "remove" and after == before and new_trusted == trusted:
        subject = one_line(edit.subject, 80)
        raise ConfigError(f"{name} has no such hook ({subject}); list the hooks to see their exact text")
    return HookChange(path, before, after, trusted, new_trusted)


def _edit_trusted(
    project: Project, trusted: trust.ProposedConfig, name: str, edit: HookEdit, before: str, after: str
) -> trust.ProposedConfig:
    old = trusted.sources.get(name, "")
    new = after if old == before else edited(old, name, edit)
    if new == old:
        return trusted
    text = claude_hooks_only(new) if name.endswith(".json") else new
    sources = {key: value for key, value in (trusted.sources | {name: text}).items() if value is not None}
    entries = {pin_key(entry): entry for layer in layers_of(sources) for entry in layer.commands()}
    pins = {
        key: trusted.pins[key] if key in trusted.pins else pin_scripts(entry, project) for key, entry in entries.items()
    }
    return trust.ProposedConfig(sources, pins)


def apply(project: Project, change: HookChange) -> None:
    """Raises ConfigError if the file or the trusted copy has changed since the plan, and OSError."""
    name = project.show(change.path)
    os.makedirs(os.path.dirname(change.path), exist_ok=True)
    with hold(change.path, name) as file:
        if (read_text(change.path, name) or "") != change.before or trust.in_force(project) != change.trusted_before:
            raise ConfigError(f"{name} or its trusted copy changed meanwhile, so nothing was done; try again")
        if change.after != change.before:
            file.replace(encode_like(file.read() if file.status else b"", change.after))
        if change.trusted_after != change.trusted_before:
            trust.store(project, change.trusted_after)


def subject_of(entry: Json) -> str:
    return str(entry.get("command") or entry.get("url") or entry.get("prompt") or "")


def edited(text: str, name: str, edit: HookEdit) -> str:
    """The file's new text; the same text if there is nothing to do. Raises ConfigError."""
    try:
        if name.endswith(".json"):
            return _edit_json(text, edit)
        return restore_stray_bytes(_edit_yaml(hide_stray_bytes(text), edit))
    except (ValueError, TypeError, AttributeError, YAMLError) as error:
        cause = one_line(str(error), 120)
        raise ConfigError(f"{name} cannot be edited ({cause}), and was left alone; correct it first") from error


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
    matcher = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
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
