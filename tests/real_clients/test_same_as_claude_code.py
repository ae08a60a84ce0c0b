"""Runs the same hooks under real Claude Code and under our server, and compares what they did."""

import json
import shutil

import pytest

from tests.scratch import PROGRAM, REPOSITORY, Scratch, prints, specific
from tests.wire import Wire


def pre(**fields):
    return prints(specific("PreToolUse", **fields))


def post(**fields):
    return prints(specific("PostToolUse", **fields))


DENY = pre(permissionDecision="deny", permissionDecisionReason="SAID")
CLEAN = {"stdout": "SAID", "stderr": "", "interrupted": False}
# By name: the event, the handler, and the rest of the command. A hook that means to be heard says SAID.
SAME = {
    "exit2": ("PreToolUse", {"command": "echo SAID >&2; exit 2"}, ""),
    "fails": ("PreToolUse", {"command": "exit 1"}, ""),
    "missing": ("PreToolUse", {"command": "./no-such-hook"}, ""),
    "deny": ("PreToolUse", {"command": DENY}, ""),
    "exit1deny": ("PreToolUse", {"command": f"{DENY}; exit 1"}, ""),
    "allow2": ("PreToolUse", {"command": f"{pre(permissionDecision='allow')}; exit 2"}, ""),
    "old": ("PreToolUse", {"command": prints({"decision": "block", "reason": "SAID"})}, ""),
    "ask": ("PreToolUse", {"command": pre(permissionDecision="ask", permissionDecisionReason="SAID")}, ""),
    "stray": ("PreToolUse", {"command": f"echo hello; {DENY}"}, ""),
    "toplevel": ("PreToolUse", {"command": prints({"permissionDecision": "deny"})}, ""),
    "slow": ("PreToolUse", {"command": "sleep 30; exit 2", "timeout": 1}, ""),
    "strict": ("PreToolUse", {"command": "exit 1", "onFailure": "block"}, ""),
    "async": ("PreToolUse", {"command": "exit 2", "async": True}, ""),
    "args": (
        "PreToolUse",
        {"command": "sh", "args": ["-c", 'test -d "$1/.claude" && exit 2', "sh", "${CLAUDE_PROJECT_DIR}"]},
        "",
    ),
    "bytes": (
        "PreToolUse",
        {"command": """read -r line; case $line in *'"tool_name":"Bash"'*é*) exit 2;; esac"""},
        " # é",
    ),
    "context": ("PreToolUse", {"command": pre(additionalContext="SAID")}, ""),
    "rewrite": ("PreToolUse", {"command": pre(updatedInput={"command": "echo SAID"})}, ""),
    "partial": ("PreToolUse", {"command": pre(updatedInput={"timeout": 5000})}, ""),
    "feedback": ("PostToolUse", {"command": "echo SAID >&2; exit 2"}, ""),
    "replace": ("PostToolUse", {"command": post(updatedToolOutput=CLEAN)}, ""),
    "notpost": ("PostToolUse", {"command": post(additionalContext="SAID")}, "; exit 3"),
    "failure": ("PostToolUseFailure", {"command": "echo SAID >&2; exit 2"}, "; exit 3"),
    "grep": ("PostToolUse", {"command": post(additionalContext="SAID")}, "; grep x /dev/null"),
}
# As docs/reference/hooks.md lists them: whether it ran, its output was shown, and the hook was heard, here.
DIFFERENT = {
    "unnamed": (
        "PreToolUse",
        {"command": prints({"hookSpecificOutput": {"permissionDecision": "deny"}})},
        "",
        (False, False, False),
    ),
    "string": ("PostToolUse", {"command": post(updatedToolOutput="SAID")}, "", (True, False, True)),
    "redact": (
        "PostToolUseFailure",
        {"command": prints(specific("PostToolUseFailure", updatedToolOutput=CLEAN))},
        "; exit 3",
        (True, False, True),
    ),
}
CASES = SAME | DIFFERENT
COMMANDS = {name: f"touch ran-{name}; echo SHOWN-{name} | tr - _{case[2]}" for name, case in CASES.items()}


def projects(tmp_path, hooks):
    theirs, ours = Scratch(tmp_path / "theirs"), Scratch(tmp_path / "ours")
    for scratch in (theirs, ours):
        scratch.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    return theirs, ours


def import_hooks(scratch):
    scratch.configure({"preset": "none", "settings": {"import_claude_hooks": True}})


def effects(scratch, name, told):
    return (scratch / f"ran-{name}").exists(), f"SHOWN_{name}" in told, f"SAID-{name}" in told


def test_hooks_have_the_same_effects(tmp_path, drive):
    hooks = {}
    for name, (event, handler, *_) in CASES.items():
        # The reply goes in a file, since both name a failed hook's command to the model.
        named = json.loads(json.dumps(handler).replace("SAID", f"SAID-{name}"))
        body = named["command"]
        for side in ("theirs", "ours"):
            Scratch(tmp_path / side).write(f"{name}.sh", body)
        runner = {} if "args" in handler else {"command": f"sh {name}.sh"}
        hooks.setdefault(event, []).append(
            {"matcher": "Bash", "hooks": [{"type": "command", "if": f"Bash(touch ran-{name})", **named, **runner}]}
        )
    theirs, ours = projects(tmp_path, hooks)
    told_by_them = drive("claude", theirs, [{"shell": command} for command in COMMANDS.values()]).everything
    import_hooks(ours)
    with Wire(ours) as wire:
        told_by_us = " ".join(wire.call("safe_bash", command=command).text for command in COMMANDS.values())
    by_us = {name: effects(ours, name, told_by_us + " ") for name in CASES}
    by_them = {name: effects(theirs, name, told_by_them) for name in CASES}
    assert {name: by_us[name] for name in SAME} == {name: by_them[name] for name in SAME}
    assert {name: by_us[name] for name in DIFFERENT} == {name: case[3] for name, case in DIFFERENT.items()}
    assert [name for name in DIFFERENT if by_us[name] == by_them[name]] == []


def test_hooks_are_given_the_same_events(tmp_path, drive):
    record = [{"hooks": [{"type": "command", "command": "cat >> events"}]}]
    exports = [{"hooks": [{"type": "command", "command": 'echo "export GREETING=hello" >> "$CLAUDE_ENV_FILE"'}]}]
    theirs, ours = projects(
        tmp_path, dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), record) | {"SessionStart": exports}
    )
    calls = [
        ({"write": "a.txt", "content": "one\ntwo\n"}, "safe_write", {"file_path": "a.txt", "content": "one\ntwo\n"}),
        ({"read": "a.txt"}, "safe_read", {"file_path": "a.txt"}),
        (
            {"edit": "a.txt", "old": "two", "new": "2"},
            "safe_edit",
            {"file_path": "a.txt", "old_string": "two", "new_string": "2"},
        ),
        ({"write": "a.txt", "content": "one\n3\n"}, "safe_write", {"file_path": "a.txt", "content": "one\n3\n"}),
        *(
            ({"shell": command}, "safe_bash", {"command": command})
            for command in ("echo $GREETING; echo err >&2", "echo out; exit 3")
        ),
    ]
    drive("claude", theirs, [call[0] for call in calls])
    import_hooks(ours)
    with Wire(ours) as wire:
        for _, tool, arguments in calls:
            wire.call(tool, **arguments)
    their_events, our_events = (
        [json.loads(line) for line in (side / "events").read_text().replace(str(side.root), "ROOT").splitlines()]
        for side in (theirs, ours)
    )
    assert len(their_events) == 2 * len(calls)
    for expected, actual in zip(their_events, our_events, strict=True):
        assert expected.keys() - actual.keys() <= {"effort", "model", "context_window"}
        compared = expected.keys() & {
            "hook_event_name",
            "cwd",
            "tool_name",
            "tool_input",
            "tool_response",
            "error",
            "is_interrupt",
        }
        assert {key: actual[key] for key in compared} == {key: expected[key] for key in compared}


@pytest.mark.parametrize("approves", [True, False])
def test_the_bundled_hooks_work_unchanged_in_claude_code(scratch, drive, approves):
    shutil.copytree(REPOSITORY / "hooks", scratch / "hooks")
    scratch.commit({".gitignore": "hooks\n"})
    scratch.cli("hooks", "add", "auto-format")
    scratch.write(".claude/session-env/autoresearch_mode", "optimize")
    scripts = {
        "SessionStart": ["inject-git-context"],
        "PreToolUse": ["block-sensitive-files", "validate-bash-command", "mode-enforcement"],
        "PermissionRequest": ["auto-approve-safe"],
        "PostToolUse": ["auto-format"],
    }
    hooks = {
        event: [{"hooks": [{"type": "command", "command": f"hooks/{name}.sh"} for name in names]}]
        for event, names in scripts.items()
    }
    scratch.write(
        ".claude/settings.json", json.dumps({"hooks": hooks, "permissions": {"ask": [] if approves else ["Bash"]}})
    )
    path = ["--env", f"PATH={scratch.env['PATH']}"]
    if not approves:
        seen = drive(
            "claude", scratch, [{"shell": "echo $((6 * 7))"}, {"shell": "ls; touch ran"}], "--no-approve", *path
        )
        assert "42" in seen[0]
        assert not (scratch / "ran").exists()
        return
    calls = [
        {"write": ".env", "content": "x"},
        {"shell": "echo x > .env"},
        {"write": "eval/a.txt", "content": "x"},
        {"write": "a.py", "content": "x=1"},
    ]
    seen = drive("claude", scratch, calls, *path)
    assert ["Protected file" in seen[0], "Protected file" in seen[1], "frozen in optimize mode" in seen[2]] == [
        True
    ] * 3
    assert (scratch / "a.py").read_text() == "x = 1\n"
    assert not (scratch / ".env").exists()
    assert "=== GIT CONTEXT ===" in (scratch.base / "requests.json").read_text()


def test_an_imported_hook_runs_once_when_claude_code_calls_our_tools(scratch, drive):
    def group(matcher, name):
        return {"matcher": matcher, "hooks": [{"type": "command", "command": f"echo {name} >> seen"}]}

    hooks = {"PreToolUse": [group("Bash", "bash"), group("*", "all")], "SessionStart": [group("", "start")]}
    scratch.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    import_hooks(scratch)
    scratch.write(
        ".mcp.json",
        json.dumps(
            {
                "mcpServers": {
                    "mcp-augment": {"command": PROGRAM[0], "args": [*PROGRAM[1:], "serve"], "alwaysLoad": True}
                }
            }
        ),
    )
    drive("claude", scratch, [{"mcp": "mcp-augment/safe_bash", "input": {"command": "true"}}])
    assert sorted((scratch / "seen").read_text().split()) == ["all", "bash", "start"]
