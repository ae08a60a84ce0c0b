"""Starts, finds and stops the background HTTP server of one project.

The server holds a lock for as long as it lives. So a recorded process id is trusted only while that lock is held, and
neither a reused id nor another program on the port is ever signalled.
"""

import errno
import glob
import os
import shlex
import signal
import socket
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.clients.caller import DOCTOR_CLIENT
from mcp_augment.core import TOKEN_VARIABLE, AugmentError, Project, StateError, UsageError, describe
from mcp_augment.install.service_managers import Launchd, ServiceManager, Systemd
from mcp_augment.system.mcp_client import over_http
from mcp_augment.system.process import start_detached, wait_until
from mcp_augment.system.state import http_token, token_path
from mcp_augment.system.storage import is_locked, locked, make_private_folder, read_record, remove_file, write_record

DEFAULT_PORT = 8200
_PORTS_TRIED = 100
_FORMAT = 1
_STOP_SECONDS = 10
_START_SECONDS = 20
_MAX_LOG_BYTES = 1 << 20
_INSTALLED = "autostart.json"


def url_at(port: int) -> str:
    return f"http://127.0.0.1:{port}/mcp"


class RunningServer(NamedTuple):
    pid: int
    port: int
    token: str

    @property
    def url(self) -> str:
        return url_at(self.port)


class InstalledService(NamedTuple):
    """A server that launchd or systemd starts at login."""

    manager: ServiceManager
    port: int


def token_export(project: Project) -> str:
    """The shell command that gives a client the stored token."""
    return f'export {TOKEN_VARIABLE}="$(cat {shlex.quote(token_path(project))})"'


def listen(port: int, *, tries: int = 1, taken: Collection[int] = ()) -> socket.socket:
    """A loopback socket on the first free port of `tries`. Raises UsageError."""
    for candidate in range(port, min(port + tries, 65536)):
        if candidate in taken:
            continue
        try:
            return socket.create_server(("127.0.0.1", candidate), backlog=512)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                problem = f"cannot listen on port {candidate}: {describe(error)}"
                raise UsageError(f"{problem}; pass another --port") from error
    raise UsageError(f"port {port} is in use{f', as are the next {tries - 1}' * (tries > 1)}; pass another --port")


class Service:
    def __init__(self, project: Project) -> None:
        self._project = project
        folder = project.own_state_folder
        self._record, self._lock, self.log = (f"{folder}/service.{kind}" for kind in ("json", "lock", "log"))
        self._installed = os.path.join(folder, _INSTALLED)

    def installed(self, *, even_without_file: bool = False) -> InstalledService | None:
        """Raises StateError."""
        advice = "delete it, and run `mcp-augment service install` again"
        try:
            record = read_record(self._installed, _FORMAT)
        except StateError as error:
            raise StateError(f"{error}; {advice}") from error
        if record is None:
            return None
        if not isinstance(record.get("port"), int) or not isinstance(record.get("manager"), str):
            raise StateError(f"{self._installed} is damaged; {advice}")
        manager = (Launchd if record["manager"] == Launchd.title else Systemd)(self._project)
        manager.path = record.get("path", manager.path)
        return InstalledService(manager, record["port"]) if even_without_file or os.path.exists(manager.path) else None

    def record_installed(self, installed: InstalledService | None) -> None:
        if installed:
            manager, port = installed
            write_record(self._installed, _FORMAT, {"manager": manager.title, "path": manager.path, "port": port})
        else:
            remove_file(self._installed)

    def ports_of_others(self) -> set[int]:
        """The ports of other projects' installed servers, which stay theirs while those are stopped."""
        ports = set()
        projects = glob.escape(os.path.dirname(self._project.own_state_folder))
        for path in set(glob.glob(f"{projects}/*/{_INSTALLED}", include_hidden=True)) - {self._installed}:
            with suppress(StateError, KeyError, TypeError):
                ports.add((read_record(path, _FORMAT) or {})["port"])
        return ports

    def listen_from(self, port: int) -> socket.socket:
        return listen(port, tries=_PORTS_TRIED, taken=self.ports_of_others())

    def running(self) -> RunningServer | None:
        """Raises StateError."""
        if not self._is_alive():
            return None
        record = read_record(self._record, _FORMAT) or {}
        if not all(key in record for key in RunningServer._fields):
            raise StateError(f"a server holds {self._lock}, and {self._record} does not say which; end it by hand")
        return RunningServer(*(record[key] for key in RunningServer._fields))

    def require_answer(self, running: RunningServer) -> None:
        """Raises AugmentError unless the server answers a real call."""
        try:
            with over_http(running.url, f"Bearer {running.token}", DOCTOR_CLIENT) as session:
                reply = session.call("get_hooks_config", {})
        except AugmentError as error:
            raise AugmentError(f"the server did not answer an MCP call ({error}); see {self.log}") from error
        if "config" not in reply.data:
            raise AugmentError(f"the server gave a strange answer ({reply.text}); see {self.log}")

    def _is_alive(self) -> bool:
        with suppress(FileNotFoundError):
            return is_locked(self._lock)
        return False

    def start(self, port: int) -> tuple[RunningServer, bool]:
        """The live server, and whether this call started it. Its socket takes connections at once. Raises OSError.

        An installed server is started by its manager, and on its own port.
        """
        if installed := self.installed():
            running = self.running()
            return running or self._start_installed(installed), running is None
        project = self._project
        make_private_folder(project.own_state_folder)
        with locked(project.own_state_folder):
            if running := self.running():
                return running, False
            token = http_token(project)
            with (
                self.listen_from(port) as listener,
                locked(self._lock, create=True) as lock,
                open(self.log, "wb") as log,
            ):
                argv, env = self._command(listener), {**project.env, TOKEN_VARIABLE: token}
                process = start_detached(argv, cwd=project.root, env=env, log=log, fds=(listener.fileno(), lock))
                running = RunningServer(process.pid, listener.getsockname()[1], token)
            try:
                write_record(self._record, _FORMAT, running._asdict())
            except StateError:
                process.kill()
                raise
        return running, True

    def _command(self, listener: socket.socket) -> list[str]:
        serve = ["serve", "--http", "--project", self._project.root, "--socket", str(listener.fileno())]
        # -P keeps the project's own modules out of the server's imports.
        return [sys.executable, "-P", "-m", "mcp_augment", *serve]

    def _start_installed(self, installed: InstalledService) -> RunningServer:
        try:
            listen(installed.port).close()
        except UsageError as error:
            # The manager may be starting it at this very moment.
            with locked(self._project.own_state_folder):
                if running := self.running():
                    return running
            advice = "end it, or run `mcp-augment service install --port N`"
            raise UsageError(f"another program has port {installed.port}; {advice}") from error
        installed.manager.start()
        if not (running := wait_until(self.running, _START_SECONDS, pause_seconds=0.02)):
            raise AugmentError(f"{installed.manager.title} did not start the server; see {self.log}")
        return running

    def become_server(self, port: int) -> None:
        """Replace this process with the server, for launchd and systemd. Returns only if one is running already."""
        project = self._project
        make_private_folder(project.own_state_folder)
        is_long = os.path.exists(self.log) and os.path.getsize(self.log) > _MAX_LOG_BYTES
        # The log is added to, so that a restart does not wipe the traceback of the crash.
        with open(self.log, "wb" if is_long else "ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        with locked(project.own_state_folder):
            if self.running():
                return
            token = http_token(project)
            with listen(port) as listener:
                # The record is written before the lock is taken, so a held lock never goes with an old record.
                running = RunningServer(os.getpid(), listener.getsockname()[1], token)
                write_record(self._record, _FORMAT, running._asdict())
                with locked(self._lock, create=True) as lock:
                    for descriptor in (listener.fileno(), lock):
                        os.set_inheritable(descriptor, True)
                    os.execve(sys.executable, self._command(listener), {**project.env, TOKEN_VARIABLE: token})

    def stop(self) -> RunningServer | None:
        """End the server, if there is one, and wait until it has gone. An installed one is back at the next login."""
        running = self.running()
        if installed := self.installed():
            # If the manager cannot be reached, SIGTERM below ends the server cleanly, so it is not restarted.
            with suppress(AugmentError):
                installed.manager.stop()
        if running:
            self._end_with(running.pid, signal.SIGTERM)
            self._end_with(running.pid, signal.SIGKILL)
        remove_file(self._record)
        return running

    def _end_with(self, pid: int, signal_number: int) -> None:
        if self._is_alive():
            with suppress(ProcessLookupError):
                os.kill(pid, signal_number)
        wait_until(lambda: not self._is_alive(), _STOP_SECONDS, pause_seconds=0.02)
