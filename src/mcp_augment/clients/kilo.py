"""Kilo CLI, a fork of OpenCode with folders of its own."""

from functools import partial

from mcp_augment.clients import opencode, wiring
from mcp_augment.clients.records import SettingsEntry, Setup


def _entries(setup: Setup) -> list[SettingsEntry]:
    server, *others = opencode.entries("kilo", setup, prefers_root=False)
    if setup.url:
        # 7.7.7 rejects a project's file that names a variable, so the token itself goes into the user's own file.
        path = f"{opencode.user_folder('kilo', setup.project)}/kilo.json"
        server = server._replace(path=path, value=server.value | wiring.bearer(setup.token))
    return [server, *others]


CLIENT = opencode.CLIENT._replace(
    name="kilo",
    title="Kilo CLI",
    tested_version="7.7.7",
    programs=("kilo", "kilocode"),
    folders=(".kilo/kilo.json", ".kilo/kilo.jsonc", ".config/kilo"),
    settings_endings=("kilo.json", "kilo.jsonc", "plugins/mcp-augment.js"),
    settings_folders=(".kilo",),
    entries=_entries,
    check_trust=partial(opencode.check_trust, "KILO"),
    read_rules=partial(opencode.read_rules, ("opencode", "kilo")),
    work_folders=(".local/share/kilo/plans",),
)
