"""Goes through the strings of a JSON value, however deeply it is nested."""

from collections.abc import Callable, Iterator
from typing import Any


def strings_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list | tuple):
            waiting += reversed(item.values() if isinstance(item, dict) else item)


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
