"""Gemini CLI's extension format, and where 0.72 records what is installed and enabled."""

import os
import re

from mcp_augment.clients import trust
from mcp_augment.clients.plugins import HOOKS_FILE, PLUGIN_NAME, InstalledPlugin, PluginFormat
from mcp_augment.clients.records import TrustReport
from mcp_augment.core import Json, Project
from mcp_augment.system.settings import list_at, read_settings

_MANIFEST = "gemini-extension.json"
# These fit JSON, and a shell command that sets the same with `jq`.
_OFF_SWITCHES = (
    r"blockGitExtensions\W+true",
    "allowedExtensions",
    r"(hooksConfig|extensions)\W+enabled\W+false",
    rf"disabled\W+{PLUGIN_NAME}",
)
_REINSTALL = f"Run `gemini extensions uninstall {PLUGIN_NAME}`, and install it again."


def settings_files(project: Project) -> tuple[str, str, str]:
    """The user's, the project's and the system's."""
    system = project.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
    home = project.env.get("GEMINI_CLI_HOME") or project.home
    return f"{home}/.gemini/settings.json", f"{project.root}/.gemini/settings.json", system


def _find(project: Project) -> InstalledPlugin | None:
    store = f"{os.path.dirname(settings_files(project)[0])}/extensions"
    if not os.path.isdir(installed := f"{store}/{PLUGIN_NAME}"):
        return None
    origin, switches = (
        read_settings(f"{installed}/.gemini-extension-install.json"),
        f"{store}/extension-enablement.json",
    )
    folder = str(origin.get("source")) if origin.get("type") == "link" else installed
    loaded = [f"{folder}/{_MANIFEST}", f"{folder}/{HOOKS_FILE}"]
    obstacle = _barred_by_settings(project, origin)
    if not _is_enabled(read_settings(switches), project.env.get("GEMINI_PROJECT_DIR") or project.root):
        obstacle = trust.switched_off("Our extension is disabled.", f"Run `gemini extensions enable {PLUGIN_NAME}`.")
    elif gone := next((each for each in loaded if not os.path.isfile(each)), ""):
        obstacle = trust.switched_off(f"Our extension does not load, since {project.show(gone)} is gone.", _REINSTALL)
    return InstalledPlugin(folder, [installed, switches, *loaded], obstacle)


def _is_enabled(switches: Json, folder: str) -> bool:
    """The last rule for the folder decides. `!` disables, and a final `*` takes in the folders below."""
    for rule in map(str, reversed(list_at(switches, PLUGIN_NAME, "overrides"))):
        named = rule.removeprefix("!")
        if f"{folder}/" == named or (named.endswith("*") and f"{folder}/".startswith(named[:-1])):
            return not rule.startswith("!")
    return True


def _barred_by_settings(project: Project, origin: Json) -> TrustReport | None:
    files = {path: read_settings(path) for path in settings_files(project)}
    key = "allowedExtensions"
    path, patterns = trust.winning_value(files, "security", key)
    if patterns and isinstance(patterns, list):
        is_barred = not any(_matches(str(pattern), str(origin.get("source"))) for pattern in patterns)
    else:
        key = "blockGitExtensions"
        path, is_set = trust.winning_value(files, "security", key)
        is_barred = bool(is_set) and origin.get("type") in ("git", "github-release")
    text = f"security.{key} in {project.show(path)} keeps our extension from loading." if is_barred else ""
    return trust.switched_off(text, "Change that, or run `mcp-augment init --client gemini`.") if text else None


def _matches(pattern: str, source: str) -> bool:
    try:
        return re.search(pattern, source) is not None
    except re.error:
        return False


# Installing from a git URL takes only a manifest at the top of the repository.
EXTENSION = PluginFormat("extension", ".", _MANIFEST, _find, _REINSTALL, off_switches=_OFF_SWITCHES)
