"""SessionStart, the original's config, and hooks imported from Claude Code."""

import json

import pytest

from tests.agent import Agent
from tests.scratch import prints, specific
from tests.wire import ERAS, Wire

IMPORT = {"settings": {"import_claude_hooks": True}}


def claude_settings(*commands, event="PreToolUse", matcher="Bash", **more):
    return json.dumps(
        {
            "hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": c} for c in commands]}]},
            **more,
        }
    )


@pytest.mark.parametrize("protocol", ERAS)
def test_session_start_fires_once_and_its_context_comes_with_the_first_result(scratch, protocol):
    exports = """echo 'export GREETING="hi there" PATH="/extra:$PATH"' >> "$CLAUDE_ENV_FILE" """
    scratch.hook(
        "SessionStart",
        "echo >> count; echo plain context",
        prints(specific("SessionStart", additionalContext="more")),
        exports,
        matcher="startup",
    )
    with Wire(scratch, protocol) as wire:
        first, second = (wire.call("safe_bash", command='echo "$GREETING ${PATH%%:*}"') for _ in range(2))
    assert first.data["additionalContext"] == "plain context\n\nmore"
    assert "plain context" in first.text
    assert second.text == "hi there /extra\n"
    assert (scratch / "count").read_text() == "\n"
    assert list(scratch.temp.iterdir()) == []


def test_the_originals_config_loads_unchanged_and_its_settings_take_effect(scratch):
    scratch.script(".kilo/hooks/guard.sh", "grep -q forbidden && exit 2; exit 0")
    scratch.write(
        ".kilo/hooks/config.yaml",
        """
hooks:
  PreToolUse:
    - matcher: "Edit|Write|MultiEdit|delete_file"
      hooks:
        - type: command
          command: ".kilo/hooks/guard.sh"
          timeout: 10
  SessionStart:
    - hooks:
        - {type: command, command: "echo from the start", async: true}
mode_enforcement:
  default: auto
settings:
  log_file: ".claude/logs/hooks.log"
  state_file: ".claude/logs/state.json"
  default_timeout: 30
  verbose: true
  fail_fast: true
""",
    )
    scratch.trust()
    agent = Agent(scratch)
    result = agent.call("safe_write", file_path="a.txt", content="fine")
    assert result.data["additionalContext"] == "from the start"
    assert "Hooks that ran: PreToolUse `.kilo/hooks/guard.sh` (ok" in result.data["systemMessage"]
    assert agent.call("pre_validate", action="edit", path="forbidden.txt").data["status"] == "blocked"
    assert json.loads((scratch / ".claude/logs/state.json").read_text())["status"] == "blocked"
    assert "PreToolUse .kilo/hooks/guard.sh: deny" in (scratch / ".claude/logs/hooks.log").read_text()


def test_claude_codes_hooks_run_only_when_imported_and_trusted(scratch):
    scratch.write(".claude/settings.json", claude_settings('echo "$WHO" >> seen', env={"WHO": "project"}))
    scratch.write(".claude/settings.local.json", claude_settings("echo local >> seen", 'echo "$WHO" >> seen'))
    scratch.write(scratch.home / ".claude/settings.json", claude_settings("echo user >> seen"))
    scratch.configure({})
    Agent(scratch).bash("true")
    scratch.configure(IMPORT, trust=False)
    Agent(scratch).bash("true")
    assert not (scratch / "seen").exists()
    scratch.trust()
    Agent(scratch).bash("true")
    assert sorted((scratch / "seen").read_text().split()) == ["local", "project", "user"]


def test_an_import_in_the_users_config_still_needs_the_project_trusted(scratch):
    scratch.configure_user(IMPORT)
    scratch.write(".claude/settings.json", claude_settings("exit 2"))
    assert ".claude/settings.json is not trusted" in Agent(scratch).bash("true").text
    scratch.trust()
    assert Agent(scratch).bash("true").data["blocked"]


def test_only_a_change_of_hooks_in_claude_codes_settings_needs_trust_again(scratch):
    scratch.write(".claude/settings.json", claude_settings("exit 2"))
    scratch.configure(IMPORT)
    scratch.write(".claude/settings.json", claude_settings("exit 2", permissions={"allow": ["Bash(ls)"]}))
    assert "warnings" not in Agent(scratch).bash("true").data
    scratch.write(".claude/settings.json", claude_settings("exit 2", disableAllHooks=True))
    result = Agent(scratch).bash("true")
    assert result.data["blocked"]
    assert ".claude/settings.json was changed" in result.data["warnings"][0]
    scratch.trust()
    assert not Agent(scratch).bash("true").data["blocked"]


def test_one_bad_entry_leaves_the_working_guard_in_force_and_is_named(scratch):
    good = {"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2", "unknown": 1}]}
    scratch.write(
        ".claude/settings.json",
        json.dumps({"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": []}, good], "preToolUse": []}}),
    )
    scratch.configure(IMPORT)
    result = Agent(scratch).bash("true")
    assert result.data["blocked"]
    assert ".claude/settings.json: hooks.PreToolUse[0].matcher: expected text" in result.data["warnings"][0]
    assert "did you mean 'PreToolUse'?" in result.data["warnings"][1]


def test_imported_hooks_start_together_on_the_same_input_and_the_last_rewrite_wins(scratch):
    def meeting(own, other):
        rewrite = prints(specific("PreToolUse", updatedInput={"command": f"echo {own}"}))
        return f"cat >> {own}; until [ -s {other} ]; do sleep 0.02; done; {rewrite}"

    scratch.write(".claude/settings.json", claude_settings(meeting("first", "second"), meeting("second", "first")))
    scratch.configure(IMPORT)
    assert Agent(scratch).bash("echo original").text == "second\n"
    seen = {
        name: [json.loads(line)["tool_input"]["command"] for line in (scratch / name).read_text().splitlines()]
        for name in ("first", "second")
    }
    assert seen == {"first": ["echo original", "echo second"], "second": ["echo original"]}


def test_under_claude_code_only_the_hooks_that_it_does_not_run_itself_are_run(scratch):
    def group(matcher, name):
        return {"matcher": matcher, "hooks": [{"type": "command", "command": f"echo {name} >> seen"}]}

    hooks = {
        "PreToolUse": [group("Bash", "bash"), group("*", "all"), group(".*", "regex")],
        "SessionStart": [group("", "start")],
    }
    scratch.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    scratch.configure(IMPORT)
    Agent(scratch, client="claude-code").bash("true")
    assert (scratch / "seen").read_text() == "bash\n"


def test_under_claude_code_a_guard_that_sees_only_mcp_names_is_pointed_out_once(scratch):
    scratch.write(".claude/settings.json", claude_settings("true", matcher=""))
    scratch.configure(IMPORT)
    agent = Agent(scratch, client="claude-code")
    assert "under their MCP names" in agent.bash("true").data["warnings"][0]
    assert "warnings" not in agent.bash("true").data


def test_an_imported_hook_for_every_tool_sees_a_delete_as_rm(scratch):
    path = scratch.write("a.txt")
    scratch.write(".claude/settings.json", claude_settings("""! grep -q '"command":"rm ' || exit 2""", matcher=""))
    scratch.configure(IMPORT)
    assert Agent(scratch).call("safe_delete", file_path="a.txt").data["blocked"]
    assert path.exists()


def test_one_imported_redaction_does_not_undo_another(scratch):
    def redacting(word):
        reply = "{'hookEventName': 'PostToolUse', 'updatedToolOutput': {'stdout': text}}"
        code = f"text = json.load(sys.stdin)['tool_response']['stdout'].replace('{word}', 'X')"
        return f"""python3 -c "import json, sys; {code}; print(json.dumps({{'hookSpecificOutput': {reply}}}))" """

    scratch.write(".claude/settings.json", claude_settings(redacting("one"), redacting("two"), event="PostToolUse"))
    scratch.configure(IMPORT)
    assert Agent(scratch).bash("echo one two").text == "X X"
