import json
import os
import sys

import pytest

from tests.agent import Agent
from tests.scratch import wait_until

RECORDER = """
import json, os, sys
record = {"arguments": sys.argv[1:], "stdin": sys.stdin.read(), "own_session": os.getsid(0) == os.getpid()}
with open("recording", "w") as file:
    json.dump(record, file)
os.rename("recording", "recorded")
"""
AWKWARD = '-x " & (do shell script "touch made") & <b>\\n'


def with_stand_in(scratch, name, **env):
    """An agent on a desktop that has only this program."""
    scratch.script(f"bin/{name}", RECORDER, sys.executable)
    return Agent(scratch, PATH=str(scratch / "bin"), **env)


def recorded(scratch):
    wait_until((scratch / "recorded").exists)
    return json.loads((scratch / "recorded").read_text())


def test_a_monitored_file_reports_changes_and_deletion(agent, scratch):
    path = scratch.write("a.txt", "one")
    assert "not monitored" in agent.call("check_file_changed", file_path="a.txt").data["error"]
    started = agent.call("start_file_monitor", file_path="a.txt").data
    assert (started["path"], started["size"], started["mtime"]) == (str(path), 3, path.stat().st_mtime)
    assert agent.call("check_file_changed", file_path="a.txt").data["changed"] is False
    path.write_text("longer")
    data = agent.call("check_file_changed", file_path="a.txt").data
    assert (data["changed"], data["details"]["size"], data["current"]["size"], data["original"]["size"]) == (
        True,
        True,
        6,
        3,
    )
    path.unlink()
    assert agent.call("check_file_changed", file_path="a.txt").data == {
        "path": str(path),
        "changed": True,
        "error": "File not found: a.txt",
    }
    assert agent.call("start_file_monitor", file_path="a.txt").is_error


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who has a file open")
def test_a_monitor_names_the_processes_that_hold_the_file(agent, scratch):
    with scratch.write("a.txt").open():
        assert [each["pid"] for each in agent.call("start_file_monitor", file_path="a.txt").data["processes"]] == [
            os.getpid()
        ]


def test_on_macos_the_text_is_an_argument_and_never_script(scratch):
    assert with_stand_in(scratch, "osascript").call("notify_user", title=AWKWARD, message=AWKWARD).data == {
        "notified": True
    }
    flag, script, *rest = recorded(scratch)["arguments"]
    assert (flag, rest) == ("-e", ["--", AWKWARD, AWKWARD])
    assert "touch" not in script


def test_on_linux_the_text_is_neither_an_option_nor_markup(scratch):
    with_stand_in(scratch, "notify-send").call("notify_user", title="-x", message="<b>&\\n")
    assert recorded(scratch)["arguments"][-3:] == ["--", "-x", "&lt;b&gt;&amp;\\\\n"]


def test_with_no_notifier_the_file_is_opened_or_the_failure_is_said(scratch):
    agent = with_stand_in(scratch, "my-editor", VISUAL="my-editor")
    assert agent.call("notify_user", title="t", message="m").data["notified"] is False
    assert agent.call("notify_user", title="t", message="m", file_path=str(scratch.write("a.txt"))).data["notified"]
    assert recorded(scratch)["arguments"] == [str(scratch / "a.txt")]


def test_the_editor_gets_no_terminal_and_the_file_is_then_monitored(scratch):
    path = scratch.write("-a b.txt", "one")
    agent = with_stand_in(scratch, "my-editor", EDITOR="my-editor --wait")
    data = agent.call("open_in_editor", file_path=path.name).data
    assert (data["status"], data["editor"], data["original_size"]) == ("opened", "my-editor", 3)
    assert recorded(scratch) == {"arguments": ["--wait", str(path)], "stdin": "", "own_session": True}
    path.write_text("edited")
    assert agent.call("check_file_changed", file_path=path.name).data["changed"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has TextEdit to fall back on")
def test_a_secret_a_missing_file_and_a_terminal_editor_open_nothing(scratch):
    scratch.write(".env", "KEY=1")
    scratch.write("a.txt")
    agent = with_stand_in(scratch, "my-editor", EDITOR="my-editor")
    assert agent.call("open_in_editor", file_path=".env").data["blocked"]
    assert agent.call("open_in_editor", file_path="missing").data == {
        "status": "error",
        "error": "File not found: missing",
    }
    assert (
        "VISUAL" in with_stand_in(scratch, "vim", EDITOR="vim").call("open_in_editor", file_path="a.txt").data["error"]
    )
    assert not (scratch / "recorded").exists()
