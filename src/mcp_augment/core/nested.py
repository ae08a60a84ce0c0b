"""Looks into a tool's arguments, which may have any shape."""

from collections.abc import Iterator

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
