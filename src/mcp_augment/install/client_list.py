"""Finds the installed clients, and records the chosen ones in a config."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from mcp_augment import clients
from mcp_augment.config.reader import hide_stray_bytes
from mcp_augment.core import ConfigError
from mcp_augment.install.scope import InstallScope, clients_in, is_installed, layers_of


def installed(scope: InstallScope) -> list[str]:
    project = scope.project
    bases = [project.home] if scope.is_user else [project.home, project.root]
    return [client.name for client in clients.load_all() if is_installed(client, project, bases)]


def starter(scope: InstallScope, names: Sequence[str]) -> str:
    for_project = "This project's mcp-augment policy. An edit takes effect after `mcp-augment trust`."
    about = "Your own mcp-augment policy, for every project." if scope.is_user else for_project
    template = Path(__file__).with_name("starter.yaml.txt").read_text(encoding="utf-8")
    return template.format(about=about, sync=scope.command("sync"), clients=", ".join(names))


def with_clients(text: str, name: str, added: Sequence[str]) -> str:
    """The config with more clients, inserted as text so that the rest keeps its layout. Raises ConfigError."""
    (before,) = layers_of({name: text})
    names = [*clients_in([before]), *added]
    try:
        new = _spliced(text, names, added)
        if layers_of({name: new})[0].config == before.config.replace(clients=tuple(names)):
            return new
    except (yaml.YAMLError, ConfigError):
        pass
    raise ConfigError(f"{name}: its layout cannot be edited safely; write `clients: [{', '.join(names)}]` in it")


def _spliced(text: str, names: Sequence[str], added: Sequence[str]) -> str:
    def listed(words: Sequence[str]) -> str:
        # A config that is written as JSON stays JSON.
        return ", ".join(f'"{word}"' if is_flow else word for word in words)

    def at(start: int, new: str, end: int | None = None) -> str:
        return text[:start] + new + text[start if end is None else end :]

    root = yaml.compose(hide_stray_bytes(text), Loader=yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    is_flow = isinstance(root, yaml.MappingNode) and bool(root.flow_style)
    node = next((value for key, value in pairs if key.value == "clients"), None)
    if root and node is None and is_flow:
        return at(root.start_mark.index + 1, f'"clients": [{listed(names)}]' + ", " * bool(pairs))
    if node is None:
        ending = re.search(r"(?m)^\.\.\.\s*$", text)
        end = ending.start() if ending else len(text)
        indent = " " * pairs[0][0].start_mark.column if pairs else ""
        return at(end, "\n" * (text[:end][-1:] not in ("", "\n")) + f"{indent}clients: [{listed(names)}]\n")
    if not isinstance(node, yaml.SequenceNode) or not node.value:
        start = node.start_mark.index
        return at(start, " " * (text[start - 1] == ":") + f"[{listed(names)}]", node.end_mark.index)
    end = node.value[-1].end_mark.index
    if node.flow_style:
        return at(end, ", " + listed(added))
    return at((text + "\n").index("\n", end), "".join(f"\n{' ' * node.start_mark.column}- {word}" for word in added))
