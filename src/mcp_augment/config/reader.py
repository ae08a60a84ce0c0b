"""Takes a file's nodes through pydantic's validators, so that a bad entry is reported and the good ones still load."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from mcp_augment.config.document import STRAY_BYTE, Node
from mcp_augment.core import one_line, suggest

T = TypeVar("T")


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
