"""`toolsets`"""

from mcp_augment.config.shapes import Shape, Switch

SHAPES: dict[str, Shape] = {"toolsets": Switch({"search": Switch({}), "tmux": Switch({})})}
