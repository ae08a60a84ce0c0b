"""`undo`"""

from mcp_augment.config.shapes import Shape, Switch

SHAPES: dict[str, Shape] = {"undo": Switch({})}
