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
        """Reaches clients of the 2026-07-28 protocol, which subscribe to changes."""
        self.connections: WeakKeyDictionary[Session, ServerSession] = WeakKeyDictionary()
        """The clients of older protocols, each of which is sent a notification."""
        self._current = current
        self._task: asyncio.Task[None] | None = None

    def start(self, listed: list[str]) -> None:
        """Start polling, unless that has begun. `listed` is the list that a client has just been given."""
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
