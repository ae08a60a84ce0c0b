"""The toolbox as an MCP server."""

import asyncio
import base64
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from mcp import types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.subscriptions import ListenHandler
from mcp.types.version import is_version_at_least

from mcp_augment import __version__
from mcp_augment.core import Question, describe, encodable
from mcp_augment.server import elicitation
from mcp_augment.server.sessions import Sessions
from mcp_augment.server.tool_list import ToolListWatch
from mcp_augment.server.workers import RequestContext, RunningCall, Workers, wait_with_progress
from mcp_augment.tools.responses import failure
from mcp_augment.tools.tool import Response, Tool
from mcp_augment.tools.toolbox import Toolbox

INSTRUCTIONS = """\
The user has asked that all file and shell work in {root} goes through these tools, which apply their safety policy \
and hooks. Use safe_read, safe_write, safe_edit, safe_delete and safe_bash in place of your own read, write, edit, \
patch and shell tools. Relative paths start at the project root.
When a call is BLOCKED, the result says why and what to do instead. Follow that, or tell the user. Never try to get \
the same effect by another route."""

_T = TypeVar("_T")


class GuardedServer(Server[Any]):
    """Built on the SDK's low-level server, because its tool decorators drop a misspelt argument in silence."""

    def __init__(self, toolbox: Toolbox, *, text_only: bool = False) -> None:
        self._toolbox = toolbox
        self._text_only = text_only
        self._workers = Workers()
        self._waiting = elicitation.WaitingCalls()
        self.sessions = Sessions(toolbox, self._workers)
        self._tool_list = ToolListWatch(lambda: list(self._offered()))
        super().__init__(
            "mcp-augment",
            instructions=encodable(INSTRUCTIONS.format(root=toolbox.project.root)),
            version=__version__,
            # No argument travels in an HTTP header. Without this, the SDK lists the tools at each call to find out.
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._tool_list.bus),
            # A client that asks every server for these gets empty lists, and so has no error to report.
            on_list_prompts=_always(types.ListPromptsResult(prompts=[])),
            on_list_resources=_always(types.ListResourcesResult(resources=[])),
            on_list_resource_templates=_always(types.ListResourceTemplatesResult(resource_templates=[])),
        )
        # This ties the id of a waiting call to its arguments, so that an answer cannot be used for another call.
        security = RequestStateSecurity.ephemeral(ttl=elicitation.MAX_WAIT_SECONDS)
        # It takes the place of the SDK's tracing middleware, which costs time and has nobody to report to here.
        self.middleware = [RequestStateBoundary(security, default_audience=self.name), self._track_session]

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *others: Any, **named: Any
    ) -> InitializationOptions:
        """Declares `listChanged` in the handshake of the protocols before 2026-07-28, on every transport."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True), *others, **named)

    async def _track_session(self, ctx: RequestContext, call_next: CallNext) -> HandlerResult:
        if ctx.method in ("notifications/initialized", "tools/list"):
            session = self.sessions.of(ctx)
            if ctx.method == "notifications/initialized":
                self._tool_list.connections[session] = ctx.session
        return await call_next(ctx)

    def _offered(self) -> dict[str, Tool]:
        return self._toolbox.offered(self._toolbox.policy())

    async def _list_tools(self, context: RequestContext, params: object) -> types.ListToolsResult:
        tools = await asyncio.to_thread(self._offered)
        self._tool_list.start(list(tools))
        return types.ListToolsResult(tools=[_described(tool) for tool in tools.values()])

    async def _call_tool(
        self, context: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            reply = await self._run_call(context, params)
        except Exception as error:
            logging.getLogger(__name__).exception("The call of %r failed", params.name)
            reply = failure(f"mcp-augment failed ({describe(error)}); tell the user", params.arguments or {})
        return self._result(reply) if isinstance(reply, Response) else reply

    async def _run_call(
        self, context: RequestContext, params: types.CallToolRequestParams
    ) -> Response | types.InputRequiredResult:
        """Start a call, or resume the one that this request brings an answer for."""
        session, arguments = self.sessions.of(context), params.arguments or {}
        if params.request_state is None:
            await wait_with_progress(session.started, context)
            session.caller.can_elicit = elicitation.can_elicit(context)
            call = RunningCall(self._workers, partial(self._toolbox.call, params.name, arguments, session.caller))
            step = await call.advance(None, context)
        elif resumed := self._waiting.take(params):
            call, answer = resumed
            step = await call.advance(answer, context)
        else:
            return failure("this question has been answered already, so nothing was run", arguments)
        while isinstance(step, Question):
            # From this version of the protocol on, a question is the result of the request.
            if is_version_at_least(context.protocol_version, "2026-07-28"):
                return self._waiting.add(call, step)
            try:
                answer = await elicitation.ask_and_wait(step, context)
            except BaseException:
                call.abandon()
                raise
            step = await call.advance(answer, context)
        return step

    def _result(self, response: Response) -> types.CallToolResult:
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=encodable(response.text))]
        if response.image:
            media_type, data = response.image
            content.append(types.ImageContent(type="image", data=base64.b64encode(data).decode(), mime_type=media_type))
        result = types.CallToolResult(content=content, is_error=response.is_error)
        # Claude Code 2.1 and Codex 0.177 show the model the structured content alone, which would lose an image.
        if not self._text_only and not response.image:
            result.structured_content = encodable(response.data)
        return result

    def close(self) -> None:
        """End the commands that are still running, and fire `SessionEnd`."""
        self._workers.is_closing = True
        self._waiting.abandon_all()
        self.sessions.end_all()
        self._workers.shutdown()


def _always(result: _T) -> Callable[[RequestContext, object], Awaitable[_T]]:
    async def handler(context: RequestContext, params: object) -> _T:
        return result

    return handler


def _described(tool: Tool) -> types.Tool:
    declared = tool.declaration
    annotations = types.ToolAnnotations(
        title=declared.title,
        read_only_hint=declared.effect == "reads",
        destructive_hint=declared.effect == "destroys",
        idempotent_hint=declared.effect == "reads",
        open_world_hint=declared.reaches_outside,
    )
    return types.Tool(
        name=tool.name,
        title=declared.title,
        description=declared.description,
        input_schema=tool.input_schema(),
        annotations=annotations,
    )
