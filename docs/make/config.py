"""The config reference, from the descriptions and defaults of the config's models."""

import typing
from collections.abc import Iterator

from docs.make.markdown import fill, item
from mcp_augment.config.models.file import ConfigFile
from mcp_augment.config.tables import ConfigTable
from mcp_augment.config.values import Choice


def _tables_in(annotation: object) -> Iterator[type[ConfigTable]]:
    if isinstance(annotation, type) and typing.get_origin(annotation) is None and issubclass(annotation, ConfigTable):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _tables_in(inner)


def _lines(model: type[ConfigTable], seen: set[type], depth: int = 0) -> Iterator[str]:
    """A list item for each key, with the keys of its table under it. A table is spelt out only the first time."""
    seen.add(model)
    for key, name in model.written_keys().items():
        field = model.model_fields[name]
        if key == "enabled" or "accepted and ignored" in (field.description or ""):
            continue
        value = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
        is_shown = isinstance(value, bool) or (value and isinstance(value, str | int | float))
        default = f" [`{str(value).lower()}`]" if is_shown else ""
        words = [each.words or typing.get_args(field.annotation) for each in field.metadata if isinstance(each, Choice)]
        choices = f" (`{'|'.join(words[0])}`)" if words else ""
        yield item(f"`{key}`{choices}: {field.description or ''}{default}", depth)
        for inner in _tables_in(field.annotation):
            yield from _lines(inner, seen, depth + 1) if inner not in seen else ()


def render() -> str:
    return fill("config", keys="\n".join(_lines(ConfigFile, set())))
