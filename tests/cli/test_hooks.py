import json

from tests.agent import Agent
from tests.in_process import run_verb
from tests.scratch import CONFIG, Scratch, prints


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


def test_a_path_that_the_shell_would_cut_is_refused_with_the_quoting_hint(tmp_path):
    scratch = Scratch(tmp_path, "new project")
    scratch.script("ok.sh", "true")
    done = run_verb(scratch, "hooks", "add", "--command", "$CLAUDE_PROJECT_DIR/ok.sh")
    assert (done.returncode, (scratch / CONFIG).exists()) == (1, False)
    assert '"$CLAUDE_PROJECT_DIR"/hook.sh' in done.stderr
    assert "in force" in run_verb(scratch, "hooks", "add", "--command", '"$CLAUDE_PROJECT_DIR"/ok.sh').stdout
    scratch.script("my hooks/ok.sh", "true")
    done = run_verb(scratch, "hooks", "add", "--command", "./my hooks/ok.sh")
    assert "cannot run" in done.stdout
    assert "missing script: my; quote a path" in done.stderr


def test_hooks_test_names_a_matching_hook_that_is_not_trusted(scratch):
    config = "hooks: {PreToolUse: [{matcher: Bash, hooks: [{command: touch ran}]}]}\n"
    for state in ("untrusted", "changed"):
        scratch.configure(config, trust=False)
        assert scratch.policy().trust == state
        said = run_verb(scratch, "hooks", "test", "ls").stdout
        assert f"`touch ran` in {CONFIG} matches, but was not run" in said
        assert "No hook matched" not in said
        reading = run_verb(scratch, "hooks", "test", "--tool", "Read", "--input", '{"file_path": "a"}')
        assert "No hook matched" in reading.stdout
        scratch.configure("preset: strict\n")
    assert not (scratch / "ran").exists()
