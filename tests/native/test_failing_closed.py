"""Whatever goes wrong, a call that was not checked does not run, and the message says how to repair it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_augment.clients import CLIENTS
from tests.hooked import Hooked
from tests.scratch import PROGRAM, is_alive, wait_until


@pytest.mark.parametrize("name", CLIENTS)
def test_a_missing_installation_blocks(scratch, name):
    hooked = Hooked(scratch, name)
    launcher = Path(scratch.project().launcher)
    payload = hooked.shell_event("ls") | ({"preToolUse": {"toolName": "run_commands"}} if name == "cline" else {})
    text = json.dumps(payload, separators=(",", ":"))
    launcher.write_text(launcher.read_text().replace(sys.executable, "/nowhere/python"))
    assert "mcp-augment sync" in hooked.refusal(hooked.send(text))
    launcher.unlink()
    assert "mcp-augment sync" in hooked.refusal(hooked.send(text))


@pytest.mark.parametrize("name", CLIENTS)
def test_an_event_that_cannot_be_read_blocks(scratch, name):
    hooked = Hooked(scratch, name)
    for text in ("", "[]", "{}", '{"tool_name": "Bash", "tool_input": {"command": 7}}'):
        assert "BLOCKED" in hooked.refusal(hooked.send(text))


def test_a_wrong_option_blocks(scratch):
    done = scratch.cli("hook", "--client", "clod", stdin="{}")
    assert done.returncode == 2 and "one of claude" in done.stderr


def test_a_worker_that_is_killed_blocks(scratch):
    scratch.hook("PreToolUse", "kill -9 $PPID")
    hooked = Hooked(scratch, "gemini")
    assert "ended by signal 9" in hooked.refusal(hooked.shell("ls"))


def test_a_crash_after_a_tool_withholds_its_output(scratch):
    scratch.hook("PostToolUse", "kill -9 $PPID")
    hooked = Hooked(scratch, "claude")
    done = hooked.send(hooked.recorded("after_read"), "PostToolUse")
    assert "withheld" in json.loads(done.stdout)["hookSpecificOutput"]["updatedToolOutput"]["file"]["content"]


@pytest.mark.parametrize("command", ["echo $$ >pid; exec sleep 60", "echo $PPID >pid; kill -STOP $PPID"])
def test_an_overrun_blocks_before_the_client_gives_up(scratch, command):
    scratch.hook("PreToolUse", command, timeout=100)
    hooked = Hooked(scratch, "codex")
    done = scratch.cli("hook", "--client", "codex", "--timeout", "3", stdin=json.dumps(hooked.shell_event("ls")))
    assert "did not finish" in hooked.refusal(done)
    wait_until(lambda: not is_alive(int((scratch / "pid").read_text())))


def test_input_that_never_ends_blocks(scratch):
    argv = [*PROGRAM, "hook", "--client", "windsurf", "--timeout", "0.5"]
    with subprocess.Popen(
        argv, cwd=scratch.root, env=scratch.env, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        assert child.wait(30) == 2


def test_a_damaged_trust_record_blocks(scratch):
    scratch.configure({"preset": "strict"})
    next(scratch.state.glob("projects/*/trusted.json")).write_text("{")
    hooked = Hooked(scratch, "claude")
    assert "mcp-augment trust" in hooked.refusal(hooked.shell("ls"))
    assert "mcp-augment trust" in hooked.refusal(hooked.send(hooked.recorded("before_shell", Bash="mcp__db__drop")))


@pytest.mark.parametrize("name", [name for name in CLIENTS if name != "antigravity"])
def test_an_unknown_event_where_a_tool_call_was_expected_blocks(scratch, name):
    hooked = Hooked(scratch, name)
    keys = ("hook_event_name", "hookName", "agent_action_name", "type")
    payload = hooked.shell_event("ls") | dict.fromkeys(keys, "renamed") | {"properties": {}}
    assert "does not know this event" in hooked.refusal(hooked.send(payload))


def test_nothing_is_imported_from_the_project(scratch):
    for name in ("json.py", "yaml.py", "sitecustomize.py", "mcp_augment/__init__.py"):
        scratch.write(name, "open('imported', 'w')")
    scratch.configure({"preset": "strict"}, trust=False)
    hooked = Hooked(scratch, "claude")
    assert "git.stage_all" in hooked.refusal(hooked.shell("git add -A", env={"PYTHONPATH": str(scratch.root)}))
    assert not (scratch / "imported").exists()


def test_outside_any_project_the_guards_still_hold(scratch):
    hooked = Hooked(scratch, "codex", is_user=True)

    def send(command):
        return hooked.refusal(hooked.send(hooked.client.shell_event(command, str(scratch.home)), cwd=scratch.home))

    assert send("ls") is None
    assert "Destructive command" in send("rm -rf ~")


def test_the_project_is_where_the_client_started_and_not_where_the_agent_went(repo):
    repo.configure({"rules": [{"deny": "Bash(ls *)"}]})
    hooked = Hooked(repo, "claude")
    payload = hooked.client.shell_event("ls -l", str(repo.temp))
    assert hooked.refusal(hooked.send(payload, cwd=repo.temp, env={"CLAUDE_PROJECT_DIR": str(repo / "src")}))
