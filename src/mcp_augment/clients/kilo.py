"""Kilo CLI, a fork of OpenCode with folders of its own."""

from functools import partial

from mcp_augment.clients import opencode

CLIENT = opencode.CLIENT._replace(
    name="kilo",
    title="Kilo CLI",
    tested_version="7.7.7",
    programs=("kilo", "kilocode"),
    folders=(".kilo/kilo.json", ".kilo/kilo.jsonc", ".config/kilo"),
    entries=partial(opencode.entries, "kilo"),
)
