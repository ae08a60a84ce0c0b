import json
import shutil

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.install.wired import drift
from tests.scratch import CONFIG

ALL = " ".join(CLIENTS)
LOCK = ".mcp-augment/lock.json"
STOP_HOOK = "hooks: {Stop: [{hooks: [{type: command, command: 'true'}]}]}\n"


def change_lock(machine, change):
    lock = machine.data(LOCK)
    change(lock)
    machine.write(LOCK, json.dumps(lock))


def test_clients_and_events_follow_the_trusted_config(machine):
    machine.init("claude")
    machine.configure("clients: [codex]\n" + STOP_HOOK, trust=False)
    assert "mcp-augment sync" in machine.ok("trust --yes")
    assert ".codex/hooks.json: out of date" in machine.refuses("sync --check")
    machine.ok("sync")
    assert "Stop" in machine.data(".codex/hooks.json")["hooks"]
    assert sorted(path.name for path in machine.root.iterdir()) == [".codex", ".mcp-augment"]
    machine.configure("clients: [codex]\n")
    machine.ok("sync")
    assert "Stop" not in machine.data(".codex/hooks.json")["hooks"]


def test_adding_a_hook_on_a_new_event_says_to_sync(machine):
    machine.init("claude")
    assert "Run `mcp-augment sync`" in machine.ok("hooks add --event Stop --command true")


def test_the_users_own_hooks_stay_out_of_committed_files(machine):
    machine.configure_user(STOP_HOOK)
    assert "does not send us Stop" in machine.init("codex")
    assert "Stop" not in machine.data(".codex/hooks.json")["hooks"]
    assert "does not send us" not in machine.init("codex", "--user")


@pytest.mark.parametrize("options", ["", "--exclusive --http"])
@pytest.mark.parametrize("lines", [["init --yes"], ["sync"], ["trust --yes", "sync"]])
def test_a_teammate_is_set_up_with_no_change_to_committed_files(machine, options, lines):
    machine.commit({"opencode.json": '{"permission": {"bash": "ask", "read": "deny"}}'})
    machine.configure(STOP_HOOK)
    machine.init(ALL, options)
    mate = machine.clone()
    before = mate.files(times=True)
    mate.ok("sync --check")
    assert mate.files(times=True) == before
    for line in lines:
        mate.ok(line)
    assert mate.git("status", "--porcelain") == ""
    assert "Stop" in mate.data(".claude/settings.local.json")["hooks"]
    assert "mcp-augment" in mate.data(mate.home / ".cline/data/settings/cline_mcp_settings.json")["mcpServers"]
    assert drift(mate.project(), mate.policy()) == []
    mate.ok("uninstall --yes")
    assert sorted(path.name for path in mate.root.iterdir()) == [".git", ".mcp-augment", "opencode.json"]
    assert (mate / "opencode.json").read_text() == '{"permission": {"bash": "ask", "read": "deny"}}'


def test_a_colleagues_change_is_not_undone_before_it_is_trusted(machine):
    machine.init("claude")
    mate = machine.clone()
    mate.ok("init --yes")
    machine.configure("clients: [claude]\n" + STOP_HOOK)
    machine.ok("sync")
    machine.commit({})
    mate.git("pull", "-q")
    for line in ("sync", "trust --yes", "sync"):
        mate.ok(line)
        assert mate.git("status", "--porcelain") == ""
    assert "Stop" in mate.data(".claude/settings.local.json")["hooks"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda mate: (mate / ".codex/hooks.json").unlink(), ".codex/hooks.json"),
        (lambda mate: mate.edit(".codex/config.toml", "required = false", "required = true"), ".codex/config.toml"),
        (lambda mate: mate.edit(CONFIG, "preset: recommended", "preset: strict"), LOCK),
        (lambda mate: (mate / LOCK).unlink(), LOCK),
        (lambda mate: (mate / ".cline/hooks/PreToolUse").chmod(0o644), ".cline/hooks/PreToolUse"),
    ],
)
def test_check_finds_drift_in_a_fresh_clone(machine, change, named):
    machine.init("codex cline")
    mate = machine.clone()
    change(mate)
    assert mate.refuses("sync --check").startswith(named)
    assert list(mate.home.iterdir()) == []


def test_a_comment_or_a_foreign_entry_is_no_drift(machine):
    machine.init("claude")
    machine.edit(CONFIG, "version", "# new\nversion")
    machine.edit(".mcp.json", '"mcpServers": {', '"mcpServers": {"other": {},')
    assert "up to date" in machine.clone().ok("sync --check")


def test_a_deleted_entry_and_launcher_come_back(machine):
    machine.init("claude")
    before = machine.files()
    (machine / ".claude/settings.local.json").unlink()
    shutil.rmtree(machine.state / "bin")
    assert [line.split(":")[0] for line in drift(machine.project(), machine.policy())] == [
        ".claude/settings.local.json",
        "~/.local/state/mcp-augment/bin/mcp-augment",
    ]
    machine.ok("sync")
    assert (machine.files(), drift(machine.project(), machine.policy())) == (before, [])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (".mcp.json", '"alwaysLoad": true', '"alwaysLoad": false'),
        (".claude/settings.json", '"timeout": 600', '"timeout": 5'),
        (".codex/config.toml", "required = false", "required = 1"),
        (".cline/hooks/PreToolUse", "\n", "\n# mine\n"),
    ],
)
def test_a_hand_edit_stops_every_write_until_forced(machine, name, old, new):
    machine.init("claude codex cline")
    before = machine.files()
    machine.edit(name, old, new)
    (machine / ".codex/hooks.json").unlink()
    for line in ("sync", "init --yes", "uninstall --yes"):
        said = machine.refuses(line)
        assert f"{name}: " in said
        assert "--force" in said
    machine.ok("sync --force")
    assert machine.files() == before
    assert any(new in path.read_text() for path in (machine.state / "backups").glob("*/*"))


def test_force_keeps_a_hook_that_was_put_into_our_group(machine):
    machine.init("claude")
    machine.edit(".claude/settings.json", '"hooks": [', '"hooks": [{"command": "mine"},')
    machine.ok("uninstall --yes --force")
    assert machine.data(".claude/settings.json") == {
        "hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [{"command": "mine"}]}]}
    }


def claim_others(lock):
    lock["entries"] += [
        {"file": ".claude/settings.json", "kind": "item", "keys": ["permissions", "deny"], "value": "WebFetch"},
        {"file": "opencode.json", "kind": "member", "keys": ["permission", "bash"], "value": "deny"},
    ]


TAMPERINGS = {
    "config": lambda m: m.write(CONFIG, "clients: []\n"),
    "no config": lambda m: (m / CONFIG).unlink(),
    "no lock": lambda m: (m / LOCK).unlink(),
    "options": lambda m: change_lock(m, lambda lock: lock["options"].update(exclusive=False)),
    "port": lambda m: change_lock(m, lambda lock: lock["options"].update(http_port=9)),
    "clients": lambda m: change_lock(m, lambda lock: lock.update(clients={})),
    "claims": lambda m: change_lock(m, claim_others),
}


@pytest.mark.parametrize("tampering", TAMPERINGS)
@pytest.mark.parametrize("earlier", [["init --yes"], ["trust --yes"], ["sync", "trust --yes"], []], ids=str)
def test_no_edit_to_the_config_or_lock_makes_sync_weaken_an_entry(machine, tampering, earlier):
    machine.write(".claude/settings.json", '{"permissions": {"deny": ["WebFetch"]}}')
    machine.write("opencode.json", '{"permission": {"bash": "deny"}}')
    machine.init("claude codex", "--exclusive")
    mate = machine.clone()
    for line in earlier:
        mate.ok(line)
    names = [".mcp.json", ".claude/settings.json", ".codex/hooks.json", ".codex/config.toml", "opencode.json"]
    TAMPERINGS[tampering](mate)
    for _ in range(2):
        mate.run("sync", MCP_AUGMENT_AGENT="1")
    assert [mate.data(name) for name in names] == [machine.data(name) for name in names]


@pytest.mark.parametrize("variable", ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR"])
@pytest.mark.parametrize("scope", ["", "--user"])
def test_no_variable_makes_sync_move_our_entries_or_the_launcher(machine, variable, scope):
    machine.init("claude", scope)
    machine.write(machine.temp / "mcp-augment/config.yaml", "clients: [codex]\n")
    launcher = machine.state / "bin/mcp-augment"
    before = machine.files(), launcher.read_text()
    machine.run(f"sync {scope}", **{variable: str(machine.temp)})
    assert (machine.files(), launcher.read_text()) == before


def test_sync_does_not_write_through_a_new_symlink_out_of_the_project(machine):
    machine.init("claude")
    (machine / ".mcp.json").unlink()
    (machine / ".mcp.json").symlink_to(machine.write(machine.home / "other.json", "{}"))
    assert "outside the project" in machine.refuses("sync")


def test_only_init_takes_an_option_back(machine):
    machine.write("opencode.json", '{"permission": {"bash": "ask"}}')
    machine.init("opencode", "--exclusive")
    machine.ok("init --yes")
    assert machine.data("opencode.json")["permission"]["bash"] == "deny"
    machine.ok("init --yes --no-exclusive")
    assert machine.data("opencode.json")["permission"] == {"bash": "ask"}


def test_a_config_without_clients_keeps_them_wired_and_an_empty_list_unwires_them(machine):
    machine.init("claude")
    wired = machine.data(".claude/settings.json")
    machine.write(".mcp-augment/config.yaml", "rules: [{ask: 'Bash(./deploy *)'}]\n")
    machine.ok("trust --yes")
    machine.ok("sync")
    machine.clone().ok("sync --check")
    assert machine.data(".claude/settings.json") == wired != {}
    machine.write(".mcp-augment/config.yaml", "clients: []\n")
    machine.ok("trust --yes")
    machine.ok("sync")
    assert not (machine / ".claude/settings.json").exists()
