"""One named terminal, and the record of it that all server processes share."""

import fcntl
import os
import re
import shutil
import termios
import time
from contextlib import AbstractContextManager, suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from mcp_augment.core import AGENT_VARIABLE, CallError, Json, name_some, one_line
from mcp_augment.pipeline.context import CallContext
from mcp_augment.sandbox import launch
from mcp_augment.sandbox.backend import default_backend
from mcp_augment.sandbox.protected import set_aside, state_of
from mcp_augment.system.storage import locked, make_private_folder, read_record, replace_file, write_record
from mcp_augment.tools.shell import DROPPED_VARIABLES
from mcp_augment.tools.toolsets.programs import locate
from mcp_augment.tools.toolsets.tmux import shell
from mcp_augment.tools.toolsets.tmux.server import Pane, TmuxServer

MAX_TERMINALS = 16
_FORMAT = 1
_WAIT_SECONDS = 15
_DROPPED = (*DROPPED_VARIABLES, *"ENV PROMPT_COMMAND POSIXLY_CORRECT PS0 PWD TERM TMUX TMUX_PANE LINES COLUMNS".split())


class TerminalRecord(NamedTuple):
    sandbox: str = ""
    watched: list[str] = []  # noqa: RUF012
    watch: Json | None = None
    """The state of the sandbox's protected places before the command that is running."""
    turn: int = 0
    """How many commands the shell has been handed."""
    command: str = ""
    started_in: str = ""
    held: str = ""
    """Text that is not submitted yet, and that the terminal has not seen."""
    typed: list[str] = []  # noqa: RUF012
    """The pieces that the running program has been given since the last Enter."""
    is_edited: bool = False
    """Keys have changed that program's line in a way that cannot be followed."""
    given: str = ""
    """The whole lines that the running program has been given."""


class TerminalView(NamedTuple):
    """A terminal at one moment."""

    memory: TerminalRecord
    pane: Pane
    prompt: shell.Prompt | None
    """None while a command runs."""
    is_raw: bool
    """The program takes each key as it comes."""

    @property
    def folder(self) -> str:
        fallback = self.prompt.folder if self.prompt else self.memory.started_in
        return self.pane.folder if os.path.isdir(self.pane.folder) else fallback


class TerminalEnded(CallError):
    """There is no such terminal, or no longer."""


class Terminal:
    def __init__(self, name: str, context: CallContext) -> None:
        if not re.fullmatch(r"(?a)\w[\w-]{0,39}", name):
            raise CallError(f"'{one_line(name, 50)}' cannot name a terminal; use 1 to 40 letters, digits, _ and -")
        self.name, self._context = name, context
        self.server = TmuxServer(context.project, context.policy)
        # The name is in hexadecimal, since a file system may ignore case where tmux does not.
        self._folder = os.path.join(self.server.folder, "terminals", name.encode().hex())
        self._record, self._pipe, self._report, self._script = (
            os.path.join(self._folder, each) for each in ("terminal.json", "commands", "report", "start")
        )

    def lock(self) -> AbstractContextManager[int]:
        return locked(self.server.folder)

    def start(self, cwd: str) -> None:
        """Raises CallError, and CannotRun if the sandbox is unavailable."""
        project, policy = self._context.project, self._context.policy
        bash = locate("bash", project, policy)
        how = launch.under_default([bash, *shell.ARGUMENTS], cwd, project, policy)
        env = {name: value for name, value in project.child_env().items() if name not in _DROPPED}
        env |= {**self._context.caller.command_env, AGENT_VARIABLE: "1"}
        with self.lock():
            names = self.server.names()
            if self.name in names:
                raise CallError(f"the terminal '{self.name}' is open already; use it, or end it with tmux_end")
            if len(names) >= MAX_TERMINALS:
                raise CallError(f"{MAX_TERMINALS} terminals are open, which is the limit; end one with tmux_end")
            self._sweep(names)
            make_private_folder(self._folder)
            os.mkfifo(self._pipe, 0o600)
            replace_file(self._report, b"", is_durable=False)
            self.remember(TerminalRecord(self._sandbox(), how.layout.watched if how.layout else [], started_in=cwd))
            replace_file(self._script, shell.start_script(how.argv, cwd, env, self._pipe, self._report))
            try:
                # A FIFO drops its data when no process has it open, so hold it until the shell has started.
                with _opened(self._pipe):
                    self._await_first_prompt(bash)
            except BaseException:
                self.server.end(self.name)
                raise
            finally:
                os.unlink(self._script)

    def _await_first_prompt(self, bash: str) -> None:
        self.server.start(self.name, bash, "--noprofile", "--norc", self._script)
        self._write(shell.first_line())
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self.prompt(0):
            if time.monotonic() > deadline or self.name not in self.server.names():
                raise CallError("the terminal's shell did not start; the user can run `mcp-augment doctor`")
            time.sleep(0.01)

    def _sweep(self, open_names: list[str]) -> None:
        """Remove what terminals that have ended left behind."""
        kept = {name.encode().hex() for name in open_names}
        for folder in Path(self._folder).parent.glob("*"):
            if folder.name not in kept:
                shutil.rmtree(folder, ignore_errors=True)

    def end(self) -> None:
        with self.lock():
            if self.name not in self.server.names():
                raise self._ended()
            self.server.end(self.name)
            self._after_command()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _sandbox(self) -> str:
        profile = default_backend(self._context.policy).profile
        return repr(tuple(profile)) if profile else ""

    def check_sandbox(self, memory: TerminalRecord) -> None:
        if self._sandbox() not in ("", memory.sandbox):
            raise CallError(f"'{self.name}' is not in the sandbox that is now in force; end it, and start it again")

    def _ended(self) -> TerminalEnded:
        names = self.server.names()
        hint = f"the open ones are {name_some(names, MAX_TERMINALS)}" if names else "start one with tmux_start"
        return TerminalEnded(f"there is no terminal '{self.name}'; {hint}")

    def remember(self, memory: TerminalRecord) -> None:
        write_record(self._record, _FORMAT, {"memory": memory._asdict()}, is_durable=False)

    def _recall(self) -> TerminalRecord:
        try:
            return TerminalRecord(**(read_record(self._record, _FORMAT) or {})["memory"])
        except (KeyError, TypeError):
            raise CallError(f"the record of '{self.name}' is lost; end it, and start it again") from None

    def prompt(self, turn: int) -> shell.Prompt | None:
        """The state that the shell reported, or None until it has finished `turn` commands."""
        with suppress(FileNotFoundError), open(self._report, "rb") as file:
            prompt = shell.read_prompt(file.read())
            return prompt if prompt and prompt.turn >= turn else None
        return None

    def look(self) -> TerminalView:
        """To be called under the lock. Raises TerminalEnded."""
        with suppress(FileNotFoundError, termios.error):
            if pane := self.server.pane(self.name):
                with _opened(pane.tty) as tty:
                    is_raw = not termios.tcgetattr(tty)[3] & termios.ICANON
                memory = self._recall()
                if (prompt := self.prompt(memory.turn)) and memory.watch:
                    self._after_command()
                    memory = self._recall()
                return TerminalView(memory, pane, prompt, is_raw)
        self._after_command()
        raise self._ended()

    def _after_command(self) -> None:
        """Set aside the settings that a sandboxed command has added."""
        with suppress(CallError):
            if (memory := self._recall()).watch:
                for warning in set_aside(memory.watched, memory.watch, self._context.project):
                    self._context.trace.note("warnings", warning)
                self.remember(memory._replace(watch=None))

    def hand_over(self, view: TerminalView, command: str) -> None:
        """Have the waiting shell run a command. To be called under the lock."""
        with _opened(view.pane.tty) as tty:
            # Unread input was judged for the last program, and must not reach the next one.
            if any(fcntl.ioctl(tty, termios.FIONREAD, bytes(4))):
                self._context.trace.note("warnings", "Input that the last command never read was dropped, and not run.")
            termios.tcflush(tty, termios.TCIFLUSH)
        memory = view.memory
        watch = state_of(memory.watched) if memory.watched else None
        turn = max(memory.turn, view.prompt.turn if view.prompt else 0) + 1
        self.remember(TerminalRecord(memory.sandbox, memory.watched, watch, turn, command, view.folder))
        os.truncate(self._report, 0)
        self._write(shell.command_line(turn, command))

    def _write(self, data: bytes) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        with _opened(self._pipe) as pipe:
            while data:
                # This is None while the pipe is full.
                if written := pipe.write(data):
                    data = data[written:]
                elif time.monotonic() > deadline:
                    raise CallError(f"the shell of '{self.name}' is not reading; end it, and start it again")
                else:
                    time.sleep(0.005)


def _opened(path: str) -> FileIO:
    return FileIO(os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), "r+")
