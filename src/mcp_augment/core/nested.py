"""Goes through JSON of any shape and depth, such as a tool's arguments or its result."""

from collections.abc import Callable, Iterator
from typing import Any

from mcp_augment.core.errors import CallError

MAX_DEPTH = 100


def _children(values: list[object]) -> list[object]:
    lists = (each.values() if isinstance(each, dict) else each for each in values if isinstance(each, dict | list))
    return [child for each in lists for child in each]


def check_depth(value: object) -> None:
    """Raises CallError for JSON that nests too deeply to be masked and logged."""
    level = [value]
    for _ in range(MAX_DEPTH):
        if not (level := _children(level)):
            return
    raise CallError(f"its input nests more than {MAX_DEPTH} levels deep")


def texts_in(value: object) -> Iterator[str]:
    """Each key, string and number, at any depth."""
    level = [value]
    while level:
        for each in level:
            if isinstance(each, dict):
                yield from map(str, each)
            elif isinstance(each, str | int | float):
                yield str(each)
        level = _children(level)


def keyed_strings(value: object, outer_key: str) -> Iterator[tuple[str, str]]:
    """Each string, in order, after the nearest key above it."""
    waiting = [(outer_key, value)]
    while waiting:
        key, item = waiting.pop()
        if isinstance(item, str):
            yield key, item
        elif isinstance(item, dict):
            waiting += reversed(item.items())
        elif isinstance(item, list):
            waiting += [(key, each) for each in reversed(item)]


def with_strings_changed(value: Any, change: Callable[[Any, str], str]) -> Any:
    """A copy of a value. `change` is given each string's key or index, and the string."""
    top = [value]
    waiting: list[Any] = [top]
    while waiting:
        copy = waiting.pop()
        for key, item in copy.items() if isinstance(copy, dict) else enumerate(copy):
            if isinstance(item, str):
                copy[key] = change(key, item)
            elif isinstance(item, dict | list | tuple):
                copy[key] = dict(item) if isinstance(item, dict) else list(item)
                waiting.append(copy[key])
    return top[0]


def values_at(given: object, path: str) -> list[str]:
    """The texts under a dotted path such as `files.path`. A list stands for each of its items. True is `true`."""
    level = [given]
    for key in (*path.split("."), None):
        while any(isinstance(each, list) for each in level):
            level = [item for each in level for item in (each if isinstance(each, list) else [each])]
        if key is not None:
            level = [each[key] for each in level if isinstance(each, dict) and key in each]
    scalars = (each for each in level if isinstance(each, str | int | float))
    return [str(each).lower() if isinstance(each, bool) else str(each) for each in scalars]
