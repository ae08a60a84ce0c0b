"""Reads the TOML files of program entries, and checks every key and value against the records in `entries`."""

import re
import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from mcp_augment.core import ConfigError, suggest
from mcp_augment.programs.entries import (
    Condition,
    FileUse,
    GuardedUse,
    Interpreter,
    Patterns,
    ProgramEntry,
    PromptUse,
    Wrapper,
)

_Record = TypeVar("_Record")
_TABLES: dict[str, Any] = {"files": FileUse, "runs": Wrapper, "interpreter": Interpreter, "prompt": PromptUse}
_SUBCOMMAND_KEYS = ProgramEntry._fields[: ProgramEntry._fields.index("subcommands")]
_TYPE_NAMES: dict[object, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    Patterns: "a list of strings",
    Condition: "true, or a list of strings",
}
_LISTS_NAMES = ("aliases", "same_for", "short_for", "never_pushes", "default", "example")
_NAMES_OPTIONS_WITH_VALUES = {
    "files": ("reads", "writes", "sends", "creates", "generates"),
    "runs": ("script", "chdir", "env"),
    "interpreter": ("code",),
}


class Catalogue(NamedTuple):
    entries: Mapping[str, ProgramEntry]
    aliases: Mapping[str, str]
    """The program that each alias stands for."""
    prefixes: tuple[str, ...]
    """Of the names that end in `*`, such as `create-*`."""


@cache
def catalogue() -> Catalogue:
    """The entries that ship with the package. They are read once in a process, when a command is first parsed."""
    return load_catalogue(Path(__file__).parent)


def load_catalogue(folder: str | Path) -> Catalogue:
    """Read every TOML file in a folder. Raises ConfigError, which names the file, the program and the key."""
    entries: dict[str, ProgramEntry] = {}
    aliases: dict[str, str] = {}
    defined_at: dict[str, str] = {}
    for path in sorted(Path(folder).glob("*.toml")):
        for program, table in _read_toml(path).items():
            where = f"{path.name}: {program}"
            entry = _program(table, where)
            entries |= dict.fromkeys((program, *entry.same_for.split()), entry)
            aliases |= dict.fromkeys(entry.aliases.split(), program)
            for name in (program, *entry.same_for.split(), *entry.aliases.split()):
                if name in defined_at:
                    raise ConfigError(f"{where}: '{name}' is already defined, in {defined_at[name]}")
                defined_at[name] = where
    for name, entry in entries.items():
        if entry.short_for and (target := entry.short_for.split()[0]) not in entries:
            raise ConfigError(f"{defined_at[name]}.short_for: unknown program '{target}'; {suggest(target, entries)}")
    return Catalogue(entries, aliases, tuple(name[:-1] for name in entries if name.endswith("*")))


def load_records(path: Path, record: type[_Record]) -> Mapping[str, _Record]:
    """Each table of one of the package's other TOML files, as a record. Raises ConfigError."""
    return {name: _record(record, table, f"{path.name}: {name}") for name, table in _read_toml(path).items()}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path.name}: {error}") from error


def _record(record: Any, table: object, where: str) -> Any:
    return record(**_fields(record, table, where, record._fields))


def _program(table: object, where: str) -> ProgramEntry:
    fields = _fields(ProgramEntry, table, where, ProgramEntry._fields)
    by_path: dict[tuple[str, ...], dict[str, Any]] = {(): fields}
    for paths, each in fields.pop("subcommands", {}).items():
        subcommand = _fields(ProgramEntry, each, f'{where}.subcommands."{paths}"', _SUBCOMMAND_KEYS)
        for path in paths.split(","):
            if by_path.setdefault(tuple(path.split()), subcommand) is not subcommand:
                raise ConfigError(f"{where}.subcommands: '{path.strip()}' is defined twice")
    return _entry_at((), by_path, "")


def _entry_at(path: tuple[str, ...], by_path: Mapping[tuple[str, ...], dict[str, Any]], inherited: str) -> ProgramEntry:
    """Build the entry for a subcommand's path, with those below it. `inherited` is the global options from above."""
    fields = by_path.get(path, {})
    inherited = f"{inherited} {fields.get('global_options', '')}"
    valued = [fields.get("value_options", ""), inherited]
    for table, keys in _NAMES_OPTIONS_WITH_VALUES.items():
        if table in fields:
            valued += [getattr(fields[table], key) for key in keys]
    words = {other[len(path)] for other in by_path if len(other) > len(path) and other[: len(path)] == path}
    subcommands = {word: _entry_at((*path, word), by_path, inherited) for word in words}
    return ProgramEntry(**{**fields, "value_options": " ".join(valued).strip(), "subcommands": subcommands})


def _fields(record: Any, table: object, where: str, keys: Collection[str]) -> dict[str, Any]:
    """The checked values of a table that may set these fields of a record."""
    if not isinstance(table, dict):
        raise ConfigError(f"{where}: expected a table")
    for key in table:
        if key not in keys:
            raise ConfigError(f"{where}: unknown key '{key}'; {suggest(key, keys)}")
    for key in record._fields:
        if key not in table and key not in record._field_defaults:
            raise ConfigError(f"{where}: the key '{key}' is missing")
    for key, value in table.items():
        lists_options = record in (ProgramEntry, *_TABLES.values()) and record.__annotations__[key] is str
        for word in str(value).split() if lists_options and key not in _LISTS_NAMES else ():
            if isinstance(value, str) and not re.fullmatch(r"[-+][\w?.:#-]*", word):
                raise ConfigError(f"{where}.{key}: '{word}' is not an option; write them as in \"-p --profile\"")
    return {key: _value(key, record.__annotations__[key], value, f"{where}.{key}") for key, value in table.items()}


def _value(key: str, kind: object, value: Any, where: str) -> object:
    if type(value) is kind:
        return value
    if record := _TABLES.get(key):
        return _record(record, value, where)
    if key in ("subcommands", "actions"):
        if not isinstance(value, dict):
            raise ConfigError(f"{where}: expected a table")
        for name in value:
            _value("", get_args(kind)[0], name, where)
        return value
    if key == "guard":
        if not isinstance(value, list):
            raise ConfigError(f"{where}: expected a list of tables, each under [[PROGRAM.guard]]")
        return tuple(_record(GuardedUse, each, where) for each in value)
    if kind in (Patterns, Condition) and isinstance(value, list) and all(isinstance(each, str) for each in value):
        return tuple(value)
    if (kind == Condition and isinstance(value, bool)) or (kind not in _TYPE_NAMES and value in get_args(kind)):
        return value
    if kind in _TYPE_NAMES:
        raise ConfigError(f"{where}: expected {_TYPE_NAMES[kind]}")
    raise ConfigError(f"{where}: unknown value '{value}'; {suggest(str(value), filter(None, get_args(kind)))}")
