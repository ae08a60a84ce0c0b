import json

from tests.agent import Agent
from tests.in_process import run_verb
from tests.scratch import CONFIG, prints


def test_a_bundled_hook_is_installed_listed_in_force_and_removed(scratch):
    scratch.commit({"a.txt": ""})
    assert run_verb(scratch, "hooks", "add", "inject-git-context").returncode == 0
    assert "has this hook already" in run_verb(scratch, "hooks", "add", "inject-git-context.sh").stdout
    assert str(scratch.root) not in (scratch / CONFIG).read_text()
    assert "=== GIT CONTEXT ===\nBranch: main" in Agent(scratch).bash("true").data["additionalContext"]
    assert len(json.loads(run_verb(scratch, "hooks", "list", "--json").stdout)["hooks"]["SessionStart"]) == 1
    assert run_verb(scratch, "hooks", "remove", "inject-git-context").returncode == 0
    assert "There are no hooks" in run_verb(scratch, "hooks", "list").stdout
    assert "did you mean 'auto-format'?" in run_verb(scratch, "hooks", "add", "autoformat").stderr


def test_a_copy_that_the_user_changed_is_not_overwritten(scratch):
    path = scratch.write(".mcp-augment/hooks/auto-format.sh", "mine")
    assert run_verb(scratch, "hooks", "add", "auto-format").returncode == 1
    assert path.read_text() == "mine"


def test_adding_is_for_a_person_and_trusts_no_config_unseen(scratch):
    adding = ("hooks", "add", "--command", "exit 2", "--matcher", "Bash")
    assert "is for the user" in run_verb(scratch, *adding, env={"MCP_AUGMENT_AGENT": "1"}).stderr
    scratch.configure("preset: none\n", trust=False)
    assert run_verb(scratch, *adding).returncode == 1
    assert scratch.policy().trust == "untrusted"
    assert "+preset: none" in run_verb(scratch, *adding, "--yes").stdout
    assert Agent(scratch).bash("true").data["blocked"]


def test_hooks_test_runs_the_hooks_and_not_the_call(scratch):
    scratch.hook(
        "PreToolUse", "! grep -q forbidden || exit 2", prints({"modifiedInput": {"command": "touch rewritten"}})
    )
    done = run_verb(scratch, "hooks", "test", "touch ran")
    assert (done.returncode, done.stdout.split()[0]) == (0, "ALLOW")
    assert 'Rewritten input: {"command": "touch rewritten"}' in done.stdout
    assert [path.name for path in scratch.root.iterdir()] == [".mcp-augment"]
    assert (
        run_verb(scratch, "hooks", "test", "--tool", "Write", "--input", '{"file_path": "forbidden"}').returncode == 2
    )


def test_the_correction_demo(scratch):
    done = scratch.cli("demo", "correction")
    assert done.returncode == 0, done.stderr
    assert "[POST-HOOK FILTERED]\n  [DEMO_SEARCH] query: mcp augment release date" in done.stdout
    assert "INTERNAL_DEBUG" not in done.stdout
