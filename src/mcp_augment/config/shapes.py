"""The building blocks of the config schema. A bad entry is reported and left out, and the good ones still load."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

from mcp_augment.config.document import Node
from mcp_augment.core import Json
from mcp_augment.core.spelling import suggest
from mcp_augment.core.text import one_line

TRUE_WORDS, FALSE_WORDS = ("true", "yes", "on"), ("false", "no", "off")


class Invalid(Exception):
    """What is wrong with a value, and what to do."""


class ConfigReader:
    """Reads one file, and gathers its errors."""

    def __init__(self, name: str, *, ignores_unknown_keys: bool = False) -> None:
        self.name = name
        self.ignores_unknown_keys = ignores_unknown_keys
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def place(self, node: Node, key: str) -> str:
        return f"{self.name}{f':{node.line}' if node.line else ''}{f': {key}' if key else ''}"

    def read(self, shape: "Shape", node: Node, key: str) -> Any:
        """The value, or None if it is empty or wrong."""
        try:
            return None if node.value is None else shape(self, node, key)
        except Invalid as error:
            self.errors.append(f"{self.place(node, key)}: {error}")
            return None


Shape = Callable[[ConfigReader, Node, str], Any]
_S = TypeVar("_S", bound=Shape)


def accepting(schema: Json) -> Callable[[_S], _S]:
    """Give a shape its JSON Schema, from which the one for editors is generated."""

    def attach(shape: _S) -> _S:
        vars(shape)["schema"] = schema
        return shape

    return attach


def schema_of(shape: Shape) -> Json:
    return dict(getattr(shape, "schema", {}))


def _either(*schemas: Json) -> Json:
    return {"anyOf": [each for schema in schemas for each in schema.get("anyOf", [schema])]}


_SCALAR = {"type": ["string", "number", "boolean", "null"]}


@accepting(_SCALAR)
def text(reader: ConfigReader, node: Node, key: str) -> str:
    if not isinstance(node.value, str):
        raise Invalid(f"expected text, not a {'mapping' if node.is_mapping else 'list'}; put it in quotes")
    return node.value


def _word(reader: ConfigReader, node: Node, key: str) -> str:
    return text(reader, node, key).strip()


@accepting({"enum": [True, False, *TRUE_WORDS, *FALSE_WORDS, None]})
def flag(reader: ConfigReader, node: Node, key: str) -> bool:
    word = _word(reader, node, key).lower()
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise Invalid(f"'{one_line(word, 40)}' is not true or false")
    return word in TRUE_WORDS


def number(*, least: float, most: float = 1e9, whole: bool = False) -> Shape:
    kinds = ["integer" if whole else "number", "string", "null"]

    @accepting({"type": kinds, "minimum": least, "maximum": most, "pattern": "^[0-9.]+$"})
    def read(reader: ConfigReader, node: Node, key: str) -> float:
        word = _word(reader, node, key)
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not least <= value <= most or (whole and not value.is_integer()):
            wanted = f"{'a whole' if whole else 'a'} number from {least:g}" + (f" to {most:g}" if most < 1e9 else " up")
            raise Invalid(f"'{one_line(word, 40)}' is not {wanted}")
        return int(value) if value.is_integer() else value

    return read


def choice(choices: Iterable[str], aliases: Mapping[str, str] = {}) -> Shape:
    known = tuple(choices)
    # An editor reads a bare `true` as a boolean.
    words = [{"true": True, "false": False}.get(word, word) for word in dict.fromkeys((*known, *aliases))]

    @accepting({"enum": [*words, None]})
    def read(reader: ConfigReader, node: Node, key: str) -> str:
        word = _word(reader, node, key)
        if (folded := aliases.get(word.lower(), word.lower())) in known or word.lower() in aliases:
            return folded
        raise Invalid(f"unknown value '{one_line(word, 40)}'; {suggest(word, known)}")

    return read


@accepting(_SCALAR)
def regex(reader: ConfigReader, node: Node, key: str) -> str:
    pattern = text(reader, node, key)
    try:
        re.compile(pattern)
    except re.error as error:
        raise Invalid(f"not a regular expression: {error}; escape special characters with a backslash") from error
    return pattern


def list_of(item: Shape) -> Shape:
    """A list. One item on its own is taken for a list of one."""

    @accepting(_either({"type": "array", "items": schema_of(item)}, schema_of(item)))
    def read(reader: ConfigReader, node: Node, key: str) -> list[Any]:
        nodes = cast(list[Node], node.value) if isinstance(node.value, list) and not node.is_mapping else [node]
        values = (reader.read(item, each, f"{key}[{index}]") for index, each in enumerate(nodes))
        return [value for value in values if value is not None]

    return read


def _entries(reader: ConfigReader, node: Node, key: str) -> Iterable[tuple[str, Node, Node, str]]:
    if not node.is_mapping:
        raise Invalid(
            f"expected keys and values, not {'text' if isinstance(node.value, str) else 'a list'}; write `key: value`"
        )
    seen: dict[str, int] = {}
    for name_node, value in cast(list[tuple[Node, Node]], node.value):
        name = one_line(name_node.value, 100) if isinstance(name_node.value, str) else "?"
        path = f"{key}.{name}" if key else name
        if name in seen:
            reader.errors.append(f"{reader.place(name_node, path)}: already given on line {seen[name]}; merge the two")
        else:
            seen[name] = name_node.line
            yield name, name_node, value, path


def map_of(item: Shape) -> Shape:
    @accepting({"type": ["object", "null"], "additionalProperties": schema_of(item)})
    def read(reader: ConfigReader, node: Node, key: str) -> Json:
        values = {
            name: {"enabled": True}
            if value.value is None and isinstance(item, Switch)
            else reader.read(item, value, path)
            for name, _, value, path in _entries(reader, node, key)
        }
        return {name: value for name, value in values.items() if value is not None}

    return read


def table(fields: Mapping[str, Shape], *, required: Iterable[str] = (), all_or_nothing: bool = False) -> Shape:
    """Known keys. With `all_or_nothing`, one bad value drops the whole entry, which would otherwise change meaning."""
    properties = {"properties": {name: schema_of(shape) for name, shape in fields.items()}}
    needed = {"required": list(required)} if required else {}

    @accepting({"type": ["object", "null"], **properties, **needed, "additionalProperties": False})
    def read(reader: ConfigReader, node: Node, key: str) -> Json | None:
        values: Json = {}
        errors_before, is_damaged = len(reader.errors), False
        for name, name_node, value, path in _entries(reader, node, key):
            if name not in fields:
                if not reader.ignores_unknown_keys:
                    reader.errors.append(f"{reader.place(name_node, path)}: unknown key; {suggest(name, fields)}")
            elif value.value is None and isinstance(fields[name], Switch):
                values[name] = {"enabled": True}
            elif (read_value := reader.read(fields[name], value, path)) is not None:
                values[name] = read_value
            else:
                is_damaged |= value.value is not None
        missing = [name for name in required if name not in values]
        if missing and len(reader.errors) == errors_before:
            raise Invalid(f"'{missing[0]}' is missing; add it")
        return None if missing or (all_or_nothing and is_damaged) else values

    return read


def then(shape: Shape, finish: Callable[[Any], Any]) -> Shape:
    """A shape whose value is checked or converted further. `finish` raises Invalid or ValueError."""

    @accepting(schema_of(shape))
    def read(reader: ConfigReader, node: Node, key: str) -> Any:
        value = shape(reader, node, key)
        try:
            return None if value is None else finish(value)
        except ValueError as error:
            raise Invalid(str(error)) from error

    return read


def text_or(shape: Shape, as_text: Shape) -> Shape:
    """A value with a short form."""

    @accepting(_either(schema_of(shape), schema_of(as_text)))
    def read(reader: ConfigReader, node: Node, key: str) -> Any:
        return (as_text if isinstance(node.value, str) else shape)(reader, node, key)

    return read


class Switch:
    """A feature's table. Naming it, even with nothing under it, switches the feature on; `off` switches it off."""

    def __init__(self, fields: Mapping[str, Shape]) -> None:
        self._table = table({"enabled": flag, **fields})
        self.schema = _either(schema_of(self._table), schema_of(flag))

    def __call__(self, reader: ConfigReader, node: Node, key: str) -> Json:
        if isinstance(node.value, str):
            return {"enabled": flag(reader, node, key)}
        return {"enabled": True, **self._table(reader, node, key)}
