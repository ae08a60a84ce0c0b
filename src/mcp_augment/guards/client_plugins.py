"""What `self.protect` must keep, so that a client goes on loading our plugin."""

from contextlib import suppress
from typing import NamedTuple

from mcp_augment.clients import load_all
from mcp_augment.core import ConfigError, Project, real


class PluginNeeds(NamedTuple):
    paths: list[str]
    """With symlinks followed."""
    off_switches: list[str]
    """Patterns for the settings that would stop it from loading."""


def plugin_needs(project: Project) -> PluginNeeds:
    """For each plugin that is installed, even if it is disabled here, since other projects may rely on it."""
    needs = PluginNeeds([], [])
    for form in (client.plugin for client in load_all() if client.plugin):
        # A damaged record must not stop every write, and the agent may be asked to mend it. `doctor` reports it.
        with suppress(ConfigError):
            if plugin := form.find(project):
                needs.paths.extend(map(real, plugin.needed_paths))
                needs.off_switches.extend(form.off_switches)
    return needs
