"""Adds or removes a hook in the project's file, and puts that change in force.

The edit is made to the file and to the trusted copy separately. So a yes to one hook never also trusts whatever else
has been written to the file, or to a script, since.
"""

import os
from typing import NamedTuple

from mcp_augment.config import trust
from mcp_augment.config.layers import compile_sources, errors_in, pin_key
from mcp_augment.config.policy import Policy
from mcp_augment.config.scripts import pin_scripts
from mcp_augment.config.sources import CLAUDE_SETTINGS, claude_hooks_only, read_text
from mcp_augment.core import ConfigError, Project, one_line
from mcp_augment.guards.registry import GUARDS
from mcp_augment.install.hook_edits import HookEdit, edited
from mcp_augment.install.settings_file import encode_like
from mcp_augment.system.replacing import hold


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
        raise ConfigError(
            "the project's config is not trusted, so it cannot be changed this way; run `mcp-augment trust` first"
        )
    new_trusted = _edit_trusted(project, trusted, name, edit, before, after) if reaches_us else trusted
    if edit.action == "remove" and after == before and new_trusted == trusted:
        raise ConfigError(
            f"{name} has no such hook ({one_line(edit.subject, 80)}); list the hooks to see their exact text"
        )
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
    layers = compile_sources(sources, GUARDS)
    if errors := errors_in(layers):
        raise ConfigError(errors[0])
    entries = {pin_key(entry): entry for layer in layers for entry in layer.commands()}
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
