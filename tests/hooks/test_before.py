"""PreToolUse and PermissionRequest."""

import json
import os
import signal

import pytest

from tests.agent import Agent
from tests.scratch import Scratch, is_alive, prints, specific, wait_until
from tests.wire import read_pid


def pre(**fields):
    return prints(specific("PreToolUse", **fields))


DENY = pre(permissionDecision="deny", permissionDecisionReason="from JSON")


def attempt(scratch, **options):
    """Try a harmless command, and give its result and whether it ran."""
    result = Agent(scratch, **options).bash("touch ran")
    assert result.data["blocked"] is not (scratch / "ran").exists()
    return result, (scratch / "ran").exists()


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        ("echo from stderr >&2; exit 2", "from stderr"),
        ("echo from stdout; exit 2", "from stdout"),
        ("exit 2", "A hook blocked this, and gave no reason."),
        (DENY, "from JSON"),
        (f"{DENY}; exit 1", "from JSON"),
        (f"{DENY}; echo other >&2; exit 2", "from JSON"),
        (f"{pre(permissionDecision='allow')}; echo no >&2; exit 2", "no"),
        (prints({"decision": "block", "reason": "old spelling"}), "old spelling"),
        (prints({"continue": False, "stopReason": "Enough."}), "A hook stopped the work. Enough."),
        (pre(permissionDecision="defer"), "A hook deferred this call, and a deferred call cannot be resumed here."),
        (
            pre(permissionDecision="ask", permissionDecisionReason="Sure?"),
            "Sure? It needs a person's approval, and there is nobody to ask.",
        ),
    ],
)
def test_a_hook_stops_the_call(scratch, hook, reason):
    scratch.hook("PreToolUse", hook)
    result, _ = attempt(scratch)
    assert (result.data["reason"].partition(" The user can allow")[0], result.is_error) == (reason, True)
    assert result.text.startswith(f"BLOCKED: {reason}")


@pytest.mark.parametrize(
    "hook", ["true", "echo plain text", "echo {not json", pre(permissionDecision="allow"), prints({"unknown": 1})]
)
def test_no_objection_lets_the_call_run_quietly(scratch, hook):
    scratch.hook("PreToolUse", hook)
    result, ran = attempt(scratch)
    assert (ran, result.text) == (True, "(no output)")


@pytest.mark.parametrize(
    "reply",
    [
        {"hookSpecificOutput": {"permissionDecision": "deny"}},
        specific("PostToolUse", permissionDecision="deny"),
        specific("PreToolUse", permissionDecision="block"),
        specific("PreToolUse", permissionDecision="deny") | {"systemMessage": None},
        {"decision": "deny"},
    ],
)
def test_a_deny_that_claude_code_would_void_is_honoured_with_a_warning(scratch, reply):
    scratch.hook("PreToolUse", prints(reply))
    result, ran = attempt(scratch)
    assert not ran
    assert "needs attention" in result.data["warnings"][0]


@pytest.mark.parametrize("on_failure", ["continue", "block"])
@pytest.mark.parametrize(
    ("hook", "words"),
    [
        ("echo oops >&2; exit 1", "exited with status 1: oops"),
        ("no-such-program", "quote a path"),
        ("kill -9 $$", "exited with status 137"),
        ("exec sleep 60", "timed out after 1 s"),
        (f"echo Welcome; {DENY}", "not exactly one JSON object"),
        (f"{DENY}; {DENY}", "not exactly one JSON object"),
        ("echo '{broken}'", "not exactly one JSON object"),
    ],
)
def test_a_hook_that_failed_is_always_visible_and_can_block(scratch, hook, words, on_failure):
    scratch.hook("PreToolUse", hook, timeout=1 if "sleep" in hook else 30, onFailure=on_failure)
    result, ran = attempt(scratch)
    assert ran is (on_failure == "continue")
    assert words in result.text
    assert words in (result.data["warnings"][0] if ran else result.data["reason"])
    assert scratch.audit()[0]["hooks"][0]["outcome"] == "failed"


def test_settings_give_the_default_timeout_and_failure_policy(scratch):
    scratch.hook("PreToolUse", "sleep 60 & echo $! > pid; wait", settings={"default_timeout": 1, "on_failure": "block"})
    assert "timed out after 1 s" in attempt(scratch)[0].data["reason"]
    wait_until(lambda: not is_alive(read_pid(scratch / "pid")), 5)


def test_a_hooks_background_child_holds_nothing_up(scratch):
    scratch.hook("PreToolUse", "sleep 60 & echo $! > pid; exit 0", timeout=50)
    result, _ = attempt(scratch)
    child = read_pid(scratch / "pid")
    assert is_alive(child)
    os.kill(child, signal.SIGKILL)
    assert "warnings" not in result.data


def test_a_hook_need_not_read_a_large_input_and_reads_no_profile(scratch):
    scratch.hook("PreToolUse", f"bash {scratch.script('g.sh', DENY)}")
    agent = Agent(scratch, BASH_ENV=str(scratch.write("profile", "echo Welcome")))
    assert agent.call("safe_write", file_path="a", content="x" * 2_000_000).data["reason"] == "from JSON"


def test_stdin_and_environment_are_as_in_claude_code(scratch):
    scratch.hook("PreToolUse", "cat > stdin; env > environment; pwd > folder")
    scratch.write("sub/file")
    agent = Agent(scratch, OTEL_EXPORTER="x", MCP_AUGMENT_TOKEN="hidden")
    agent.bash("echo é", timeout=5, cwd="sub")
    raw = (scratch / "stdin").read_bytes()
    event = json.loads(raw)
    assert raw == json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"
    assert (event["tool_name"], event["tool_input"]) == ("Bash", {"command": "echo é", "timeout": 5000})
    assert (event["hook_event_name"], event["cwd"], event["permission_mode"]) == (
        "PreToolUse",
        str(scratch / "sub"),
        "default",
    )
    assert os.path.isfile(event["transcript_path"])
    assert event["tool_use_id"]
    env = dict(line.split("=", 1) for line in (scratch / "environment").read_text().splitlines())
    assert (
        env["CLAUDE_PROJECT_DIR"] == env["PROJECT_DIR"] == (scratch / "folder").read_text().strip() == str(scratch.root)
    )
    assert env["CLAUDE_CODE_SESSION_ID"] == event["session_id"]
    assert not {"OTEL_EXPORTER", "MCP_AUGMENT_TOKEN", "CLAUDE_ENV_FILE"} & env.keys()
    agent.edit("sub/../sub/file", "a", "b")
    expected = {"file_path": str(scratch / "sub/file"), "old_string": "a", "new_string": "b", "replace_all": False}
    assert json.loads((scratch / "stdin").read_bytes())["tool_input"] == expected


def test_args_run_without_a_shell(tmp_path):
    scratch = Scratch(tmp_path, "my project")
    scratch.script("g.sh", 'echo "$1" >&2; exit 2')
    scratch.hook("PreToolUse", "${CLAUDE_PROJECT_DIR}/g.sh", args=["$HOME; ${CLAUDE_PROJECT_DIR}"])
    assert attempt(scratch)[0].data["reason"] == f"$HOME; {scratch.root}"
    scratch.hook("PreToolUse", "$CLAUDE_PROJECT_DIR/g.sh")
    assert "quote a path that may hold spaces" in attempt(scratch)[0].data["warnings"][0]


@pytest.mark.parametrize(
    ("matcher", "matches"),
    [
        *(
            (m, True)
            for m in (
                "",
                "*",
                "Bash",
                "Bash|Edit",
                "Edit, Bash",
                "Edit | Bash",
                ".*",
                "as.",
                "Ba.h",
                "Bash*",
                "^(?<t>Bash)$",
            )
        ),
        *(
            (m, False)
            for m in ("bash", "Bas", "Bash Edit", "(?i)bash", "*Bash", "[", "Bash(*)", "Bash(touch *)", "Edit")
        ),
    ],
)
def test_matchers(scratch, matcher, matches):
    scratch.hook("PreToolUse", "exit 2", matcher=matcher)
    assert attempt(scratch)[1] is not matches


@pytest.mark.parametrize(
    ("rule", "command", "fires"),
    [
        ("Bash(touch *)", "true && A=1 touch x", True),
        ("Bash(touch:*)", "echo $(touch x)", True),
        ("Bash(touch *)", "timeout 5 touch x", True),
        ("Bash(touch *)", "echo touch x", False),
        ("Bash(tou *)", "touch x", False),
        ("Bash(tou*)", "touch x", True),
        ("Bash(touch a)", "touch $UNKNOWN", True),
        ("Bash(touch *)", "echo 'unclosed", True),
        ("Bash", "true", True),
        ("Edit(*)", "true", False),
    ],
)
def test_if_is_tried_on_each_step(scratch, rule, command, fires):
    scratch.hook("PreToolUse", "touch fired", **{"if": rule})
    Agent(scratch).bash(command)
    assert (scratch / "fired").exists() is fires


@pytest.mark.parametrize(
    ("rule", "fires"),
    [("Write(*.ts)", True), ("Write(/src/**)", True), ("Write(lib/**)", False), ("Edit(*.ts)", False)],
)
def test_if_takes_gitignore_patterns_and_the_exact_tool(scratch, rule, fires):
    scratch.hook("PreToolUse", "exit 2", **{"if": rule})
    assert Agent(scratch).call("safe_write", file_path="src/deep/a.ts", content="").data["blocked"] is fires


def test_a_rewrite_survives_a_later_allow(scratch):
    scratch.hook("PreToolUse", pre(updatedInput={"command": "pwd"}), pre(permissionDecision="allow"))
    scratch.write("sub/file")
    assert Agent(scratch).bash("echo old", cwd="sub").text == f"{scratch / 'sub'}\n"
    assert scratch.audit()[0]["rewrites"][0]["from"] == {"command": "echo old"}


@pytest.mark.parametrize(
    "hook",
    [pre(updatedInput={"timeout": 5000}), prints({"modifiedInput": {"command": 7}}), prints({"modifiedInput": "echo"})],
)
def test_a_rewrite_that_is_not_valid_runs_nothing(scratch, hook):
    scratch.hook("PreToolUse", hook)
    assert not attempt(scratch)[1]


@pytest.mark.parametrize(
    "hook", [prints({"modifiedInput": {"timeout": 0.2}}), pre(updatedInput={"command": "sleep 60", "timeout": 200})]
)
def test_timeouts_are_seconds_in_modified_input_and_milliseconds_in_updated_input(scratch, hook):
    scratch.hook("PreToolUse", hook)
    assert "timed out after 0.2s" in Agent(scratch).bash("sleep 60", timeout=50).text


def test_guards_judge_the_final_input_and_no_hook_lifts_them(scratch):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"file_path": ".env"}}), pre(permissionDecision="allow"))
    assert Agent(scratch).call("safe_write", file_path="a.txt", content="x").data["guard"] == "files.protected"
    scratch.hook("PreToolUse", prints({"modifiedInput": {"file_path": ".env.example"}}))
    assert Agent(scratch).call("safe_write", file_path=".env", content="x").text == "wrote .env.example (1 byte)"
    assert not (scratch / ".env").exists()


def test_hooks_that_saw_an_older_input_judge_it_once_more(scratch):
    rewriter = f"echo >> rewriter; {prints({'modifiedInput': {'command': 'touch forbidden'}})}"
    scratch.hook("PreToolUse", "cat >> earlier", rewriter, "cat >> later")
    Agent(scratch).bash("true")
    assert [len((scratch / name).read_text().splitlines()) for name in ("earlier", "rewriter", "later")] == [2, 1, 1]
    (scratch / "forbidden").unlink()
    scratch.hook("PreToolUse", "! grep -q forbidden || exit 2", rewriter)
    assert Agent(scratch).bash("true").data["blocked"]
    assert not (scratch / "forbidden").exists()


@pytest.mark.parametrize("fail_fast", [True, False])
def test_fail_fast_ends_the_chain_and_a_duplicate_runs_once(scratch, fail_fast):
    scratch.hook(
        "PreToolUse", "echo >> count", "echo >> count", "exit 2", "touch last", settings={"fail_fast": fail_fast}
    )
    attempt(scratch)
    assert ((scratch / "count").read_text(), (scratch / "last").exists()) == ("\n", not fail_fast)


def test_context_and_messages_come_under_their_own_keys_even_with_a_refusal(scratch):
    reply = specific("PreToolUse", permissionDecision="deny", additionalContext="c" * 20_000) | {
        "systemMessage": "for the user"
    }
    scratch.hook("PreToolUse", prints(reply))
    result, _ = attempt(scratch)
    assert result.data["additionalContext"] == "c" * 10_000 + "[... 10,000 more characters]"
    assert result.data["systemMessage"] == "for the user"
    assert "for the user" in result.text


def test_a_delete_reaches_bash_hooks_as_rm_and_each_hook_once(scratch):
    path = scratch.write("it's.txt")
    groups = [{"matcher": m, "hooks": [{"command": f"cat >> {name}"}]} for m, name in (("Bash", "bash"), ("*", "all"))]
    scratch.configure(
        {"hooks": {"PreToolUse": [*groups, {"matcher": "Bash", "hooks": [{"if": "Bash(rm *)", "command": "exit 2"}]}]}}
    )
    assert Agent(scratch).call("safe_delete", file_path=path.name).data["blocked"]
    assert json.loads((scratch / "bash").read_text())["tool_input"] == {
        "command": f"""rm '{scratch.root}/it'"'"'s.txt'"""
    }
    assert json.loads((scratch / "all").read_text())["tool_name"] == "delete_file"
    scratch.hook("PreToolUse", pre(updatedInput={"command": "trash it"}), matcher="Bash")
    assert "with safe_bash: trash it" in Agent(scratch).call("safe_delete", file_path=path.name).text
    assert path.exists()


@pytest.mark.parametrize("declared", ["in the config", "by printing"])
def test_an_async_hook_cannot_block_and_speaks_with_a_later_result(scratch, declared):
    body = f"until [ -e go ]; do sleep 0.02; done; {pre(additionalContext='late news')}; exit 2"
    in_config = declared == "in the config"
    scratch.hook(
        "PreToolUse",
        body if in_config else f"""echo '{{"async":true}}'; {body}""",
        matcher="Bash",
        **{"async": in_config},
    )
    agent = Agent(scratch)
    assert agent.bash("echo hi").text == "hi\n"
    scratch.write("go")
    assert wait_until(lambda: agent.call("safe_read", file_path="go").data.get("additionalContext")) == "late news"


def permission(**decision):
    return prints(specific("PermissionRequest", decision=decision))


def test_permission_request_hooks_answer_an_ask(scratch):
    scratch.write(".env", "KEY=1")
    scratch.write("other.txt", "other")
    scratch.hook("PermissionRequest", f"touch consulted; {permission(behavior='allow')}")
    agent = Agent(scratch)
    agent.bash("true")
    assert agent.call("safe_write", file_path=".env", content="").data["blocked"]
    assert not (scratch / "consulted").exists()
    assert agent.call("safe_read", file_path=".env").text == "KEY=1"
    scratch.hook("PermissionRequest", permission(behavior="allow"), permission(behavior="deny", message="never"))
    assert agent.call("safe_read", file_path=".env").data["reason"] == "never"
    scratch.hook("PermissionRequest", permission(behavior="allow", updatedInput={"file_path": "other.txt"}))
    assert agent.call("safe_read", file_path=".env").text == "other"
    scratch.hook("PermissionRequest", permission(behavior="allow", updatedInput={"command": "echo x > .env"}))
    assert agent.bash("cat .env").data["guard"] == "files.protected"


@pytest.mark.parametrize(
    "hook",
    [
        "exit 2",
        "exit 1",
        prints({"decision": "approve"}),
        prints({"hookSpecificOutput": {"decision": {"behavior": "allow"}}}),
    ],
)
def test_only_a_well_formed_allow_approves(scratch, hook):
    scratch.write(".env", "KEY=1")
    scratch.hook("PermissionRequest", hook)
    assert "nobody to ask" in Agent(scratch).call("safe_read", file_path=".env").data["reason"]


def test_a_hook_that_is_listed_twice_fails_by_the_stricter_entry(scratch):
    groups = [
        {"hooks": [{"command": "exit 1"}]},
        {"matcher": "Bash", "hooks": [{"command": "exit 1", "onFailure": "block"}]},
    ]
    scratch.configure({"hooks": {"PreToolUse": groups}})
    assert not attempt(scratch)[1]
