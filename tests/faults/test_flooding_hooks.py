"""Hooks that print far more than is kept."""

import pytest

from tests.agent import Agent
from tests.hooked import Hooked

FLOOD = "head -c 25000000 /dev/zero | tr '\\0' x"
LONG_REFUSAL = f"""printf '{{"decision": "block", "reason": "'; {FLOOD}; echo '"}}'"""
LONG_REDACTION = f"""printf '{{"modifiedOutput": {{"stdout": "'; {FLOOD}; echo '"}}}}'"""


@pytest.mark.parametrize("hook", [f"{FLOOD} >&2; exit 2", LONG_REFUSAL], ids=["status", "json"])
def test_a_refusal_in_a_flood_is_a_short_refusal(scratch, hook):
    scratch.hook("PreToolUse", hook)
    result = Agent(scratch).bash("touch ran")
    assert result.data["blocked"] and len(result.text) < 12_000
    assert not (scratch / "ran").exists()
    assert (scratch.state / "audit.jsonl").stat().st_size < 12_000


def test_the_native_hook_refuses_likewise(scratch):
    scratch.hook("PreToolUse", LONG_REFUSAL)
    hooked = Hooked(scratch, "claude")
    assert "printed more than 24,000,000 bytes" in hooked.refusal(hooked.shell("ls"))


def test_a_redaction_that_is_too_long_withholds_the_output(scratch):
    scratch.write("private", "not for the agent")
    scratch.hook("PostToolUse", LONG_REDACTION)
    result = Agent(scratch).bash("cat private")
    assert "printed more than" in result.text and "not for the agent" not in repr(result)


def test_an_endless_flood_is_ended_and_said_and_the_guards_hold(scratch):
    scratch.hook("PreToolUse", "yes", timeout=0.2)
    result = Agent(scratch).write(".env", "A=1")
    assert "Protected file" in result.text and "timed out" in result.text
    assert not (scratch / ".env").exists()
