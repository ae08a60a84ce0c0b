"""A YAML or JSON file as a tree that remembers its lines.

Scalars stay text until a model says what they are, so a bare `off` and a quoted `"30"` mean what they look like.
"""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from mcp_augment.core import ConfigError

_MAX_NODES = 200_000
_MAX_DEPTH = 30
_HINTS = {"'\\t'": "indent with spaces, not tabs", "'`'": "remove the Markdown fence, or quote the value"}
# `surrogateescape` turns a byte that is not UTF-8 into a surrogate, which YAML rejects even in a comment. So YAML is
# given a private-use character in its place.
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
STRAY_BYTE = "[\udc80-\udcff\U0010fe80-\U0010feff]"


class Node(NamedTuple):
    value: "str | list[Node] | tuple[tuple[Node, Node], ...] | None"
    """A scalar's text, a list's items, a mapping's pairs, or None where nothing is written."""
    line: int = 0
    """0 in JSON, whose parser gives none."""
    order: int = 0
    """Sorts nodes as they stand in the file, with each after those inside it."""
    path: tuple[str | int, ...] = ()
    """The keys and indexes that lead here. The reader fills it in on its way down."""


def hide_stray_bytes(text: str) -> str:
    return text.translate(_STAND_INS)


def restore_stray_bytes(text: str) -> str:
    return text.translate({stand_in: surrogate for surrogate, stand_in in _STAND_INS.items()})


def read_yaml(text: str, name: str) -> Node:
    """Raises ConfigError, naming the line."""
    # Text copied from a web page has no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)^[ \xa0-]+|:\xa0+", lambda match: match.group().replace("\xa0", " "), text)
    try:
        # Not libyaml's quicker loader: it reads tabs, `?` and `:` differently, and only some machines have it.
        root = yaml.compose(hide_stray_bytes(text), Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = next(
            (hint for sign, hint in _HINTS.items() if sign in str(error.problem)), "check indentation and quotes"
        )
        raise ConfigError(f"{name}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}; {hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{name}:1: not valid YAML: {str(error).splitlines()[0]}; save it as plain UTF-8") from error
    return _from_yaml(root, name, itertools.count(), 0) if root else Node(None, 1)


def _from_yaml(node: yaml.Node, name: str, counter: Iterator[int], depth: int) -> Node:
    line = node.start_mark.line + 1
    # Each node draws two numbers: one on the way in, and its `order` on the way out.
    if next(counter) > 2 * _MAX_NODES or depth > _MAX_DEPTH:
        raise ConfigError(f"{name}:{line}: too large or too deep once its aliases are expanded; write it out plainly")

    def convert(child: yaml.Node) -> Node:
        return _from_yaml(child, name, counter, depth + 1)

    if isinstance(node, yaml.ScalarNode):
        return Node(None if node.tag.endswith(":null") else node.value, line, next(counter))
    if isinstance(node, yaml.SequenceNode):
        return Node([convert(item) for item in node.value], line, next(counter))
    return Node(_with_merges([(convert(key), convert(value)) for key, value in node.value], name), line, next(counter))


def _with_merges(pairs: list[tuple[Node, Node]], name: str) -> tuple[tuple[Node, Node], ...]:
    """A mapping's own pairs, and then those that its `<<` keys add."""
    own = [(key, value) for key, value in pairs if key.value != "<<"]
    for merged in (value for key, value in pairs if key.value == "<<"):
        for base in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(base.value, tuple):
                problem = "<< takes a mapping or a list of them; give it an alias of one"
                raise ConfigError(f"{name}:{merged.line}: {problem}")
            own += [(key, value) for key, value in base.value if all(key.value != k.value for k, _ in own)]
    return tuple(own)


def from_json(value: Any, counter: Iterator[int] | None = None) -> Node:
    counter = counter or itertools.count()
    if isinstance(value, dict):
        value = tuple((from_json(key, counter), from_json(item, counter)) for key, item in value.items())
    elif isinstance(value, list):
        value = [from_json(item, counter) for item in value]
    elif value is not None and not isinstance(value, str):
        value = json.dumps(value)
    return Node(value, 0, next(counter))
