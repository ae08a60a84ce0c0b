"""The toolbox as an MCP server."""

import asyncio
import base64
from functools import partial
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import NotificationOptions
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.request_state import RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp.types import CallToolResult, ContentBlock, ImageContent, InputRequiredResult, TextContent, ToolAnnotations
from mcp.types import Tool as McpTool

from mcp_augment import __version__
from mcp_augment.core import Json, Question
from mcp_augment.core.text import encodable
from mcp_augment.server import elicitation
from mcp_augment.server.sessions import Session, Sessions
from mcp_augment.server.tool_list import ToolListWatch
from mcp_augment.server.work import Work, Workers
from mcp_augment.tools.responses import failure
from mcp_augment.tools.tool import Response, Tool
from mcp_augment.tools.toolbox import Toolbox

INSTRUCTIONS = """\
The user has asked that all file and shell work in {root} goes through these tools, which apply their safety policy \
and hooks. Use safe_read, safe_write, safe_edit, safe_delete and safe_bash in place of your own read, write, edit, \
patch and shell tools. Relative paths start at the project root.
When a call is BLOCKED, the result says why and what to do instead. Follow that, or tell the user. Never try to get \
the same effect by another route."""


class GuardedServer(MCPServer[None]):
    """Tools come from the toolbox's table and not from decorators, which would drop a misspelt argument in silence."""

    def __init__(self, toolbox: Toolbox, *, text_only: bool = False) -> None:
        self._toolbox = toolbox
        self._text_only = text_only
        self._workers = Workers()
        self.begun: dict[object, Work] = {}
        """Calls that the shortcut started and handed over, by their request's id."""
        self._parking = elicitation.Parking()
        self.sessions = Sessions(toolbox, self._workers)
        self._tool_list = ToolListWatch(lambda: list(self._offered()))
        super().__init__(
            "mcp-augment",
            instructions=encodable(INSTRUCTIONS.format(root=toolbox.project.root)),
            version=__version__,
            log_level="WARNING",
            request_state_security=RequestStateSecurity.ephemeral(ttl=elicitation.PARKED_SECONDS),
            middleware=[self._notice_session],
            subscriptions=self._tool_list.bus,
        )
        # MCPServer has no setting that declares `listChanged` in the older handshake.
        inner = self._lowlevel_server
        declaring = partial(inner.create_initialization_options, NotificationOptions(tools_changed=True))
        inner.create_initialization_options = declaring  # type: ignore[method-assign]

    async def _notice_session(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        if ctx.method in ("notifications/initialized", "tools/list"):
            session = self.sessions.of(ctx)
            if ctx.method == "notifications/initialized":
                self._tool_list.connections[session] = ctx.session
        return await call_next(ctx)

    def _offered(self) -> dict[str, Tool]:
        return self._toolbox.offered(self._toolbox.policy())

    async def list_tools(self) -> list[McpTool]:
        tools = await asyncio.to_thread(self._offered)
        self._tool_list.start(list(tools))
        return [_described(tool) for tool in tools.values()]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        assert context is not None
        session = self.sessions.of(context.request_context)
        if context.request_state is None:
            await self._workers.wait(session.started, context)
            session.caller.can_elicit = elicitation.can_elicit(context)
            work = self.begun.pop(context.request_context.request_id, None) or self._work(name, arguments, session)
            step = await work.advance(None, context)
        elif resumed := self._parking.resume(context):
            work, answer = resumed
            step = await work.advance(answer, context)
        else:
            return self._result(failure("this question has been answered already, so nothing was run", arguments))
        while isinstance(step, Question):
            if elicitation.returns_questions(context):
                return self._parking.park(work, step)
            try:
                answer = await elicitation.ask_and_wait(step, context, self._workers)
            except BaseException:
                work.abandon()
                raise
            step = await work.advance(answer, context)
        return self._result(step)

    def _work(self, name: str, arguments: Json, session: Session) -> Work:
        return Work(self._workers, partial(self._toolbox.call, name, arguments, session.caller))

    def begin(self, name: str, arguments: Json) -> Work | None:
        """A call of the stdio session, for the shortcut to start."""
        session = self.sessions.over_stdio()
        return self._work(name, arguments, session) if session and not self._workers.is_closing else None

    def cancel_begun(self, request_id: object) -> None:
        """The SDK may drop a request that is cancelled before it has taken the call over."""
        if isinstance(request_id, str | int) and (work := self.begun.get(request_id)):
            work.cancel()

    async def run_on(self, pipes: Any) -> None:
        """`run_stdio_async`, on our own reader and writer."""
        inner = self._lowlevel_server
        async with stdio_server(pipes, pipes) as (reading, writing):
            await inner.run(reading, writing, inner.create_initialization_options())

    def _result(self, response: Response) -> CallToolResult:
        content: list[ContentBlock] = [TextContent(type="text", text=encodable(response.text))]
        if response.image:
            media_type, data = response.image
            content.append(ImageContent(type="image", data=base64.b64encode(data).decode(), mime_type=media_type))
        # Claude Code 2.1 and Codex 0.177 show the model the structured content alone, which would lose an image.
        if self._text_only or response.image:
            return CallToolResult(content=content, is_error=response.is_error)
        return CallToolResult(content=content, structured_content=encodable(response.data), is_error=response.is_error)

    def close(self) -> None:
        """End the commands that are still running, and fire `SessionEnd`."""
        self._workers.is_closing = True
        self._parking.abandon_all()
        self.sessions.end_all()
        self._workers.join()


def _described(tool: Tool) -> McpTool:
    annotations = ToolAnnotations(
        title=tool.title,
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect == "destroys",
        idempotent_hint=tool.effect == "reads",
        open_world_hint=tool.reaches_outside,
    )
    return McpTool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema(),
        annotations=annotations,
    )
