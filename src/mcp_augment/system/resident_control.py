"""Starts the resident process, looks at it, and stops it.

Whoever holds the flock on NAME.lock is the resident, or is starting one. Until a resident listens, the file holds a dot
for each try to start one. Then it holds that process's id and version.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import mcp_augment
from mcp_augment.core import decode_text, one_line
from mcp_augment.system.process import start_detached, wait_until
from mcp_augment.system.process_identity import process_facts
from mcp_augment.system.resident_address import connect, peer_of, resident_folder, resident_name
from mcp_augment.system.storage import is_locked, make_private_folder, try_lock

_LONGEST_BACK_OFF_SECONDS = 600
_START_SECONDS = 10
_STOP_SECONDS = 5


class ResidentStatus(NamedTuple):
    pid: int
    version: str
    started: float
    socket: str


def _folder(env: Mapping[str, str]) -> str:
    return os.fsdecode(resident_folder(*(os.fsencode(env.get(name, "")) for name in ("XDG_STATE_HOME", "HOME"))))


def resident_stem(env: Mapping[str, str]) -> str:
    """The path of this installation's socket, lock and log, without its ending."""
    return f"{_folder(env)}/{resident_name()}"


def start(env: Mapping[str, str]) -> None:
    """Start a resident, unless there is one, or the last tries failed. It does not wait, and never raises."""
    stem = resident_stem(env)
    with suppress(OSError, subprocess.SubprocessError):
        if not _can_use(folder := os.path.dirname(stem)):
            return
        make_private_folder(folder)
        os.chmod(folder, 0o700)
        with open(os.open(stem + ".lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as lock:
            if not try_lock(lock.fileno()):
                return
            failures = lock.read().partition(b" ")[0].count(b".")
            waited_seconds = time.time() - os.fstat(lock.fileno()).st_mtime
            if failures and 0 <= waited_seconds < min(5 * 2**failures, _LONGEST_BACK_OFF_SECONDS):
                return
            lock.truncate(0)
            os.pwrite(lock.fileno(), b"." * min(failures + 1, 10), 0)
            _spawn(stem, lock.fileno(), env)


def _can_use(folder: str) -> bool:
    """Under sudo, the home folder may be another user's, who must not be left with files that they cannot use."""
    existing = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    return existing.is_dir() and existing.stat().st_uid == os.geteuid() and os.access(existing, os.W_OK)


def _spawn(stem: str, lock: int, env: Mapping[str, str]) -> None:
    """The resident gets none of the client's pipes, terminal, folder or variables."""
    packages = os.path.dirname(os.path.dirname(mcp_augment.__file__))
    code = "import sys; sys.path.insert(0, sys.argv[1]); import mcp_augment; del sys.path[0]; "
    code += "from mcp_augment.resident.process import main; main(sys.argv[2], int(sys.argv[3]))"
    # glibc would give each thread a memory arena of its own, and keep them all.
    own_env = {"HOME": env.get("HOME", "/"), "PATH": os.defpath, "MALLOC_ARENA_MAX": "2"}
    with open(os.open(stem + ".log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as log:
        argv = [sys.executable, "-P", "-X", "utf8", "-c", code, packages, stem, str(lock)]
        start_detached(argv, cwd="/", env=own_env, log=log, fds=[lock])


def status(stem: str) -> ResidentStatus | None:
    """The resident that is running. One that is just starting is waited for."""
    with suppress(OSError, ValueError):
        wait_until(lambda: not is_locked(stem + ".lock") or b" " in _contents(stem + ".lock"), _START_SECONDS)
        if is_locked(stem + ".lock"):
            pid, version = _contents(stem + ".lock").decode().split()
            return ResidentStatus(int(pid), version, os.stat(stem + ".lock").st_mtime, stem + ".sock")
    return None


def failure_to_start(stem: str) -> str:
    """Why the last try to start a resident failed, or nothing. Ask this only while none is running."""
    with suppress(OSError):
        if not _can_use(os.path.dirname(stem)):
            return f"{os.path.dirname(stem)} cannot be written, or is another user's"
        if _contents(stem + ".lock").startswith(b"."):
            return one_line(decode_text(_contents(stem + ".log")).strip().rpartition("\n")[2]) or "it was killed"
    return ""


def stop_all(env: Mapping[str, str]) -> list[int]:
    """End the residents of all this user's installations, and give their process ids. Raises OSError."""
    folder, stopped = _folder(env), []
    locks = [name for name in os.listdir(folder) if name.endswith(".lock")] if os.path.isdir(folder) else []
    for stem in (f"{folder}/{name.removesuffix('.lock')}" for name in locks):
        if (running := status(stem)) and _listens(running):
            stopped.append(running.pid)
            _end(running.pid)
    return stopped


def _listens(running: ResidentStatus) -> bool:
    """The id in a lock file may be from another machine or container, where it means another process."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        connect(connection, os.fsencode(running.socket))
        return peer_of(connection) == (os.geteuid(), running.pid)
    return False


def _end(pid: int) -> None:
    with suppress(ProcessLookupError):
        for number in (signal.SIGTERM, signal.SIGCONT):
            os.kill(pid, number)
        if not wait_until(lambda: process_facts(pid) is None, _STOP_SECONDS):
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: process_facts(pid) is None, _STOP_SECONDS)


def _contents(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(1 << 20)
