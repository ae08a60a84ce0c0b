import shutil

import pytest

from tests.install.conftest import Machine

THEIRS = {
    ".mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"mcp-augment": { "command": "/opt/mine" }\r\n\t}\r\n}',
    ".claude/settings.json": '{\n    "permissions": {"deny": ["Bash"], "allow": []},\n    "hooks": {}\n}\n',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[features]\nshell_tool = true # keep\n',
    ".cursor/hooks.json": '{"version": 2, "hooks": {"preToolUse": [{"command": "mine"}]}}',
    "opencode.jsonc": '// mine\n{\n  "permission": {\n    "bash": "ask", // careful\n  },\n}\n',
}
CLIENTS = "claude codex cursor opencode cline"


@pytest.fixture
def used(machine):
    machine.commit(THEIRS)
    machine.script(".cline/hooks/PreToolUse", "true")
    (machine / ".mcp.json").chmod(0o640)
    return machine


def test_the_original_bytes_come_back(used):
    before = used.files()
    assert "replace mcpServers.mcp-augment" in used.init(CLIENTS, "--exclusive")
    assert (used / ".mcp.json").stat().st_mode & 0o777 == 0o640
    assert used.data(".cursor/hooks.json")["version"] == 2
    assert "/opt/mine" not in (used / ".mcp-augment/lock.json").read_text()
    used.edit(".mcp-augment/config.yaml", "version: 1", "hooks: {Stop: [{hooks: [{type: command, command: ls}]}]}")
    used.ok("trust --yes")
    used.ok("sync")
    used.refuses("uninstall")
    used.ok("uninstall --yes")
    assert used.files() == before
    assert (used / ".mcp-augment/config.yaml").exists()
    assert {path.stat().st_mode & 0o077 for path in (used.state / "backups").rglob("*")} == {0}
    assert "No client is wired" in used.ok("uninstall")


@pytest.mark.parametrize("options", ["", "--local"])
@pytest.mark.parametrize("names", [["moved"], ["moved", "moved again"]])
@pytest.mark.parametrize("checks", [0, 1])
def test_a_project_that_was_moved_is_still_unwired_whole(machine, options, names, checks):
    machine.commit({})
    before, first = machine.files(), machine.root
    machine.init("claude codex", options)
    for name in names:
        machine.ok("check ls")
        machine.root.rename(machine.root.with_name(name))
        machine = Machine(machine.base, name)
    for _ in range(checks):
        machine.ok("check ls")
    machine.ok("uninstall --yes")
    # It hides the config, which is kept.
    (machine / ".mcp-augment/.gitignore").unlink(missing_ok=True)
    machine.root.rename(first)
    assert machine.files() == before


def test_a_new_project_does_not_take_over_the_records_of_one_that_has_gone(machine):
    machine.init("claude")
    machine.root.rename(machine.base / "elsewhere")
    assert "No client is wired" in machine.neighbour().ok("uninstall --yes")


def test_the_plan_says_when_the_team_would_lose_the_guards(machine):
    machine.commit({})
    machine.init("claude")
    assert "teammates" not in machine.run("uninstall", answer="n").stdout
    machine.commit({})
    assert "Git tracks .claude/settings.json" in machine.run("uninstall", answer="n").stdout


def test_later_changes_survive_and_only_ours_go(used):
    before = {name: used.data(name) for name in THEIRS}
    used.init(CLIENTS, "--exclusive")
    for name in (*THEIRS, ".codex/hooks.json"):
        used.edit(name, *(("model", "later = 1\nmodel") if name.endswith(".toml") else ("{", '{"later": 1,')))
    used.ok("uninstall --yes")
    assert {name: used.data(name) for name in THEIRS} == {name: data | {"later": 1} for name, data in before.items()}
    assert used.data(".codex/hooks.json") == {"later": 1}
    assert (used / "opencode.jsonc").read_text() == THEIRS["opencode.jsonc"].replace("{", '{"later": 1,', 1)
    assert (used / ".codex/config.toml").read_text() == THEIRS[".codex/config.toml"].replace(
        "model", "later = 1\nmodel"
    )


def test_a_change_between_two_of_our_writes_is_not_rolled_back(used):
    used.init("claude")
    used.edit(".claude/settings.json", "{", '{"later": 1,')
    used.init("claude", "--exclusive")
    used.ok("uninstall --yes")
    assert used.data(".claude/settings.json")["later"] == 1


@pytest.mark.parametrize("leave", [lambda other: other.ok("uninstall --yes"), lambda other: shutil.rmtree(other.root)])
def test_home_entries_stay_until_the_last_project_goes(machine, leave):
    disabled = machine.write(machine.home / ".cline/data/settings/global-settings.json", '{"disabledTools":["editor"]}')
    servers = disabled.with_name("cline_mcp_settings.json")
    first, third = machine.neighbour(), type(machine)(machine.base, "third")
    for each in (first, machine, third):
        each.init("cline", "--exclusive")
    assert "still needed" in first.ok("uninstall --yes")
    leave(third)
    assert "mcp-augment" in servers.read_text()
    assert "run_commands" in disabled.read_text()
    machine.ok("uninstall --yes")
    assert (servers.exists(), disabled.read_text()) == (False, '{"disabledTools":["editor"]}')


def test_a_lock_cannot_point_uninstall_at_another_file(machine):
    machine.init("grok")
    shutil.copy(machine / ".grok/hooks/mcp-augment.json", machine.home / "precious.json")
    machine.edit(".mcp-augment/lock.json", ".grok/hooks/mcp-augment.json", "../../home/precious.json")
    machine.ok("uninstall --yes --force")
    assert (machine.home / "precious.json").exists()


def test_a_lost_state_directory_is_recovered_by_init(machine):
    before = machine.files()
    machine.init("claude")
    (machine.state / "wired.json").write_text("{")
    assert "wired.json is damaged; move it away" in machine.refuses("uninstall --yes")
    shutil.rmtree(machine.state)
    machine.ok("init --yes")
    machine.ok("uninstall --yes")
    assert machine.files() == before
