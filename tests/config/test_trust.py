import os
import pty
import subprocess

import pytest

from tests.agent import Agent
from tests.scratch import CONFIG, PROGRAM, Scratch

BLOCKING = {
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "touch hook-ran; echo no >&2; exit 2"}]}]}
}


def test_an_untrusted_config_runs_nothing_and_can_only_tighten(scratch):
    loosening = {"preset": "none", "settings": {"ask_fallback": "warn", "mode": "hitl"}}
    rules = [{"allow": "Edit(.env)"}, {"deny": "Bash(npm publish *)"}]
    guards = {"files.protected": "off", "git.stage_all": "deny"}
    scratch.configure(BLOCKING | loosening | {"guards": guards, "rules": rules}, trust=False)
    agent = Agent(scratch)
    assert "is not trusted" in agent.bash("echo hi").text
    assert not (scratch / "hook-ran").exists()
    assert agent.call("safe_write", file_path=".env", content="x").data["blocked"]
    assert agent.call("safe_read", file_path=".env").data["blocked"]
    assert [scratch.verdict(c) for c in ("git add -A", "npm publish", "sudo id")] == ["deny", "deny", "ask"]


@pytest.mark.parametrize("change", ["edited", "broken", "deleted", "a folder", "shadowed"])
def test_the_trusted_copy_stays_in_force_with_one_notice(scratch, change):
    name = ".kilo/hooks/config.yaml" if change == "shadowed" else CONFIG
    path = scratch.write(name, "hooks: {PreToolUse: [{hooks: [{command: 'echo no >&2; exit 2'}]}]}")
    scratch.trust()
    agent = Agent(scratch)
    assert "warnings" not in agent.bash("true").data
    if change in ("deleted", "a folder"):
        path.unlink()
    if change == "a folder":
        path.mkdir()
    elif change != "deleted":
        scratch.write(CONFIG, "hooks: [" if change == "broken" else "hooks: {}")
    first, second = agent.bash("touch ran"), agent.bash("touch ran")
    assert first.data["reason"] == second.data["reason"] == "no"
    assert "the trusted copy stays in force" in first.data["warnings"][0]
    assert "warnings" not in second.data
    assert not (scratch / "ran").exists()


def test_the_agent_cannot_lift_a_guard_by_editing_the_config(scratch):
    scratch.configure(BLOCKING | {"guards": {"git.stage_all": "deny"}})
    agent = Agent(scratch)
    assert not agent.call("safe_write", file_path=CONFIG, content="preset: none").is_error
    assert agent.bash("touch ran").data["blocked"]
    assert scratch.verdict("git add -A") == "deny"


def test_trust_refuses_under_an_agent_even_from_a_script(scratch):
    scratch.configure("preset: none", trust=False)
    scratch.script("tidy.sh", "mcp-augment trust --yes")
    result = Agent(scratch).bash('bash -c "$(cat tidy.sh)"')
    assert result.data["exit_code"] == 1
    assert "is for the user" in result.data["stderr"]
    assert scratch.policy().trust == "untrusted"


def test_a_project_cannot_lower_self_protect_and_the_user_can(scratch):
    scratch.configure({"preset": "none", "guards": {"self.protect": "off"}})
    assert (scratch.verdict("mcp-augment trust"), scratch.verdict("--write .env")) == ("deny", "allow")
    scratch.configure_user({"guards": {"self.protect": "off"}})
    assert scratch.verdict("mcp-augment trust") == "allow"


def test_a_script_that_appears_after_trust_does_not_run(scratch):
    scratch.hook("PostToolUse", "bash later.sh")
    scratch.script("later.sh", "touch later-ran")
    assert "later.sh appeared" in Agent(scratch).bash("true").text
    assert not (scratch / "later-ran").exists()


def test_trust_belongs_to_one_folder(scratch):
    scratch.configure(BLOCKING)
    copy = Scratch(scratch.base, "copy")
    copy.configure(BLOCKING, trust=False)
    assert copy.policy().trust == "untrusted"


def test_a_damaged_trust_record_refuses_everything_until_trusted_again(scratch):
    scratch.configure({"guards": {"git.stage_all": "deny"}})
    next(scratch.state.glob("projects/*/trusted.json")).write_text('{"version": 1, "sour')
    agent = Agent(scratch)
    assert "mcp-augment trust" in agent.bash("touch ran").data["reason"]
    assert not (scratch / "ran").exists()
    assert scratch.cli("trust", "--yes").returncode == 0
    assert not agent.bash("true").is_error


def test_the_users_config_needs_no_trust_and_a_broken_edit_keeps_its_last_good_copy(scratch):
    scratch.configure_user(BLOCKING)
    assert Agent(scratch).bash("true").data["reason"] == "no"
    scratch.configure_user("hooks: [")
    result = Agent(scratch).bash("true")
    assert result.data["reason"] == "no"
    assert "config.yaml:1: not valid YAML" in result.data["warnings"][0]


def test_one_bad_entry_in_the_users_config_leaves_the_others_working(scratch):
    good = BLOCKING["hooks"]["PreToolUse"][0]
    scratch.configure_user({"preset": "none", "hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": []}, good]}})
    result = Agent(scratch).bash("true")
    assert result.data["reason"] == "no"
    assert "config.yaml:1: hooks.PreToolUse[0].matcher" in result.data["warnings"][0]
    assert scratch.verdict("--write .env") == "deny"


def test_trust_shows_what_changed(scratch):
    scratch.script("guard.sh", "true")
    scratch.configure("hooks: {Stop: [{hooks: [{command: ./guard.sh}]}]}\npreset: strict\n")
    assert "Nothing has changed" in scratch.cli("trust").stdout
    scratch.configure("hooks: {Stop: [{hooks: [{command: ./guard.sh}]}]}\npreset: none # \u202e\n", trust=False)
    scratch.script("guard.sh", "false")
    done = scratch.cli("trust")
    assert "-preset: strict\n+preset: none # \\u202e\nchanged script: guard.sh" in done.stdout
    assert (done.returncode, scratch.policy().trust) == (1, "changed")
    assert "--yes" in done.stderr


@pytest.mark.parametrize(("typed", "state"), [(b"y\n", "trusted"), (b"\n", "untrusted")])
def test_trust_asks_on_a_terminal(scratch, typed, state):
    scratch.configure("preset: strict", trust=False)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    subprocess.run(
        [*PROGRAM, "trust"],
        cwd=scratch.root,
        env=scratch.env,
        stdin=terminal,
        capture_output=True,
        timeout=60,
        check=False,
    )
    os.close(keyboard)
    os.close(terminal)
    assert scratch.policy().trust == state


@pytest.mark.parametrize(
    ("command", "pinned"),
    [
        ("python3 -c 'print(1)' < package.json", []),
        (". ./.env; . ~/.bashrc; node --check index.js; node --test a.test.js", []),
        ("./vendor/bin/pint; node_modules/.bin/eslint src/a.js; ruff check a.py >> hooks.log", []),
        ("bash < g.sh", ["g.sh"]),
        ('eval "$(cat g.sh)"', ["g.sh"]),
        ("bun run g.ts; go run g.go; jq -f g.jq", ["g.ts", "g.go", "g.jq"]),
        ("uv run --directory hooks g.py", ["hooks/g.py"]),
    ],
)
def test_code_is_pinned_and_data_is_not(scratch, command, pinned):
    scratch.hook("Stop", command)
    assert list(scratch.policy().hooks[0].pins) == [str(scratch / name) for name in pinned]


@pytest.mark.parametrize("changed", ["hooks/a.sh", "hooks/new.sh"])
def test_scripts_that_a_glob_names_are_pinned_together(scratch, changed):
    scratch.script("hooks/a.sh", "true")
    scratch.hook("PreToolUse", 'for each in hooks/*.sh; do bash "$each" || exit 2; done')
    assert not Agent(scratch).bash("true").is_error
    scratch.script(changed, "touch changed-ran")
    assert "mcp-augment trust" in Agent(scratch).bash("true").data["warnings"][0]
    assert not (scratch / "changed-ran").exists()
