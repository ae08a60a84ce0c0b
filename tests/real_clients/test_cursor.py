"""Our registrations, run by the hook runner in Cursor's SDK. Its tools are stand-ins, so nothing is carried out."""

import json

import pytest

from tests.hooked import Hooked
from tests.real_clients.test_after_init import FORBIDDEN, hook, init
from tests.scratch import prints


def outcomes(drive, scratch, calls, *options):
    return json.JSONDecoder().raw_decode(drive("cursor", scratch, calls, *options).printed)[0]


@pytest.mark.parametrize("transport", ["stdin", "heredoc"])
@pytest.mark.parametrize("wired", [["cursor"], ["claude"], ["cursor", "claude"]], ids="+".join)
def test_each_call_is_judged_once_and_the_answer_is_honoured(repo, drive, wired, transport):
    corrects = hook(prints({"modifiedInput": {"command": "touch corrected"}}), "Bash", **{"if": "Bash(touch wrong)"})
    rules = [FORBIDDEN, {"ask": "Bash(touch doubtful)"}, {"deny": "mcp__other__jq"}]
    repo.configure({"rules": rules, "hooks": {"PreToolUse": [corrects]}})
    for client in wired:
        init(repo, client)
    calls = [{"shell": f"touch {name}"} for name in ("forbidden", "allowed", "wrong", "doubtful")]
    calls += [{"write": ".env"}, {"read": ".env"}, {"name": "Delete", "input": {"path": str(repo / ".env")}}]
    calls += [{"mcp": "other/jq"}]
    forbidden, allowed, wrong, doubtful, *rest = outcomes(drive, repo, calls, f"--arg={transport}")
    assert "That name is taken." in forbidden["refused"] and "nobody to ask" in doubtful["refused"]
    assert (allowed["ran"]["command"], wrong["ran"]["command"]) == ("touch allowed", "touch corrected")
    assert all("Guard:" in each["refused"] or "rule" in each["refused"].lower() for each in rest)
    assert [record["client"] for record in repo.logged()] == ["cursor"] * len(calls)


def test_the_first_releases_command_for_claude_code_works_or_names_the_remedy(repo, drive):
    command = Hooked(repo, "claude", is_old_form=True).command()
    # That release wrote no `matcher`, so Cursor reads its entry only beside a hook that has one, as here.
    repo.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [hook(command, type="command")]}}))
    harmless, secret = outcomes(drive, repo, [{"shell": "ls"}, {"read": ".env"}])
    assert "ran" in harmless and "holds secrets" in secret["refused"]
    assert "mcp-augment sync" in outcomes(drive, repo, [{"shell": "ls"}], "--arg=heredoc")[0]["refused"]


def test_cursor_runs_a_call_that_a_hook_asks_about(repo, drive):
    """This is why the question goes to our own channel."""
    asks = {"command": """echo '{"permission": "ask"}'"""}
    repo.write(".cursor/hooks.json", json.dumps({"version": 1, "hooks": {"preToolUse": [asks]}}))
    assert "ran" in outcomes(drive, repo, [{"shell": "ls"}])[0]
