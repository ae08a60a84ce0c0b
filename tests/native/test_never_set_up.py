"""Each client's registered commands, on a machine without the program. The commands in the events are only judged."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.clients.absence import NOTICE
from tests.hooked import RECORDED, Hooked

WITH_US = f"{Path(sys.executable).parent}:/usr/bin:/bin"


def never_set_up(scratch, name, **setup):
    hooked = Hooked(scratch, name, **setup)
    shutil.rmtree(scratch.state)
    return hooked


def in_session(hooked, session, command="ls"):
    return json.dumps(hooked.shell_event(command)).replace('"doctor"', json.dumps(session))


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("shell", ["dash", "bash", "zsh"])
def test_calls_run_and_each_session_is_told_once(scratch, name, shell):
    program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    hooked = never_set_up(scratch, name)
    always = {"PreToolUse", hooked.client.event_for_warnings}
    for session, events in (("first", list(hooked.client.events)), ("$(touch planted) ../it's", sorted(always))):
        told = 0
        for event in events * 2:
            argv, env = [program, "-c", hooked.command(event)], scratch.env | {"PATH": "/usr/bin:/bin"}
            payload = in_session(hooked, session)
            done = subprocess.run(argv, input=payload, cwd=scratch.root, env=env, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (0, "")
            assert event != "PreToolUse" or name == "windsurf" or hooked.refusal(done) is None
            told += NOTICE in done.stdout
        assert told == 1
    assert list(scratch.root.iterdir()) == [] and not scratch.state.exists()


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_sessions_start_and_calls_count_as_one_session(scratch, name):
    hooked = never_set_up(scratch, name)
    start, call = (hooked.recorded(each) for each in ("session_start", "before_shell"))
    first, second = (
        hooked.client.decode(start, "SessionStart").session,
        hooked.client.decode(call, "PreToolUse").session,
    )
    replies = hooked.send(json.dumps(start).replace(first, second), "SessionStart"), hooked.send(call)
    assert sum(NOTICE in done.stdout for done in replies) == 1


def test_with_nowhere_to_remember_it_the_notice_is_repeated(scratch):
    hooked = never_set_up(scratch, "claude")
    assert all(NOTICE in hooked.shell("ls", env={"TMPDIR": "/dev/null/nowhere"}).stdout for _ in range(2))


def test_a_shim_that_fails_is_no_installation_and_a_real_one_guards(scratch):
    hooked = never_set_up(scratch, "claude")
    shim = scratch.script(scratch.base / "shims/mcp-augment", "echo 'not in this version of Python' >&2; exit 127")
    assert NOTICE in hooked.shell("ls", env={"PATH": f"{shim.parent}:/usr/bin:/bin"}).stdout
    assert "Guard:" in hooked.refusal(hooked.shell("echo A=1 > .env", env={"PATH": WITH_US}))


@pytest.mark.parametrize("name", CLIENTS)
def test_required_wiring_refuses_and_says_how_to_install(scratch, name):
    hooked = never_set_up(scratch, name, is_required=True)
    reason = hooked.refusal(hooked.shell("ls"))
    assert "pipx install" in reason and "rename" not in reason


@pytest.mark.parametrize("name", CLIENTS)
def test_where_we_have_gone_missing_it_refuses_and_its_remedy_needs_no_program(scratch, name):
    hooked = Hooked(scratch, name)
    Path(scratch.project().launcher).unlink()
    assert "rename the folder ~/.local/state/mcp-augment" in hooked.refusal(hooked.shell("ls"))
    (scratch.state / "bin").rename(scratch.state / "wired.json")
    assert hooked.refusal(hooked.shell("ls"))
    scratch.state.rename(scratch.home / "renamed")
    assert hooked.shell("ls").returncode == 0 and "blocked" not in hooked.shell("ls").stdout


@pytest.mark.parametrize("is_required", [False, True])
@pytest.mark.parametrize("name", ["claude", "cursor"])
def test_an_event_in_a_here_document_reaches_the_hook_as_cursor_sends_it(scratch, name, is_required):
    hooked, cursor = Hooked(scratch, name, is_required=is_required), Hooked(scratch, "cursor")

    def refusal(command):
        line = f"{hooked.command()} <<'EVENT'\n{json.dumps(cursor.shell_event(command))}\nEVENT"
        return cursor.refusal(hooked.send("", command=line))

    assert refusal("ls") is None
    assert "Protected file" in refusal("echo A=1 > .env")
