"""Our tools obey the rules in the settings of the client that calls them. Each call is harmless if a rule fails."""

import json

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.install.conftest import Machine

CLAUDE = {
    "permissions": {
        "allow": ["Bash(touch *)"],
        "deny": ["Bash(touch forbidden*)", "Read(./private/**)", "Edit(/docs/**)"],
        "ask": ["Bash(touch doubtful)"],
    }
}
OPENCODE = {
    "permission": {
        "bash": {"touch forbidden*": "deny", "touch forbidden-not": "allow", "touch doubtful": "ask"},
        "read": {"private/*": "deny"},
        "edit": {"*": "allow", "docs/*": "deny"},
    }
}
GEMINI_POLICY = """
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["touch doubtful"]
decision = "ask_user"
priority = 10
"""
CODEX = """
prefix_rule(pattern=["touch", ["forbidden", "taboo"]], decision="forbidden")
prefix_rule(["touch", "doubtful"], "prompt")
"""


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.commit({"private/plan.txt": "the plan\n", "docs/guide.md": "old\n", "notes.txt": "the notes\n"})
    return machine


def write_rules(machine, client):
    files = {
        "claude-code": {".claude/settings.json": json.dumps(CLAUDE)},
        "opencode": {"opencode.json": json.dumps(OPENCODE)},
        "kilo": {"kilo.jsonc": "// Mine\n" + json.dumps(OPENCODE)},
        "gemini-cli-mcp-client": {
            ".gemini/settings.json": json.dumps({"tools": {"exclude": ["run_shell_command(touch forbidden)"]}}),
            machine.home / ".gemini/policies/mine.toml": GEMINI_POLICY,
        },
        "codex-mcp-client": {machine.home / ".codex/rules/default.rules": CODEX},
    }
    for name, text in files[client].items():
        machine.write(name, text)


@pytest.mark.parametrize("client", ["claude-code", "opencode", "kilo", "gemini-cli-mcp-client", "codex-mcp-client"])
def test_a_forbidden_command_is_refused_and_a_doubtful_one_asks(machine, client, monkeypatch):
    monkeypatch.setattr("mcp_augment.review.asking._READING_SECONDS", 0)
    write_rules(machine, client)
    agent = Agent(machine, client=client, person=lambda question: Answer("accept"))
    for command in ("touch forbidden", "true && env A=1 touch forbidden", "sh -c 'touch forbidden'"):
        assert "The user's own rule" in agent.bash(command).text
    agent.bash("touch fine")
    assert agent.questions == [] and (machine / "fine").exists() and not (machine / "forbidden").exists()
    agent.bash("touch doubtful")
    assert len(agent.questions) == 1 and (machine / "doubtful").exists()
    Agent(machine, client="another client").bash("touch forbidden")
    assert (machine / "forbidden").exists()


@pytest.mark.parametrize("client", ["claude-code", "opencode"])
@pytest.mark.parametrize("options", [None, "--exclusive"])
def test_rules_for_files_hold_whatever_our_config_allows_and_also_with_exclusive(machine, client, options):
    write_rules(machine, client)
    machine.configure({"rules": [{"allow": "Read(private/**)"}, {"allow": "Edit(docs/**)"}]})
    if options:
        machine.init(client.removesuffix("-code"), options)
    agent = Agent(machine, client=client)
    (machine / "link.txt").symlink_to("private/plan.txt")
    assert "the plan" not in agent.read("private/plan.txt").text + agent.read("link.txt").text
    agent.write("docs/guide.md", "new\n")
    agent.edit("docs/guide.md", "old", "new")
    agent.call("safe_delete", file_path="docs/guide.md")
    assert (machine / "docs/guide.md").read_text() == "old\n"
    agent.write("other.txt", "new\n")
    assert "the notes" in agent.read("notes.txt").text and "new" in agent.bash("cat other.txt").text


def test_claude_codes_rules_for_files_cover_the_files_that_a_command_names(machine):
    write_rules(machine, "claude-code")
    agent = Agent(machine, client="claude-code")
    assert "the plan" not in agent.bash("cat private/plan.txt").text
    agent.bash("echo new > docs/guide.md")
    assert (machine / "docs/guide.md").read_text() == "old\n"


def test_in_opencode_the_last_rule_that_matches_wins(machine):
    write_rules(machine, "opencode")
    Agent(machine, client="opencode").bash("touch forbidden-not")
    assert (machine / "forbidden-not").exists()


def test_a_tool_that_the_user_had_switched_off_stays_off_with_exclusive(machine):
    machine.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash"]}}))
    machine.init("claude", "--exclusive")
    assert {"Bash", "Write", "Monitor", "PowerShell"} <= set(
        machine.data(".claude/settings.json")["permissions"]["deny"]
    )
    agent = Agent(machine, client="claude-code")
    agent.bash("touch ran")
    agent.write("new.txt", "")
    assert not (machine / "ran").exists() and (machine / "new.txt").exists()


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_rule_counts_as_soon_as_it_is_saved(machine, saved):
    agent = Agent(machine, client="claude-code")
    assert "the plan" in agent.read("private/plan.txt").text
    machine.write(machine.home / ".claude/settings.json", saved(json.dumps(CLAUDE, indent=1)))
    assert "the plan" not in agent.read("private/plan.txt").text


def test_settings_that_cannot_be_read_are_named_and_lock_nobody_out(machine):
    machine.write(".claude/settings.local.json", '{"permissions": ')
    response = Agent(machine, client="claude-code").bash("touch ran")
    assert (machine / "ran").exists() and "cannot obey the rules in .claude/settings.local.json" in response.text


def test_init_and_doctor_say_whose_rules_we_cannot_read(machine):
    machine.write(machine.home / ".codex/rules/a.rules", 'for name in NAMES:\n    prefix_rule([name], "forbidden")\n')
    for said in (machine.init("cursor codex"), machine.cli("doctor").stdout):
        assert "cannot read its own permission rules" in " ".join(said.split())
        assert "cannot follow `for name in NAMES" in " ".join(said.split())
    assert "permission rules" not in Machine(machine.base, "other").init("claude")
