"""`sandbox` and `routes`"""

import shlex

from mcp_augment.config.rules import compile_pattern
from mcp_augment.config.shapes import Invalid, Shape, Switch, choice, flag, list_of, map_of, table, text, text_or, then
from mcp_augment.core import Json

_VIA_KEYS = ("joins", "workdir", "shell")


def _word(word: str) -> str:
    if "\0" in word:
        raise Invalid("it holds a NUL character; take that out")
    return word


def _path(path: str) -> str:
    if not path.strip() or "*" in path or "$" in path or (path[0] == "~" and path[:2] not in ("~", "~/")):
        raise Invalid("expected a plain path from /, from ~ or from the project, without wildcards or variables")
    return _word(path)


def _profile_names(profiles: Json) -> Json:
    if taken := [name for name in ("default", "enabled") if name in profiles]:
        raise Invalid(f"a profile cannot be named '{taken[0]}'; rename it")
    return profiles


def _command_pattern(given: str) -> list[str]:
    try:
        pattern = compile_pattern(given)
    except ValueError:
        pattern = None
    if not pattern or pattern.tool != "Bash":
        raise Invalid("expected a pattern for commands, such as Bash(pytest *)")
    return list(pattern)


def _finish_route(route: Json) -> Json:
    if ("via" in route) == ("sandbox" in route):
        raise Invalid("a route takes exactly one of via and sandbox")
    if not route["match"]:
        raise Invalid("match is empty; give a pattern such as Bash(pytest *)")
    if "sandbox" in route:
        if misplaced := [key for key in _VIA_KEYS if key in route]:
            raise Invalid(f"'{misplaced[0]}' only goes with via; take it out")
        return route
    if not any(route["via"][:1]):
        raise Invalid("via is empty; name a program")
    # Under this key, trust pins its scripts as it does a hook's.
    route["command"] = route.pop("via")
    return route


_PATHS = list_of(then(text, _path))
_PROFILE: dict[str, Shape] = {"network": flag, **dict.fromkeys(("writable", "hidden", "visible", "sockets"), _PATHS)}
_ROUTE = table(
    {
        "match": list_of(then(text, _command_pattern)),
        "via": text_or(list_of(then(text, _word)), then(text, lambda given: shlex.split(_word(given)))),
        "sandbox": text,
        "joins": flag,
        "workdir": then(text, _word),
        "shell": choice(("bash", "sh")),
    },
    required=["match"],
    all_or_nothing=True,
)
SHAPES: dict[str, Shape] = {
    "sandbox": Switch({**_PROFILE, "profiles": then(map_of(table(_PROFILE)), _profile_names)}),
    "routes": list_of(then(_ROUTE, _finish_route)),
}
