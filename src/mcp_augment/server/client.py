"""A real MCP client, with which the demos and the service's health check call the server."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, ElicitRequestParams, ElicitResult, Implementation, TextContent

from mcp_augment import __version__
from mcp_augment.core import Json
from mcp_augment.core.errors import AugmentError, describe

_TIMEOUT_SECONDS = 60


class ToolReply(NamedTuple):
    text: str
    data: Json


def call_over_stdio(
    argv: Sequence[str],
    env: Mapping[str, str],
    calls: Sequence[tuple[str, Json]],
    agrees: Callable[[str], bool] | None = None,
) -> list[ToolReply]:
    """Start a server, make the calls in order, and stop it. `agrees` answers its questions. Raises AugmentError."""

    async def answer(_: object, question: ElicitRequestParams) -> ElicitResult:
        return (
            ElicitResult(action="accept", content={})
            if agrees and agrees(question.message)
            else ElicitResult(action="decline")
        )

    server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(env))
    return _run(_call(server, calls, answer if agrees else None))


def call_over_http(url: str, token: str, calls: Sequence[tuple[str, Json]]) -> list[ToolReply]:
    """Raises AugmentError."""

    async def connect() -> list[ToolReply]:
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=False) as http:
            return await _call(streamable_http_client(url, http_client=http), calls)

    return _run(connect())


async def _call(server: Any, calls: Sequence[tuple[str, Json]], answer: Any = None) -> list[ToolReply]:
    info = Implementation(name="mcp-augment", version=__version__)
    async with Client(
        server, client_info=info, elicitation_callback=answer, read_timeout_seconds=_TIMEOUT_SECONDS
    ) as client:
        return [_reply(await client.call_tool(name, arguments)) for name, arguments in calls]


def _reply(result: CallToolResult) -> ToolReply:
    text = "".join(block.text for block in result.content if isinstance(block, TextContent))
    return ToolReply(text, result.structured_content or {})


def _run(work: Any) -> list[ToolReply]:
    try:
        return list(asyncio.run(work))
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise AugmentError(f"the server did not answer an MCP call ({describe(cause)})") from error
