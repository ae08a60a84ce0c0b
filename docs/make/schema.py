"""The config's JSON Schema, from its models."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from mcp_augment.config.models.file import ConfigFile, ToolsetsConfig
from mcp_augment.config.values import FALSE_WORDS, TRUE_WORDS
from mcp_augment.guards.registry import GUARDS

Schema = dict[str, Any]


def _enum(words: Any) -> Schema:
    # An editor reads a bare `true` as a boolean.
    return {"enum": [*({"true": True, "false": False}.get(word, word) for word in words), None]}


class AsWritten(GenerateJsonSchema):
    """Describes what a file may hold, which is more than the models keep: any key may be empty, a number may be
    quoted, one item stands for a list, and some tables have a short form."""

    def str_schema(self, schema: Any) -> Schema:
        return {"type": ["string", "number", "boolean", "null"]}

    def bool_schema(self, schema: Any) -> Schema:
        return _enum(TRUE_WORDS + FALSE_WORDS)

    def literal_schema(self, schema: Any) -> Schema:
        return _enum(schema["expected"])

    def int_schema(self, schema: Any) -> Schema:
        return super().int_schema(schema) | {"type": ["integer", "string", "null"], "pattern": "^[0-9.]+$"}

    def float_schema(self, schema: Any) -> Schema:
        return super().float_schema(schema) | {"type": ["number", "string", "null"], "pattern": "^[0-9.]+$"}

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def tuple_schema(self, schema: Any) -> Schema:
        item = self.generate_inner(schema["items_schema"][0])
        return {"anyOf": [{"type": "array", "items": item}, item]}

    def dict_schema(self, schema: Any) -> Schema:
        table = {"type": ["object", "null"], "additionalProperties": self.generate_inner(schema["values_schema"])}
        if known := schema["metadata"]["known_keys"]:
            table |= {"properties": dict.fromkeys(known, table["additionalProperties"]), "additionalProperties": False}
        return table

    def default_schema(self, schema: Any) -> Schema:
        """An empty default, such as a timeout of 0, only stands for a key that is not given."""
        default = schema.get("default")
        is_shown = isinstance(default, bool) or (default and isinstance(default, str | int | float | tuple))
        return self.generate_inner(schema["schema"]) | ({"default": default} if is_shown else {})

    def model_schema(self, schema: Any) -> Schema:
        model = schema["cls"]
        table = self.generate_inner(schema["schema"]) | {"type": ["object", "null"], "additionalProperties": False}
        forms = [table["properties"][model.short_form]] if model.short_form else []
        if model is ToolsetsConfig:
            name = _enum(name for name in model.model_fields if name != "enabled")
            forms += [name, {"type": "array", "items": name}]
        return {"anyOf": [table, *forms]} if forms else table

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def build() -> Schema:
    def schema_of(model: Any) -> Schema:
        schema = model.model_json_schema(ref_template="#/definitions/{model}", schema_generator=AsWritten)
        definitions.update(schema.pop("$defs", {}))
        return schema

    definitions: Schema = {}
    root = schema_of(ConfigFile)
    for options in dict.fromkeys(guard.options for guard in GUARDS):
        definitions[options.__name__] = schema_of(options)
    guards = {guard.name: {"$ref": f"#/definitions/{guard.options.__name__}"} for guard in GUARDS}
    root["properties"]["guards"] |= {"type": ["object", "null"], "properties": guards, "additionalProperties": False}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "mcp-augment config"}
    return json.loads(json.dumps(head | root | {"definitions": definitions}))
