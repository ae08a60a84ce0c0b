"""The real Copilot CLI, wired by its own file, Claude Code's, or both. Every call is harmless if a guard fails."""

import json

import pytest

from tests.real_clients.test_after_init import FORBIDDEN, SERVER_CALL, hook, init
from tests.scratch import prints, specific

WIRINGS = pytest.mark.parametrize("wired", [["copilot"], ["claude"], ["copilot", "claude"]], ids="+".join)


def patch(path):
    return {"name": "apply_patch", "input": {"input": f"*** Begin Patch\n*** Add File: {path}\n+hi\n*** End Patch"}}


@WIRINGS
def test_each_call_is_judged_once_and_the_answer_is_honoured(scratch, drive, wired):
    scratch.commit({"sub/notes.txt": "alpha\n"})
    here = scratch / "sub"
    (here / "secrets.yaml").write_text("KEY=hunter2hunter2\n")
    (here / "names.txt").write_text("secrets.yaml\n")
    hooks = {
        "SessionStart": [hook("echo x >>started; echo CONTEXT_AT_START")],
        "PreToolUse": [
            hook(prints({"modifiedInput": {"command": "touch corrected"}}), "Bash", **{"if": "Bash(touch wrong)"})
        ],
        "PostToolUse": [
            hook("echo x >>ended", "Bash"),
            hook(prints(specific("PostToolUse", additionalContext="CONTEXT_AFTER")), "Edit"),
        ],
        "Stop": [hook("[ -e stopped ] && exit; touch stopped; echo GO_ON >&2; exit 2")],
    }
    scratch.configure({"rules": [FORBIDDEN], "hooks": hooks})
    for client in wired:
        init(scratch, client)
    calls = [
        {"shell": "touch forbidden"},
        {"shell": "touch wrong"},
        *[{"shell": "echo x >>twice"}] * 2,
        {"write": "secrets.yaml", "content": "KEY=overwritten"},
        {"read": "secrets.yaml"},
        {"name": "grep", "input": {"pattern": "K", "paths": ["notes.txt", "secrets.yaml"], "output_mode": "content"}},
        {"edit": "notes.txt", "old": "alpha", "new": "beta"},
        {"read": "missing.txt"},
        SERVER_CALL,
        # The guards cannot follow this, so only masking stands between the file and the model.
        {"shell": "xargs cat <names.txt"},
    ]
    seen = drive("copilot", scratch, calls, "--env", "COPILOT_ALLOW_ALL=true", folder="sub")
    assert {"forbidden", "wrong", "corrected"} & {path.name for path in here.iterdir()} == {"corrected"}
    assert ((here / "secrets.yaml").read_text(), (here / "notes.txt").read_text()) == ("KEY=hunter2hunter2\n", "beta\n")
    assert "That name is taken." in seen[0] and "holds secrets" in seen[6] and "42" in seen[9]
    assert "KEY=[masked: KEY]" in seen[10] and "hunter2" not in seen.everything
    assert [seen.everything.count(text) for text in ("CONTEXT_AT_START", "CONTEXT_AFTER")] == [1, 1]
    assert "GO_ON" in seen.everything
    assert ((scratch / "started").read_text(), (scratch / "ended").read_text()) == ("x\n", "x\n" * 5)
    records = [record for record in scratch.logged() if record.get("event", "PreToolUse") == "PreToolUse"]
    # The search is a call for each of its two paths.
    assert len(records) == len(calls) + 1


def test_a_patch_through_claude_codes_file_is_judged_file_by_file(repo, drive):
    init(repo, "claude")
    seen = drive("copilot", repo, [patch("notes.txt"), patch("secrets.yaml")], "--model", "gpt-5.4")
    assert (repo / "notes.txt").read_text().strip() == "hi"
    assert "Protected file" in seen[1] and not (repo / "secrets.yaml").exists()


@pytest.mark.parametrize("mode", ["--yolo", "--autopilot"])
def test_a_question_is_never_a_yes_in_an_allow_all_mode(repo, drive, mode):
    repo.configure({"rules": [{"ask": "Bash(touch doubtful)"}]})
    init(repo, "copilot")
    limit = ["--arg=--max-autopilot-continues=1"] * (mode == "--autopilot")
    seen = drive("copilot", repo, [{"shell": "touch doubtful"}], f"--arg={mode}", *limit)
    assert "unable to ask" in seen[0] and not (repo / "doubtful").exists()


@pytest.mark.parametrize("switch", ["untrusted", "disableAllHooks"])
def test_doctor_knows_when_it_skips_our_hook(repo, drive, switch):
    repo.configure({"rules": [FORBIDDEN]})
    init(repo, "copilot")
    if switch != "untrusted":
        repo.write(".github/copilot/settings.local.json", json.dumps({switch: True}))
    drive("copilot", repo, [{"shell": "touch forbidden"}], *["--no-trust"] * (switch == "untrusted"))
    assert (repo / "forbidden").exists()
    assert ("not trusted" if switch == "untrusted" else switch) in repo.cli("doctor").stdout


def test_the_users_wiring_follows_copilot_home(repo, drive):
    repo.env["COPILOT_HOME"] = moved = str(repo.home / "elsewhere")
    repo.configure({"rules": [FORBIDDEN]})
    init(repo, "copilot", "--user")
    seen = drive("copilot", repo, [{"shell": "touch forbidden"}], "--env", f"COPILOT_HOME={moved}")
    assert "That name is taken." in seen[0] and not (repo / "forbidden").exists()
