"""Tells one client's session from another's, and fires the events at its start and end."""

import threading
import time
from concurrent.futures import Future, wait

from mcp_augment.clients.caller import Caller
from mcp_augment.server.workers import RequestContext, Workers
from mcp_augment.tools.toolbox import Toolbox

# A session that is idle this long is ended. Over HTTP, nothing else may end it: the 2026-07-28 protocol has no
# sessions, and older clients often leave without closing theirs.
IDLE_SECONDS = 3600


class Session:
    def __init__(self, caller: Caller, started: Future[None]) -> None:
        self.caller = caller
        self.started = started
        self.last_seen = time.monotonic()


class Sessions:
    def __init__(self, toolbox: Toolbox, workers: Workers) -> None:
        self._toolbox = toolbox
        self._workers = workers
        self._sessions: dict[str, Session] = {}

    def of(self, ctx: RequestContext) -> Session:
        """The session that a request belongs to. It is started if it is new."""
        opening = ctx.session.client_params
        client = opening.client_info.name if opening else "unknown"
        headers = getattr(ctx.request, "headers", None)
        key = "stdio" if headers is None else headers.get("mcp-session-id") or f"client {client}"
        now = time.monotonic()
        if key not in self._sessions:
            for idle in [k for k, session in self._sessions.items() if now - session.last_seen > IDLE_SECONDS]:
                self.end(idle)
            caller = Caller(client)
            caller.is_over_http = headers is not None
            self._sessions[key] = session = Session(caller, self._workers.submit(self._toolbox.start_session, caller))
            warming = threading.Thread(target=self._toolbox.take_first_checkpoint, args=[caller], daemon=True)
            session.started.add_done_callback(lambda _: warming.start())
        self._sessions[key].last_seen = now
        return self._sessions[key]

    def end(self, key: str) -> None:
        if session := self._sessions.pop(key, None):
            self._workers.submit(self._finish, session)

    def end_all(self) -> None:
        for key in list(self._sessions):
            self.end(key)

    def _finish(self, session: Session) -> None:
        wait([session.started], timeout=2)
        self._toolbox.end_session(session.caller)
