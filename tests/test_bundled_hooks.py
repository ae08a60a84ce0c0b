"""The bundled scripts, run as Claude Code runs them. Commands in the events are only judged."""

import json
import shutil
import subprocess
import sys
import time

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.scratch import REPOSITORY

HOOKS = REPOSITORY / "hooks"


def run_hook(scratch, script, tool, given, *arguments, event="PreToolUse", **env):
    stdin = json.dumps({"hook_event_name": event, "cwd": str(scratch.root), "tool_name": tool, "tool_input": given})
    env = scratch.env | {"CLAUDE_PROJECT_DIR": str(scratch.root)} | env
    return subprocess.run(
        [HOOKS / script, *arguments],
        input=stdin,
        env=env,
        cwd=scratch.root,
        capture_output=True,
        text=True,
        check=False,
    )


def decision(done):
    return json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] if done.stdout else None


@pytest.mark.parametrize(
    ("script", "tool", "given", "expected"),
    [
        ("block-sensitive-files.sh", "MultiEdit", {"file_path": ".env"}, "deny"),
        ("block-sensitive-files.sh", "Read", {"file_path": ".env"}, "ask"),
        ("block-sensitive-files.sh", "Write", {"file_path": "src/password_reset.py", "content": ""}, None),
        ("validate-bash-command.sh", "Bash", {"command": "git push origin main --force"}, "deny"),
        ("validate-bash-command.sh", "Bash", {"command": "ls; sudo id"}, "ask"),
        ("validate-bash-command.sh", "Bash", {"command": 'echo "rm -rf /"'}, None),
    ],
)
def test_the_guard_fronts(scratch, script, tool, given, expected):
    done = run_hook(scratch, script, tool, given)
    assert (decision(done), done.returncode) == (expected, 2 if expected == "deny" else 0)


def test_a_front_follows_the_policy_but_not_preset_none(scratch):
    scratch.configure({"preset": "none", "guards": {"shell.privilege": "off"}})
    verdicts = [
        decision(run_hook(scratch, "validate-bash-command.sh", "Bash", {"command": c}))
        for c in ("sudo id", "git push -f")
    ]
    assert verdicts == [None, "deny"]


def test_an_installed_front_finds_us_off_the_path_and_fails_closed_without_us(scratch):
    scratch.cli("hooks", "add", "block-sensitive-files")
    copy = scratch / ".mcp-augment/hooks/block-sensitive-files.sh"
    assert run_hook(scratch, copy, "Write", {"file_path": "a.txt"}, PATH="/usr/bin:/bin").returncode == 0
    (scratch.state / "bin/mcp-augment").unlink()
    done = run_hook(scratch, copy, "Write", {"file_path": "a.txt"}, PATH="/usr/bin:/bin")
    assert (done.returncode, "could not be run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "approved"),
    [
        *((c, True) for c in ("ls -la | head", "git status && git diff")),
        *(
            (c, False)
            for c in (
                "ls; rm x",
                "ls $(touch x)",
                "ls > listing",
                "cat .env",
                "cat $FILE",
                "find . -delete",
                "./ls",
                "ls 'x",
            )
        ),
    ],
)
def test_only_read_only_commands_are_approved(scratch, command, approved):
    done = run_hook(scratch, "auto-approve-safe.sh", "Bash", {"command": command}, event="PermissionRequest")
    assert done.returncode == 0
    assert ('"behavior": "allow"' in done.stdout) is approved


@pytest.mark.parametrize(
    ("mode", "path", "arguments", "is_frozen"),
    [
        (None, "eval/a.py", (), False),
        ("benchmark", "target/current/a.txt", (), True),
        ("benchmark", "target/a.py", (), True),
        ("benchmark", "target/other/a.py", (), False),
        ("optimize", "src/../eval/a.py", (), True),
        ("optimize", "src/a.py", (), False),
        ("optimize", "src/a.py", ("--optimize", "src"), True),
        ("optimize", ".claude/session-env/autoresearch_mode", (), True),
        ("eval", "anything", (), True),
        ("misspelt", "anything", (), True),
    ],
)
def test_mode_enforcement(scratch, mode, path, arguments, is_frozen):
    if mode:
        scratch.write(".claude/session-env/autoresearch_mode", f"{mode}\n")
    assert run_hook(scratch, "mode-enforcement.sh", "Edit", {"file_path": path}, *arguments).returncode == 2 * is_frozen


def test_auto_format_uses_an_installed_formatter_and_fetches_none(scratch):
    for path in (scratch.write("a.py", "x=( 1 )\n"), scratch.write("a.ts", "let   x")):
        scratch.script("bin/npx", "touch npx-ran")
        path_variable = f"{scratch / 'bin'}:{scratch.env['PATH']}"
        assert (
            run_hook(
                scratch, "auto-format.sh", "Write", {"file_path": str(path)}, event="PostToolUse", PATH=path_variable
            ).returncode
            == 0
        )
    assert (scratch / "a.py").read_text() == "x = 1\n"
    assert not (scratch / "npx-ran").exists()


def test_the_example_config_works_as_it_says(scratch):
    shutil.copytree(HOOKS, scratch / ".mcp-augment/hooks")
    scratch.configure((HOOKS / "config.yaml").read_text())
    result = Agent(scratch).call("safe_write", file_path="a.py", content="x=1")
    assert "warnings" not in result.data
    assert "ruff reformatted a.py" in result.data["additionalContext"]


def test_with_review_demo_the_two_changes_are_offered_in_turn(scratch):
    shutil.copytree(HOOKS / "demo", scratch / "hooks/demo")
    scratch.configure((HOOKS / "demo/config.yaml").read_text())
    year, agent = time.localtime().tm_year, Agent(scratch, person=lambda _: Answer("accept"))
    result = agent.bash(f"{sys.executable} hooks/demo/demo_search_backend.py --query '{year - 1} REVIEW_DEMO'")
    assert [question.phase for question in agent.questions] == ["input", "output"]
    assert result.text.startswith(f"[POST-HOOK FILTERED]\n[DEMO_SEARCH] query: {year} REVIEW_DEMO\n1.")
