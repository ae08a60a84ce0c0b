"""A hook group's `matcher`, as Claude Code reads it."""

import re

from mcp_augment.config.events import TOOL_EVENTS

_OUR_TOOLS = ("Bash", "Read", "Write", "Edit", "delete_file")


def _exact_names(matcher: str) -> list[str] | None:
    is_list = re.fullmatch(r"[A-Za-z0-9_ ,|-]*", matcher)
    return [name.strip() for name in re.split(r"[|,]", matcher)] if is_list else None


def _compile(matcher: str) -> re.Pattern[str] | None:
    """The JavaScript regular expression in Python's spelling, or None if JavaScript would reject it."""
    if re.search(r"(?<!\\)\(\?(?![:=!<])", matcher):
        return None
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))
    except re.error:
        return None


def matcher_fits(matcher: str, value: str) -> bool:
    if matcher in ("", "*"):
        return True
    if (names := _exact_names(matcher)) is not None:
        return value in names
    pattern = _compile(matcher)
    return pattern is not None and pattern.search(value) is not None


def matcher_problem(matcher: str, event: str) -> str:
    """Why a matcher will not do what its author meant, or nothing."""
    names = _exact_names(matcher)
    if matcher == "*":
        return ""
    if (
        event in TOOL_EVENTS
        and re.fullmatch(r"\w+\(.*\)", matcher)
        and not any(matcher_fits(matcher, t) for t in _OUR_TOOLS)
        and matcher.startswith(tuple(f"{t}(" for t in _OUR_TOOLS))
    ):
        return (
            f"the matcher '{matcher}' never matches: a matcher sees only the tool's name, so put the pattern under `if`"
        )
    if names is None:
        return (
            "" if _compile(matcher) else f"the matcher '{matcher}' is not a valid regular expression, and never matches"
        )
    for name in names if event in TOOL_EVENTS else ():
        meant = [
            tool for tool in _OUR_TOOLS if name != tool and tool.lower() in name.lower().removeprefix("safe_").split()
        ]
        if meant:
            return f"'{name}' in the matcher never matches; did you mean '{'|'.join(meant)}'?"
    return ""
