import pytest

from tests.agent import Agent
from tests.scratch import REPOSITORY, prints

PYTHON = "/usr/bin/env python3"


def failed(scratch, path):
    data = Agent(scratch).call("validate_hook", hook_script_path=str(path)).data
    names = [name for name, check in data["checks"].items() if check["pass"] is False]
    assert data["verdict"] == ("FAIL" if names else "PASS")
    return names


@pytest.mark.parametrize(
    ("body", "interpreter", "faults"),
    [
        ("input=$(cat)", "/bin/bash", []),
        ("import json, sys\njson.load(sys.stdin)", PYTHON, []),
        ("input=$(cat); if true", "/bin/bash", ["bash_syntax"]),
        ("import sys\nsys.stdin.read(", PYTHON, ["bash_syntax"]),
        ("# reads stdin\nexit 0", "/bin/sh", ["reads_stdin"]),
        ("read -r line", "/bin/bash\r", ["executable"]),
        (f"read -r line; echo Checking; {prints({'decision': 'block'})}", "/bin/bash", ["silent"]),
        (f"read -r line; echo Checking >&2; {prints({'decision': 'block'})}", "/bin/bash", []),
    ],
)
def test_scripts_in_any_language_are_checked(scratch, body, interpreter, faults):
    assert failed(scratch, scratch.script("hook", body, interpreter)) == faults


def test_a_missing_or_unexecutable_script_fails_and_a_secret_is_not_read(agent, scratch):
    assert failed(scratch, "missing.sh") == ["exists"]
    assert failed(scratch, scratch.write("hook.sh", "read -r line")) == ["executable"]
    assert agent.call("validate_hook", hook_script_path=".env").data["blocked"]


def test_only_a_trusted_script_gets_a_trial_run(scratch):
    path = scratch.script("hook.sh", "cat > event; exit 1")
    assert failed(scratch, path) == []
    assert not (scratch / "event").exists()
    scratch.hook("PostToolUse", "./hook.sh", matcher="Edit")
    assert failed(scratch, path) == ["trial_run"]
    assert '"hook_event_name":"PostToolUse","tool_name":"Edit"' in (scratch / "event").read_text()
    scratch.script("hook.sh", "cat > changed-ran")
    assert failed(scratch, path) == []
    assert not (scratch / "changed-ran").exists()


@pytest.mark.parametrize("path", sorted((REPOSITORY / "hooks").rglob("*.sh")), ids=lambda path: path.name)
def test_the_bundled_hooks_pass(scratch, path):
    assert failed(scratch, path) == []
