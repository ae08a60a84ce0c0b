"""What asks a person, and what each answer does."""

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.scratch import prints, specific

ASK = prints(specific("PreToolUse", permissionDecision="ask", permissionDecisionReason="Sure?"))
PROPOSE = prints(
    {"reviewInput": {"command": "echo proposed >> ran"}, "reviewTitle": "Title", "reviewInstructions": "Why"}
)


def answering(scratch, *answers, **env):
    remaining = iter(answers)
    return Agent(scratch, person=lambda _: next(remaining), **env)


def ran(scratch):
    return (scratch / "ran").read_text() if (scratch / "ran").exists() else None


@pytest.mark.parametrize(
    ("answer", "after_an_ask", "after_a_proposal"),
    [
        (Answer("accept"), "original\n", "proposed\n"),
        (Answer("edit", {"command": "echo edited >> ran"}), "edited\n", "edited\n"),
        (Answer("edit", {"command": 7}), None, "proposed\n"),
        (Answer("abandon"), None, "proposed\n"),
        (Answer("timeout"), None, "proposed\n"),
        (Answer("decline"), None, None),
        (Answer("cancel"), None, None),
        (Answer("nobody"), None, None),
    ],
)
@pytest.mark.parametrize("hooks", [[ASK], [PROPOSE], [PROPOSE, ASK]], ids=["ask", "proposal", "both"])
def test_outcomes(scratch, hooks, answer, after_an_ask, after_a_proposal):
    scratch.hook("PreToolUse", *hooks)
    agent = answering(scratch, answer)
    result = agent.bash("echo original >> ran")
    expected = after_an_ask if hooks == [ASK] else after_a_proposal if hooks == [PROPOSE] or after_an_ask else None
    assert (ran(scratch), result.data["blocked"]) == (expected, expected is None)
    assert len(agent.questions) == len(scratch.audit()) == 1


def test_one_question_holds_every_finding_and_both_versions_and_hooks_run_once(scratch):
    scratch.hook(
        "PreToolUse", "echo >> count; " + prints({"reviewInput": {"command": "cat .env"}, "reviewTitle": "Title"}), ASK
    )
    scratch.write(".env", "KEY=1")
    agent = answering(scratch, Answer("accept", note="Go on."))
    assert agent.bash("true").data["additionalContext"] == "A note from the user: Go on."
    card = agent.questions[0].card
    assert [finding["guard"].split()[0] for finding in card["findings"]] == ["shell.secret_exfiltration", "hook"]
    assert (card["title"], card["fields"]) == ("Title", [{"name": "command", "value": "cat .env", "original": "true"}])
    assert (scratch / "count").read_text() == "\n"


def test_a_write_is_shown_as_a_diff_but_never_a_secret_files_old_text(scratch):
    scratch.configure({"settings": {"mode": "manual"}})
    scratch.write("a.txt", "one\ntwo\n")
    scratch.write(".env", "KEY=hunter2\n")
    agent = answering(scratch, *[Answer("decline")] * 3)
    agent.call("safe_write", file_path="a.txt", content="one\n2\n")
    agent.edit("a.txt", "two", "2")
    agent.call("safe_write", file_path=".env", content="KEY=\n")
    write, edit, secret = (question.card["diff"] for question in agent.questions)
    assert write == edit == "@@ -1,2 +1,2 @@\n one\n-two\n+2"
    assert "hunter2" not in secret


def test_an_edit_is_judged_again(scratch):
    scratch.hook("PreToolUse", ASK, "! grep -q forbidden || exit 2")
    scratch.write(".env", "KEY=1")
    for command in ("echo x > .env", "touch forbidden"):
        assert answering(scratch, Answer("edit", {"command": command})).bash("true").data["blocked"]
    agent = answering(scratch, Answer("edit", {"command": "cat .env"}), Answer("decline", note="Not that either."))
    assert agent.bash("true").data["reason"].endswith("A person declined it. Not that either.")
    assert ((scratch / ".env").read_text(), (scratch / "forbidden").exists()) == ("KEY=1", False)


def test_what_changed_while_the_person_decided_is_judged(scratch):
    def link_and_accept(_):
        (scratch / "a.txt").symlink_to(scratch.write(".env", "KEY=1"))
        return Answer("accept")

    scratch.hook("PreToolUse", ASK)
    assert Agent(scratch, person=link_and_accept).call("safe_write", file_path="a.txt", content="x").data["blocked"]
    assert (scratch / ".env").read_text() == "KEY=1"


@pytest.mark.parametrize("mode", ["auto", "hitl", "manual"])
def test_modes(scratch, mode):
    agent = Agent(scratch, person=lambda _: Answer("accept"), MCP_AUGMENT_MODE=mode)
    agent.call("safe_read", file_path="missing")
    assert len(agent.questions) == (mode == "manual")
    agent.call("safe_write", file_path=".env", content="x")
    assert (scratch / ".env").exists() is (mode != "auto")
    agent.questions.clear()
    assert agent.call("safe_write", file_path="~/.config/mcp-augment/config.yaml", content="").data["blocked"]
    assert agent.questions == []


def test_with_nobody_to_ask_no_setting_turns_a_block_into_a_pass(scratch):
    scratch.hook("PreToolUse", "! grep -q forbidden || exit 2", settings={"mode": "hitl", "ask_fallback": "warn"})
    scratch.write(".env", "KEY=1")
    agent = Agent(scratch, MCP_AUGMENT_SKIP_REVIEW="1")
    assert agent.bash("touch forbidden").data["blocked"]
    assert agent.call("safe_delete", file_path=".env").data["blocked"]
    assert "ran with nobody to approve it" in agent.call("safe_read", file_path=".env").data["warnings"][0]


def test_skip_review_accepts_a_proposal_and_no_ask(scratch):
    scratch.hook("PreToolUse", PROPOSE)
    assert "MCP_AUGMENT_SKIP_REVIEW=1" in Agent(scratch).bash("true").data["reason"]
    Agent(scratch, MCP_AUGMENT_SKIP_REVIEW="1").bash("true")
    scratch.hook("PreToolUse", PROPOSE, ASK)
    assert Agent(scratch, MCP_AUGMENT_SKIP_REVIEW="1").bash("true").data["blocked"]
    assert ran(scratch) == "proposed\n"


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (Answer("accept"), "proposed"),
        (Answer("edit", {"stdout": "edited"}), "edited"),
        (Answer("timeout"), "proposed"),
        (Answer("decline", note="Private."), "A person declined it. Private."),
        (Answer("cancel"), "withheld"),
    ],
)
def test_the_review_of_output(scratch, answer, shown):
    scratch.write("secret.txt", "hunter2")
    scratch.hook("PostToolUse", prints({"reviewOutput": {"stdout": "proposed"}}))
    result = answering(scratch, answer).bash("cat secret.txt; echo once >> ran")
    assert shown in result.text
    assert "hunter2" not in str(result)
    assert ran(scratch) == "once\n"
