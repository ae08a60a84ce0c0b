"""The config of the features that can be switched on and off. What it compiles to is in `Policy.features`."""

from mcp_augment.config.features import agents, backends, toolsets, undo
from mcp_augment.config.shapes import Shape, Switch, list_of, text

SHAPES: dict[str, Shape] = {
    "masking": Switch({"visible": list_of(text)}),
    **undo.SHAPES,
    **backends.SHAPES,
    **agents.SHAPES,
    **toolsets.SHAPES,
}
