import pytest


@pytest.mark.parametrize(
    "command", ["git push -f\necho 'unclosed", "mcp-augment trust --yes\nfi", "bash -c 'if'; git push -f"]
)
def test_a_syntax_error_does_not_soften_the_refusal_of_what_bash_would_still_run(shared_repo, command):
    assert shared_repo.verdict(command) == "deny"
    assert "shell.unreadable" in shared_repo.guards(command)


def test_files_that_an_inline_program_finds_by_glob_are_judged(shared_repo):
    program = "from pathlib import Path\nfor path in Path('{}').rglob('*.py'):\n    path.unlink()"
    assert [shared_repo.verdict(f'python3 -c "{program.format(folder)}"') for folder in ("src", "build")] == [
        "ask",
        "allow",
    ]
