import re
import shlex
import sys
from xml.etree import ElementTree

import pytest

from mcp_augment.cli import VERBS, make_parser
from mcp_augment.cli.terminal import say
from tests.scratch import REPOSITORY


def test_the_first_demo_wrecks_and_rewinds_as_the_readmes_recording_shows(scratch):
    done = scratch.cli("demo", cwd=scratch.home)
    assert done.returncode == 0, done.stderr
    recorded = ElementTree.parse(REPOSITORY / "docs/images/rewind.svg").iter("{http://www.w3.org/2000/svg}text")
    shown, printed = "\n".join("".join(line.itertext()) for line in recorded), done.stdout.rstrip()
    assert re.sub("[0-9a-f]{8}", "ID", shown) == re.sub("[0-9a-f]{8}", "ID", printed), "run docs/make/recording.py"
    assert "removed plan.md" in printed and "restore plan.md" in printed
    assert list(scratch.home.iterdir()) == list(scratch.temp.iterdir()) == []


@pytest.mark.parametrize("verb", VERBS)
def test_each_verbs_help_has_examples_that_it_accepts(verb, capsys):
    parser = make_parser([verb])
    with pytest.raises(SystemExit):
        parser.parse_args([verb, "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        assert parser.parse_args(shlex.split(example.partition(" -- ")[0], comments=True)[1:]).verb == verb


def test_the_guards_demo_shows_real_results_and_leaves_nothing_behind(scratch):
    done = scratch.cli("demo", "guards", cwd=scratch.home)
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
