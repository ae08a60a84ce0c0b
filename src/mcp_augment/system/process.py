"""Child processes, each with a deadline, its own process group, bounded output and an explicit stdin."""

import os
import selectors
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Literal, NamedTuple, TypeVar

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.5
_CHUNK_BYTES = 1 << 16
# A pipe holds at most 1 MiB, so once the child has exited, any more than that comes from a background process.
_CHUNKS_LEFT_IN_A_PIPE = 16

Ending = Literal["exited", "timeout", "interrupted"]
_T = TypeVar("_T")


class Output:
    """The head and tail of a stream, however long it runs."""

    def __init__(self, keep_bytes: int) -> None:
        self._half_bytes = keep_bytes // 2
        self.head = bytearray()
        self.tail = bytearray()
        self.cut_bytes = 0

    def add(self, chunk: bytes) -> None:
        room = self._half_bytes - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        excess = len(self.tail) - self._half_bytes
        if excess > 0:
            del self.tail[:excess]
            self.cut_bytes += excess

    def data(self) -> bytes:
        return bytes(self.head + self.tail)

    def text(self) -> str:
        """The stream as text, with a line in place of what was cut."""
        if not self.cut_bytes:
            return self.data().decode("utf-8", "replace")
        # Cut at line ends where there are any near, so that no half of a line is mistaken for a whole one.
        head_end = self.head.rfind(b"\n", len(self.head) * 3 // 4) + 1 or len(self.head)
        tail_start = self.tail.find(b"\n", 0, len(self.tail) // 4) + 1
        cut_bytes = self.cut_bytes + len(self.head) - head_end + tail_start
        head = self.head[:head_end].decode("utf-8", "replace").removesuffix("\n")
        tail = self.tail[tail_start:].decode("utf-8", "replace")
        return f"{head}\n[... {cut_bytes:,} bytes of output cut here ...]\n{tail}"


class Finished(NamedTuple):
    ending: Ending
    exit_code: int
    """As a shell reports it: 128 plus the signal for a child that was killed."""
    stdout: Output
    stderr: Output


class ChildProcess:
    """A running process. Starting one raises OSError if the program cannot be run."""

    def __init__(
        self, argv: Sequence[str], *, cwd: str, env: Mapping[str, str], stdin: bytes = b"", keep_bytes: int
    ) -> None:
        source = PIPE if stdin else DEVNULL
        self._process = process = Popen(
            argv, cwd=cwd, env=env, stdin=source, stdout=PIPE, stderr=PIPE, bufsize=0, start_new_session=True
        )
        self.pid = process.pid
        self.stdout, self.stderr = Output(keep_bytes), Output(keep_bytes)
        self._unsent = memoryview(stdin)
        self._selector = selectors.PollSelector()
        self._pipes: dict[int, IO[bytes]] = {}
        for pipe, output in ((process.stdin, None), (process.stdout, self.stdout), (process.stderr, self.stderr)):
            if pipe is not None:
                os.set_blocking(pipe.fileno(), False)
                self._pipes[pipe.fileno()] = pipe
                self._selector.register(pipe, selectors.EVENT_READ if output else selectors.EVENT_WRITE, output)

    def wait(self, deadline: float, interrupted: Callable[[], bool]) -> Ending:
        """Move data until the child exits, `time.monotonic()` passes the deadline, or `interrupted()` is true."""
        # The pipes close a moment before the exit status is ready, so the first pauses are very short.
        pause_seconds = 0.00005
        while self._process.poll() is None:
            if interrupted():
                return "interrupted"
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0:
                return "timeout"
            if self._pipes:
                self._pump(min(remaining_seconds, _POLL_SECONDS))
            else:
                time.sleep(pause_seconds)
                pause_seconds = min(pause_seconds * 2, _POLL_SECONDS)
        return "exited"

    def finish(self, ending: Ending) -> Finished:
        """Collect the output. Unless the child exited by itself, its whole process group is ended first."""
        if ending != "exited":
            signal_group(self.pid, signal.SIGTERM)
            self.wait(time.monotonic() + _GRACE_SECONDS, lambda: False)
            signal_group(self.pid, signal.SIGKILL)
        code = self._process.wait()
        for _ in range(_CHUNKS_LEFT_IN_A_PIPE):
            if not self._pump(0):
                break
        if self._pipes:
            # A background child still holds a pipe. Closing our end would kill it at its next write.
            self._unsent = memoryview(b"")
            threading.Thread(target=self._discard_the_rest, daemon=True).start()
        return Finished(ending, code if code >= 0 else 128 - code, self.stdout, self.stderr)

    def _discard_the_rest(self) -> None:
        while self._pipes:
            self._pump(None, keep=False)

    def _pump(self, timeout_seconds: float | None, keep: bool = True) -> bool:
        ready = self._selector.select(timeout_seconds) if self._pipes else []
        for key, _ in ready:
            with suppress(BlockingIOError):
                if not (self._receive(key.fd, key.data if keep else None) if key.data else self._send(key.fd)):
                    self._selector.unregister(key.fd)
                    self._pipes.pop(key.fd).close()
        return bool(ready)

    def _receive(self, descriptor: int, output: Output | None) -> bool:
        chunk = os.read(descriptor, _CHUNK_BYTES)
        if output:
            output.add(chunk)
        return bool(chunk)

    def _send(self, descriptor: int) -> bool:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK_BYTES]) :]
        except BrokenPipeError:
            return False
        return bool(self._unsent)


def signal_group(leader_pid: int, number: int) -> None:
    # macOS answers EPERM when only zombies are left in the group.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader_pid, number)


def run(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout_seconds: float,
    stdin: bytes = b"",
    keep_bytes: int = 1 << 20,
    interrupted: Callable[[], bool] = lambda: False,
) -> Finished:
    """Run a program to its end. Raises OSError if it cannot be started."""
    child = ChildProcess(argv, cwd=cwd, env=env, stdin=stdin, keep_bytes=keep_bytes)
    ending: Ending = "interrupted"
    try:
        ending = child.wait(time.monotonic() + timeout_seconds, interrupted)
    finally:
        finished = child.finish(ending)
    return finished


def start_detached(
    argv: Sequence[str], *, cwd: str, env: Mapping[str, str], log: IO[bytes] | int = DEVNULL, fds: Sequence[int] = ()
) -> Popen[bytes]:
    """Start a program in a session of its own. It writes to `log`, and inherits only `fds`. Raises OSError."""
    return Popen(argv, cwd=cwd, env=env, stdin=DEVNULL, stdout=log, stderr=log, pass_fds=fds, start_new_session=True)


def launch(argv: Sequence[str], *, cwd: str, env: Mapping[str, str]) -> int | None:
    """Start a program that may outlive us. Gives its exit status if it ends at once. Raises OSError."""
    child = start_detached(argv, cwd=cwd, env=env)
    reaper = threading.Thread(target=child.wait, daemon=True)
    reaper.start()
    reaper.join(_GRACE_SECONDS)
    return child.returncode


def wait_until(look: Callable[[], _T], seconds: float, pause_seconds: float = 0.01) -> _T:
    """Call `look` until it gives something true or the time is up, and give its last result."""
    deadline = time.monotonic() + seconds
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(pause_seconds)
    return found
