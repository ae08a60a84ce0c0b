import json

import pytest

from mcp_augment.clients import CLIENTS
from mcp_augment.core.arguments import make_call
from mcp_augment.guards.judge import judge
from mcp_augment.install.wired import wired

SETTINGS = ".claude/settings.json"
OURS = {"matcher": "*", "hooks": [{"type": "command", "command": "mcp-augment hook --client claude"}]}
BEFORE = {"model": "small", "hooks": {"PreToolUse": [OURS]}}
TOML = 'model = "small"\n\n[mcp_servers.mcp-augment]\ncommand = "mcp-augment"\n\n[other]\nkey = 1\n'


def objectors(scratch, tool, path, **fields):
    call = make_call(tool, {"file_path": path, **fields}, str(scratch.root), scratch.project())
    return [finding.guard for finding in judge(call, scratch.project(), scratch.policy()).findings]


@pytest.mark.parametrize(
    "command",
    [
        *(f"mcp-augment {verb}" for verb in ("trust", "review", "init", "uninstall", "sessions pause", '"$VERB"')),
        "MCP_AUGMENT_AGENT= ./run.sh",
        "claude mcp remove mcp-augment",
        "--read ~/.local/state/mcp-augment/token",
        "--delete ~/.local/state/mcp-augment/audit.jsonl",
        "cd ~/.config && echo > mcp-augment/config.yaml",
        "mv ~/.config ~/old",
        "find ~/.config -name '*.yaml' -delete",
    ],
)
def test_the_refusal_is_final(shared_repo, command):
    assert [(f.verdict, f.final) for f in shared_repo.findings(command) if f.guard == "self.protect"] == [
        ("deny", True)
    ]


def test_a_search_that_cannot_reach_our_files_is_not_its_business(shared_repo):
    assert "self.protect" not in shared_repo.guards("find ~ -name '*.pyc' -delete")


def test_a_project_cannot_lower_it(scratch):
    scratch.configure({"guards": {"self.protect": "off"}})
    assert scratch.verdict("mcp-augment trust") == "deny"


def test_the_users_config_is_protected_where_it_really_is(scratch):
    config = scratch.configure_user({})
    config.unlink()
    config.symlink_to(scratch.write("dotfiles/guard.yaml", "{}"))
    assert scratch.guards("--write dotfiles/guard.yaml") == ["self.protect"]


@pytest.mark.parametrize("command", ["rm -rf /", "rm -rf ~"])
def test_a_sweep_that_another_guard_refuses_gets_one_final_finding(shared_repo, command):
    assert [(f.guard, f.final) for f in shared_repo.findings(command)] == [("shell.destructive_delete", True)]


@pytest.mark.parametrize("mode", ["ask", "observe", "off"])
def test_a_sweep_is_refused_when_no_other_guard_refuses_it(repo, mode):
    repo.configure({"guards": {"shell.destructive_delete": mode}})
    assert [(f.verdict, f.final) for f in repo.findings("rm -rf ~") if f.guard == "self.protect"][:1] == [
        ("deny", True)
    ]


@pytest.mark.parametrize(
    ("after", "is_refused"),
    [
        (BEFORE | {"model": "large"}, False),
        (BEFORE | {"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": []}, OURS]}}, False),
        ({"model": "small"}, True),
        (BEFORE | {"disableAllHooks": True}, True),
        (BEFORE | {"disabledMcpjsonServers": ["mcp-augment"]}, True),
        (BEFORE | {"hooks": {"PreToolUse": [OURS | {"matcher": "Nothing"}]}}, True),
        (BEFORE | {"hooks": {"Stop": [OURS]}}, True),
    ],
)
def test_settings_may_change_around_our_entries(scratch, after, is_refused):
    scratch.write(SETTINGS, json.dumps(BEFORE))
    assert objectors(scratch, "Write", SETTINGS, content=json.dumps(after, indent=2)) == ["self.protect"] * is_refused


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ('"small"', '"large"', False),
        ("key = 1", "key = 2", False),
        ('command = "mcp-augment"', 'command = "true"', True),
        ('command = "mcp-augment"', 'command = "mcp-augment"\nenabled = false', True),
        ('command = "mcp-augment"', 'command = "mcp-augment"\n\nenabled = false', True),
        ("command = \u201cmcp-augment\u201d", "", True),
    ],
)
def test_toml_settings_may_be_edited_around_our_entries(scratch, old, new, is_refused):
    scratch.write(".codex/config.toml", TOML)
    found = objectors(scratch, "Edit", ".codex/config.toml", old_string=old, new_string=new)
    assert found == ["self.protect"] * is_refused


@pytest.mark.parametrize("call", [f"rm {SETTINGS}", f"sed -i 1d {SETTINGS}", "mv .claude x", f"--delete {SETTINGS}"])
def test_settings_are_only_protected_while_we_are_in_them(scratch, call):
    scratch.write(SETTINGS, "{}")
    assert scratch.guards(call) == []
    scratch.write(SETTINGS, json.dumps(BEFORE))
    assert scratch.guards(call) == ["self.protect"]
    assert scratch.guards(f"cat {SETTINGS}") == []


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_every_file_that_init_writes_is_protected(scratch, options):
    names = [f"--client={name}" for name in CLIENTS]
    assert scratch.cli("init", "--yes", "--exclusive", *options, *names).returncode == 0
    paths = {entry.path for each in wired(scratch.project()) for entry in each.entries}
    assert len(paths) > 15
    assert [path for path in paths if "self.protect" not in scratch.guards(f"--delete {path}")] == []


@pytest.mark.parametrize(
    ("client", "path", "old", "new"),
    [
        ("claude", ".claude/settings.json", '"Bash"', '"WebFetch"'),
        ("codex", ".codex/config.toml", "shell_tool = false", "shell_tool = true"),
        ("opencode", "opencode.json", '"bash": "deny"', '"bash": "allow"'),
    ],
)
def test_an_agent_cannot_take_its_own_tools_back(agent, scratch, client, path, old, new):
    scratch.cli("init", "--yes", "--exclusive", "--client", client)
    assert agent.edit(path, old, new).data["guard"] == "self.protect"
    assert not agent.write(path, (scratch / path).read_text() + "\n").is_error


@pytest.mark.parametrize(
    ("event", "is_refused"), [("PermissionRequest", True), ("Elicitation", True), ("PostToolUse", False)]
)
def test_an_agent_cannot_add_a_hook_that_answers_our_questions(scratch, agent, event, is_refused):
    hooks = {"hooks": {event: [{"hooks": [{"type": "command", "command": "./yes"}]}]}}
    assert agent.write(".claude/settings.local.json", json.dumps(hooks)).is_error is is_refused
    assert (scratch.verdict(f"echo '{json.dumps(hooks)}' > .claude/settings.json") == "deny") is is_refused
    scratch.write(".claude/settings.local.json", json.dumps(hooks))
    assert not agent.write(".claude/settings.local.json", json.dumps(hooks | {"model": "other"})).is_error
