"""Which files a search may show."""

import os

from mcp_augment.core import Call, is_within
from mcp_augment.pipeline.context import CallContext
from mcp_augment.secrets.files import is_secret


class VisibleFiles:
    """A call is judged by what it names. Whatever else it comes across is held back here."""

    def __init__(self, context: CallContext, call: Call) -> None:
        self._project = context.project
        self._state = os.path.realpath(context.project.state_folder)
        self._patterns = context.policy.secret_patterns
        rules = [rule for rule in context.policy.rules if rule.pattern.tool == "Read"]
        named = _names_of(call.input["path"])
        # The guards pass a search for names or counts unseen, so its admission is no leave to read.
        was_judged = call.input.get("output_mode", "content") == "content"
        self._has_leave = was_judged and self._is_secret(named)
        self._closed = [
            rule.pattern
            for rule in rules
            if rule.verdict == "deny"
            or (
                rule.verdict == "ask"
                and not (was_judged and any(rule.pattern.matches_path(name, self._project) for name in named))
            )
        ]

    def _is_secret(self, names: set[str]) -> bool:
        return any(is_secret(name, self._patterns) for name in names)

    def passes(self, path: str) -> bool:
        names = _names_of(path)
        return not (
            any(is_within(name, self._state) for name in names)
            or any(pattern.matches_path(name, self._project) for pattern in self._closed for name in names)
            or (not self._has_leave and self._is_secret(names))
        )


def _names_of(path: str) -> set[str]:
    return {path, os.path.realpath(path)}
