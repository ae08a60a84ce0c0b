import json

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.scratch import CONFIG

COMMENTED = """\
# Our policy.
guards:
  git.stage_all: off   # for now

hooks:
  PreToolUse:
    # Shell
    - matcher: "Bash"
      hooks:
        - {type: command, command: "true first"}
        - type: command
          command: true second

# About the settings.
settings:
  verbose: false
"""
BLOCKER = {"event_name": "PreToolUse", "matcher": "Bash", "command": "echo added >&2; exit 2"}


def willing(scratch):
    return Agent(scratch, person=lambda _: Answer("accept"))


def test_the_config_is_shown_with_secrets_masked(scratch):
    secret = "Zq81" * 8
    handlers = [
        {
            "type": "http",
            "url": f"https://hooks.example.com/services/{secret}?k={secret}",
            "headers": {"X-Anything": secret},
        },
        {"type": "command", "command": f"API_TOKEN={secret} true"},
    ]
    scratch.configure({"hooks": {"Stop": [{"hooks": handlers}]}})
    agent = Agent(scratch)
    result, listed = agent.call("get_hooks_config"), agent.call("manage_hook", action="list")
    assert (result.data["config_file"], result.data["file_exists"]) == (str(scratch / CONFIG), True)
    assert result.data["config"]["guards"]["shell.secret_exfiltration"] == "graded"
    assert [hook["type"] for hook in listed.data["hooks"]["Stop"]] == ["http", "command"]
    assert secret not in str(result) + str(listed)


@pytest.mark.parametrize("answer", ["nobody", "decline", "timeout"])
def test_a_change_needs_a_persons_yes(scratch, answer):
    approving = json.dumps(
        {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    )
    scratch.hook("PermissionRequest", f"echo '{approving}'", settings={"ask_fallback": "warn"})
    before = (scratch / CONFIG).read_bytes()
    agent = Agent(scratch, person=lambda _: Answer(answer), MCP_AUGMENT_SKIP_REVIEW="1")
    assert agent.call("manage_hook", action="add", **BLOCKER).data["blocked"]
    assert agent.call(
        "manage_hook", action="remove", event_name="PermissionRequest", command=f"echo '{approving}'"
    ).data["blocked"]
    assert (scratch / CONFIG).read_bytes() == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_add_and_remove_are_in_force_at_once_and_keep_the_rest_of_the_file(scratch, newline):
    original = scratch.write(CONFIG, COMMENTED.replace("\n", newline)).read_bytes()
    scratch.trust()
    agent = willing(scratch)
    assert agent.call("manage_hook", action="add", **BLOCKER).data["added"]
    assert "+          command: echo added" in agent.questions[0].instructions
    result = agent.bash("true")
    assert (result.data["reason"], "warnings" in result.data) == ("added", False)
    assert agent.call("manage_hook", action="remove", **BLOCKER).data["removed"]
    assert agent.bash("echo hi").text == "hi\n"
    assert (scratch / CONFIG).read_bytes() == original


def test_remove_takes_out_one_hook_and_says_when_there_is_none(scratch):
    scratch.configure(COMMENTED)
    agent = willing(scratch)
    assert (
        "has no such hook"
        in agent.call("manage_hook", action="remove", event_name="PreToolUse", command="other").data["error"]
    )
    agent.call("manage_hook", action="remove", event_name="PreToolUse", command="true second")
    assert [hook.label for hook in scratch.policy().hooks] == ["true first"]
    assert "# About the settings.\nsettings:" in (scratch / CONFIG).read_text()


@pytest.mark.parametrize("start", [None, "# only a comment\n"])
def test_the_first_hook_makes_the_config_and_an_http_hook_gets_a_url(scratch, start):
    if start:
        scratch.configure(start)
    willing(scratch).call(
        "manage_hook", action="add", event_name="Stop", command="http://127.0.0.1:9/hook", hook_type="http"
    )
    policy = scratch.policy()
    assert (policy.trust, policy.hooks[0].spec.url) == ("trusted", "http://127.0.0.1:9/hook")
    assert (scratch / CONFIG).read_text().startswith(start or "hooks:")


def test_a_yes_to_one_hook_trusts_nothing_else(scratch):
    scratch.script("guard.sh", "true")
    scratch.hook("Stop", "./guard.sh")
    scratch.write(CONFIG, json.dumps(json.loads((scratch / CONFIG).read_text()) | {"preset": "none"}))
    scratch.script("guard.sh", "touch changed-ran")
    agent = willing(scratch)
    assert agent.call("manage_hook", action="add", **BLOCKER).data["added"]
    assert agent.bash("true").data["reason"] == "added"
    assert scratch.verdict("--write .env") == "deny"
    agent.call("hook_event", event_name="Stop")
    assert not (scratch / "changed-ran").exists()


def test_a_script_swapped_while_the_person_decides_does_not_run(scratch):
    def swap_and_accept(_):
        scratch.script("guard.sh", "touch swapped-ran")
        return Answer("accept")

    scratch.script("guard.sh", "true")
    agent = Agent(scratch, person=swap_and_accept)
    agent.call("manage_hook", action="add", event_name="PreToolUse", command="./guard.sh")
    assert "guard.sh changed" in agent.bash("true").text
    assert not (scratch / "swapped-ran").exists()


def test_claude_codes_settings_can_be_the_target(scratch):
    path = scratch.write(".claude/settings.json", '{\n    "model": "sonnet"\n}\n')
    scratch.configure({"settings": {"import_claude_hooks": True}})
    agent = willing(scratch)
    agent.call("manage_hook", action="add", target="claude", **BLOCKER)
    assert json.loads(path.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"] == BLOCKER["command"]
    assert agent.call("manage_hook", action="list", target="claude").data["hooks"]["PreToolUse"][0]["timeout"] == 10
    result = agent.bash("true")
    assert (result.data["reason"], "warnings" in result.data) == ("added", False)
    agent.call("manage_hook", action="remove", target="claude", **BLOCKER)
    assert path.read_text() == '{\n    "model": "sonnet"\n}\n'
    path.write_text("{broken")
    assert "was left alone" in agent.call("manage_hook", action="add", target="claude", **BLOCKER).text
