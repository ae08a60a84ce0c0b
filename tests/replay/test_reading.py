"""Finding transcripts, and reading each format."""

import hashlib
import json

import pytest

from mcp_augment.replay.javascript import tool_calls
from mcp_augment.replay.reading import MAX_LINE_BYTES
from tests.replay.transcripts import (
    claude_line,
    claude_session,
    codex_call,
    codex_line,
    codex_session,
    gemini_message,
    gemini_session,
    replayed,
    verdicts,
    write_lines,
)
from tests.scratch import Scratch


def test_only_this_projects_sessions_are_found_in_any_of_its_folders_and_worktrees(repo):
    places = {"root": repo.root, "sub": repo / "src", "worktree": repo.base / "work/review"}
    for name, cwd in (places | {"other": repo.base / "work/project-src"}).items():
        claude_session(repo, [f"echo claude {name}"], cwd=cwd, name=name)
        codex_session(repo, [codex_call("exec_command", {"cmd": f"echo codex {name}"})], cwd=cwd, name=name)
        gemini_session(
            repo, [gemini_message("run_shell_command", {"command": f"echo gemini {name}"})], cwd=cwd, name=name
        )
    expected = [f"echo {client} {name}" for client in ("claude", "codex", "gemini") for name in places]
    assert sorted(command for command, _ in verdicts(repo)) == expected


def test_moved_client_folders_are_followed(scratch):
    claude_session(scratch, ["echo a"], home=scratch.base / "c")
    codex_session(scratch, [codex_call("exec_command", {"cmd": "echo b"})], home=scratch.base / "x")
    assert "No calls were found" in scratch.cli("replay").stdout
    env = {"CLAUDE_CONFIG_DIR": str(scratch.base / "c"), "CODEX_HOME": str(scratch.base / "x")}
    assert verdicts(scratch, env=env) == [("echo a", "allow"), ("echo b", "allow")]


def test_a_named_transcript_from_another_machine_is_judged_in_its_own_folder(scratch):
    calls = [("Write", {"file_path": "/Users/me/shop/a.py", "content": ""}), "rm -rf /Users/me/shop"]
    path = claude_session(scratch, calls, cwd="/Users/me/shop")
    assert [verdict for _, verdict in verdicts(scratch, path)] == ["allow", "deny"]
    assert len(replayed(scratch, "/dev/stdin", stdin=path.read_text())) == 2


def test_a_repeated_record_counts_once_and_a_repeated_command_each_time(scratch):
    first = claude_session(scratch, ["ls", "ls"])
    first.with_name("resumed.jsonl").write_bytes(first.read_bytes())
    message = gemini_message("run_shell_command", {"command": "pwd"})
    gemini_session(scratch, [message, message, {"$set": {"messages": [message]}}])
    assert [command for command, _ in verdicts(scratch)] == ["ls", "ls", "pwd"]


def test_bad_lines_are_counted_and_the_rest_is_read(scratch):
    good = [json.dumps(claude_line(scratch.root, f"echo {n}")).encode() for n in range(3)]
    mixed = claude_line(scratch.root, ("Bash", {"command": 5}))
    mixed["message"]["content"] += claude_line(scratch.root, "echo beside")["message"]["content"]
    damaged = [b'{"type": "assis', b"\xff\xfe\x00", b"[" * 100_000, {"type": "assistant", "message": 3}, mixed]
    unknown = [{"type": "new-kind"}, [1], codex_line("new_kind")]
    lines = [b"\xef\xbb\xbf" + good[0], b"", good[1] + b"\r", *damaged, *unknown, b"x" * (MAX_LINE_BYTES * 2), good[2]]
    write_lines(scratch.home / ".claude/projects/p/a.jsonl", lines)
    assert [command for command, _ in verdicts(scratch)] == ["echo 0", "echo 1", "echo beside", "echo 2"]
    assert "Passed over 9 lines: 5 damaged, 3 in an unknown format, 1 longer than 4 MB." in scratch.cli("replay").stdout


@pytest.mark.parametrize(("name", "message"), [("missing", "no such file"), ("a.jsonl.zst", "it is compressed")])
def test_a_named_file_that_cannot_be_read_is_an_error(scratch, name, message):
    scratch.write("a.jsonl.zst")
    done = scratch.cli("replay", "--json", name)
    assert done.returncode == 1 and name in done.stderr and message in done.stderr


def test_codex_tools_become_calls(repo):
    patch = "*** Begin Patch\n*** Add File: a.txt\n+x\n*** Delete File: .env\n*** End Patch"
    lines = [
        codex_call("shell", {"command": ["bash", "-lc", "rm -rf ~"]}),
        codex_call("exec_command", {"cmd": "rm -rf ./*", "workdir": "node_modules"}),
        codex_line("response_item", type="local_shell_call", action={"command": ["cat", ".env"]}),
        codex_call("apply_patch", patch),
        codex_call("delete_repo", {}, namespace="mcp__github"),
        codex_call("exec", "for (const cmd of load('all')) await tools.exec_command({cmd})"),
    ]
    codex_session(repo, lines)
    repo.configure({"rules": [{"deny": "mcp__github__delete_*"}]})
    assert verdicts(repo) == [
        ("rm -rf ~", "deny"),
        ("rm -rf ./*", "allow"),
        ("cat .env", "ask"),
        ("apply_patch", "deny"),
        ("mcp__github__delete_repo", "deny"),
        ("exec_command", "unknown"),
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "await tools.a({cmd: 'ls', 'n': 10_000, tty: true, x: [1],})",
            {"cmd": "ls", "n": 10000, "tty": True, "x": [1]},
        ),
        (r'tools.a({cmd: "a\n\"b\" \u00e9\x21 \ud83d\ude00 \\d" + `c`})', {"cmd": 'a\n"b" é! 😀 \\dc'}),
        ("const cmd = `a\n\\${b}`\nawait tools.a({cmd})", {"cmd": "a\n${b}"}),
        (r"const p = String.raw`a\n`; tools.a(p)", r"a\n"),
        ("// tools.b('x')\ntext(\"tools.c('y')\"); /'/.test(s); tools.a()", {}),
        ("tools.a({cmd: `rm ${name}`})", None),
        ("tools.a({cmd: 'rm ' + name})", None),
        ("tools.a({cmd: 'ls', ...more})", None),
        ("tools.a('ls'.replace('ls', 'rm'))", None),
        ("const c = 'ls'.concat(x); tools.a(c)", None),
        ("let c = 'ls'; c = other; tools.a(c)", None),
        ("tools.a({cmd: 'ls'", None),
    ],
)
def test_a_scripts_inputs_are_read_only_where_they_are_written_out(script, expected):
    assert list(tool_calls(script)) == [("a", expected)]


def test_an_earlier_gemini_chat_is_one_document_known_by_a_hash(scratch):
    digest = hashlib.sha256(bytes(scratch.root)).hexdigest()
    messages = [gemini_message("mcp_github_delete_repo", {}), gemini_message("write_file", {"file_path": ".env"})]
    chat = json.dumps({"sessionId": "s", "projectHash": digest, "messages": messages}, indent=2)
    write_lines(scratch.home / f".gemini/tmp/{digest}/chats/session-1.json", [chat.encode()])
    scratch.configure({"rules": [{"ask": "mcp__github__delete_*"}]})
    assert verdicts(scratch) == [("mcp_github_delete_repo", "ask"), (".env", "deny")]


def test_the_log_is_read_for_this_project_and_what_it_left_out_is_unknown(scratch, agent):
    scratch.configure({"rules": [{"deny": "Bash(touch forbidden)"}]})
    commands = ["touch forbidden", "cat >a <<E\nx\nE", "sh <<E\necho hi\nE", f"echo '{'x' * 3000}'"]
    for command in commands:
        agent.call("safe_bash", command=command)
    agent.call("safe_write", file_path="b.txt", content="text")
    type(agent)(Scratch(scratch.base, "other")).call("safe_bash", command="echo other")
    expected = ["deny", "allow", "unknown", "unknown", "allow"]
    assert [verdict for _, verdict in verdicts(scratch)] == expected
    assert [verdict for _, verdict in verdicts(scratch, scratch.state / "audit.jsonl")] == expected
    assert len(replayed(Scratch(scratch.base, "third"), scratch.state / "audit.jsonl")) == 6
