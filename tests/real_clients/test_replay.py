"""`replay` reads what the real clients write, in a project that was never set up. Every call here is harmless."""

import json

from tests.replay.transcripts import verdicts

RULES = {"rules": [{"deny": "Bash(touch forbidden)"}]}


def replay(scratch, env=None):
    """With a rule proposed. Every line of the client's must be understood."""
    proposal = scratch.write("proposal.yaml", json.dumps(RULES))
    assert scratch.cli("replay", "--json", env=env).stderr == ""
    return verdicts(scratch, "--config", proposal, env=env)


def test_claude_code_with_a_subagent(scratch, drive):
    scratch.commit({"notes.txt": "alpha\n"})
    moved = str(scratch.home / "moved")
    subagent = {"name": "Agent", "input": {"description": "d", "prompt": "p", "subagent_type": "general-purpose"}}
    drive("claude", scratch, [{"shell": "touch forbidden"}, subagent], "--env", f"CLAUDE_CONFIG_DIR={moved}")
    # The scripted model gives each subagent the same steps, as deep as Claude Code lets them nest.
    subagents = list(scratch.home.glob("moved/projects/*/*/subagents/*.jsonl"))
    found = replay(scratch, {"CLAUDE_CONFIG_DIR": moved})
    assert subagents and found == [("touch forbidden", "deny"), ("Agent", "allow")] * (1 + len(subagents))


def test_codex_with_and_without_code_mode(scratch, drive):
    scratch.commit({"notes.txt": "alpha\n"})
    drive("codex", scratch, [{"shell": "touch forbidden"}, {"write": ".env", "content": "A=1"}])
    script = r"""
        await tools.exec_command({cmd: "echo \"written out\""});
        for (const name of ["fine", "forbidden"]) await tools.exec_command({cmd: `touch ${name}`});
        await tools.apply_patch(["*** Begin Patch", "*** Update File: notes.txt", "@@", "-alpha", "+beta", "*** End Patch"].join("\n"));
    """  # noqa: E501
    drive("codex", scratch, [{"name": "exec", "input": script}], "--model", "gpt-5.6-sol")
    assert sorted(replay(scratch)) == [
        (".env", "deny"),
        (str(scratch / "notes.txt"), "allow"),
        ('echo "written out"', "allow"),
        ("touch fine", "allow"),
        ("touch forbidden", "deny"),
        ("touch forbidden", "deny"),
    ]


def test_gemini_with_a_subagent(scratch, drive):
    scratch.commit({"notes.txt": "alpha\n"})
    subagent = {"name": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "p"}}
    drive("gemini", scratch, [{"shell": "touch forbidden"}, {"read": "notes.txt"}, subagent])
    assert replay(scratch) == [("touch forbidden", "deny"), ("notes.txt", "allow"), ("invoke_agent", "allow")] * 2
