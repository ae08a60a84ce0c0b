"""Reads a YAML or JSON file into a tree that remembers its lines, and takes that through pydantic's validators.

A bad entry is reported, and the good ones still load. Scalars stay text until a model says what they are, so a bare
`off` and a quoted `"30"` mean what they look like.
"""

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import yaml
from pydantic import ValidationError

from mcp_augment.core import ConfigError, one_line, suggest

_MAX_NODES = 200_000
_MAX_DEPTH = 30
_HINTS = {"'\\t'": "indent with spaces, not tabs", "'`'": "remove the Markdown fence, or quote the value"}
# `surrogateescape` turns a byte that is not UTF-8 into a surrogate, which YAML rejects even in a comment. So YAML is
# given a private-use character in its place.
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
STRAY_BYTE = "[\udc80-\udcff\U0010fe80-\U0010feff]"
T = TypeVar("T")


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
        hints = (hint for sign, hint in _HINTS.items() if sign in str(error.problem))
        hint = next(hints, "check indentation and quotes")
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


def as_data(node: Node) -> Any:
    """A node as lists, dicts and texts."""
    if isinstance(node.value, tuple):
        return {str(key.value): as_data(value) for key, value in node.value}
    return [as_data(item) for item in node.value] if isinstance(node.value, list) else node.value


class LeftOut(Exception):
    """Drops the value that is being read, with no message: it is empty, or its fault is already reported."""


class ConfigReader:
    """Reads one file and gathers its faults. Validators get it as pydantic's context.

    A validator is given a scalar as its text, and anything else as its node. It objects by raising ValueError.
    """

    def __init__(self, name: str, guards: Mapping[str, Any], *, ignores_unknown_keys: bool = False) -> None:
        self.guards = guards
        """The built-in guards, by name."""
        self.node = Node(None)
        """The one that is being read."""
        self.errors: list[tuple[int, str]] = []
        """Each after its node's `order`, since pydantic reads fields in the model's order and not in the file's."""
        self.warnings: list[str] = []
        self._name = name
        self._ignores_unknown_keys = ignores_unknown_keys

    def read(self, validate: Callable[[Any], T], node: Node) -> T | None:
        """The value, or None if it is empty or wrong."""
        outer, self.node = self.node, node
        try:
            return validate(_checked_text(node.value) if isinstance(node.value, str) else node)
        except LeftOut:
            return None
        except ValueError as error:
            if node.value is not None:
                self._report(node, _explain(error, node))
            return None
        finally:
            self.node = outer

    def items(self, validate: Callable[[Any], T]) -> tuple[T, ...]:
        """The good items of the list that is being read. One item on its own is taken for a list of one."""
        node = self.node
        if node.value is None:
            raise LeftOut
        items = node.value if isinstance(node.value, list) else [node]
        values = (self.read(validate, item._replace(path=(*node.path, index))) for index, item in enumerate(items))
        return tuple(value for value in values if value is not None)

    def entries(self, known: Collection[str] | None = None) -> dict[str, Node]:
        """The mapping that is being read, without its unknown and repeated keys. Raises ValueError."""
        node = self.node
        if not isinstance(node.value, tuple):
            found = "text" if isinstance(node.value, str) else "a list"
            raise ValueError(f"expected keys and values, not {found}; write `key: value`")
        entries: dict[str, Node] = {}
        first_lines: dict[str, int] = {}
        for key, value in node.value:
            name = one_line(key.value, 100) if isinstance(key.value, str) else "?"
            key = key._replace(path=(*node.path, re.sub(STRAY_BYTE, "\ufffd", name)))
            if name in first_lines:
                self._report(key, f"already given on line {first_lines[name]}; merge the two")
            elif known is not None and name not in known:
                if not self._ignores_unknown_keys:
                    self._report(key, f"unknown key; {suggest(name, known)}")
            elif self.read(str, key) is not None:
                entries[name] = value._replace(path=key.path)
            first_lines.setdefault(name, key.line)
        return entries

    def errors_in_order(self) -> tuple[str, ...]:
        return tuple(message for _, message in sorted(self.errors, key=lambda error: error[0]))

    def warn(self, problem: str) -> None:
        self.warnings.append(self._located(self.node, problem))

    def _report(self, node: Node, problem: str) -> None:
        self.errors.append((node.order, self._located(node, problem)))

    def _located(self, node: Node, problem: str) -> str:
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in node.path)[1:]
        return ": ".join(filter(None, (f"{self._name}:{node.line}" if node.line else self._name, key, problem)))


def _checked_text(text: str) -> str:
    if re.search(STRAY_BYTE, text):
        raise ValueError("it holds a byte that is not UTF-8; save the file as UTF-8")
    return text


def _explain(error: ValueError, node: Node) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if isinstance(node.value, str):
        return first["msg"]
    return f"expected text, not a {'list' if isinstance(node.value, list) else 'mapping'}; put it in quotes"
