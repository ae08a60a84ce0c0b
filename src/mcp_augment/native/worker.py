"""Does the work in a child process, so that the client gets an answer in time however that child ends.

It also lets async hooks run on after the answer, which the client would otherwise wait for.
"""

import json
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from mcp_augment.clients.client import ClientReply
from mcp_augment.core.errors import AugmentError, describe

OWN_WORK_SECONDS = 20
"""For all that is not a user's hook or a person, which may take as long as the client allows."""
_MAX_EVENT_BYTES = 256 << 20
_MORE_TIME = b" "
_SIGKILL = 9


class WorkerError(AugmentError):
    """The work gave no answer."""


class Line:
    """The worker's end of the pipe."""

    def __init__(self, descriptor: int, limit_seconds: float) -> None:
        self._descriptor = descriptor
        self._parent = os.getppid()
        self._has_asked = self.has_answered = False
        self.deadline = time.monotonic() + limit_seconds - min(2, limit_seconds / 4)
        """When hooks and questions must end, so that there is time to clean up and answer."""

    def ask_for_time(self) -> None:
        if not self._has_asked and not self.has_answered:
            self._has_asked = True
            os.write(self._descriptor, _MORE_TIME)

    def is_cancelled(self) -> bool:
        """Whether the client has given up, or soon will. Whatever waits for a hook or a person polls this."""
        if self.has_answered:
            return False
        if os.getppid() != self._parent:
            return True
        self.ask_for_time()
        return time.monotonic() > self.deadline

    def answer(self, reply: ClientReply | str) -> None:
        """Send the reply, or why there is none."""
        self.has_answered = True
        with suppress(BrokenPipeError), open(self._descriptor, "wb") as pipe:
            pipe.write(json.dumps(reply).encode() + b"\n")


def read_stdin(limit_seconds: float) -> bytes:
    """Raises OSError."""
    deadline, data = time.monotonic() + min(limit_seconds, OWN_WORK_SECONDS), bytearray()
    while select.select([0], [], [], max(deadline - time.monotonic(), 0))[0] and len(data) < _MAX_EVENT_BYTES:
        if not (chunk := os.read(0, 1 << 20)):
            return bytes(data)
        data += chunk
    raise TimeoutError(0, "its input did not end")


def supervise(work: Callable[[Line], None], limit_seconds: float) -> ClientReply:
    """The reply that `work` sends. Raises WorkerError and OSError."""
    started = time.monotonic()
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.close(reading)
        _work(work, Line(writing, limit_seconds))
    os.close(writing)
    allowed_seconds, data = min(OWN_WORK_SECONDS, limit_seconds), bytearray()
    while not data.endswith(b"\n"):
        if not select.select([reading], [], [], max(started + allowed_seconds - time.monotonic(), 0))[0]:
            os.kill(pid, _SIGKILL)
            raise WorkerError(f"did not finish within {allowed_seconds:g} s")
        if not (chunk := os.read(reading, 1 << 20)):
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            raise WorkerError(f"was ended by signal {-status}" if status < 0 else f"ended with status {status}")
        data += chunk
        allowed_seconds = limit_seconds
    answer = json.loads(data)
    if isinstance(answer, str):
        raise WorkerError(answer)
    return ClientReply(*answer)


def _work(work: Callable[[Line], None], line: Line) -> NoReturn:
    try:
        # The client waits until nothing holds its pipes.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        work(line)
    except Exception as error:
        if not line.has_answered:
            line.answer(f"failed: {error}" if isinstance(error, AugmentError) else f"failed ({describe(error)})")
    finally:
        os._exit(0 if line.has_answered else 1)
