"""Each stored file, damaged in each way. A refusal stays a refusal, and nothing of the user's is lost."""

import json
import random
import shutil

import pytest

from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import CONFIG

REFUSED = ("echo forbidden x", "echo doubtful x", "echo objectionable", "echo mine x")


def damaged(path):
    """Damage a file in one way after another."""
    whole = path.read_bytes()
    forms = [b"", whole[: len(whole) // 2], random.Random(0).randbytes(len(whole))]
    if path.suffix == ".sqlite3":
        forms.append(whole[:4096].ljust(len(whole), b"\0"))
    elif whole.startswith(b'{"version": 1') and path.suffix != ".jsonl":
        forms.append(json.dumps(dict.fromkeys(json.loads(whole), 1)).encode())
    for form in forms:
        path.write_bytes(form)
        yield


def the(machine, name):
    (path,) = machine.state.rglob(name)
    return path


def test_files_that_decide_nothing_neither_stop_work_nor_let_a_refusal_through(stored):
    Agent(stored).bash("touch made")
    names = ("*.cache", "audit.jsonl", "inbox.sqlite3", "user-*.json", "exports-*", "history.jsonl", "checkpoint.json")
    paths = [path for name in names for path in stored.state.rglob(name)]
    for number, _ in enumerate(zip(*map(damaged, paths), strict=False)):
        agent = Agent(stored, client="claude-code")
        results = [agent.bash(command) for command in REFUSED]
        assert all(result.data["blocked"] and "The stored" in result.text for result in results)
        assert "it can be deleted" in results[1].text
        assert agent.bash(f"echo {number} > made").data["exit_code"] == 0
        assert agent.bash("rm made").data["deleted_files"] == ["made"]
        stored.ok("undo --yes")
        assert (stored / "made").read_text() == f"{number}\n"
        assert "rm made" in stored.ok("log")


def test_records_of_the_wrong_shape_are_passed_over(stored):
    for name in ("claude-*.json", "exports-claude.json", "user-config.json"):
        list(damaged(the(stored, name)))
    stored.configure_user("rules: [")
    assert Agent(stored, client="claude-code").bash("echo fine").data["stdout"] == "fine\n"
    hooked = Hooked(stored, "claude")
    refusal = hooked.refusal(hooked.send(hooked.shell_event(REFUSED[0]) | {"session_id": "stored"}))
    assert "The stored rule." in refusal


def test_a_damaged_trust_record_refuses_all_and_trust_mends_it(stored):
    path, agent = the(stored, "trusted.json"), Agent(stored)
    record = json.loads(path.read_text())
    for _ in damaged(path):
        assert "is damaged. The user can store it again" in agent.write("ran", "").text
    path.write_text(json.dumps(record | {"pins": dict.fromkeys(record["pins"], 1)}))
    assert "is damaged. The user can store it again" in agent.write("ran", "").text
    assert not (stored / "ran").exists()
    stored.ok("trust --yes")
    assert not agent.write("ran", "").is_error


def test_a_pause_is_not_lifted_by_damage_to_its_database(stored):
    stored.ok("sessions pause")
    hooked = Hooked(stored, "claude")
    for _ in damaged(the(stored, "sessions.sqlite3")):
        assert "mcp-augment sessions sweep" in Agent(stored).write("ran", "").text
    assert "mcp-augment sessions sweep" in hooked.refusal(hooked.shell("touch ran"))
    assert not (stored / "ran").exists()
    assert "Any pause is lifted" in stored.ok("sessions sweep")
    assert not Agent(stored).write("ran", "").is_error


@pytest.mark.parametrize(
    ("name", "verb", "advice"),
    [
        ("wired.json", "uninstall --yes", "move it away"),
        ("autostart.json", "service status", "run `mcp-augment service install` again"),
    ],
)
def test_a_verb_names_the_damaged_file_and_changes_nothing(stored, name, verb, advice):
    for _ in damaged(the(stored, name)):
        said = stored.refuses(verb)
        assert f"{name} is damaged" in said and advice in said


def test_a_damaged_token_starts_no_server(stored):
    the(stored, "token").write_bytes(b"\0\xff" * 8)
    assert "token is damaged; delete it" in stored.cli("serve", "--http", "--port", "0").stderr


@pytest.mark.parametrize("remains", [b"", b'{\n    "mod'])
def test_a_damaged_backup_never_takes_the_place_of_the_users_settings(stored, remains):
    for backup in stored.state.glob("backups/*/original"):
        backup.write_bytes(remains)
    stored.ok("uninstall --yes")
    assert stored.data(".claude/settings.json") == {"model": "opus"}
    assert (stored / ".git/info/exclude").read_text() == "*.swp\n"


def test_a_running_server_keeps_the_trusted_copy_when_the_state_directory_is_removed(stored):
    agent = Agent(stored)
    config = (stored / CONFIG).read_text()
    (stored / CONFIG).unlink()
    shutil.rmtree(stored.state)
    results = [agent.bash(command) for command in REFUSED]
    assert all(result.data["blocked"] for result in results)
    assert "trusted.json has gone" in results[0].text
    assert len(stored.audit()) == len(REFUSED)
    stored.write(CONFIG, config)
    stored.ok("trust --yes")
    assert "warnings" not in agent.bash("true").data


def test_without_its_state_directory_the_native_hook_blocks_or_says_what_is_not_in_force(stored):
    hooked = Hooked(stored, "claude")
    required = Hooked(stored, "claude", is_required=True).command()
    elsewhere = {"XDG_STATE_HOME": str(stored.home / "gone")}
    refusal = hooked.refusal(hooked.shell(REFUSED[0], env=elsewhere))
    assert "The stored rule." in refusal and "is not trusted: its hooks and commands do not run" in refusal
    shutil.rmtree(stored.state)
    # That is a machine which was never set up.
    assert "unguarded" in hooked.shell("ls").stdout.lower()
    assert "mcp-augment" in hooked.refusal(hooked.shell("ls", command=required))
