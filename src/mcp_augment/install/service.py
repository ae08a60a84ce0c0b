"""The background HTTP server of one project.

The server holds a lock for as long as it lives. So a recorded process id is trusted only while that lock is held, and
neither a reused id nor a stranger on the port is ever signalled.
"""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.errors import StateError, UsageError, describe
from mcp_augment.project import TOKEN_VARIABLE, Project
from mcp_augment.state import http_token
from mcp_augment.storage import locked, make_private_folder, read_record, try_lock, write_record

DEFAULT_PORT = 8200
_PORTS_TRIED = 100
_FORMAT = 1
_STOP_SECONDS = 10


class Running(NamedTuple):
    pid: int
    port: int
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"


def listen(port: int, *, tries: int = 1) -> socket.socket:
    """A loopback socket on the first free port of `tries`. Raises UsageError."""
    for candidate in range(port, min(port + tries, 65536)):
        try:
            return socket.create_server(("127.0.0.1", candidate), backlog=512)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise UsageError(
                    f"cannot listen on port {candidate}: {describe(error)}; pass another --port"
                ) from error
    raise UsageError(f"port {port} is in use{f', as are the next {tries - 1}' * (tries > 1)}; pass another --port")


class Service:
    def __init__(self, project: Project) -> None:
        self._project = project
        folder = project.own_state_folder
        self._record, self._lock, self.log = (
            os.path.join(folder, f"service.{kind}") for kind in ("json", "lock", "log")
        )

    def running(self) -> Running | None:
        """Raises StateError."""
        if not self._is_alive():
            return None
        record = read_record(self._record, _FORMAT) or {}
        if not all(key in record for key in Running._fields):
            raise StateError(f"a server holds {self._lock}, and {self._record} does not say which; end it by hand")
        return Running(*(record[key] for key in Running._fields))

    def _is_alive(self) -> bool:
        with suppress(FileNotFoundError), open(self._lock, "rb") as file:
            return not try_lock(file.fileno())
        return False

    def start(self, port: int) -> tuple[Running, bool]:
        """The live server, and whether this call started it. Its socket takes connections at once. Raises OSError."""
        project = self._project
        make_private_folder(project.own_state_folder)
        with locked(project.own_state_folder):
            if running := self.running():
                return running, False
            token = http_token(project)
            with (
                listen(port, tries=_PORTS_TRIED) as listener,
                locked(self._lock, create=True) as lock,
                open(self.log, "wb") as log,
            ):
                serve = ["serve", "--http", "--project", project.root, "--socket", str(listener.fileno())]
                # -P keeps the project's own modules out of the server's imports.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "mcp_augment", *serve],
                    cwd=project.root,
                    env={**project.env, TOKEN_VARIABLE: token},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=(listener.fileno(), lock),
                    start_new_session=True,
                )
                running = Running(process.pid, listener.getsockname()[1], token)
            try:
                write_record(self._record, _FORMAT, running._asdict())
            except StateError:
                process.kill()
                raise
        return running, True

    def stop(self) -> Running | None:
        """End the server, if there is one, and wait until it has gone."""
        running = self.running()
        for number in (signal.SIGTERM, signal.SIGKILL) if running else ():
            assert running is not None
            if self._is_alive():
                with suppress(ProcessLookupError):
                    os.kill(running.pid, number)
            deadline = time.monotonic() + _STOP_SECONDS
            while self._is_alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        with suppress(FileNotFoundError):
            os.unlink(self._record)
        return running
