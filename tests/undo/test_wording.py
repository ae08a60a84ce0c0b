"""What an agent and a person are told."""

import os
import subprocess

import pytest

from tests.agent import Agent
from tests.scratch import PROGRAM
from tests.undo.trees import run, steps, undo

GIT = "git -c user.name=T -c user.email=t@example.com"


def test_cleaning_caches_is_noted_only_in_the_step(repo):
    repo.write(".git/info/exclude", ".pytest_cache\n__pycache__\n")
    for name in (".pytest_cache/v", "src/__pycache__/a.pyc", "dist/a.whl"):
        repo.write(name)
    assert run(Agent(repo), repo, "rm -r .pytest_cache src/__pycache__ dist; touch made").text == "(no output)"
    assert "dist (dependencies, a cache or build output)" in repo.cli("undo").stdout


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (f"git mv a c; {GIT} commit -qm x", "(no output)"),
        ("mv a c", "(no output)"),
        ("git rm -q a", "brings it back.]"),
        ("rm a b", "brings them back.]"),
        ("git add loose; git reset -q --hard", "brings it back.]"),
        (f"git rm -q a; {GIT} commit -qm x", "brings it back.]"),
        (": > loose", "brings it back.]"),
    ],
)
def test_an_undo_is_offered_where_something_was_lost(scratch, agent, script, said):
    scratch.commit({"a": "1"}), scratch.commit({"b": "2"}), scratch.write("loose", "3")
    assert run(agent, scratch, script).text.endswith(said)


def test_the_agent_hears_of_the_persons_files_and_not_of_its_own(scratch, agent):
    scratch.write("theirs", "1"), scratch.write("notes", "2"), scratch.write("moved", "3")
    agent.write("own", "4"), agent.write("shared", "5"), run(agent, scratch, "mv moved here")
    scratch.write("shared", "edited by hand")
    response = run(agent, scratch, "rm own theirs shared here; : > notes")
    assert "deleted 3 files: here, shared, theirs; and emptied 1 file: notes." in response.text
    assert response.data["deleted_count"] == 4 and response.data["emptied_files"] == ["notes"]


def test_what_is_not_covered_is_said_once_a_session(scratch, agent):
    scratch.configure({"undo": {"max_file_mb": 0.01}})
    scratch.write("big", b"x" * 20_000)
    first, second = (run(agent, scratch, "echo more >> big") for _ in range(2))
    assert "big (larger" in first.text and second.text == "(no output)" and "big" in second.data["not_undoable"]


def test_another_clients_step_needs_its_id(scratch, agent):
    agent.write("mine", "1"), Agent(scratch, client="cursor").write("theirs", "2")
    last = steps(agent)[0]["id"]
    lines = agent.call("safe_undo", list=True).text.split("\n")
    assert len(lines) == 2 and lines[0].startswith(last) and lines[0].endswith("cursor  Write  theirs  [1 created]")
    refused = agent.call("safe_undo")
    assert refused.is_error and last in refused.text and "cursor" in refused.text
    assert sorted(os.listdir(scratch.root)) == ["mine", "theirs"]
    assert "made by cursor" in undo(agent, id=last).text
    assert os.listdir(scratch.root) == ["mine"]


def test_a_long_diff_is_cut_and_a_closed_pipe_changes_no_outcome(scratch, agent):
    paths = [scratch.write(f"f{number:02}", "line\n" * 100) for number in range(26)]
    run(agent, scratch, "rm f*")
    lines = scratch.cli("undo").stdout.splitlines()
    assert lines[1:27] == [f"restore {path.name}" for path in paths]
    assert len(lines) < 200 and lines[-1] == "[... the diff of 20 more files is left out]"
    reader, writer = os.pipe()
    os.close(reader)
    for flags, code in (([], 1), (["--yes"], 0)):
        streams = {"stdin": subprocess.DEVNULL, "stdout": writer, "stderr": subprocess.PIPE}
        done = subprocess.run([*PROGRAM, "undo", *flags], cwd=scratch.root, env=scratch.env, check=False, **streams)
        assert done.returncode == code and b"BrokenPipe" not in done.stderr
    os.close(writer)
    assert all(path.exists() for path in paths)
