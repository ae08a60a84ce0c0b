"""The user's hooks, checks and held text, across the processes of one session."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_augment.core import Answer
from mcp_augment.review.inbox import Inbox
from tests.hooked import RECORDED, Hooked
from tests.scratch import prints, specific, wait_until


def context(event, text):
    return prints(specific(event, additionalContext=text))


def wire(scratch, *names, options=()):
    done = scratch.cli("init", "--yes", *options, *(f"--client={name}" for name in names))
    assert done.returncode == 0, done.stderr


def test_a_hook_sees_claude_codes_shape_from_any_client(scratch):
    scratch.hook("PreToolUse", "cat >seen", matcher="Edit")
    hooked = Hooked(scratch, "cline")
    hooked.send(hooked.recorded("before_edit"))
    seen = json.loads((scratch / "seen").read_text())
    assert (seen["tool_name"], seen["session_id"]) == ("Edit", "conv_1798176010792_b7qg53a")
    assert seen["tool_input"] == {
        "file_path": str(scratch / "a.txt"),
        "old_string": "alpha",
        "new_string": "beta",
        "replace_all": False,
    }


def test_context_is_held_for_the_next_event_that_can_carry_it_and_given_once(scratch):
    scratch.hook("PreToolUse", context("PreToolUse", "MIND THE GAP"))
    hooked = Hooked(scratch, "gemini")
    assert hooked.send(hooked.recorded("before_shell")).stdout == ""
    after = hooked.recorded("after_shell")
    assert hooked.send(after | {"session_id": "another"}, "PostToolUse").stdout == ""
    inner = json.loads(hooked.send(after, "PostToolUse").stdout)["hookSpecificOutput"]
    assert inner == {"hookEventName": "AfterTool", "additionalContext": "[mcp-augment] MIND THE GAP"}
    assert hooked.send(after, "PostToolUse").stdout == ""


def test_an_async_hook_outlives_the_reply_and_is_heard_later(scratch):
    wait = f"while [ ! -e go ]; do sleep 0.02; done; {context('PostToolUse', 'LATE NEWS')}"
    scratch.hook("PostToolUse", wait, **{"async": True})
    hooked = Hooked(scratch, "claude")
    assert hooked.send(hooked.recorded("after_shell"), "PostToolUse").stdout == ""
    scratch.write("go")
    assert wait_until(lambda: "LATE NEWS" in hooked.send(hooked.recorded("before_shell")).stdout)


@pytest.mark.parametrize("name", RECORDED)
def test_a_hook_replaces_output_where_the_client_allows_it_and_says_so_where_not(scratch, name):
    scratch.hook("PostToolUse", prints(specific("PostToolUse", updatedToolOutput="CLEANED")))
    hooked = Hooked(scratch, name)
    stdout = hooked.send(hooked.recorded("after_read"), "PostToolUse").stdout
    assert "alpha" not in stdout
    assert "shows it as it was" in stdout if name == "cline" else "CLEANED" in stdout


def test_a_notice_is_given_once_a_session(scratch):
    scratch.configure({"preset": "none"}, trust=False)
    hooked = Hooked(scratch, "claude")
    answer = json.loads(hooked.shell("ls").stdout)
    assert "not trusted" in answer["systemMessage"] and "permissionDecision" not in answer["hookSpecificOutput"]
    assert hooked.shell("ls").stdout == ""


def test_a_hook_on_an_event_that_is_not_registered_is_reported(scratch):
    wire(scratch, "codex")
    scratch.hook("Stop", "true")
    assert "does not yet send Stop" in Hooked(scratch, "codex").shell("ls").stdout


def test_a_stop_check_informs_once_and_names_drifted_files(scratch):
    scratch.configure({"checks": {"on_stop": ["sh -c 'echo 3 tests fail; exit 1'"]}})
    wire(scratch, "claude")
    (scratch / ".mcp.json").unlink()
    hooked = Hooked(scratch, "claude")
    answer = json.loads(hooked.send(hooked.recorded("stop"), "Stop").stdout)
    assert "decision" not in answer
    assert all(text in answer["hookSpecificOutput"]["additionalContext"] for text in ("3 tests fail", ".mcp.json"))
    assert hooked.send(hooked.recorded("stop") | {"stop_hook_active": True}, "Stop").stdout == ""


@pytest.mark.parametrize(
    ("name", "event", "payload"), [("codex", "Stop", "stop"), ("gemini", "UserPromptSubmit", "prompt")]
)
def test_a_hook_blocks_other_events(scratch, name, event, payload):
    scratch.hook(event, "echo not yet >&2; exit 2")
    hooked = Hooked(scratch, name)
    assert json.loads(hooked.send(hooked.recorded(payload), event).stdout) == {"decision": "block", "reason": "not yet"}


def test_a_permission_hook_answers_the_clients_own_question(scratch):
    scratch.hook("PermissionRequest", prints(specific("PermissionRequest", decision={"behavior": "allow"})))
    hooked = Hooked(scratch, "claude")
    done = hooked.send(hooked.recorded("permission_request"), "PermissionRequest")
    assert json.loads(done.stdout) == specific("PermissionRequest", decision={"behavior": "allow"})


def test_exports_reach_claude_codes_own_shell(scratch):
    scratch.hook("SessionStart", "echo 'export GREETING=\"a b\"' >>$CLAUDE_ENV_FILE")
    hooked = Hooked(scratch, "claude")
    hooked.send(hooked.recorded("session_start"), "SessionStart", env={"CLAUDE_ENV_FILE": str(scratch / "env")})
    assert (scratch / "env").read_text() == "export GREETING='a b'\n"


def test_imported_hooks_run_in_other_clients_and_ours_is_not_among_them(scratch):
    theirs = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo x >>ran"}]}]}}
    scratch.write(".claude/settings.json", json.dumps(theirs))
    scratch.configure({"settings": {"import_claude_hooks": True}})
    wire(scratch, "claude", "codex")
    assert Hooked(scratch, "claude").shell("ls").stdout == ""
    assert Hooked(scratch, "codex").shell("ls").stdout == ""
    assert (scratch / "ran").read_text() == "x\n"
    assert len(scratch.logged()) == 2


@pytest.mark.parametrize("name", ["cursor", "copilot", "grok", "devin"])
def test_a_client_that_also_reads_claudes_file_is_judged_once_and_answered_in_its_own_form(scratch, name):
    wire(scratch, "claude", name)
    own, through_claude = Hooked(scratch, name), Hooked(scratch, "claude")
    payload = own.shell_event("git push -f")
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda hooked: hooked.send(payload), (own, through_claude)))
    assert all("git.history" in own.refusal(done) for done in replies)
    assert [record["client"] for record in scratch.audit()] == [name]


def test_the_users_and_the_projects_registration_judge_a_call_once_and_each_repeat_anew(scratch):
    wire(scratch, "codex")
    wire(scratch, "codex", options=["--user"])
    for count in (1, 2):
        for is_user in (False, True):
            hooked = Hooked(scratch, "codex", is_user=is_user)
            assert hooked.refusal(hooked.shell("git push -f"))
        assert len(scratch.audit()) == count


def test_a_person_at_the_inbox_can_edit_a_call_that_the_client_cannot_ask_about(repo):
    inbox, hooked = Inbox(repo.project()), Hooked(repo, "gemini")
    with inbox.watching(), ThreadPoolExecutor() as pool:
        waiting = pool.submit(hooked.shell, "git reset --hard")
        (entry,) = wait_until(inbox.entries)
        inbox.answer(entry.id, Answer("edit", {"command": "git stash"}))
        assert json.loads(waiting.result().stdout)["hookSpecificOutput"]["tool_input"] == {"command": "git stash"}


def test_each_question_of_one_call_is_kept_so_that_one_retry_passes(repo):
    inbox, hooked = Inbox(repo.project()), Hooked(repo, "cline")
    payload = hooked.shell_event("")
    payload["tool_call"]["input"] = {"commands": ["git reset --hard", "cat .env"]}
    assert "mcp-augment review" in hooked.refusal(hooked.send(payload))
    for entry in inbox.entries():
        inbox.answer(entry.id, Answer("accept"))
    assert hooked.send(payload).stdout == ""
    assert hooked.refusal(hooked.send(payload))


def test_an_exclusive_registration_does_not_repeat_the_pass_of_another(scratch):
    for scope in ((), ("--user",)):
        assert scratch.cli("init", "--yes", "--client", "gemini", *scope).returncode == 0
    hooked = Hooked(scratch, "gemini", is_user=True)
    assert hooked.refusal(hooked.shell("ls")) is None
    exclusive = Hooked(scratch, "gemini").command().replace("--event", "--exclusive --event")
    assert "switched off here" in hooked.refusal(hooked.shell("ls", command=exclusive))
