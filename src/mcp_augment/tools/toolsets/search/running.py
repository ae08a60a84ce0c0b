"""The limits of one search: its time, its output, and the files that it may show."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import Call, CallError, Json, describe, is_within, real
from mcp_augment.guards.client_rules import keeps_from_reading
from mcp_augment.pipeline.context import CallContext
from mcp_augment.secrets.files import is_secret
from mcp_augment.system import process
from mcp_augment.tools.tool import bounded

MAX_CHARACTERS = 20_000
_MAX_ARGUMENT_BYTES = 32_000


class SearchOutput(NamedTuple):
    output: bytes
    errors: str
    exit_code: int
    is_cut: bool
    """The program printed more than the limit, and was ended."""


def check_texts(arguments: Json) -> None:
    """Raises CallError for a text that no program can be given."""
    for name, value in arguments.items():
        if not isinstance(value, str):
            continue
        try:
            size = len(value.encode("utf-8", "surrogateescape"))
        except UnicodeEncodeError:
            raise CallError(f"{name} holds half of a surrogate pair; send whole characters") from None
        if "\0" in value or size > _MAX_ARGUMENT_BYTES:
            raise CallError(f"{name} must have at most {_MAX_ARGUMENT_BYTES:,} bytes, and no NUL")


class SearchRunner:
    def __init__(self, context: CallContext, arguments: Json, env: Mapping[str, str], narrowing: str) -> None:
        self._context, self._env, self._narrowing = context, env, narrowing
        self._seconds = bounded(arguments, "timeout", 20, 0.1, 300)
        self._deadline = time.monotonic() + self._seconds

    def check_time(self) -> None:
        """Raises CallError once the call is cancelled or out of time."""
        if self._context.cancelled():
            raise CallError("cancelled")
        if time.monotonic() >= self._deadline:
            raise CallError(f"timed out after {self._seconds:g}s; {self._narrowing}, or give a larger timeout")

    def run(self, argv: Sequence[str], max_bytes: int) -> SearchOutput:
        """Raises CallError."""
        context = self._context
        try:
            child = process.ChildProcess(argv, cwd=context.project.root, env=self._env, keep_bytes=2 * max_bytes)
        except OSError as error:
            raise CallError(f"{argv[0]} could not be run: {describe(error)}") from error
        ending: process.Ending = "interrupted"
        try:
            ending = child.wait(self._deadline, lambda: bool(child.stdout.tail) or context.cancelled())
        finally:
            done = child.finish(ending)
        if ending != "exited":
            self.check_time()
        is_cut = bool(done.stdout.tail)
        exit_code = 0 if is_cut else done.exit_code
        return SearchOutput(bytes(done.stdout.head), done.stderr.text().strip(), exit_code, is_cut)


class VisibleFiles:
    """The guards judge only the path that a search names. This filters the files that it finds under that path."""

    def __init__(self, context: CallContext, call: Call) -> None:
        self._project = context.project
        self._state = real(context.project.state_folder)
        self._patterns = context.policy.secret_patterns
        rules = [rule for rule in context.policy.rules if rule.pattern.tool == "Read"]
        self._client_rules = [each for each in context.client_rules if each.rules]
        named = _names_of(call.input["path"])
        # The guards do not judge a search for names or counts as a read, so allowing one allows no file's contents.
        was_judged = call.input.get("output_mode", "content") == "content"
        self._shows_secrets = was_judged and self._is_secret(named)
        self._closed = [rule.pattern for rule in rules if rule.verdict == "deny"]
        for pattern in (rule.pattern for rule in rules if rule.verdict == "ask"):
            if not (was_judged and any(pattern.matches_path(name, self._project) for name in named)):
                self._closed.append(pattern)

    def _is_secret(self, names: set[str]) -> bool:
        return any(is_secret(name, self._patterns) for name in names)

    def passes(self, path: str) -> bool:
        names = _names_of(path)
        return not (
            any(is_within(name, self._state) for name in names)
            or any(pattern.matches_path(name, self._project) for pattern in self._closed for name in names)
            or any(keeps_from_reading(self._client_rules, name, self._project) for name in names)
            or (not self._shows_secrets and self._is_secret(names))
        )


def _names_of(path: str) -> set[str]:
    return {path, real(path)}
