"""The types of a config key's value. Plain `str` and a `ConfigTable` are the others."""

import math
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    GetCoreSchemaHandler,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import CoreSchema, core_schema

from mcp_augment.config.reader import ConfigReader
from mcp_augment.core import one_line, suggest, visible

T = TypeVar("T")
TRUE_WORDS, FALSE_WORDS = ("true", "yes", "on"), ("false", "no", "off")
_NO_LIMIT = 1e9


def _quoted(text: str) -> str:
    return f"'{visible(one_line(text, 40))}'"


def _flag(given: object) -> object:
    if not isinstance(given, str):
        return given
    if given.strip().lower() not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"{_quoted(given)} is not true or false")
    return given.strip().lower() in TRUE_WORDS


@dataclass(frozen=True)
class Number:
    """The range of an `int` or a `float`, as in `Annotated[int, Number(1, 100)]`."""

    least: float
    most: float = _NO_LIMIT

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        def read(given: object, validate: ValidatorFunctionWrapHandler) -> Any:
            return self._parse(given, is_whole=source is int) if isinstance(given, str) else validate(given)

        bounded: Any = {**handler(source), "ge": self.least, "le": self.most}
        bounded |= {"le": int(self.most)} if source is int else {}
        return core_schema.no_info_wrap_validator_function(read, bounded)

    def _parse(self, text: str, *, is_whole: bool) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not self.least <= value <= self.most or (is_whole and not value.is_integer()):
            bounds = f"from {self.least:g} " + (f"to {self.most:g}" if self.most < _NO_LIMIT else "up")
            raise ValueError(f"{_quoted(text)} is not {'a whole' if is_whole else 'a'} number {bounds}")
        # So that 5 is shown as 5, and not as 5.0.
        return int(value) if value.is_integer() else value


@dataclass(frozen=True, eq=False)
class Choice:
    """One of some words, in any case. Without `words` they are those of the annotated `Literal`."""

    words: Collection[str] = ()
    synonyms: Mapping[str, str] | None = None

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        choice = Choice(self.words or get_args(source), self.synonyms)
        accepted = core_schema.literal_schema(list(dict.fromkeys([*choice.words, *(self.synonyms or ())])))
        return core_schema.no_info_before_validator_function(choice.parse, accepted)

    def parse(self, given: object) -> object:
        if not isinstance(given, str):
            return given
        word = given.strip().lower()
        if self.synonyms and word in self.synonyms:
            return self.synonyms[word]
        if word not in self.words:
            raise ValueError(f"unknown value {_quoted(given)}; {suggest(given.strip(), self.words)}")
        return word


@dataclass(frozen=True, eq=False)
class Keys:
    """Reads a `Mapping` entry by entry. With `known`, any other key is an error."""

    known: Collection[str] | None = None

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        # Only the JSON Schema needs the known keys there.
        mapping: Any = {**handler(source), "metadata": {"known_keys": self.known}}
        return core_schema.with_info_wrap_validator_function(self._read, mapping)

    def _read(self, given: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if not isinstance(reader := info.context, ConfigReader):
            return MappingProxyType(validate(given))
        nodes = reader.entries(self.known)
        values = {name: reader.read(lambda value: validate({"": value})[""], node) for name, node in nodes.items()}
        return MappingProxyType({name: value for name, value in values.items() if value is not None})


def no_entries() -> Mapping[str, Any]:
    """The `default_factory` of a mapping."""
    return MappingProxyType({})


def _many(given: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if not isinstance(reader := info.context, ConfigReader):
        return validate(given)
    return reader.items(lambda item: validate([item])[0])


def _split(given: object, validate: ValidatorFunctionWrapHandler) -> Any:
    return tuple(shlex.split(given)) if isinstance(given, str) else validate(given)


def _names_a_program(argv: tuple[str, ...]) -> tuple[str, ...]:
    if not argv:
        raise ValueError("the command is empty; name a program")
    return argv


Flag = Annotated[bool, BeforeValidator(_flag)]
Seconds = Annotated[float, Number(0.001)]
OneOf = Annotated[T, Choice()]
"""As in `OneOf[Literal["bash", "sh"]]`."""
Many = Annotated[tuple[T, ...], WrapValidator(_many)]
"""A list, or one item on its own."""
Named = Annotated[Mapping[str, T], Keys()]
"""Values under names that the user chooses."""
Words = Annotated[Many[T], WrapValidator(_split)]
"""A list, or a text that is split as a shell would split it."""
Argv = Annotated[Words[str], AfterValidator(_names_a_program)]
