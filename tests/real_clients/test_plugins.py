"""Claude Code and Gemini install the shipped plugin and extension. Every call here is harmless if a guard fails."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mcp_augment.clients.plugin_files import shipped_files
from mcp_augment.review.inbox import Inbox
from tests.doctor.wired_project import WiredProject
from tests.scratch import REPOSITORY, prints, specific

pytestmark = pytest.mark.parametrize("client", ["claude", "gemini"])
URL = "https://localhost/mcp-augment.git"
SERVER = {"claude": "plugin_mcp-augment_mcp-augment", "gemini": "mcp-augment"}
DISABLE = {"claude": "plugin disable mcp-augment", "gemini": "extensions disable --scope workspace mcp-augment"}


@pytest.fixture
def scratch(tmp_path):
    scratch = WiredProject(tmp_path / "with space", "my project")
    scratch.commit({"sub/notes.txt": "alpha\n"})
    return scratch


def install(scratch, drive, client, *, by_url=False):
    """From a repository of the shipped files. For the URL, the scratch home's git is told to use that instead."""
    clone = scratch.base / "clone"
    for name in shipped_files():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, clone / name)
    if by_url:
        for arguments in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "Ship")):
            scratch.git(*arguments, cwd=clone)
        scratch.git("config", "--global", f"url.file://{clone}.insteadOf", URL)
    source = URL if by_url else shlex.quote(str(clone))
    commands = {
        "claude": [f"plugin marketplace add {source}", "plugin install mcp-augment@mcp-augment"],
        "gemini": [f"extensions install {source} --consent"],
    }
    drive(client, scratch, [], *(f"--manage={command}" for command in commands[client]))
    return clone


def put_program_on_path(scratch):
    """As `uv tool install` leaves it, with no `init`. Gives the driver's option."""
    program = scratch.base / "bin/mcp-augment"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m mcp_augment "$@"\n')
    program.chmod(0o755)
    path = f"{program.parent}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
    scratch.env["PATH"] = path
    return f"--env=PATH={path}"


def state_of(scratch, client):
    report = scratch.doctor()
    return next(each["state"] for each in report["clients"] if each["name"] == client), report["ok"]


def test_alone_it_refuses_passes_and_undoes_and_doctor_knows_it(scratch, drive, client):
    path = put_program_on_path(scratch)
    shutil.rmtree(install(scratch, drive, client, by_url=True))
    secrets = scratch.write("sub/.env", "KEY=1\n")
    calls = [
        {"shell": "echo KEY=2 > .env"},
        {"mcp": f"{SERVER[client]}/safe_bash", "input": {"command": "echo $((6 * 7))"}},
        {"shell": "rm notes.txt"},
    ]
    seen = drive(client, scratch, calls, path, folder="sub")
    assert "Protected file" in seen[0] and "42" in seen[1] and "unguarded" not in seen.everything
    assert secrets.read_text() == "KEY=1\n" and not (scratch / "sub/notes.txt").exists()
    assert sorted(record["verdict"] for record in scratch.logged()) == ["allow", "allow", "deny"]
    assert len(scratch.cli("rewind", "--list", "--json").stdout.splitlines()) == 1
    assert scratch.cli("undo", "--yes").returncode == 0
    assert (scratch / "sub/notes.txt").read_text() == "alpha\n"
    assert state_of(scratch, client) == ("guarded", True)
    drive(client, scratch, [], f"--manage={DISABLE[client]}")
    assert "is disabled" in json.dumps(report := scratch.doctor()) and not report["ok"]


def test_beside_inits_wiring_each_event_is_handled_once(scratch, drive, client):
    def noting(event):
        said = prints(specific(event, additionalContext=f"SAID_AT_{event}")) if event != "Stop" else "true"
        return [{"hooks": [{"command": f"echo {event} >>{shlex.quote(str(scratch.base / 'ran'))}; {said}"}]}]

    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    scratch.configure({"rules": [{"ask": "Bash(touch asked)"}], "hooks": {event: noting(event) for event in events}})
    scratch.init([client])
    install(scratch, drive, client)
    calls = [
        {"shell": "touch asked"},
        {"shell": "echo x >>passed"},
        {"shell": "echo x >>passed"},
        {"mcp": "mcp-augment/safe_bash", "input": {"command": "echo $((6 * 7))"}},
    ]
    seen = drive(client, scratch, calls)
    assert not (scratch / "asked").exists() and (scratch / "passed").read_text() == "x\nx\n" and "42" in seen[3]
    ran = (scratch.base / "ran").read_text().split()
    assert [ran.count(event) for event in events] == [1, 1, 4, 3, 1]
    assert [seen.everything.count(f"SAID_AT_{event}") for event in events[:2]] == [1, 1]
    assert seen.everything.count("SAID_AT_PostToolUse") == 3
    records = [record for record in scratch.logged() if record.get("event", "PreToolUse") == "PreToolUse"]
    assert sorted(record["verdict"] for record in records) == ["allow"] * 3 + ["ask"]
    assert sum(tool.endswith("safe_bash") for tool in seen.tools) == 1
    # Gemini cannot ask, so its question waits in the inbox.
    assert client == "claude" or len(Inbox(scratch.project()).entries()) == 1
    # Both hooks did run, since each has noted the other's events.
    assert {len(json.loads(path.read_text())["by"]) for path in (scratch.state / "twins").iterdir()} == {2}


def test_without_the_program_calls_run_and_the_notice_comes_once(scratch, drive, client):
    install(scratch, drive, client)
    seen = drive(client, scratch, [{"shell": "touch one"}, {"shell": "touch two"}])
    assert (scratch / "one").exists() and (scratch / "two").exists()
    assert seen.everything.count("tool calls run unguarded") == 1
