"""Finds the description that fits a call: the user's own, or one from the TOML files in this folder."""

import tomllib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from mcp_augment.config.models.tools import ToolDescription
from mcp_augment.config.tool_names import name_fits, server_and_tool
from mcp_augment.core import Json
from mcp_augment.core.nested import values_at

_LISTS_OF_WORDS = "name server reads sends writes content old deletes runs types python sql folder".split()


def shipped_tables() -> Iterator[Json]:
    """Each `[[tool]]`. A `server` at the top of its file holds for those that give none."""
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        data = tomllib.loads(path.read_text("utf-8"))
        yield from ({"server": data.get("server", "")} | table for table in data["tool"])


@cache
def _shipped() -> dict[str, list[tuple[int, Json]]]:
    """The tables with their ranks, by each tool that they name, or under `*` for a name with a wildcard.

    A table with a wildcard in its name ranks last. Otherwise one for a named server ranks before one for any, and
    one with conditions before one without.
    """
    by_name: dict[str, list[tuple[int, Json]]] = {"*": []}
    tables = sorted(shipped_tables(), key=lambda each: ("*" in each["name"], not each["server"], "when" not in each))
    for ranked in enumerate(tables):
        for name in {"*" if "*" in each else server_and_tool(each)[1] for each in ranked[1]["name"].split()}:
            by_name.setdefault(name, []).append(ranked)
    return by_name


def _is_named(tools: Sequence[str], servers: Sequence[str], name: str) -> bool:
    server, tool = server_and_tool(name)
    if servers and not any(fnmatchcase(server, each.lower().replace("-", "_")) for each in servers):
        return False
    return any(
        name_fits(each, name) if each.startswith("mcp__") else fnmatchcase(tool, server_and_tool(each)[1])
        for each in tools
    )


def _holds(when: Json, given: Json) -> bool:
    return all(
        any(
            fnmatchcase(value[:200].lower(), each)
            for value in values_at(given, key)
            for each in wanted.lower().split("|")
        )
        for key, wanted in when.items()
    )


def leaves_the_rest_to_guessing(description: ToolDescription) -> bool:
    """Whether it only says where some tools work. A tool that a server gains later is then still judged."""
    said = description.model_fields_set - {"name", "server", "when", "stops", "passes"}
    return bool(said) and said <= {"read_only", "local"} and any("*" in name for name in description.name)


def description_for(names: Sequence[str], given: Json, users: Sequence[ToolDescription]) -> ToolDescription | None:
    """`names` are all that the tool may go by. The user's descriptions come first, in their order."""
    for each in users:
        if any(_is_named(each.name, each.server, name) for name in names) and _holds(dict(each.when), given):
            return each
    shipped = _shipped()
    candidates = dict(pair for key in ("*", *(server_and_tool(n)[1] for n in names)) for pair in shipped.get(key, ()))
    for _, table in sorted(candidates.items()):
        tools, servers = table["name"].split(), table["server"].split()
        if any(_is_named(tools, servers, name) for name in names) and _holds(table.get("when", {}), given):
            # The tests validate these tables, so that no call has to wait for a validator to be built.
            keys: Json = {key: tuple(each.split()) if key in _LISTS_OF_WORDS else each for key, each in table.items()}
            return ToolDescription.model_construct(**keys)
    return None
