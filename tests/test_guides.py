"""Follows each guide in a scratch project. Every command there can harm only that project.

In a `console` block, a line that starts with `$ ` is run, and each line after it must be a part of what it printed.
A block whose first line is a comment with a file's name is saved as that file. A comment like AGENT plays an agent.
"""

import os
import re
import shlex

import pytest

from tests.in_process import run_verb
from tests.scratch import REPOSITORY
from tests.undo.playing import Session, shell

AGENT = r'<!-- The agent, told "(?P<prompt>.*?)", runs: (?P<command>.*?) -->'
BLOCK = r"^```(?P<language>\w+)\n(?P<text>.*?)^```"
GUIDES = sorted((REPOSITORY / "docs/guides").glob("*.md"))


def run(scratch, line):
    words = shlex.split(line)
    if words[0] != "mcp-augment" or words[1] == "diff":
        *printed, folder = shell(scratch, f"{line}\npwd").splitlines()
        scratch.root = type(scratch.root)(folder)
        return "\n".join(printed)
    os.chdir(scratch.root)
    done = run_verb(scratch, *words[1:], answer="y\n")
    is_a_verdict = words[1:3] == ["hooks", "test"] or (words[1] == "check" and words[2] != "--examples")
    assert done.returncode in ((0, 2, 3) if is_a_verdict else (0,)), done.stdout + done.stderr
    return done.stdout


def play_agent(scratch, prompt, command):
    """It does not run a command that we ask about."""
    session, call = Session(scratch), {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": prompt}
    session.prompt(prompt)
    if "permissionDecision" not in session.send("PreToolUse", **call):
        shell(scratch, command)
        session.send("PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_the_guide_works_as_it_is_written(repo, guide, monkeypatch):
    monkeypatch.chdir(repo.root)
    if guide.stem not in ("first-ten-minutes", "team"):
        assert run_verb(repo, "init", "--yes", "--client", "claude").returncode == 0
    commands = 0
    for part in re.finditer(f"{AGENT}|{BLOCK}", guide.read_text(), re.MULTILINE | re.DOTALL):
        if part["prompt"]:
            play_agent(repo, part["prompt"], part["command"])
        elif name := re.match(r"# (\S+/\S+)\n", part["text"]):
            repo.write(name[1], part["text"])
        elif part["language"] == "console":
            for line, *expected in map(str.splitlines, re.split(r"(?m)^\$ ", part["text"])[1:]):
                printed, commands = run(repo, line), commands + 1
                assert [each for each in expected if each not in printed] == [], printed
    assert commands
