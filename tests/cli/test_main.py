import sys

import pytest

from mcp_augment.cli.terminal import say


def test_the_demo_shows_real_results_and_leaves_nothing_behind(scratch):
    done = scratch.cli("demo", cwd=scratch.home)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("BLOCKED: Protected file") == 2
    assert "wrote src/app.py (14 bytes)" in done.stdout
    assert "BLOCKED: Destructive command" in done.stdout
    assert list(scratch.home.iterdir()) == list(scratch.temp.iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["chek"],
        ["check"],
        ["log", "--nope"],
        ["serve", "--port", "1"],
        ["serve", "--http", "--port", "x"],
        ["log", "--project", "missing"],
    ],
)
def test_a_usage_error_is_one_line_and_exit_1(scratch, arguments):
    done = scratch.cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_project_goes_before_or_after_the_verb(scratch):
    for arguments in (["--project", scratch.root, "log"], ["log", "--project", scratch.root]):
        assert scratch.cli(*arguments, cwd=scratch.home).stdout == f"No calls are logged for {scratch.root}.\n"


@pytest.mark.parametrize(("no_color", "expected"), [("", "\x1b[31mred\x1b[0m\n"), ("1", "red\n")])
def test_a_terminal_gets_colour_unless_no_color_is_set(capsys, monkeypatch, no_color, expected):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    say("red", colour="31")
    assert capsys.readouterr().out == expected
