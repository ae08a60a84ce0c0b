"""`sessions`, `git` and `limits`"""

import re

from mcp_augment.config.document import Node
from mcp_augment.config.matchers import matcher_problem
from mcp_augment.config.rules import compile_pattern
from mcp_augment.config.shapes import (
    ConfigReader,
    Invalid,
    Shape,
    Switch,
    accepting,
    flag,
    list_of,
    map_of,
    number,
    schema_of,
    table,
    text,
    text_or,
    then,
)
from mcp_augment.core import Json


def _pattern(given: str) -> list[str]:
    """`Bash(npm test *)`, or the short `npm test`, which takes any arguments."""
    if not given.strip():
        raise Invalid("the command is empty; name a program")
    is_whole = re.match(r"Bash(\(|$)", given.strip())
    return list(compile_pattern(given if is_whole else f"Bash({given.strip()}{'' if '*' in given else ' *'})"))


def _finish_lease(lease: Json) -> Json:
    # `blocks` is pmcp's name for the list.
    lease["commands"] = lease.get("commands", []) + lease.pop("blocks", [])
    if not lease["commands"]:
        raise Invalid("'commands' is missing; list the commands that need this lease")
    return lease


_COMMANDS = list_of(then(text_or(then(list_of(text), " ".join), text), _pattern))
_LEASE = table({"commands": _COMMANDS, "blocks": _COMMANDS, "max_minutes": number(least=0.01)}, all_or_nothing=True)
_LIMIT = table(
    {"matcher": text, "per_minute": number(least=0.001), "burst": number(least=1, whole=True)},
    required=["per_minute"],
    all_or_nothing=True,
)


@accepting({"anyOf": [schema_of(_LEASE), schema_of(_COMMANDS)]})
def _lease(reader: ConfigReader, node: Node, key: str) -> Json | None:
    """A table, or just its commands."""
    lease = _LEASE(reader, node, key) if node.is_mapping else {"commands": _COMMANDS(reader, node, key)}
    return None if lease is None else _finish_lease(lease)


@accepting(schema_of(_LIMIT))
def _limit(reader: ConfigReader, node: Node, key: str) -> Json | None:
    limit: Json | None = _LIMIT(reader, node, key)
    if limit and (problem := matcher_problem(limit.get("matcher", ""), "PreToolUse")):
        raise Invalid(problem.replace(", so put the pattern under `if`", ""))
    return limit


SHAPES: dict[str, Shape] = {
    "sessions": Switch(
        {
            "registry": Switch({"stale_minutes": number(least=0.001)}),
            "pause": Switch({"allow_commands": _COMMANDS}),
            "broadcast": Switch({"keep": number(least=1, most=1000, whole=True)}),
            "leases": map_of(_lease),
            "roles": map_of(Switch({"agent_type": text, "allow_edits": flag, "allow_commands": _COMMANDS})),
        }
    ),
    "git": Switch(
        {
            "remote": text,
            "mainline": text,
            "shared_checkout": Switch({"warn_on_session": flag, "track_edits": flag}),
            "refuse_direct_push": Switch({}),
            "worktrees": Switch({"sync": Switch({"fetch": flag})}),
        }
    ),
    "limits": list_of(_limit),
}
