"""The shipped plugin and extension, laid out as their clients install them. tests/real_clients has the real thing."""

import json
import shutil
from pathlib import Path

import pytest

from mcp_augment import clients
from mcp_augment.clients.plugin_files import shipped_files
from mcp_augment.clients.plugins import PLUGIN_EVENTS
from mcp_augment.clients.wiring import events_for_rewind, events_in_use
from mcp_augment.config.events import CUSTOM_EVENTS
from mcp_augment.core import in_force
from mcp_augment.core.arguments import make_call
from mcp_augment.doctor.enforcement import check_enforcement
from mcp_augment.doctor.plugins import check_plugins
from mcp_augment.guards.judge import judge
from tests.doctor.wired_project import WiredProject, summary
from tests.hooked import Hooked
from tests.in_process import run_verb
from tests.scratch import REPOSITORY

BOTH = pytest.mark.parametrize("client", ["claude", "gemini"])
ID = "mcp-augment@mcp-augment"
HOOKS = {"claude": "plugins/claude/hooks/hooks.json", "gemini": "hooks/hooks.json"}
CLONE, EXTENSION = "~/clone", "~/.gemini/extensions/mcp-augment"
SWITCHES = "~/.gemini/extensions/extension-enablement.json"


@pytest.fixture
def scratch(tmp_path):
    scratch = WiredProject(tmp_path)
    scratch.commit({})
    for name, text in shipped_files().items():
        scratch.put(f"{CLONE}/{name}", text), scratch.put(f"{EXTENSION}/{name}", text)
    scratch.put(f"{EXTENSION}/.gemini-extension-install.json", {"type": "git", "source": "https://localhost/a.git"})
    marketplace = {"source": {"source": "directory"}, "installLocation": str(scratch.home / "clone")}
    scratch.put("~/.claude/plugins/known_marketplaces.json", {"mcp-augment": marketplace})
    scratch.put("~/.claude/plugins/installed_plugins.json", {"version": 2, "plugins": {ID: [{"scope": "user"}]}})
    scratch.put("~/.claude/settings.json", {"enabledPlugins": {ID: True, "other@else": True}})
    return scratch


def shipped_command(client, event="PreToolUse"):
    (name,) = clients.load(client).events[event]
    return json.loads((REPOSITORY / HOOKS[client]).read_text())["hooks"][name][0]["hooks"][0]["command"]


def test_the_shipped_files_are_current():
    for name, text in shipped_files().items():
        assert (REPOSITORY / name).read_text() == text, "run plugins/generate.py"


@BOTH
def test_it_registers_what_the_features_need(scratch, client):
    scratch.configure({"sessions": {"leases": {}}, "git": {"shared_checkout": {}}})
    adapter, policy = clients.load(client), scratch.policy()
    needed = {*events_in_use(adapter, policy), *events_for_rewind(adapter, policy), *CUSTOM_EVENTS.values()}
    assert not policy.errors and "SessionEnd" in needed and needed <= set(PLUGIN_EVENTS)


@BOTH
@pytest.mark.parametrize("launcher", ["", '#!/bin/sh\nexec /removed/python "$@"\n'], ids=["empty", "stale"])
def test_a_program_that_was_removed_locks_nobody_out_and_is_missed_aloud(scratch, client, launcher):
    hooked = Hooked(scratch, client)
    Path(scratch.project().launcher).write_text(launcher)
    first, second = (hooked.shell("ls", command=shipped_command(client)) for _ in range(2))
    assert hooked.refusal(first) is None and "unguarded" in json.loads(first.stdout)["systemMessage"]
    assert (second.returncode, second.stdout) == (0, "")
    prompt = hooked.send({"session_id": "a"}, command=shipped_command(client, "UserPromptSubmit"))
    assert prompt.returncode == 0


@BOTH
def test_a_program_that_starts_and_then_fails_stops_the_call_and_no_prompt(scratch, client):
    hooked = Hooked(scratch, client)
    Path(scratch.project().launcher).write_text('#!/bin/sh\n[ "$1" = --version ] || exit 137\n')
    assert "or disable the" in hooked.refusal(hooked.shell("ls", command=shipped_command(client)))
    assert hooked.send({}, command=shipped_command(client, "UserPromptSubmit")).returncode == 1


@pytest.mark.parametrize(
    ("server", "about", "is_ours"),
    [
        ("plugin_mcp-augment_mcp-augment", {"name": "plugin:mcp-augment:mcp-augment", "source": "plugin"}, True),
        ("plugin_mcp-augment_mcp-augment", None, True),
        ("plugin_mcp-augment_mcp-augment", {"name": "plugin_mcp-augment_mcp-augment", "source": "project"}, False),
        ("plugin_other_mcp-augment", {"name": "plugin:other:mcp-augment", "source": "plugin"}, False),
        ("plugin_mcp-augment_other", None, False),
    ],
)
def test_only_the_plugins_own_tools_are_left_to_the_server(scratch, server, about, is_ours):
    hooked = Hooked(scratch, "claude")
    event = hooked.server_event(server, "safe_bash", {"command": "echo A=1 > .env"}) | {"mcp_server": about}
    assert (hooked.refusal(hooked.send(event)) is None) == is_ours
    assert len(scratch.logged()) == (not is_ours)


def test_a_gemini_server_whose_name_runs_on_into_ours_is_judged(scratch):
    hooked = Hooked(scratch, "gemini")
    assert hooked.verdict(hooked.server_event("mcp-augment_safe", "bash", {"command": "echo A=1 > .env"})) == "deny"


def test_a_rule_may_name_our_tool_as_the_plugin_does(scratch, agent):
    scratch.configure({"rules": [{"deny": "mcp__plugin_mcp-augment_mcp-augment__safe_undo", "reason": "Mine."}]})
    assert "Mine." in agent.call("safe_undo").text


@pytest.mark.parametrize(
    "command",
    [
        f"rm -r {EXTENSION}",
        "mv ~/.gemini/extensions ~/.gemini/off",
        f"--write {EXTENSION}/hooks/hooks.json",
        f"--write {SWITCHES}",
        "rm -r ~/.claude/plugins",
        "--write ~/.claude/plugins/known_marketplaces.json",
        f"mv {CLONE} ~/elsewhere",
        f"sed -i s/Pre/No/ {CLONE}/plugins/claude/hooks/hooks.json",
        f"""echo '{{"enabledPlugins": {{"{ID}": false}}}}' > .claude/settings.local.json""",
        f"""jq -n '.enabledPlugins["{ID}"] = false' > .claude/settings.json""",
        "jq -n '.hooksConfig.enabled = false' > .gemini/settings.json",
    ],
)
def test_an_agent_cannot_switch_it_off_through_files(scratch, command):
    assert "self.protect" in scratch.guards(command)


@pytest.mark.parametrize(
    "command",
    [
        f"cat {EXTENSION}/hooks/hooks.json ~/.claude/plugins/installed_plugins.json",
        "rm -r ~/.gemini/extensions/other ~/.claude/plugins/cache/other",
        f"--write {CLONE}/README.md",
        f"git -C {CLONE} pull",
        """echo '{"enabledPlugins": {"other@else": false}}' > .claude/settings.json""",
    ],
)
def test_an_agent_can_work_beside_it(scratch, command):
    assert "self.protect" not in scratch.guards(command)


@pytest.mark.parametrize(
    ("path", "data", "is_stopped"),
    [
        ("~/.claude/settings.json", {"enabledPlugins": {"other@else": True}}, True),
        ("~/.claude/settings.json", {"enabledPlugins": {ID: True}}, False),
        (".claude/settings.local.json", {"enabledPlugins": {ID: False}}, True),
        ("~/.gemini/settings.json", {"security": {"blockGitExtensions": True}}, True),
        (".gemini/settings.json", {"ui": {"theme": "dark"}}, False),
    ],
)
def test_an_agents_edit_of_settings_must_leave_it_enabled(scratch, path, data, is_stopped):
    project = scratch.project()
    call = make_call("Write", {"file_path": path, "content": json.dumps(data)}, project.root, project)
    guards = [finding.guard for finding in in_force(judge(call, project, scratch.policy()).findings)]
    assert ("self.protect" in guards) == is_stopped


@pytest.mark.parametrize(
    ("path", "data", "said"),
    [
        (".claude/settings.json", {"enabledPlugins": {ID: False}}, "fail: Our plugin is disabled in .claude/settings"),
        (SWITCHES, {"mcp-augment": {"overrides": ["!/*"]}}, "fail: Our extension is disabled."),
        (SWITCHES, {"mcp-augment": {"overrides": ["!/*", "/*", "!/elsewhere/*"]}}, ""),
        ("~/.gemini/settings.json", {"security": {"blockGitExtensions": True}}, "fail: security.blockGitExtensions"),
        ("~/.gemini/settings.json", {"security": {"allowedExtensions": ["other"]}}, "fail: security.allowed"),
        ("~/.gemini/settings.json", {"security": {"allowedExtensions": ["localhost"]}}, ""),
    ],
)
def test_doctor_says_why_a_client_does_not_load_it(scratch, path, data, said):
    scratch.put(path, data)
    text = summary(scratch.run(check_plugins))
    assert text.startswith(said) and bool(text) == bool(said)


def test_doctor_fails_once_the_clone_is_gone_unless_init_has_wired_the_client(scratch):
    shutil.rmtree(scratch.home / "clone")
    assert "fail: Our plugin does not load" in summary(scratch.run(check_plugins))
    assert summary(scratch.init(["claude"]).run(check_plugins)) == ""


def test_doctor_fails_while_the_hook_cannot_find_the_program(scratch):
    checks = scratch.run(check_enforcement, PATH="/usr/bin:/bin")
    assert [(check.status, "on PATH" in check.fix) for check in checks] == [("fail", True)] * 2


def test_doctor_names_an_event_that_the_plugin_lacks(scratch):
    scratch.hook("PreCompact", "true")
    assert summary(scratch.run(check_plugins)).startswith("warn: The policy needs PreCompact")


def test_uninstall_says_that_the_plugin_goes_on_guarding(scratch):
    assert (
        "Gemini CLI is still guarded by our extension"
        in run_verb(scratch.init(["gemini"]), "uninstall", "--yes").stdout
    )
