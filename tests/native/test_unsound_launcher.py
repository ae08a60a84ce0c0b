"""A launcher that a crash left empty counts as a missing one. The commands in the events are only judged."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.clients.records import Setup
from mcp_augment.clients.wiring import server_command
from tests.hooked import Hooked
from tests.scratch import REPOSITORY

DAMAGED = (b"", bytes(400))
WITH_US = f"{Path(sys.executable).parent}:/usr/bin:/bin"


def run(scratch, argv, stdin="", path="/usr/bin:/bin"):
    env = scratch.env | {"PATH": path}
    return subprocess.run(argv, input=stdin, cwd=scratch.root, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("shell", ["dash", "bash", "zsh"])
def test_the_hook_uses_the_program_on_path_or_else_refuses(scratch, name, shell):
    program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    hooked, launcher = Hooked(scratch, name), Path(scratch.project().launcher)
    argv, event = [program, "-c", hooked.command()], json.dumps(hooked.shell_event("echo A=1 > .env"))
    assert "Guard:" in hooked.refusal(run(scratch, argv, event))
    for content in DAMAGED:
        launcher.write_bytes(content)
        assert "mcp-augment sync" in hooked.refusal(run(scratch, argv, event))
    assert "Guard:" in hooked.refusal(run(scratch, argv, event, WITH_US))
    launcher.unlink()
    done = run(scratch, argv, event, WITH_US)
    assert "Guard:" in hooked.refusal(done) and str(launcher) not in done.stderr


@pytest.mark.parametrize("content", DAMAGED, ids=["empty", "zeros"])
def test_the_server_and_the_bundled_guards_pass_it_over(scratch, content):
    event = json.dumps(Hooked(scratch, "claude").shell_event("ls"))
    Path(scratch.project().launcher).write_bytes(content)
    server = server_command(Setup(scratch.project()), "--help")
    assert run(scratch, server).returncode == 127 and "usage" in run(scratch, server, path=WITH_US).stdout
    for name in ("validate-bash-command.sh", "block-sensitive-files.sh"):
        done = run(scratch, [shutil.copy(REPOSITORY / "hooks" / name, scratch.root)], event)
        assert done.returncode == 2 and "could not be run" in done.stderr
