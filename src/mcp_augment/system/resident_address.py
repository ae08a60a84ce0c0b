"""Where the resident process listens, and what it says to a relay. The relay imports this, so it imports little.

A request is a line with the sizes of its head and its event, and then those two. The head is texts, each ended by a
NUL: the working folder, the parent process, the umask in octal, the number of arguments, the arguments of
`mcp-augment hook`, and the environment as NAME=value. `clients/plugin.js` speaks this too.

The resident sends any number of one-byte signals. Then it sends REPLY, a line with the exit status and the size of the
standard output, that output and the standard error, and END.
"""

import _socket
import posix
import sys

import mcp_augment

SWITCH_VARIABLE = "MCP_AUGMENT_RESIDENT"
"""Set to 0, it makes the relay neither use a resident nor start one."""
HOOKS_RAN_VARIABLE = "MCP_AUGMENT_HOOKS_RAN"
"""Set for an event that is handled again, after a resident sent HOOKS_MAY_RUN and then no reply."""

ALIVE = b"."
"""Sent a few times a second, so that a relay can tell a slow hook from a resident that is stopped or stuck."""
HOOKS_MAY_RUN = b"!"
"""From here on, judging the event again could run one of the user's hooks a second time."""
TURNED_AWAY = b"x"
"""The relay must judge by itself, and start no resident."""
REPLY = b"="
END = b"\xff"
"""No UTF-8 text holds this byte, so a reply that was cut short is never taken for a whole one."""

SILENCE_SECONDS = 3
"""How long a relay waits for the next signal."""
MAX_EVENT_BYTES = 256 << 20
MAX_SOCKET_PATH_BYTES = 100
"""macOS allows 104. A longer path is reached from its folder."""


def encoded(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


def resident_folder(state_home: bytes, home: bytes) -> bytes:
    """Takes XDG_STATE_HOME and HOME. It lies in `Project.state_folder`."""
    state = state_home if state_home.startswith(b"/") else home.rstrip(b"/") + b"/.local/state"
    return state.rstrip(b"/") + b"/mcp-augment/resident"


def resident_name() -> str:
    """The stem of this installation's socket, lock and log. A home folder may be shared by several machines."""
    facts = f"{mcp_augment.__file__} {mcp_augment.__version__} {sys.hexversion} {posix.uname().nodename}"
    # A cheap hash, which saves importing hashlib.
    return f"{int.from_bytes(encoded(facts)) % 281_474_976_710_597:012x}"


def connect(connection: _socket.socket, path: bytes) -> None:
    """For a process with one thread, since it may change the working folder for a moment. Raises OSError."""
    if len(path) <= MAX_SOCKET_PATH_BYTES:
        connection.connect(path)
        return
    folder, _, name = path.rpartition(b"/")
    here = posix.open(".", posix.O_RDONLY)
    try:
        posix.chdir(folder)
        connection.connect(name)
    finally:
        posix.fchdir(here)
        posix.close(here)


def peer_of(connection: _socket.socket) -> tuple[int, int]:
    """The user and the process at the other end of a socket, as the kernel tells them. Raises OSError."""
    if sys.platform == "linux":
        pid, uid, _ = memoryview(connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)).cast("I")
    else:
        # On macOS, level 0 is SOL_LOCAL, option 1 is LOCAL_PEERCRED, and option 2 is LOCAL_PEERPID.
        uid, pid = memoryview(connection.getsockopt(0, 1, 76)).cast("I")[1], connection.getsockopt(0, 2)
    return uid, pid
