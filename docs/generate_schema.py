"""Writes config.schema.json from the shapes that read a config."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from mcp_augment.config.schema import config_shape
from mcp_augment.config.shapes import schema_of
from mcp_augment.guards.registry import GUARDS

_WORTH_SHARING_CHARACTERS = 100


def build() -> dict[str, Any]:
    """The schema, with each large part that occurs twice given once."""
    root = schema_of(config_shape(GUARDS))
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    definitions: dict[str, Any] = {}

    def parts(schema: dict[str, Any], visit: Any) -> dict[str, Any]:
        changed = {key: visit(schema[key]) for key in ("items", "additionalProperties") if schema.get(key)}
        changed |= {"anyOf": [visit(each) for each in schema["anyOf"]]} if "anyOf" in schema else {}
        if "properties" in schema:
            changed["properties"] = {name: visit(each) for name, each in schema["properties"].items()}
        return schema | changed

    def count(schema: dict[str, Any]) -> None:
        counts[text := json.dumps(schema)] += 1
        if counts[text] == 1:
            parts(schema, count)

    def share(schema: dict[str, Any]) -> dict[str, Any]:
        text = json.dumps(schema)
        if counts[text] < 2 or len(text) < _WORTH_SHARING_CHARACTERS:
            return parts(schema, share)
        if text not in names:
            names[text] = f"part{len(names) + 1}"
            definitions[names[text]] = parts(schema, share)
        return {"$ref": f"#/definitions/{names[text]}"}

    count(root)
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "mcp-augment config"}
    return head | share(root) | {"definitions": definitions}


if __name__ == "__main__":
    Path(__file__).with_name("config.schema.json").write_text(json.dumps(build(), indent=1) + "\n", encoding="utf-8")
