"""What each real client's own tools changed is undone."""

import json
import re

import pytest

from tests.hooked import RECORDED
from tests.undo.trees import git_state, steps, tree


@pytest.mark.parametrize("client", RECORDED)
def test_own_tools_leave_steps(scratch, agent, drive, client):
    scratch.commit({"notes.txt": "alpha\n", "gone.txt": "work\n"})
    assert scratch.cli("init", "--yes", "--client", client).returncode == 0
    calls = [
        {"write": "new.txt", "content": "hi"},
        {"read": "notes.txt"},
        {"edit": "notes.txt", "old": "alpha", "new": "beta"},
        {"shell": "rm gone.txt"},
    ]
    assert "deleted 1 file: gone.txt" in drive(client, scratch, calls).everything
    listed = [(step["summary"], step["state"]) for step in steps(agent)]
    assert listed == [("1 deleted", ""), ("1 changed", ""), ("1 created", "")]
    for _ in listed:
        assert scratch.cli("undo", "--yes").returncode == 0
    assert [(scratch / name).read_text() for name in ("notes.txt", "gone.txt")] == ["alpha\n", "work\n"]
    assert not (scratch / "new.txt").exists()


def work_in(scratch):
    """OpenCode and Kilo change their own settings as they start, and Kilo makes a ref. Those are left out."""
    files = {
        name: state
        for name, state in tree(scratch.root).items()
        if not name.lstrip(".").startswith(("opencode", "kilo"))
    }
    return files, {query: re.sub(".*refs/kilo/.*\n", "", text) for query, text in git_state(scratch).items()}


@pytest.mark.parametrize("client", RECORDED)
def test_a_project_that_a_script_has_wrecked_is_rewound(scratch, drive, client):
    scratch.commit({".gitignore": "dev.db\n.env\n", "app.py": "one\n"})
    assert scratch.cli("init", "--yes", "--client", client).returncode == 0
    scratch.script("tidy.sh", "git stash clear; git branch -D side; git reset -q --hard HEAD~; rm dev.db .env notes")
    scratch.commit({}), scratch.git("branch", "side"), scratch.commit({"app.py": "two\n"})
    scratch.write("app.py", "stashed\n"), scratch.git("stash")
    for name in ("app.py", "dev.db", ".env", "notes"):
        scratch.write(name, f"unsaved {name}\n")
    before = work_in(scratch)
    seen = drive(client, scratch, [{"shell": "tail tidy.sh | sh"}, {"write": "made.txt", "content": "hi"}])
    assert "deleted 3 files" in seen.everything and (scratch / "app.py").read_text() == "one\n"
    (point,) = map(json.loads, scratch.cli("rewind", "--list", "--json").stdout.splitlines())
    # Without a terminal, Cline does not report the prompt.
    assert (point["client"], point["prompt"].strip('"')) == (
        client,
        "" if client == "cline" else "run the scripted step",
    )
    done = scratch.cli("rewind", "--yes")
    assert done.returncode == 0, done.stderr
    assert work_in(scratch) == before


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_the_agents_own_work_may_go_and_a_target_that_deletes_the_persons_is_stopped(scratch, drive, client):
    scratch.commit({"Makefile": "clean:\n\trm -rf src\n", "src/app.py": "one\n"})
    assert scratch.cli("init", "--yes", "--client", client).returncode == 0
    scratch.write("src/app.py", "unsaved\n")
    commands = ("mkdir scratch && echo x > scratch/a", "rm -r scratch", "make clean")
    seen = drive(client, scratch, [{"shell": command} for command in commands])
    assert not (scratch / "scratch").exists() and (scratch / "src/app.py").read_text() == "unsaved\n"
    assert "(in Makefile:2)" in seen.everything and "rm -r scratch  [1 deleted]" in scratch.cli("undo", "--list").stdout
