"""Describes a client's plugin format, and our plugin as it is installed there. Gemini calls a plugin an extension."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mcp_augment.clients.records import TrustReport
from mcp_augment.core import Json, Project

PLUGIN_NAME = "mcp-augment"
HOOKS_FILE = "hooks/hooks.json"
"""Where both formats keep their hooks, so the two plugins cannot share a folder."""
PLUGIN_EVENTS = "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd".split()
"""One plugin serves every policy, so it registers all that a built-in feature, a custom guard or a check can need."""


class InstalledPlugin(NamedTuple):
    folder: str
    """From where the client loads it."""
    needed_paths: Sequence[str]
    """The files and folders by a change to which it would stop loading, other than the client's settings."""
    obstacle: TrustReport | None = None
    """Why the client does not load it in this project."""


class PluginFormat(NamedTuple):
    noun: str
    """The client's word for it."""
    folder: str
    """Where ours lies in the repository."""
    manifest: str
    """The file in that folder that names the plugin and holds its server."""
    find: Callable[[Project], InstalledPlugin | None]
    """Raises ConfigError."""
    reinstall: str
    """How the user gets a sound and current copy."""
    manifest_fields: Json = {}  # noqa: RUF012
    other_files: dict[str, Json] = {}  # noqa: RUF012
    """By their paths in the repository."""
    off_switches: tuple[str, ...] = ()
    """Like `Client.off_switches`, for settings that stop the plugin from loading."""
