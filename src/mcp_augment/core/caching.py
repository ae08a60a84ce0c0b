"""A cached property that threads do not queue for."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class cached_property(Generic[_T]):
    """Like the one in `functools`. In Python 3.11 that has one lock for all instances, so that one project's slow
    question to git would hold up every other project in the resident process."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
