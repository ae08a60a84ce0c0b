"""Runs a search program, within one call's limits of time and output."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mcp_augment.core import CallError, Json, describe
from mcp_augment.core.arguments import Parameter
from mcp_augment.pipeline.context import CallContext
from mcp_augment.system import process
from mcp_augment.tools.tool import bounded

MAX_CHARACTERS = 20_000
_MAX_ARGUMENT_BYTES = 32_000
TIMEOUT = Parameter("number", "Seconds after which it is ended. 20 unless given.", required=False)


class SearchOutput(NamedTuple):
    output: bytes
    errors: str
    exit_code: int
    is_cut: bool
    """It had more to say, and was ended."""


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
        return SearchOutput(
            bytes(done.stdout.head), done.stderr.text().strip(), 0 if is_cut else done.exit_code, is_cut
        )
