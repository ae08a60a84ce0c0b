"""The project's own tmux server."""

import os
from typing import NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import CallError, Project, one_line
from mcp_augment.system import process
from mcp_augment.system.storage import make_private_folder
from mcp_augment.tools.toolsets.programs import locate

HISTORY_LINES = 2000
_SOCKET = "socket"
# A socket's address has room for 104 bytes on macOS.
_MAX_SOCKET_BYTES = 100
_NO_SERVER = ("no server running", "No such file", "Connection refused", "server exited", "no current target")
_FIELDS = "pane_tty alternate_on cursor_flag pane_current_command pane_current_path"


class Pane(NamedTuple):
    tty: str
    is_full_screen: bool
    """A menu, a pager or an editor, where keys do not edit a command line."""
    program: str
    folder: str


class TmuxServer:
    """Its socket is in the state directory, which the guards and the sandbox both close to the agent."""

    def __init__(self, project: Project, policy: Policy) -> None:
        self._program = locate("tmux", project, policy)
        self.folder = os.path.join(project.own_state_folder, "tmux")
        make_private_folder(self.folder)
        path = os.path.join(self.folder, _SOCKET)
        self._socket = path if len(os.fsencode(path)) <= _MAX_SOCKET_BYTES else _SOCKET

    def run(self, *words: str, stdin: bytes = b"") -> str:
        """No word may be the agent's own text, which tmux would parse. Raises CallError and OSError."""
        argv = [self._program, "-u", "-f", os.devnull, "-S", self._socket, *words]
        env = {"PATH": os.defpath, "SHELL": "/bin/sh"}
        done = process.run(argv, cwd=self.folder, env=env, stdin=stdin, timeout_seconds=15, keep_bytes=8 << 20)
        if done.exit_code:
            raise CallError(f"tmux failed: {one_line(done.stderr.text()) or done.ending}")
        return done.stdout.text()

    def names(self) -> list[str]:
        try:
            return self.run("list-sessions", "-F", "#{session_name}").splitlines()
        except CallError as error:
            if any(sign in str(error) for sign in _NO_SERVER):
                return []
            raise

    def start(self, name: str, *argv: str) -> None:
        settings = ("set-option", "-g", "history-limit", str(HISTORY_LINES), ";", "set-option", "-g", "status", "off")
        words = (*settings, ";", "new-session", "-d", "-s", name, "-x", "200", "-y", "50", *argv)
        try:
            self.run(*words)
        except CallError as error:
            # The server exits when its last terminal ends. If it was exiting just then, a second try starts a new one.
            if "server exited" not in str(error):
                raise
            self.run(*words)

    def pane(self, name: str) -> Pane | None:
        """None once the terminal has ended."""
        template = "\n".join(f"#{{{field}}}" for field in _FIELDS.split())
        said = self._unless_ended(name, "list-panes", "-t", f"={name}:", "-F", template)
        if not said:
            return None
        tty, is_alternate, has_cursor, program, folder = said.removesuffix("\n").split("\n", 4)
        return Pane(tty, is_alternate == "1" or has_cursor == "0", program, folder)

    def screen(self, name: str) -> str:
        """The terminal's text, including its scrollback, with wrapped lines joined."""
        text = self._unless_ended(name, "capture-pane", "-p", "-J", "-S", "-", "-t", f"={name}:")
        return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")

    def type(self, name: str, text: str) -> None:
        if text:
            pasting = ("paste-buffer", "-d", "-b", name, "-t", f"={name}:")
            self._unless_ended(name, "load-buffer", "-b", name, "-", ";", *pasting, stdin=text.encode())

    def press(self, name: str, key: str) -> None:
        self._unless_ended(name, "send-keys", "-t", f"={name}:", key)

    def end(self, name: str) -> None:
        self._unless_ended(name, "kill-session", "-t", f"={name}")

    def _unless_ended(self, name: str, *words: str, stdin: bytes = b"") -> str:
        try:
            return self.run(*words, stdin=stdin)
        except CallError:
            if name in self.names():
                raise
            return ""
