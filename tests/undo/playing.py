"""Plays a session of Claude Code in this process: sends its events to the hook, and runs its tools between them."""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager

from mcp_augment.clients.client import ClientReply
from mcp_augment.resident.handling import handle
from mcp_augment.resident.line import ReplyLine
from mcp_augment.resident.relayed import RelayProcess, decode
from tests.in_process import run_verb

GIT_IDENTITY = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}
_NUMBERS = itertools.count()


def shell(scratch, script, cwd=None, check=True):
    """Run a script as the person, or as the client's shell. It must name only paths in the scratch folder."""
    options = {"cwd": cwd or scratch.root, "env": scratch.env | GIT_IDENTITY, "stdin": subprocess.DEVNULL}
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=False, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


class _Line(ReplyLine):
    reply = None

    def is_abandoned(self):
        return False

    def answer(self, reply):
        self.has_answered, self.reply = True, self.reply or reply


class Session:
    def __init__(self, scratch, name="one"):
        self.scratch, self.name = scratch, name
        self.heard = ""
        """All that the hook has said."""

    def send(self, event, cwd=None, **fields):
        root = str(self.scratch.root)
        cwd = str(cwd or root)
        payload = json.dumps({"session_id": self.name, "cwd": cwd, "hook_event_name": event, **fields}).encode()
        relay = RelayProcess(
            self.scratch.env | {"CLAUDE_PROJECT_DIR": root}, cwd if os.path.isdir(cwd) else "", os.getppid()
        )
        relayed = decode(["--client", "claude", "--event", event], payload, relay)
        assert not isinstance(relayed, ClientReply), relayed
        handle(relayed, line := _Line(time.monotonic(), 600))
        self.heard += line.reply.stdout
        return line.reply.stdout

    def prompt(self, text):
        """Gives the point's id."""
        self.send("UserPromptSubmit", prompt=text)
        return next(point["id"] for point in points(self.scratch) if point["session"] == self.name)

    def begin(self, tool, cwd=None, **given):
        """Announce a call. Gives a function that reports its end."""
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"use{next(_NUMBERS)}"}
        assert '"deny"' not in self.send("PreToolUse", cwd, **call), self.heard
        return lambda **more: self.send("PostToolUse", cwd, **call, tool_response={"stdout": "", "stderr": ""}, **more)

    @contextmanager
    def calling(self, tool, cwd=None, **given):
        end = self.begin(tool, cwd, **given)
        yield
        end()

    def bash(self, command, cwd=None, check=True):
        """A command that the guards can read. If they ask, the person says yes."""
        end = self.begin("Bash", cwd, command=command)
        shell(self.scratch, command, cwd, check)
        return end()

    def script(self, body, cwd=None, check=True):
        """A command in which the guards can see nothing."""
        end = self.begin("Bash", cwd, command="./tidy")
        shell(self.scratch, body, cwd, check)
        return end()

    def write(self, name, content):
        with self.calling("Write", file_path=str(self.scratch / name), content=content):
            self.scratch.write(name, content)


def points(scratch):
    return [json.loads(line) for line in run_verb(scratch, "rewind", "--list", "--json").stdout.splitlines()]


def rewind(scratch, *arguments):
    """Gives what was printed."""
    done = run_verb(scratch, "rewind", "--yes", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refused_rewind(scratch, *arguments):
    done = run_verb(scratch, "rewind", "--yes", *arguments)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def undo_last(scratch, *arguments):
    done = run_verb(scratch, "undo", "--yes", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
