"""One relay's connection to the resident: reads its request, has the event handled, and sends the reply."""

import os
import select
import socket
import threading
import time
from contextlib import suppress

from mcp_augment.clients.client import ClientReply
from mcp_augment.resident.handling import handle
from mcp_augment.resident.line import OWN_WORK_SECONDS, ReplyLine
from mcp_augment.resident.relayed import RelayedEvent, RelayProcess, as_bytes, decode
from mcp_augment.system import resident_address as address

_SEND_SECONDS = 10


class _SocketLine(ReplyLine):
    def __init__(self, connection: "RelayConnection", limit_seconds: float) -> None:
        super().__init__(connection.started, limit_seconds)
        self._connection = connection

    def announce_hooks(self) -> None:
        super().announce_hooks()
        if not self._connection.send(address.HOOKS_MAY_RUN):
            raise BrokenPipeError("the relay has gone")

    def is_abandoned(self) -> bool:
        return self._connection.is_closed()

    def answer(self, reply: ClientReply) -> None:
        self.has_answered = True
        self._connection.reply(reply)


class RelayConnection:
    """`serve` runs on a thread of its own. The main thread calls `watch` meanwhile."""

    def __init__(self, connection: socket.socket, umask: int) -> None:
        self.started = time.monotonic()
        self._socket, self._umask = connection, umask
        self._sending = threading.Lock()
        self._handling: tuple[RelayedEvent, ReplyLine] | None = None
        self.was_turned_away = False
        connection.settimeout(_SEND_SECONDS)

    def serve(self) -> None:
        """If this ends with no reply sent, the relay judges the event itself."""
        try:
            with suppress(OSError, ValueError):
                self._answer(*self._read_request())
        finally:
            with self._sending:
                self._socket.close()

    def _read_request(self) -> tuple[list[str], bytes]:
        with self._socket.makefile("rb") as stream:
            head_bytes, event_bytes = map(int, stream.readline(40).split())
            if min(head_bytes, event_bytes) < 0 or head_bytes + event_bytes > 2 * address.MAX_EVENT_BYTES:
                raise ValueError("the request is too long")
            head, event = stream.read(head_bytes), stream.read(event_bytes)
        if len(event) != event_bytes:
            raise ValueError("the request was cut short")
        return os.fsdecode(head).split("\0")[:-1], event

    def _answer(self, head: list[str], event: bytes) -> None:
        cwd, parent_pid, umask, count, *rest = head
        # A umask belongs to a whole process, and the user's hooks would get the resident's.
        if int(umask, 8) != self._umask:
            self.was_turned_away = True
            self.send(address.TURNED_AWAY)
            return
        env = dict(entry.partition("=")[::2] for entry in rest[int(count) :])
        relayed = decode(rest[: int(count)], event, RelayProcess(env, cwd, int(parent_pid)))
        if isinstance(relayed, ClientReply):
            self.reply(relayed)
        # A resident that was stopped for a while may find requests that their relays have given up and judged.
        elif not self.is_closed():
            self._handling = (relayed, line := _SocketLine(self, relayed.limit_seconds))
            try:
                handle(relayed, line)
            except Exception as error:
                line.answer(relayed.failure(error))

    def watch(self) -> bool:
        """Tell the relay that we are alive, or refuse its call if that has taken too long. False in that case."""
        if self._handling and not self._handling[1].has_answered:
            relayed, line = self._handling
            allowed_seconds = relayed.limit_seconds if line.needs_time else min(OWN_WORK_SECONDS, relayed.limit_seconds)
            if time.monotonic() > self.started + allowed_seconds:
                self.reply(relayed.failure(f"did not finish within {allowed_seconds:g} s"), waits=False)
                return False
        self.send(address.ALIVE, waits=False)
        return True

    def send(self, data: bytes, *, waits: bool = True, is_last: bool = False) -> bool:
        """False if it was not sent. The main thread does not wait, so that a stopped relay holds up nobody else."""
        if not self._sending.acquire(blocking=waits):
            return False
        try:
            if not waits and not self._is_ready(select.POLLOUT):
                return False
            self._socket.sendall(data)
            if is_last:
                self._socket.shutdown(socket.SHUT_RDWR)
            return True
        except (OSError, ValueError):
            return False
        finally:
            self._sending.release()

    def reply(self, reply: ClientReply, *, waits: bool = True) -> None:
        stdout, stderr, exit_code = as_bytes(reply)
        message = b"%b%d %d\n%b%b%b" % (address.REPLY, exit_code, len(stdout), stdout, stderr, address.END)
        self.send(message, waits=waits, is_last=True)

    def is_closed(self) -> bool:
        """A relay sends nothing after its request, so all that there can be to read is the end."""
        return self._is_ready(select.POLLIN)

    def _is_ready(self, event: int) -> bool:
        poller = select.poll()
        poller.register(self._socket, event)
        return bool(poller.poll(0))
