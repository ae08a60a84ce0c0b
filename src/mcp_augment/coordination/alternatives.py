"""Which of a command's steps may be skipped while others run."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.core.errors import ShellError
from mcp_augment.shell import syntax
from mcp_augment.shell.parser import parse
from mcp_augment.shell.step import Step


class Course(NamedTuple):
    """How a step is reached."""

    arms: tuple[object, ...] = ()
    """The arms of `if`, `case` and `||` that it is in."""
    chains: tuple[object, ...] = ()
    """The runs of `&&` that it is in."""

    def then(self, inner: "Course") -> "Course":
        return Course(self.arms + inner.arms, self.chains + inner.chains)

    def is_sure_before(self, later: "Course") -> bool:
        return later.arms[: len(self.arms)] == self.arms

    def must_succeed_for(self, later: "Course") -> bool:
        return bool(self.chains) and self.chains[-1] in later.chains


class Courses:
    def __init__(self, script: str) -> None:
        self._script = script
        self._by_script: dict[str, dict[str, list[Course]]] = {}
        self._seen: Counter[tuple[str, str]] = Counter()
        self._known: dict[Step, Course] = {}

    def of(self, step: Step) -> Course:
        """Ask in the steps' order, since that is all that tells two with the same text apart."""
        if step not in self._known:
            script = step.parent.code if step.parent else self._script
            courses = self._in_script(script).get(step.source, [Course()])
            own = courses[self._seen[script, step.source] % len(courses)]
            self._seen[script, step.source] += 1
            self._known[step] = self.of(step.parent).then(own) if step.parent else own
        return self._known[step]

    def _in_script(self, script: str) -> dict[str, list[Course]]:
        if script not in self._by_script:
            found = self._by_script[script] = {}
            # A wrapper's code may be in another language.
            with suppress(ShellError):
                for source, course in _commands(parse(script), Course()):
                    found.setdefault(source, []).append(course)
        return self._by_script[script]


def _commands(node: syntax.Node | None, course: Course) -> Iterator[tuple[str, Course]]:
    if isinstance(node, syntax.Simple):
        yield node.source, course
    elif isinstance(node, syntax.Sequence | syntax.Pipeline):
        for command in node.commands:
            yield from _commands(command, course)
    elif isinstance(node, syntax.AndOr):
        chain = node.first
        for operator, command in (("&&", node.first), *node.rest):
            chain = command if operator == "||" else chain
            yield from _commands(command, course.then(Course((command,) if operator == "||" else (), (chain,))))
    elif isinstance(node, syntax.If):
        for condition, body in node.branches:
            yield from _commands(condition, course)
            yield from _commands(body, course.then(Course((body,))))
            course = course.then(Course((condition,)))
        yield from _commands(node.otherwise, course)
    elif isinstance(node, syntax.Case):
        for arm in node.arms:
            yield from _commands(arm.body, course.then(Course((arm,))))
    elif isinstance(node, syntax.While):
        yield from _commands(node.condition, course)
        yield from _commands(node.body, course)
    elif isinstance(node, syntax.Subshell | syntax.For | syntax.Function | syntax.Redirected):
        yield from _commands(node.body, course)
