"""The resident process: listens for relays, and handles each one's event on a thread.

It is only a cache of imports and parsed files. All that matters is on disk, so it may end at any time, and it does so
whenever anything is in doubt: the next hook judges by itself and starts another.

The user's hooks are its children. They get the client's environment, but this process's priority and limit on open
files, which are those of the client that started it. Times in its messages ignore a client's `TZ`.
"""

import gc
import os
import resource
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import mcp_augment
from mcp_augment import clients
from mcp_augment.resident.confinement import confinement_of
from mcp_augment.resident.connection import RelayConnection
from mcp_augment.system import resident_address as address
from mcp_augment.system.storage import remove_file

IDLE_SECONDS = 15 * 60
# A resident that is in a sandbox, or has another umask, makes room once it has served nobody for this long.
_USELESS_SECONDS = 30
_TICK_SECONDS = 0.25
_IDLE_TICK_SECONDS = 2
# This many of the installed files are checked before each event. All are checked between events.
_FILES_PER_EVENT = 8
_DESCRIPTORS_PER_EVENT = 32
_WANTED_DESCRIPTORS = 4096
_LAST_EVENTS_SECONDS = 600


def main(stem: str, lock: int) -> NoReturn:
    """`lock` is the open, locked lock file. See `system/resident_control.py`."""
    os.set_inheritable(lock, False)
    _reset_inherited_settings()
    resident = Resident(stem, lock)
    signal.signal(signal.SIGTERM, lambda *_: resident.end("it was stopped", wait_seconds=3))
    resident.serve()
    os._exit(0)


def _reset_inherited_settings() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _WANTED_DESCRIPTORS)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    # Each system call gives up Python's lock. By default, a busy thread then keeps it for 5 ms.
    sys.setswitchinterval(0.0002)


def _installed_files() -> list[str]:
    """Python itself and each package's first file come first. An installer replaces those, whatever else it does."""
    walk = os.walk(os.path.dirname(mcp_augment.__file__))
    paths = (f"{folder}/{name}" for folder, _, names in walk for name in names if name.endswith((".py", ".toml")))
    return [sys.executable, *sorted(paths, key=lambda path: not path.endswith("/__init__.py"))]


def _stamps(paths: list[str]) -> list[tuple[int, int]]:
    try:
        return [(status.st_ino, status.st_ctime_ns) for status in map(os.stat, paths)]
    except OSError:
        return []


class Resident:
    def __init__(self, stem: str, lock: int) -> None:
        self._stem, self._lock = stem, lock
        self._files = _installed_files()
        self._installation = _stamps(self._files)
        # The lock was written just before this process started. A file changed since then may have been read too early.
        if any(os.fstat(lock).st_mtime_ns < changed <= time.time_ns() for _, changed in self._installation):
            sys.exit("The installation changed while the resident was starting.")
        self._confinement = confinement_of(os.getpid())
        os.umask(umask := os.umask(0o077))
        self._umask = umask
        self._threads: dict[threading.Thread, RelayConnection] = {}
        self._last_served = time.monotonic()
        self._end_by: float | None = None
        clients.load_all()
        gc.freeze()
        self._listener = self._listen()
        self._socket_stamp = _stamps([stem + ".sock"])

    def _listen(self) -> socket.socket:
        """The socket is bound from its folder, since its whole path may be too long. No thread has started yet."""
        listener, name = socket.socket(socket.AF_UNIX), os.path.basename(self._stem) + ".sock"
        os.chdir(os.path.dirname(self._stem))
        remove_file(name)
        listener.bind(name)
        os.chmod(name, 0o600)
        os.chdir("/")
        listener.listen(socket.SOMAXCONN)
        os.pwrite(self._lock, f"{os.getpid()} {mcp_augment.__version__}\n".encode(), 0)
        return listener

    def serve(self) -> None:
        poller, next_tick, next_check = select.poll(), 0.0, 0.0
        poller.register(self._listener, select.POLLIN)
        # A signal writes to this pipe, so that it ends the wait at once.
        woken, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking)
        poller.register(woken, select.POLLIN)
        while self._end_by is None:
            ready = dict(poller.poll(1000 * (_TICK_SECONDS if self._threads else _IDLE_TICK_SECONDS)))
            if self._listener.fileno() in ready and self._end_by is None:
                self._accept()
            elif time.monotonic() >= next_check:
                next_check = time.monotonic() + _IDLE_TICK_SECONDS / 2
                self._forget_finished()
                self._check_still_wanted()
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_SECONDS
                self._watch_events()
        self._stop_listening()
        while self._threads and time.monotonic() < self._end_by:
            time.sleep(0.05)
            self._watch_events()

    def end(self, reason: str, wait_seconds: float = _LAST_EVENTS_SECONDS) -> None:
        """Take no more events, and exit once those in hand are done."""
        self._end_by = min(self._end_by or float("inf"), time.monotonic() + wait_seconds)
        with suppress(OSError):
            os.write(2, f"Ending, because {reason}.\n".encode())

    def _stop_listening(self) -> None:
        """From here on, another resident can start."""
        if _stamps([self._stem + ".sock"]) == self._socket_stamp:
            with suppress(OSError):
                os.unlink(self._stem + ".sock")
        self._listener.close()
        os.close(self._lock)

    def _accept(self) -> None:
        try:
            connection = self._listener.accept()[0]
        except ConnectionError:
            return
        except OSError as error:
            self.end(f"it cannot take a connection: {error}")
            return
        try:
            if _stamps(self._files[:_FILES_PER_EVENT]) != self._installation[:_FILES_PER_EVENT]:
                self.end("its installation has changed")
            elif self._may_serve(connection):
                relay = RelayConnection(connection, self._umask)
                thread = threading.Thread(target=relay.serve, daemon=True)
                thread.start()
                self._threads[thread] = relay
                return
            else:
                connection.send(address.TURNED_AWAY)
        except RuntimeError as error:
            self.end(f"it cannot start a thread: {error}")
        except OSError:
            pass
        connection.close()

    def _may_serve(self, connection: socket.socket) -> bool:
        # An event that ran out of descriptors half way could be refused for no reason, or miss a secret file.
        self._forget_finished()
        needed = connection.fileno() + _DESCRIPTORS_PER_EVENT * (len(self._threads) + 1)
        if needed > resource.getrlimit(resource.RLIMIT_NOFILE)[0]:
            if not self._threads:
                self.end("it is out of descriptors")
            return False
        try:
            uid, pid = address.peer_of(connection)
            return uid == os.geteuid() and confinement_of(pid) == self._confinement
        except OSError:
            # From inside a sandbox, the processes outside it cannot be looked at.
            self._make_room_if_useless()
            return False

    def _forget_finished(self) -> None:
        for thread in [each for each in self._threads if not each.is_alive()]:
            if self._threads.pop(thread).was_turned_away:
                self._make_room_if_useless()
            else:
                self._last_served = time.monotonic()

    def _make_room_if_useless(self) -> None:
        if not self._threads and time.monotonic() - self._last_served > _USELESS_SECONDS:
            self.end("it cannot serve the hooks that reach it")

    def _watch_events(self) -> None:
        self._forget_finished()
        for thread, relay in list(self._threads.items()):
            if not relay.watch():
                # A thread cannot be killed, and this one may be holding a lock.
                del self._threads[thread]
                self.end("an event did not finish in time")

    def _check_still_wanted(self) -> None:
        if _stamps([self._stem + ".sock"]) != self._socket_stamp:
            self.end("its socket, or the state directory, is gone")
        elif _stamps(self._files) != self._installation:
            self.end("its installation has changed")
        elif not self._threads and time.monotonic() - self._last_served > IDLE_SECONDS:
            self.end("it is idle")
