"""What the first release stored, opened by this one. If one of these fails, write a migration and leave `v1/` alone."""

import json
import shutil
import stat
from contextlib import closing
from pathlib import Path

import pytest

from mcp_augment.system.storage import locked
from tests.agent import Agent
from tests.hooked import Hooked
from tests.over_http import http_server
from tests.review.test_terminal import PROMPT, Terminal
from tests.scratch import CONFIG
from tests.stored.restore import restore


@pytest.fixture
def stored(tmp_path):
    return restore(tmp_path)


@pytest.fixture
def resumed(stored):
    assert "Resumed" in stored.ok("sessions resume")
    return stored


def test_the_trusted_copy_is_in_force_with_the_hashes_of_its_scripts(resumed):
    resumed.write(CONFIG, "preset: none\n")
    agent = Agent(resumed)
    assert "The stored rule." in agent.bash("echo forbidden x").text
    assert "The stored hook objects." in agent.bash("echo objectionable").text
    assert agent.bash("echo fine").data["stdout"] == "fine\n"
    resumed.script("hooks/gate", "exit 0")
    assert "mcp-augment trust" in agent.bash("echo fine").text
    assert "The stored hook objects." in agent.bash("echo objectionable").text


def test_a_stored_copy_of_a_script_runs_when_the_script_has_gone(resumed):
    """`trusted-scripts/` is a sample of a later format, for the same project."""
    shutil.rmtree(copies := Path(resumed.project().own_state_folder, "scripts"))
    shutil.copytree(Path(__file__).parent / "trusted-scripts", copies)
    shutil.rmtree(resumed / "hooks")
    assert "The stored hook objects." in Agent(resumed).bash("echo objectionable").text


def test_the_last_good_copies_of_the_users_files_are_in_force(resumed):
    resumed.configure_user("rules: [")
    (resumed.home / ".claude/settings.json").write_text("{")
    agent = Agent(resumed)
    assert "The stored user rule." in agent.bash("echo mine x").text
    assert "The stored import objects." in agent.bash("echo imported").text


def test_the_audit_log_is_read(stored):
    records = [json.loads(line) for line in stored.ok("log --json --client test").splitlines()]
    assert [
        (record["tool"], record["verdict"], record["outcome"])
        for record in records
        if record["tool"].startswith("safe_")
    ] == [
        ("safe_edit", "allow", "done"),
        ("safe_bash", "allow", "done"),
        ("safe_bash", "deny", "refused"),
        ("safe_bash", "ask", "refused"),
    ]
    assert "The stored rule." in stored.ok("log --verdict deny")
    assert "rule Bash(echo forbidden *)" in stored.ok("report")


def test_undo_brings_back_the_bytes_and_the_modes(stored):
    listing = stored.ok("undo --list")
    assert "rm data.bin tool  [2 deleted]" in listing and "notes.txt  [1 changed]" in listing
    stored.ok("undo --yes")
    assert (stored / "data.bin").read_bytes() == bytes(range(256))
    assert (stored / "tool").read_text() == "#!/bin/sh\necho tool\n"
    assert stat.S_IMODE((stored / "tool").stat().st_mode) == 0o755
    stored.ok("undo --yes")
    assert (stored / "notes.txt").read_bytes() == b"first\r\ncaf\xc3\xa9\n"


def test_a_new_checkpoint_builds_on_the_stored_one(resumed):
    (folder,) = resumed.state.glob("projects/*/undo")
    for empty in ("open", "tmp"):
        (folder / empty).mkdir()
    assert Agent(resumed).bash("rm notes.txt").data["deleted_files"] == ["notes.txt"]
    resumed.ok("undo --yes")
    assert (resumed / "notes.txt").read_bytes() == b"second\r\ncaf\xc3\xa9\n"


def test_the_pause_holds_and_the_broadcast_is_given(stored):
    status = json.loads(stored.ok("sessions status --json"))
    assert [(agent["id"], agent["checkout"]) for agent in status["agents"]] == [("stored", str(stored.root))]
    text = Agent(stored).write("new.txt", "x").text
    assert "The stored pause." in text and "The stored broadcast." in text
    assert not (stored / "new.txt").exists()


def test_the_question_in_the_inbox_can_be_answered(stored):
    with closing(Terminal(stored)) as terminal:
        shown = terminal.reply(PROMPT, "a")
        assert "echo doubtful x" in shown and "The stored question." in shown
        assert "within 10 minutes" in terminal.read_until("Watching")


def test_the_held_note_is_given_once(resumed):
    hooked = Hooked(resumed, "claude")
    event = hooked.shell_event("ls") | {"session_id": "stored"}
    assert ["The held note." in hooked.send(event).stdout for _ in range(2)] == [True, False]


def test_what_a_session_exported_reaches_its_commands(resumed):
    assert Agent(resumed, client="claude-code").bash("echo $STORED").data["stdout"] == "kept\n"


def test_sync_takes_up_what_was_wired(stored):
    stored.ok("sync")
    stored.ok("sync --check")
    groups = stored.data(".claude/settings.json")["hooks"]["PreToolUse"]
    assert len(groups) == 1 and "mcp-augment hook --client claude" in groups[0]["hooks"][0]["command"]


def test_uninstall_puts_back_the_files_as_they_were(stored):
    stored.ok("uninstall --yes")
    assert (stored / ".claude/settings.json").read_text() == '{\n    "model":  "opus"\n}\n'
    assert (stored / ".git/info/exclude").read_text() == "*.swp\n"
    for made in (".mcp.json", ".claude/settings.local.json", ".mcp-augment/lock.json"):
        assert not (stored / made).exists()


def test_the_lock_alone_tells_a_clone_what_is_ours(stored):
    (stored.state / "wired.json").unlink()
    stored.ok("uninstall --yes")
    assert stored.data(".claude/settings.json") == {"model": "opus"}


def test_the_service_and_its_token_are_found(stored):
    (folder,) = stored.state.glob("projects/*")
    record, installed = (json.loads((folder / name).read_text()) for name in ("service.json", "autostart.json"))
    unit = Path(installed["path"])
    unit.parent.mkdir(parents=True)
    unit.touch()
    said = stored.run("service status").stdout
    assert "is not running" in said and f"systemd starts it at each login, on port {installed['port']}" in said
    with http_server(stored) as port, locked(str(folder / "service.lock")):
        (folder / "service.json").write_text(json.dumps(record | {"port": port}))
        assert f"Running: the server at http://127.0.0.1:{port}/mcp (process {record['pid']})" in stored.ok(
            "service status"
        )
