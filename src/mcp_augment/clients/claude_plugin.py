"""Claude Code's plugin format, and where 2.1.358 records what is installed and enabled."""

import os
from collections.abc import Mapping

from mcp_augment.clients import trust
from mcp_augment.clients.plugins import HOOKS_FILE, PLUGIN_NAME, InstalledPlugin, PluginFormat
from mcp_augment.core import FROM_PLUGIN_VARIABLE, Json, Project
from mcp_augment.system.settings import list_at, object_at, read_settings, value_at

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
TOOL_PREFIX = f"mcp__plugin_{PLUGIN_NAME}_{PLUGIN_NAME}__"
_SERVER = f"plugin:{PLUGIN_NAME}:{PLUGIN_NAME}"
_FOLDER, _MANIFEST, _MARKETPLACE = "plugins/claude", ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"
_AUTHOR = {"name": PLUGIN_NAME}
_REINSTALL = (
    f"Run `claude plugin marketplace remove {PLUGIN_NAME}`, add the marketplace again, "
    f"and run `claude plugin install {PLUGIN_NAME}@{PLUGIN_NAME}`."
)


def calls_our_server(payload: Json) -> bool:
    """Whether a tool is from our plugin. Any server can take a name that gives its tools the same prefix."""
    server = object_at(payload, "mcp_server")
    is_ours = (server.get("name"), server.get("source")) == (_SERVER, "plugin")
    return str(payload.get("tool_name")).startswith(TOOL_PREFIX) and (is_ours or not server)


def tool_prefix(env: Mapping[str, str]) -> str:
    """How Claude Code starts the names of the tools of a server that it gave this environment."""
    return TOOL_PREFIX if env.get(FROM_PLUGIN_VARIABLE) == "claude" else f"mcp__{PLUGIN_NAME}__"


def _find(project: Project) -> InstalledPlugin | None:
    home = project.env.get("CLAUDE_CONFIG_DIR") or f"{project.home}/.claude"
    store = project.env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{home}/plugins"
    plugins = object_at(read_settings(f"{store}/installed_plugins.json"), "plugins")
    # A team may list the plugin in a marketplace of its own.
    found = [
        _installed(project, home, store, plugin_id, record)
        for plugin_id in plugins
        if plugin_id.startswith(f"{PLUGIN_NAME}@")
        for record in list_at(plugins, plugin_id)
        if isinstance(record, dict)
    ]
    return min(filter(None, found), key=lambda plugin: bool(plugin.obstacle), default=None)


def _installed(project: Project, home: str, store: str, plugin_id: str, record: Json) -> InstalledPlugin | None:
    started_in = project.env.get("CLAUDE_PROJECT_DIR") or project.root
    settings = (
        f"{home}/settings.json",
        f"{started_in}/.claude/settings.json",
        *(f"{folder}/.claude/settings.local.json" for folder in (project.root, started_in)),
        *(f"{folder}/managed-settings.json" for folder in MANAGED_FOLDERS),
    )
    path, is_on = trust.winning_value({each: read_settings(each) for each in settings}, "enabledPlugins", plugin_id)
    if is_on is None and record.get("projectPath"):
        return None
    marketplace = object_at(read_settings(f"{store}/known_marketplaces.json"), plugin_id.partition("@")[2])
    location, folder = str(marketplace.get("installLocation")), str(record.get("installPath"))
    # A marketplace that was added by its path is used in place, and the installed copy is not.
    if value_at(marketplace, "source", "source") == "directory":
        source = value_at(record, "entryDeclarations", "relativeSource") or _FOLDER
        folder = os.path.normpath(os.path.join(location, str(source)))
    loaded = [f"{location}/{_MARKETPLACE}", f"{folder}/{_MANIFEST}", f"{folder}/{HOOKS_FILE}"]
    plugin = InstalledPlugin(folder, [*loaded, f"{store}/installed_plugins.json", f"{store}/known_marketplaces.json"])
    if not is_on:
        text = f"Our plugin is disabled{f' in {project.show(path)}' if path else ''}."
        return plugin._replace(obstacle=trust.switched_off(text, f"Run `claude plugin enable {plugin_id}`."))
    if gone := next((each for each in loaded if not os.path.isfile(each)), ""):
        text = f"Our plugin does not load, since {project.show(gone)} is gone."
        return plugin._replace(obstacle=trust.switched_off(text, _REINSTALL))
    return plugin


PLUGIN = PluginFormat(
    "plugin",
    _FOLDER,
    _MANIFEST,
    _find,
    _REINSTALL,
    manifest_fields={"author": _AUTHOR, "license": "MIT"},
    other_files={
        _MARKETPLACE: {
            "name": PLUGIN_NAME,
            "description": "Safety hooks for AI coding tools",
            "owner": _AUTHOR,
            "plugins": [{"name": PLUGIN_NAME, "source": f"./{_FOLDER}", "category": "security"}],
        }
    },
    # A shell command may set this with `jq`, so any text may lie between the name and the value.
    off_switches=(rf"{PLUGIN_NAME}@[\w.-]+\W+(false|null)",),
)
