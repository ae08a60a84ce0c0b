"""What `init`, `trust`, `sync` and `uninstall` do and say about the next step."""

import shlex

from tests.scratch import CONFIG

LOCK = ".mcp-augment/lock.json"


def test_init_names_what_to_commit_until_it_is_committed(machine):
    assert "Git:" not in machine.init("cursor")
    machine.commit({})
    machine.write("mine.txt")
    step = machine.init("claude").partition("Left for you:\n")[2].splitlines()
    assert "git stash -u" in step[0]
    assert set(shlex.split(step[1])) == {CONFIG, LOCK, ".mcp.json", ".claude/settings.json"}
    machine.commit({})
    again = machine.init("claude")
    assert "Git:" not in again
    assert "Restart" not in again


def test_uninstall_says_what_is_kept_and_offers_removal_only_to_the_last(machine):
    other, state = machine.neighbour(), machine.base / "my state"
    for each in (machine, other):
        each.ok("init --yes --client cursor", XDG_STATE_HOME=str(state))
    first = machine.ok("uninstall --yes", XDG_STATE_HOME=str(state))
    assert f"Kept in {state}/mcp-augment and ~/.local/state/mcp-augment" in first
    assert f"still needed by {other.root}." in first
    assert "rm -rf" not in first
    last = other.ok("uninstall --yes", XDG_STATE_HOME=str(state))
    assert shlex.split(last.splitlines()[-1]) == ["rm", "-rf", f"{state}/mcp-augment", str(machine.state)]


def test_trusting_updates_a_lock_in_which_only_the_hash_is_stale(machine):
    machine.init("cursor")
    machine.write(CONFIG, "clients: [cursor]\npreset: strict\n")
    for line in ("trust --yes", "hooks add --command true", "hooks remove --command true"):
        before = machine.data(LOCK)["policy"]
        said = machine.ok(line)
        assert f"Updated the policy's hash in {LOCK}" in said
        assert "Run `mcp-augment sync`" not in said
        assert machine.data(LOCK)["policy"] != before
        machine.ok("sync --check")


def test_trusting_leaves_the_lock_when_a_client_is_out_of_date_too(machine):
    machine.init("cursor")
    before = machine.data(LOCK)
    machine.write(CONFIG, "clients: [cursor, codex]\n")
    assert "Run `mcp-augment sync`" in machine.ok("trust --yes")
    assert machine.data(LOCK) == before
    assert "Restart" in machine.ok("sync")


def test_sync_advises_no_restart_for_the_lock_alone(machine):
    machine.init("cursor")
    machine.configure("clients: [cursor]\npreset: strict\n")
    assert machine.ok("sync").endswith("update the policy hash\nDone.\n")
