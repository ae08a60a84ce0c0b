"""A YAML or JSON file as a tree that remembers its lines.

Scalars stay text until the schema says what they are, so a bare `off` and a quoted `"30"` mean what they look like.
"""

import json
import re
from typing import Any, NamedTuple

import yaml

from mcp_augment.core.errors import ConfigError

_MAX_NODES = 200_000
_MAX_DEPTH = 30
_HINTS = {"'\\t'": "indent with spaces, not tabs", "'`'": "remove the Markdown fence, or quote the value"}


class Node(NamedTuple):
    value: "str | list[Node] | list[tuple[Node, Node]] | None"
    line: int = 0
    is_mapping: bool = False


def read_yaml(text: str, name: str) -> Node:
    """Raises ConfigError, naming the line."""
    # Text copied from a web page has no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)^[ \xa0-]+|:\xa0+", lambda match: match.group().replace("\xa0", " "), text)
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = next(
            (hint for sign, hint in _HINTS.items() if sign in str(error.problem)), "check indentation and quotes"
        )
        raise ConfigError(f"{name}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}; {hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"{name}:1: not valid YAML: {str(error).splitlines()[0]}; save it as plain UTF-8") from error
    return _from_yaml(root, name, [_MAX_NODES], 0) if root else Node(None, 1)


def _from_yaml(node: yaml.Node, name: str, budget: list[int], depth: int) -> Node:
    line = node.start_mark.line + 1
    budget[0] -= 1
    if budget[0] < 0 or depth > _MAX_DEPTH:
        raise ConfigError(f"{name}:{line}: too large or too deep once its aliases are expanded; write it out plainly")
    if isinstance(node, yaml.ScalarNode):
        return Node(None if node.tag.endswith(":null") else node.value, line)
    if isinstance(node, yaml.SequenceNode):
        return Node([_from_yaml(item, name, budget, depth + 1) for item in node.value], line)
    pairs = [(_from_yaml(k, name, budget, depth + 1), _from_yaml(v, name, budget, depth + 1)) for k, v in node.value]
    own = [(key, value) for key, value in pairs if key.value != "<<"]
    for merged in (value for key, value in pairs if key.value == "<<"):
        bases: Any = [merged] if merged.is_mapping else merged.value
        if not isinstance(bases, list) or not all(base.is_mapping for base in bases):
            raise ConfigError(f"{name}:{merged.line}: << takes a mapping or a list of them; give it an alias of one")
        for base in bases:
            own += [(key, value) for key, value in base.value if all(key.value != k.value for k, _ in own)]
    return Node(own, line, True)


def from_json(value: Any) -> Node:
    if isinstance(value, dict):
        return Node([(Node(key), from_json(item)) for key, item in value.items()], 0, True)
    if isinstance(value, list):
        return Node([from_json(item) for item in value])
    return Node(value if value is None or isinstance(value, str) else json.dumps(value))
