"""Each client's events are read, and answered in the form that it honours."""

import json

import pytest

from mcp_augment import clients
from mcp_augment.clients import CLIENTS
from mcp_augment.clients.records import Setup
from mcp_augment.clients.tools import OUR_TOOLS, patch_calls
from mcp_augment.clients.wiring import events_in_use
from mcp_augment.tools.toolbox import Toolbox
from tests.hooked import PAYLOADS, RECORDED, Hooked
from tests.scratch import prints, specific

EVENTS = {
    "before": "PreToolUse",
    "after": "PostToolUse",
    "prompt": "UserPromptSubmit",
    "stop": "Stop",
    "session_start": "SessionStart",
    "session_end": "SessionEnd",
}
TOOLS = {"shell": "Bash", "write": "Write", "edit": "Edit", "apply_patch": "Write", "apply_patch_update": "Edit"}


@pytest.mark.parametrize("path", sorted(PAYLOADS.glob("*/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recorded_events_decode_to_our_vocabulary(path):
    name, (when, _, what) = path.parent.name, path.stem.partition("_")
    event = clients.load(name).decode(json.loads(path.read_text()), "PreToolUse")
    if "mcp" in what:
        assert not any(call.tool in TOOLS.values() for call in event.calls)
    elif path.stem == "permission_request":
        assert event.name == ("" if name == "opencode" else "PermissionRequest")
    else:
        assert event.name == (EVENTS.get(path.stem) or EVENTS[when])
        assert event.session
    if when in ("before", "after") and "mcp" not in what:
        tool = TOOLS.get(what, "Read" if what == "read" and name != "codex" else "Bash")
        (call,) = event.calls
        assert call.tool == tool
        assert call.input["command"] if tool == "Bash" else call.input["file_path"].endswith(".txt")
        assert tool != "Edit" or (call.input["old_string"].strip(), call.input["new_string"].strip()) == (
            "alpha",
            "beta",
        )
        assert tool != "Write" or call.input["content"].strip() == "hi"
        assert (when, what) != ("after", "read") or "alpha" in str(event.results[0].data)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_danger_is_refused_with_its_reason_and_ordinary_work_gets_no_approval(repo, name):
    hooked = Hooked(repo, name)
    reason = hooked.refusal(hooked.shell("git push --force origin main"))
    assert "BLOCKED" in reason and "git.history" in reason and "could not be run" not in reason
    done = hooked.shell("ls")
    assert (done.returncode, done.stdout, done.stderr) == (0, "{}\n" * (name == "cursor"), "")
    assert [(r["client"], r["tool"], r["verdict"], r["outcome"]) for r in repo.audit()] == [
        (name, "Bash", "deny", "refused"),
        (name, "Bash", "allow", "passed"),
    ]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_question_goes_to_the_client_or_is_refused(repo, name):
    hooked = Hooked(repo, name)
    done = hooked.shell("git reset --hard")
    if hooked.client.can_ask:
        assert 'ask"' in done.stdout and "src/app.py" in done.stdout
    else:
        assert "nobody to ask" in hooked.refusal(done)


def test_ask_fallback_can_let_a_call_through_with_a_warning(repo):
    repo.configure({"settings": {"ask_fallback": "warn"}})
    inner = json.loads(Hooked(repo, "codex").shell("git reset --hard").stdout)["hookSpecificOutput"]
    assert "permissionDecision" not in inner and "nobody to approve" in inner["additionalContext"]


@pytest.mark.parametrize("name", RECORDED)
def test_own_file_tools_cannot_touch_a_secret(repo, name):
    hooked = Hooked(repo, name)
    for payload in (
        ("before_apply_patch", "before_apply_patch_update") if name == "codex" else ("before_write", "before_edit")
    ):
        assert hooked.refusal(hooked.send(hooked.recorded(payload))) is None
        assert "Protected file" in hooked.refusal(
            hooked.send(hooked.recorded(payload, **{"a.txt": ".env", "b.txt": ".env"}))
        )
    assert "holds secrets" in (lambda done: done.stdout + done.stderr)(
        hooked.send(hooked.recorded("before_read", **{"a.txt": ".env"}))
    )


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("claude", ("hookSpecificOutput", "updatedInput", "command")),
        ("codex", ("hookSpecificOutput", "updatedInput", "command")),
        ("gemini", ("hookSpecificOutput", "tool_input", "command")),
        ("opencode", ("args", "command")),
        ("cline", ("overrideInput", "commands", 0)),
        ("cursor", ("updated_input", "command")),
        ("copilot", ("modifiedArgs", "command")),
        ("copilot", ("hookSpecificOutput", "updatedInput", "command")),
        ("grok", ("hookSpecificOutput", "updatedInput", "command")),
    ],
)
def test_a_rewrite_is_given_in_the_clients_spelling(scratch, name, path):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"command": "ls -l"}}), matcher="Bash")
    answer = whole = json.loads(Hooked(scratch, name).shell("ls").stdout)
    for key in path:
        answer = answer[key]
    assert answer == "ls -l"
    assert ("permissionDecision" in json.dumps(whole)) == (name == "codex")


@pytest.mark.parametrize("name", ["windsurf", "antigravity", "devin"])
def test_a_client_that_cannot_rewrite_is_given_the_corrected_call(scratch, name):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"command": "ls -l"}}), matcher="Bash")
    hooked = Hooked(scratch, name)
    assert 'Bash {"command": "ls -l"}' in hooked.refusal(hooked.shell("ls"))
    assert hooked.refusal(hooked.shell("ls -l")) is None


def test_a_rewritten_path_keeps_the_clients_other_fields(scratch):
    scratch.hook("PreToolUse", prints({"modifiedInput": {"file_path": "c.txt"}}), matcher="Edit")
    hooked = Hooked(scratch, "opencode")
    answer = json.loads(hooked.send(hooked.recorded("before_edit")).stdout)
    assert answer["args"] == {"filePath": str(scratch / "c.txt"), "oldString": "alpha", "newString": "beta"}


def test_every_file_of_a_patch_is_a_call():
    patch = (
        "*** Begin Patch\r\n*** Add File: a b.txt\r\n+one\r\n+\r\n+*** Delete File: decoy\r\n"
        "  *** Delete File: gone\r\n*** Update File: old\r\n*** Move to: new\r\n"
        "@@ def f\r\n keep\r\n-x\r\n+y\r\n*** End Patch"
    )
    assert [(call.tool, call.input["file_path"], call.input.get("content")) for call in patch_calls(patch, "/p")] == [
        ("Write", "a b.txt", "one\n\n*** Delete File: decoy\n"),
        ("delete_file", "gone", None),
        ("Edit", "old", None),
        ("Write", "new", "keep\ny\n"),
    ]


@pytest.mark.parametrize("last", ["*** Delete File: .env", "*** Update File: README.md\n*** Move to: .env\n@@\n-a\n+b"])
def test_the_last_file_of_a_patch_can_stop_it(repo, last):
    hooked = Hooked(repo, "codex")
    reason = hooked.refusal(
        hooked.send(hooked.recorded("before_apply_patch", **{"*** End Patch": f"{last}\n*** End Patch"}))
    )
    assert "Protected file" in reason and "No part of this call ran" in reason


@pytest.mark.parametrize(
    "given",
    [
        {"commands": ["ls", "git push -f"]},
        {"commands": "git push -f"},
        {"commands": [{"command": "git", "args": ["push", "-f"]}]},
        {"command": "git push -f", "args": []},
        {"cmd": "git push -f"},
        ["ls", "git push -f"],
        "git push -f",
    ],
)
def test_cline_takes_commands_in_many_shapes(scratch, given):
    hooked = Hooked(scratch, "cline")
    payload = hooked.shell_event("")
    payload["tool_call"]["input"] = given
    assert "git.history" in hooked.refusal(hooked.send(payload))


def test_a_reason_stays_text_in_clines_failing_command(scratch):
    scratch.hook("PreToolUse", prints({"decision": "block", "reason": "it's $(touch made) `touch made`"}))
    hooked = Hooked(scratch, "cline")
    (command,) = json.loads(hooked.shell("ls").stdout)["overrideInput"]["commands"]
    done = hooked.send("", command=command)
    assert done.returncode == 1 and "it's $(touch made) `touch made`" in done.stderr
    assert not (scratch / "made").exists()


def test_kilos_second_shell_is_judged(scratch):
    hooked = Hooked(scratch, "kilo")
    payload = hooked.recorded("before_background_process", **{"touch bg_marker": "git push -f"})
    assert "git.history" in hooked.refusal(hooked.send(payload))
    payload["output"]["args"] = {"action": "list"}
    assert hooked.refusal(hooked.send(payload)) is None


@pytest.mark.parametrize(
    ("given", "is_stopped"),
    [
        ({"path": ".env"}, True),
        ({"path": "~/.ssh"}, True),
        ({"include": "**/.env*"}, True),
        ({"include": "*.{ts,pem}"}, True),
        ({"path": "src", "include": "*.py"}, False),
        ({"include": "!.env"}, False),
        ({"include": "*.json"}, False),
        ({}, False),
    ],
)
def test_a_search_is_stopped_when_it_is_aimed_at_a_secret(scratch, given, is_stopped):
    hooked = Hooked(scratch, "opencode")
    payload = {"input": {"tool": "grep", "sessionID": "s"}, "output": {"args": {"pattern": ".env", **given}}}
    assert bool(hooked.refusal(hooked.send(payload))) == is_stopped


def test_a_command_is_judged_in_the_folder_where_it_will_run(repo):
    hooked = Hooked(repo, "gemini")
    payload = hooked.shell_event("rm -r src")
    assert "new.py" in hooked.refusal(hooked.send(payload))
    assert hooked.refusal(hooked.send(payload | {"tool_input": {"command": "rm -r src", "dir_path": "build"}})) is None
    # Codex has no such argument, so one that the model makes up moves nothing.
    hooked = Hooked(repo, "codex")
    assert hooked.refusal(
        hooked.send(hooked.shell_event("") | {"tool_input": {"command": "rm -r src", "cwd": "build"}})
    )


@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        ("claude", "mcp__mcp-augment__both", "mcp__mcp-augment__safe_bash"),
        ("codex", "mcp__mcp_augment__both", "mcp__mcp_augment__safe_bash"),
        ("gemini", "mcp_toy_both", "mcp_mcp-augment_safe_bash"),
        ("opencode", "toy_both", "mcp-augment_safe_bash"),
        ("cline", "mcp-augment__both", "mcp-augment__safe_bash"),
    ],
)
def test_our_own_tools_pass_unjudged_and_others_reach_the_users_hooks(scratch, name, theirs, ours):
    scratch.hook("PreToolUse", "echo no >&2; exit 2")
    hooked = Hooked(scratch, name)
    # Gemini also names the server on its own.
    server = {"toy": "mcp-augment"}
    assert hooked.send(hooked.recorded("before_mcp", **{theirs: ours}, **server)).stdout == ""
    assert scratch.audit() == []
    assert "no" in hooked.refusal(hooked.send(hooked.recorded("before_mcp", **{theirs: ours + "_2"}, **server)))


def test_the_list_of_our_tools_is_whole(scratch):
    assert set(Toolbox(scratch.project()).tools) <= OUR_TOOLS


def test_exclusive_refuses_what_no_setting_can_switch_off(scratch):
    hooked = Hooked(scratch, "codex", is_exclusive=True)
    assert "safe_write" in hooked.refusal(hooked.send(hooked.recorded("before_apply_patch")))


@pytest.mark.parametrize("name", CLIENTS)
def test_project_files_get_no_token_and_no_path_of_this_machine(scratch, name):
    client = clients.load(name)
    for extra in ({}, {"url": "http://127.0.0.1:8200/mcp", "token": "t0ken"}):
        entries = list(client.entries(Setup(scratch.project(), list(client.events), is_exclusive=True, **extra)))
        text = json.dumps([entry.value for entry in entries if entry.path.startswith(str(scratch.root))])
        assert "mcp-augment" in text and "t0ken" not in text and str(scratch.base) not in text and "python" not in text


def test_only_the_events_in_use_are_wanted(scratch):
    scratch.configure("undo: off\nmasking: off")
    assert events_in_use(clients.load("claude"), scratch.policy()) == ["PreToolUse"]
    scratch.configure(
        {
            "hooks": {"Stop": [{"hooks": [{"command": prints(specific("Stop"))}]}]},
            "checks": {"after_edit": [{"command": "true"}]},
        }
    )
    wanted = {name: events_in_use(clients.load(name), scratch.policy()) for name in ("codex", "windsurf")}
    assert wanted == {"codex": ["PreToolUse", "PostToolUse", "Stop"], "windsurf": ["PreToolUse", "PostToolUse"]}
