"""Tells clients when the policy in force has changed the list of tools."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakKeyDictionary

import anyio
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ToolsListChanged

from mcp_augment.server.sessions import Session

_POLL_SECONDS = 1


class ToolListWatch:
    def __init__(self, current: Callable[[], list[str]]) -> None:
        self.bus = InMemorySubscriptionBus()
        """For the 2026-07-28 protocol, in which a client subscribes."""
        self.connections: WeakKeyDictionary[Session, ServerSession] = WeakKeyDictionary()
        """For older ones, in which each connection is told."""
        self._current = current
        self._task: asyncio.Task[None] | None = None

    def start(self, listed: list[str]) -> None:
        """Watch from the first time that anyone is given the list."""
        self._task = self._task or asyncio.create_task(self._watch(listed))

    async def _watch(self, listed: list[str]) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (now := await asyncio.to_thread(self._current)) == listed:
                continue
            listed = now
            await self.bus.publish(ToolsListChanged())
            for connection in list(self.connections.values()):
                with suppress(MCPError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                    await connection.send_tool_list_changed()
