"""PostToolUse and PostToolUseFailure."""

import json

import pytest

from tests.agent import Agent
from tests.scratch import prints, specific

SECRET = "hunter2"
PRINT_SECRET = "cat secret.txt; cat secret.txt >&2"


def replacing(value, event="PostToolUse"):
    return prints(specific(event, updatedToolOutput=value))


def recorded(scratch, tool, **arguments):
    """The event that a post hook is given for a call."""
    scratch.configure(
        {"hooks": {event: [{"hooks": [{"command": "cat > event"}]}] for event in ("PostToolUse", "PostToolUseFailure")}}
    )
    Agent(scratch).call(tool, **arguments)
    return json.loads((scratch / "event").read_text())


def test_a_bash_response_merges_the_streams_beside_the_originals_keys(scratch):
    event = recorded(scratch, "safe_bash", command="echo out; echo err >&2")
    assert {k: event["tool_response"][k] for k in ("stdout", "stderr", "interrupted")} == {
        "stdout": "out\nerr",
        "stderr": "",
        "interrupted": False,
    }
    assert event["tool_output"] == {"blocked": False, "exit_code": 0, "stdout": "out\n", "stderr": "err\n"}


@pytest.mark.parametrize(
    ("tool", "arguments", "name", "error"),
    [
        ("safe_bash", {"command": "echo out; exit 3"}, "PostToolUseFailure", "Exit code 3\nout"),
        ("safe_bash", {"command": "false"}, "PostToolUseFailure", "Exit code 1"),
        ("safe_bash", {"command": "echo a | grep b"}, "PostToolUse", None),
        ("safe_read", {"file_path": "missing"}, "PostToolUseFailure", "File not found: missing"),
    ],
)
def test_failures_go_to_their_own_event(scratch, tool, arguments, name, error):
    event = recorded(scratch, tool, **arguments)
    assert (event["hook_event_name"], event.get("error")) == (name, error)


def test_a_refused_call_fires_no_post_hook(scratch):
    scratch.hook("PostToolUse", "touch fired")
    Agent(scratch).call("safe_write", file_path=".env", content="")
    assert not (scratch / "fired").exists()


@pytest.mark.parametrize(
    ("hook", "shown"),
    [
        (replacing({"stdout": "clean", "stderr": "", "interrupted": False}), "clean"),
        (replacing("clean"), "clean"),
        (prints({"updatedToolOutput": "clean"}), "clean"),
        (prints(specific("PostToolUse", updatedMCPToolOutput="clean")), "clean"),
        ("""echo "{'modifiedOutput': {}}" """, "withheld"),
        (prints({"modifiedOutput": {"stdout": "clean", "stderr": ""}}), "clean"),
        (replacing({"output": "clean"}), "withheld"),
        (replacing(["clean"]), "withheld"),
        (prints({"modifiedOutput": "clean"}), "withheld"),
        (f"echo Welcome; {replacing('clean')}", "withheld"),
        (prints({"reviewOutput": {"stdout": "clean", "stderr": ""}}), "MCP_AUGMENT_SKIP_REVIEW"),
    ],
)
def test_replaced_output_survives_nowhere(scratch, hook, shown):
    scratch.write("secret.txt", SECRET)
    scratch.hook("PostToolUse", hook)
    result = Agent(scratch).bash(PRINT_SECRET)
    assert shown in result.text
    assert result.data["blocked"] is False
    assert SECRET not in str(result) + str(scratch.audit())


@pytest.mark.parametrize(
    "hook",
    [
        replacing("clean", "PostToolUseFailure"),
        prints({"modifiedOutput": {"stdout": "clean", "stderr": ""}}),
        prints({"modifiedOutput": {"error": "clean"}}),
    ],
)
def test_a_failure_hook_can_redact(scratch, hook):
    scratch.write("secret.txt", SECRET)
    scratch.hook("PostToolUseFailure", hook)
    result = Agent(scratch).bash(f"{PRINT_SECRET}; exit 1")
    assert "clean" in result.text
    assert result.data["exit_code"] == 1
    assert SECRET not in str(result)


@pytest.mark.parametrize("content", [SECRET.encode(), b"\x89PNG\r\n\x1a\n" + SECRET.encode()])
@pytest.mark.parametrize(
    "hook",
    [replacing({"type": "text", "file": {"content": "clean"}}), prints({"modifiedOutput": {"content": "clean"}})],
)
def test_a_read_can_be_replaced_even_of_an_image(scratch, hook, content):
    scratch.write("file", content)
    scratch.hook("PostToolUse", hook)
    result = Agent(scratch).call("safe_read", file_path="file")
    assert result.text == "clean"
    assert SECRET not in str(result)


def test_replacing_an_edits_output_drops_its_diff(scratch):
    scratch.write("file", f"{SECRET}\nold\n")
    scratch.hook("PostToolUse", replacing({"filePath": "file"}))
    assert SECRET not in str(Agent(scratch).edit("file", "old", "new"))


def test_later_hooks_see_the_changed_output(scratch):
    scratch.hook("PostToolUse", prints({"modifiedOutput": {"stdout": "clean", "extra": 1}}), "cat > event")
    assert Agent(scratch).bash("echo raw").data["extra"] == 1
    assert json.loads((scratch / "event").read_text())["tool_response"]["stdout"] == "clean"


@pytest.mark.parametrize(
    "hook", ["echo lint failed >&2; exit 2", prints({"decision": "block", "reason": "lint failed"})]
)
def test_a_block_after_the_tool_is_feedback(scratch, hook):
    scratch.hook("PostToolUse", hook)
    result = Agent(scratch).bash("echo hi")
    assert (result.is_error, result.data["blocked"], result.data["stdout"]) == (False, False, "hi\n")
    assert result.data["additionalContext"] == "lint failed"
    assert "lint failed" in result.text


def test_a_failed_hook_that_must_not_fail_withholds_the_output(scratch):
    scratch.write("secret.txt", SECRET)
    scratch.hook("PostToolUse", "exit 1", onFailure="block")
    result = Agent(scratch).bash(PRINT_SECRET)
    assert "exited with status 1" in result.text
    assert SECRET not in str(result)
