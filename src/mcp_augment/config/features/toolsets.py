"""`toolsets`"""

from mcp_augment.config.document import Node
from mcp_augment.config.shapes import FALSE_WORDS, ConfigReader, Shape, Switch, choice, list_of
from mcp_augment.core import Json

NAMES = ("search", "tmux")


def _toolsets(reader: ConfigReader, node: Node, key: str) -> Json:
    """A table, or a list of names."""
    if node.is_mapping or (isinstance(node.value, str) and node.value.strip().lower() in FALSE_WORDS):
        return Switch(dict.fromkeys(NAMES, Switch({})))(reader, node, key)
    return {"enabled": True} | {name: {"enabled": True} for name in list_of(choice(NAMES))(reader, node, key)}


SHAPES: dict[str, Shape] = {"toolsets": _toolsets}
