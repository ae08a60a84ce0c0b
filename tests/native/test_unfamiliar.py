"""What the hook does with a payload that is not quite what its adapter knows, and with a client that cannot ask."""

import json

import pytest

from mcp_augment.core import Answer
from mcp_augment.review.inbox import Inbox
from tests.hooked import PAYLOADS, RECORDED, Hooked

SECRET = "hunter2hunter2xyz"
AFTER = "PostToolUse"
HEADLESS = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}
SHELLS = {"gemini": "run_shell_command", "opencode": "bash", "kilo": "bash", "cline": "run_commands"}


def decision(done):
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecision")


@pytest.mark.parametrize("name", RECORDED)
def test_an_unknown_argument_is_reported_once_and_the_rest_is_still_judged(scratch, name):
    scratch.configure({"rules": [{"deny": "Bash(touch *)"}]})
    hooked = Hooked(scratch, name)
    event = hooked.tool_event(SHELLS.get(name, "Bash"), {"command": "touch a", "on_host": "b"})
    first, second = (hooked.refusal(hooked.send(event)) for _ in range(2))
    assert "arguments that we do not know (on_host)" in first
    assert "BLOCKED" in second and "do not know" not in second


@pytest.mark.parametrize("name", RECORDED)
def test_what_the_real_client_sent_is_familiar(scratch, name):
    hooked = Hooked(scratch, name)
    for path in PAYLOADS.glob(f"{name}/*.json"):
        if path.stem.startswith(("before_", "after_")):
            payload, shape = hooked.recorded(path.stem), hooked.client.shape
            event = hooked.client.decode(payload, "")
            assert set(shape.keys) <= payload.keys()
            if event.tool in shape.arguments:
                assert event.given.keys() <= set(shape.arguments[event.tool].split()), path
            if event.name == AFTER and shape.output and not event.is_ours:
                assert shape.output(event.payload) is not None, path


def test_an_unknown_event_is_reported_once(scratch):
    hooked = Hooked(scratch, "claude")
    first, second = (hooked.send({"hook_event_name": "Renamed", "session_id": "1"}, AFTER) for _ in range(2))
    assert "an event that we do not know (Renamed)" in json.loads(first.stdout)["systemMessage"]
    assert (second.returncode, second.stdout) == (0, "")


def test_a_missing_key_is_reported(scratch):
    hooked = Hooked(scratch, "gemini")
    event = {key: value for key, value in hooked.shell_event("ls").items() if key != "cwd"}
    assert "a call without cwd" in json.loads(hooked.send(event).stdout)["systemMessage"]


@pytest.mark.parametrize(
    ("name", "change", "warning"),
    [
        ("claude", {"tool_response": {"text": SECRET}}, "in a shape that we do not know"),
        ("claude", {"tool_response": {"stdout": "", "more": SECRET}}, "a secret in a part that we cannot mask"),
        ("codex", {"tool_response": None, "tool_output": SECRET}, "in a shape that we do not know"),
        ("gemini", {"tool_response": {"forModel": SECRET}}, "in a shape that we do not know"),
        ("gemini", {"tool_response": {"llmContent": [{"blob": SECRET}]}}, "a secret in a part that we cannot mask"),
        ("opencode", {"output": {"shown": SECRET}}, "in a shape that we do not know"),
    ],
)
def test_output_that_cannot_be_masked_is_reported(scratch, name, change, warning):
    scratch.write(".env", f"API_KEY={SECRET}\n")
    hooked = Hooked(scratch, name)
    said = hooked.send(hooked.recorded("after_shell") | change, AFTER).stdout
    assert warning in said and SECRET not in said


def test_in_an_unknown_permission_mode_the_client_is_not_left_to_ask(scratch):
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}]})
    hooked = Hooked(scratch, "claude")
    reason = hooked.refusal(hooked.send(hooked.shell_event("touch a") | {"permission_mode": "acceptAll"}))
    assert "a permission mode that we do not know (acceptAll)" in reason
    assert [entry.card["subject"] for entry in Inbox(scratch.project()).entries()] == ["touch a"]


def test_a_question_left_to_a_headless_client_can_be_allowed_once_in_the_inbox(scratch):
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}], "settings": {"ask_fallback": "warn"}})
    hooked, inbox = Hooked(scratch, "claude"), Inbox(scratch.project())
    assert decision(hooked.shell("touch a")) == "ask" and inbox.entries() == []
    done = hooked.shell("touch a", env=HEADLESS)
    assert decision(done) == "ask" and "mcp-augment review" in done.stdout
    (entry,) = inbox.entries()
    inbox.answer(entry.id, Answer("accept"))
    assert [decision(hooked.shell("touch a", env=HEADLESS)) for _ in range(2)] == [None, "ask"]
