"""Bounds the time, memory and depth that reading one command may take."""

from dataclasses import dataclass

from mcp_augment.core import ShellError


@dataclass
class Budget:
    """Raises ShellError with `problem` when it is overspent. A `with` block holds one unit, for a level of nesting."""

    left: int
    problem: str

    def spend(self, amount: int = 1) -> None:
        self.left -= amount
        if self.left < 0:
            raise ShellError(self.problem)

    def __enter__(self) -> None:
        self.spend()

    def __exit__(self, *_: object) -> None:
        self.left += 1
