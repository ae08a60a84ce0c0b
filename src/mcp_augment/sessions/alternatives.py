"""Which of a command's steps may be skipped while others run."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.errors import ShellError
from mcp_augment.shell import syntax
from mcp_augment.shell.parser import parse
from mcp_augment.shell.step import Step


class Route(NamedTuple):
    """How a step is reached."""

    arms: tuple[object, ...] = ()
    """The arms of `if`, `case` and `||` that it is in."""
    chains: tuple[object, ...] = ()
    """The runs of `&&` that it is in."""

    def then(self, inner: "Route") -> "Route":
        return Route(self.arms + inner.arms, self.chains + inner.chains)

    def is_sure_before(self, later: "Route") -> bool:
        return later.arms[: len(self.arms)] == self.arms

    def must_succeed_for(self, later: "Route") -> bool:
        return bool(self.chains) and self.chains[-1] in later.chains


class Routes:
    def __init__(self, script: str) -> None:
        self._script = script
        self._by_script: dict[str, dict[str, list[Route]]] = {}
        self._seen: Counter[tuple[str, str]] = Counter()
        self._known: dict[Step, Route] = {}

    def of(self, step: Step) -> Route:
        """Ask in the steps' order, since that is all that tells two with the same text apart."""
        if step not in self._known:
            script = step.parent.code if step.parent else self._script
            routes = self._in_script(script).get(step.source, [Route()])
            own = routes[self._seen[script, step.source] % len(routes)]
            self._seen[script, step.source] += 1
            self._known[step] = self.of(step.parent).then(own) if step.parent else own
        return self._known[step]

    def _in_script(self, script: str) -> dict[str, list[Route]]:
        if script not in self._by_script:
            found = self._by_script[script] = {}
            # A wrapper's code may be in another language.
            with suppress(ShellError):
                for source, route in _commands(parse(script), Route()):
                    found.setdefault(source, []).append(route)
        return self._by_script[script]


def _commands(node: syntax.Node | None, route: Route) -> Iterator[tuple[str, Route]]:
    if isinstance(node, syntax.Simple):
        yield node.source, route
    elif isinstance(node, syntax.Sequence | syntax.Pipeline):
        for command in node.commands:
            yield from _commands(command, route)
    elif isinstance(node, syntax.AndOr):
        chain = node.first
        for operator, command in (("&&", node.first), *node.rest):
            chain = command if operator == "||" else chain
            yield from _commands(command, route.then(Route((command,) if operator == "||" else (), (chain,))))
    elif isinstance(node, syntax.If):
        for condition, body in node.branches:
            yield from _commands(condition, route)
            yield from _commands(body, route.then(Route((body,))))
            route = route.then(Route((condition,)))
        yield from _commands(node.otherwise, route)
    elif isinstance(node, syntax.Case):
        for arm in node.arms:
            yield from _commands(arm.body, route.then(Route((arm,))))
    elif isinstance(node, syntax.While):
        yield from _commands(node.condition, route)
        yield from _commands(node.body, route)
    elif isinstance(node, syntax.Subshell | syntax.For | syntax.Function | syntax.Redirected):
        yield from _commands(node.body, route)
