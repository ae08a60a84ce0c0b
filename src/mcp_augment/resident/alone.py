"""Handles an event in the relay's own process, when no resident has.

The work is done in a child, so that the client gets a reply in time however that child ends. It also lets async hooks
run on after the reply, which the client would otherwise wait for.
"""

import gc
import json
import os
import select
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from mcp_augment.clients.client import ClientReply
from mcp_augment.resident.line import OWN_WORK_SECONDS, ReplyLine
from mcp_augment.resident.relayed import RelayedEvent, RelayProcess, as_bytes, decode
from mcp_augment.system import resident_control
from mcp_augment.system.resident_address import HOOKS_RAN_VARIABLE

_MORE_TIME = b" "


def judge_alone(
    argv: Sequence[str], data: bytes | None, cwd: bytes, started: float, *, hooks_ran: bool, starts_resident: bool
) -> tuple[bytes, bytes, int]:
    """What the relay is to print on its two streams, and its exit status."""
    # The process is over in a moment, and collections during its imports would only slow it.
    gc.disable()
    env = dict(os.environ) | ({HOOKS_RAN_VARIABLE: "1"} if hooks_ran else {})
    relayed = decode(argv, data, RelayProcess(env, os.fsdecode(cwd), os.getppid()))
    try:
        return as_bytes(relayed if isinstance(relayed, ClientReply) else _supervise(relayed, started))
    finally:
        if starts_resident:
            resident_control.start(env)


class _PipeLine(ReplyLine):
    is_quick = False

    def __init__(self, descriptor: int, started: float, limit_seconds: float) -> None:
        super().__init__(started, limit_seconds)
        self._descriptor, self._relay = descriptor, os.getppid()

    def ask_for_time(self) -> None:
        if not self.needs_time and not self.has_answered:
            os.write(self._descriptor, _MORE_TIME)
        super().ask_for_time()

    def is_abandoned(self) -> bool:
        return os.getppid() != self._relay

    def answer(self, reply: ClientReply) -> None:
        if not self.has_answered:
            self.has_answered = True
            with suppress(BrokenPipeError), open(self._descriptor, "wb") as pipe:
                pipe.write(json.dumps(reply).encode() + b"\n")


def _supervise(relayed: RelayedEvent, started: float) -> ClientReply:
    try:
        reading, writing = os.pipe()
        pid = os.fork()
    except OSError as error:
        return relayed.failure(error)
    if pid == 0:
        os.close(reading)
        _work(relayed, _PipeLine(writing, started, relayed.limit_seconds))
    os.close(writing)
    allowed_seconds, data = min(time.monotonic() - started + OWN_WORK_SECONDS, relayed.limit_seconds), bytearray()
    while not data.endswith(b"\n"):
        if not select.select([reading], [], [], max(started + allowed_seconds - time.monotonic(), 0))[0]:
            os.kill(pid, signal.SIGKILL)
            return relayed.failure(f"did not finish within {round(allowed_seconds, 1):g} s")
        if not (chunk := os.read(reading, 1 << 20)):
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            return relayed.failure(f"was ended by signal {-status}" if status < 0 else f"ended with status {status}")
        data += chunk
        allowed_seconds = relayed.limit_seconds
    return ClientReply(*json.loads(data))


def _work(relayed: RelayedEvent, line: ReplyLine) -> NoReturn:
    try:
        # The client waits until nothing holds its pipes.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        # Imported here, so that a broken installation gets a refusal in the client's own form.
        from mcp_augment.resident.handling import handle

        handle(relayed, line)
    except Exception as error:
        line.answer(relayed.failure(error))
    finally:
        os._exit(0 if line.has_answered else 1)
