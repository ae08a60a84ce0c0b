"""Grants and a pause of all projects, in format 1. If this fails, write a migration and leave the sample alone."""

import shutil
from pathlib import Path

from tests.agent import Agent
from tests.in_process import run_verb


def test_the_stored_pause_holds_and_then_the_stored_grants_do(scratch):
    shutil.copytree(Path(__file__).with_name("grants-and-pause-v1"), scratch.state)
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}]})
    agent = Agent(scratch)
    assert "The stored pause." in agent.bash("touch asked").text
    run_verb(scratch, "sessions", "resume", "--user")
    assert [agent.bash(f"touch {name}").data["blocked"] for name in ("asked", "typed1", "other")] == [
        False,
        False,
        True,
    ]
