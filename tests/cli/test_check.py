import json

import pytest


@pytest.mark.parametrize(
    ("arguments", "code", "verdict"),
    [
        (["ls"], 0, "ALLOW"),
        (["git push -f"], 2, "DENY"),
        (["echo 'open"], 3, "ASK"),
        (["--read", ".env"], 3, "ASK"),
        (["--write", ".env"], 2, "DENY"),
        (["--delete", "README.md"], 0, "ALLOW"),
    ],
)
def test_the_exit_code_is_the_verdict(shared_repo, arguments, code, verdict):
    done = shared_repo.cli("check", *arguments)
    assert (done.returncode, done.stdout.splitlines()[0]) == (code, verdict)


def test_nothing_is_run_and_a_warning_passes(scratch):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    scratch.configure({"rules": [{"warn": "Bash(touch *)"}], "hooks": hooks, "guards": {"shell.heredoc": "observe"}})
    done = scratch.cli("check", "touch made <<< x")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "WARN")
    assert "Only observed: Here-documents" in done.stdout
    assert "hooks and custom guards were not run" in done.stdout
    assert [path.name for path in scratch.root.iterdir()] == [".mcp-augment"]


def test_a_person_sees_the_findings_and_the_steps(shared_repo):
    lines = shared_repo.cli("check", "cd src && timeout 5 rm -rf 'a b' ../src").stdout.splitlines()
    assert lines[2].startswith("This deletes work that is saved nowhere else: src/app.py")
    assert lines[3] == "  Guard: shell.destructive_delete (ask)"
    assert lines[4].startswith("  Step: ")
    assert lines[5].startswith("  Instead: ")
    assert lines[-1] == "  3. rm -rf 'a b' ../src   (in src, via timeout)"


def test_json_has_the_findings_and_the_steps(shared_repo):
    done = shared_repo.cli("check", "--json", "A=1 sudo ls $DIR > out", cwd=shared_repo / "docs")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["guard"]) == (3, "ask", "shell.privilege")
    assert [finding["reason"] for finding in result["findings"]] == [result["reason"]]
    assert [(step["argv"], step["via"]) for step in result["steps"]] == [
        (["sudo", "ls", "$DIR"], None),
        (["ls", "$DIR"], "sudo"),
    ]
    assert result["steps"][0]["cwd"] == str(shared_repo / "docs")


def test_jsonl_answers_every_line_and_passes_no_bad_one(shared_repo):
    bad = ["not json", "[]", "{}", '{"command": null}', '{"command": ["ls"]}', '{"command": "a\\u0000"}', "[" * 100_000]
    lines = ['{"command": "ls"}', *bad, '{"command": "git push -f \\ud800"}']
    done = shared_repo.cli("check", "--jsonl", stdin="\n".join(lines))
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert results[0] == {"verdict": "allow", "guard": None, "reason": ""}
    assert [(result["verdict"], result["guard"]) for result in results[1:-1]] == [("ask", "input")] * len(bad)
    assert results[-1]["verdict"] != "allow"


@pytest.mark.parametrize("arguments", [[], ["ls", "--read", "a"]])
def test_a_usage_error_is_one_line(scratch, arguments):
    done = scratch.cli("check", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_a_broken_config_cannot_vouch_for_a_pass(scratch):
    scratch.configure("guards: [", trust=False)
    assert [scratch.cli("check", command).returncode for command in ("ls", "git push -f")] == [1, 2]
