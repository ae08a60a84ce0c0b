import json

import pytest

from tests.agent import Agent
from tests.scratch import prints


def test_hook_event_judges_a_described_call_and_runs_nothing(scratch):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"command": "touch new"}}), matcher="Bash")
    agent = Agent(scratch)
    data = agent.call(
        "hook_event", event_name="PreToolUse", tool_name="Bash", tool_input={"command": "touch old", "x": 1}
    ).data
    assert data.pop("timestamp")
    assert data == {
        "blocked": False,
        "event": "PreToolUse",
        "tool_name": "Bash",
        "modifiedInput": {"command": "touch new", "x": 1},
        "handlers_dispatched": 1,
    }
    assert not (scratch / "new").exists()
    refused = agent.call("hook_event", event_name="PreToolUse", tool_name="Write", tool_input={"file_path": ".env"})
    assert (refused.data["blocked"], refused.data["reason"][:14]) == (True, "Protected file")


@pytest.mark.parametrize(
    ("event", "blocks"),
    [
        ("UserPromptSubmit", True),
        ("Stop", True),
        ("PreCompact", True),
        ("Notification", False),
        ("PermissionRequest", False),
    ],
)
def test_exit_2_blocks_the_events_that_it_blocks_in_claude_code(scratch, event, blocks):
    scratch.hook(event, "echo no >&2; exit 2")
    data = Agent(scratch).call("hook_event", event_name=event, tool_name="WebFetch", tool_input={}).data
    assert (data["blocked"], data["handlers_dispatched"]) == (blocks, 1)


def test_an_events_own_fields_are_at_the_top_of_stdin_and_are_matched(scratch):
    scratch.hook("Notification", "cat > event", matcher="idle_prompt")
    agent = Agent(scratch)
    assert (
        agent.call("hook_event", event_name="Notification", tool_input={"notification_type": "other"}).data[
            "handlers_dispatched"
        ]
        == 0
    )
    agent.call(
        "hook_event",
        event_name="Notification",
        tool_input={"notification_type": "idle_prompt", "hook_event_name": "Stop"},
    )
    event = json.loads((scratch / "event").read_text())
    assert (event["notification_type"], event["hook_event_name"]) == ("idle_prompt", "Notification")
    assert "did you mean 'Stop'?" in agent.call("hook_event", event_name="stop").text


def test_hook_event_gives_back_changed_output(scratch):
    scratch.hook("PostToolUse", "cat > event; " + prints({"modifiedOutput": {"body": "clean"}}))
    result = Agent(scratch).call(
        "hook_event", event_name="PostToolUse", tool_name="WebFetch", tool_input={}, tool_output={"body": "raw"}
    )
    assert result.data["modifiedOutput"] == {"body": "clean"}
    assert json.loads((scratch / "event").read_text())["tool_response"] == {"body": "raw"}


def test_validation_gives_real_verdicts_for_each_kind_of_action_and_grants_nothing(scratch):
    scratch.configure({"guards": {"git.stage_all": "warn"}})
    scratch.write(".env", "KEY=1")
    cases = {
        ("write", "a.txt"): "allowed",
        ("edit", ".env"): "blocked",
        ("delete", ".env"): "blocked",
        ("read", ".env"): "blocked",
        ("read", "~/notes.txt"): "allowed",
        ("write", "~/notes.txt"): "blocked",
        ("bash", "touch ran"): "allowed",
        ("bash", "git push --force"): "blocked",
        ("bash", "git add -A"): "warning",
        ("frobnicate", "a.txt"): "blocked",
    }
    agent = Agent(scratch)
    results = agent.call("batch_validate", operations=[{"action": a, "path": p} for a, p in cases] + [7]).data[
        "results"
    ]
    assert [result["status"] for result in results] == [*cases.values(), "blocked"]
    single = agent.call("pre_validate", action="write", path="a.txt").data
    assert single.keys() >= {"status", "message", "suggested_mode", "action", "path", "current_mode", "timestamp"}
    assert single["message"] == "Action permitted"
    assert not (scratch / "ran").exists()
    assert agent.call("safe_read", file_path=".env").data["blocked"]


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("MultiEdit", {"file_path": ".env"}),
        ("NotebookEdit", {"notebook_path": ".git/x"}),
        ("bash", {"command": "git push -f"}),
        ("safe_delete", {"file_path": ".env"}),
    ],
)
def test_hook_event_guards_a_tool_under_its_other_names(scratch, agent, tool, given):
    scratch.write(".env", "A=1")
    assert agent.call("hook_event", event_name="PreToolUse", tool_name=tool, tool_input=given).data["blocked"]
