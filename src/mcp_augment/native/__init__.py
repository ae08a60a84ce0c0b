"""`mcp-augment hook`, the relay: hands a client's event to the resident process, and prints its reply.

The agent waits for this twice a call, so it imports next to nothing: even `os`, in place of `posix`, would add 10% to
its start. If the resident gives no whole reply, for any reason, the event is judged in this process by the same code.
"""

import _socket
import posix
import select
import sys
import time

from mcp_augment.system import resident_address as address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

_INPUT_SECONDS = 20
_SIGKILL = 9


def main(argv: "Sequence[str]") -> "NoReturn":
    """Every launcher that was ever installed calls this."""
    started, timeout_seconds = time.monotonic(), _client_timeout(argv)
    event = _read_input(min(_INPUT_SECONDS, timeout_seconds / 2))
    uses_resident, received = _variable(address.SWITCH_VARIABLE) != b"0" and _variable("HOME").startswith(b"/"), b""
    if uses_resident and event is not None:
        received = _ask_resident(argv, event, min(address.SILENCE_SECONDS, timeout_seconds / 4))
    signals, _, reply = received.partition(address.REPLY)
    sizes, _, streams = reply.partition(b"\n")
    exit_code, _, stdout_bytes = sizes.partition(b" ")
    if streams.endswith(address.END) and exit_code.isdigit() and stdout_bytes.isdigit():
        _print_and_exit(streams[: int(stdout_bytes)], streams[int(stdout_bytes) : -1], int(exit_code))
    if sys.flags.no_site:
        # The launcher skips `site` to start quickly, and our dependencies may be where only that finds them.
        import site

        site.main()
    from mcp_augment.resident.alone import judge_alone

    hooks_ran = address.HOOKS_MAY_RUN in signals
    starts_resident = uses_resident and address.TURNED_AWAY not in signals
    _print_and_exit(*judge_alone(argv, event, _folder(), started, hooks_ran=hooks_ran, starts_resident=starts_resident))


def _print_and_exit(stdout: bytes, stderr: bytes, exit_code: int) -> "NoReturn":
    for stream, data in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(data)
        stream.flush()
    posix._exit(exit_code)


def _client_timeout(argv: "Sequence[str]") -> float:
    """Only for the relay's own waits. Whoever judges the event checks the options."""
    words = [part for word in argv for part in word.split("=")]
    try:
        return max(float(words[words.index("--timeout") + 1]), 0) or float("inf")
    except (ValueError, IndexError):
        return float("inf")


def _variable(name: str) -> bytes:
    return posix.environ.get(name.encode(), b"")


def _folder() -> bytes:
    try:
        return posix.getcwdb()
    except OSError:
        # The agent has deleted the folder that it was working in. The event usually names it.
        return b""


def _read_input(seconds: float) -> bytes | None:
    """None if it cannot be read, or does not end."""
    deadline, data = time.monotonic() + seconds, bytearray()
    try:
        while (
            len(data) < address.MAX_EVENT_BYTES and select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]
        ):
            if not (chunk := posix.read(0, 1 << 16)):
                return bytes(data)
            data += chunk
    except OSError:
        pass
    return None


def _ask_resident(argv: "Sequence[str]", event: bytes, silence_seconds: float) -> bytes:
    """All that the resident sent before it finished, died or fell silent."""
    folder = address.resident_folder(_variable("XDG_STATE_HOME"), _variable("HOME"))
    stem, received, pid, connection = b"%b/%b" % (folder, address.resident_name().encode()), bytearray(), 0, None
    try:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(silence_seconds)
        address.connect(connection, stem + b".sock")
        uid, pid = address.peer_of(connection)
        # The environment holds secrets, and the reply decides what runs.
        if uid != posix.geteuid() or not _is_the_resident(pid, stem):
            return address.TURNED_AWAY
        try:
            connection.sendall(_request(argv, event))
        except BrokenPipeError:
            # The resident turns a relay away without reading its request, and has still said so.
            received += connection.recv(1)
        while not received.endswith(address.END) and (chunk := connection.recv(1 << 16)):
            received += chunk
    except TimeoutError:
        _end_silent_resident(pid)
    except OSError:
        pass
    finally:
        if connection:
            connection.close()
    return bytes(received)


def _is_the_resident(pid: int, stem: bytes) -> bool:
    """A resident writes its process id into its lock file before it listens."""
    with open(stem + b".lock", "rb", buffering=0) as lock:
        return lock.read(100).split()[:1] == [b"%d" % pid]


def _end_silent_resident(pid: int) -> None:
    """It may hold locks that judging needs, and no other can start while it lives. It keeps nothing that matters."""
    try:
        if pid:
            posix.kill(pid, _SIGKILL)
    except OSError:
        pass


def _request(argv: "Sequence[str]", event: bytes) -> bytes:
    posix.umask(umask := posix.umask(0o077))
    texts = [str(posix.getppid()), f"{umask:o}", str(len(argv)), *argv]
    head = b"\0".join([_folder(), *map(address.encoded, texts), *map(b"=".join, posix.environ.items()), b""])
    return b"%d %d\n%b%b" % (len(head), len(event), head, event)
