"""`init --required`, `init --local`, and picking among the installed clients."""

import json

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.clients.absence import NOTICE
from tests.hooked import Hooked
from tests.scratch import CONFIG

LOCK = ".mcp-augment/lock.json"


def is_required(machine):
    assert (NOTICE in (machine / ".claude/settings.json").read_text()) == ("required" in machine.data(LOCK)["options"])
    return NOTICE not in (machine / ".claude/settings.json").read_text()


def status(machine):
    return machine.git("status", "--porcelain", "-uall")


def test_required_holds_for_later_runs_and_teammates_until_it_is_taken_back(machine):
    assert "has every call refused" in machine.init("claude", "--required")
    mate = machine.clone()
    for line in ("sync --check", "trust --yes", "sync", "init --yes"):
        mate.ok(line)
        assert is_required(mate) and status(mate) == ""
    mate.ok("init --yes --no-required")
    assert not is_required(mate) and len(mate.data(".claude/settings.json")["hooks"]["PreToolUse"]) == 1


@pytest.mark.parametrize("is_clone", [False, True])
def test_an_edited_lock_does_not_make_sync_drop_required(machine, is_clone):
    machine.init("claude", "--required")
    if is_clone:
        machine = machine.clone()
        machine.ok("trust --yes")
    machine.edit(LOCK, '"exclusive": false', '"exclusive": false, "required": false')
    assert "mcp-augment init" in machine.refuses("sync")


def test_an_edited_lock_does_not_make_an_agents_sync_change_what_codex_approved(machine):
    machine.init("codex")
    machine.edit(LOCK, '"required": false', '"required": true')
    assert "in a terminal" in machine.refuses("sync")
    assert "approve them again" in machine.ok("sync", answer="")


def test_sync_takes_up_required_after_a_pull(machine):
    machine.init("claude codex")
    mate = machine.clone()
    mate.ok("init --yes")
    machine.ok("init --yes --required")
    machine.commit({})
    mate.git("pull", "-q")
    mate.ok("sync")
    assert NOTICE not in (mate / ".claude/settings.local.json").read_text() and status(mate) == ""


def test_the_users_own_wait_for_codexs_servers_is_kept(machine):
    machine.init("codex")
    machine.edit(".codex/config.toml", "grace_ms = 10000", "grace_ms = 500")
    for line in ("sync", "sync --check", "init --yes", "uninstall --yes"):
        machine.ok(line)
        assert machine.data(".codex/config.toml")["mcp_optional_startup_grace_ms"] == 500


def test_exclusive_is_required_since_it_leaves_no_other_tools(machine):
    assert "--exclusive leaves no other tools" in machine.init("claude", "--exclusive")
    assert NOTICE not in (machine / ".claude/settings.json").read_text()
    assert "--no-exclusive" in machine.refuses("init --yes --no-required")


def test_claude_codes_two_different_commands_judge_a_call_once(machine):
    machine.init("claude", "--required")
    machine.init("claude", "--user")
    hooked = Hooked(machine, "claude")
    for path in (machine.root, machine.home):
        (group,) = machine.data(path / ".claude/settings.json")["hooks"]["PreToolUse"]
        assert hooked.refusal(hooked.shell("echo A=1 > .env", command=group["hooks"][0]["command"]))
    assert len(machine.logged()) == 1


def test_local_leaves_nothing_to_commit_through_sync_and_uninstall(machine):
    machine.commit({"README.md": ""})
    (machine.home / ".config").mkdir()
    before = machine.files()
    assert "commit these" not in machine.init(" ".join(CLIENTS), "--local")
    assert not (machine / LOCK).exists() and not (machine / ".claude/settings.json").exists()
    (machine / ".codex/hooks.json").unlink()
    for line in ("sync", "sync --check", "init --yes"):
        machine.ok(line)
        assert status(machine) == "" and (machine / ".codex/hooks.json").exists()
    machine.ok("uninstall --yes")
    assert status(machine) == "" and (machine / CONFIG).exists()
    left = {name for name, found in machine.files().items() if found != before.get(name) and "/index" not in name}
    assert left == {"work/my project/.mcp-augment/.gitignore"}
    machine.ok("sync")
    assert status(machine) == ""


def test_local_writes_no_tracked_file_and_says_what_that_costs(machine):
    machine.commit(
        dict.fromkeys((".gemini/settings.json", ".mcp.json", ".claude/settings.json", "opencode.json"), "{}")
    )
    said = machine.refuses("init --yes --local --client gemini")
    assert "git tracks .gemini/settings.json" in said and "init --user --client gemini" in said
    assert "no safe_* tools" in machine.refuses("init --yes --local --exclusive --client claude")
    (machine / ".opencode").mkdir()
    done = machine.run("init --yes --local")
    assert "Guarding Claude Code, OpenCode in" in done.stdout and "Gemini CLI: git tracks" in done.stderr
    assert "git tracks .mcp.json" in done.stdout and status(machine) == ""
    assert "mcp-augment" in machine.data(".opencode/opencode.json")["mcp"]
    assert machine.cli("doctor").returncode == 0


def test_local_adds_a_client_beside_the_teams_wiring(machine):
    machine.init("claude")
    mate = machine.clone()
    mate.ok("init --yes --local")
    mate.init("cursor")
    for line in ("sync", "sync --check"):
        mate.ok(line)
    assert status(mate) == "" and (mate / ".cursor/hooks.json").exists()
    assert "The committed one stays" in mate.ok("uninstall --yes")
    assert status(mate) == "" and not (mate / ".cursor").exists()


def test_a_pull_that_replaces_a_local_file_is_reported(machine):
    machine.commit({})
    mate = machine.clone()
    mate.init("claude cursor", "--local")
    machine.commit({".cursor/hooks.json": "{}"})
    mate.git("pull", "-q")
    assert "NOT GUARDED" in mate.ok("sync") and status(mate) == ""
    checks = json.loads(mate.cli("doctor", "--json").stdout)["checks"]
    assert [check["client"] for check in checks if check["status"] == "fail"] == ["cursor"]


def test_no_local_gives_what_a_plain_init_gives(machine):
    machine.commit({})
    machine.init("claude codex", "--local")
    machine.ok("init --yes --no-local")
    plain = machine.neighbour()
    plain.commit({})
    plain.init("claude codex")
    assert status(machine) == status(plain) and machine.data(LOCK) == plain.data(LOCK)
    assert "mcp-augment uninstall" in machine.refuses("init --yes --local")
    assert "drop one" in machine.refuses("init --yes --local --user")


@pytest.mark.parametrize(
    ("flags", "answer", "chosen"),
    [
        ("", "3, Claude\ny\n", "claude, cursor"),
        ("", "9\n2\ny\n", "codex"),
        ("", "\ny\n", "claude, codex, cursor"),
        ("--yes", "", "claude, codex, cursor"),
        ("--client codex", "y\n", "codex"),
    ],
)
def test_the_person_picks_among_the_installed_clients(machine, flags, answer, chosen):
    for name in ("claude", "codex", "cursor"):
        machine.script(machine.programs / name, "")
    assert "no client was chosen" in machine.refuses("init", answer="")
    machine.ok(f"init {flags}", answer=answer)
    assert f"clients: [{chosen}]" in (machine / CONFIG).read_text()
    assert (machine / ".codex").exists() == ("codex" in chosen)
