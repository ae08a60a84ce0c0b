"""Guards and undo together: the agent's own work passes, and such a pass is a promise that undo has proved."""

import json
import os
import shutil
import subprocess
import time

import pytest

from mcp_augment.review.inbox import Inbox
from mcp_augment.undo import promises
from tests.agent import Agent
from tests.in_process import run_verb
from tests.undo.playing import Session, shell, undo_last
from tests.undo.trees import everything, store_of

THEIRS = "That is the user's work"


@pytest.fixture
def session(repo):
    repo.commit({})
    return Session(repo)


def said(session, command):
    """The hook's decision and its reason. Nothing is run."""
    reply = json.loads(session.send("PreToolUse", tool_name="Bash", tool_input={"command": command}) or "{}")
    fields = reply.get("hookSpecificOutput", {})
    return fields.get("permissionDecision", "pass"), fields.get("permissionDecisionReason", "")


# Each is what makes some work, and the command that loses it.
WORK = [
    ("mkdir scratch; echo a > scratch/a", "rm -rf scratch"),
    ("echo a > debug_1.py; echo b > debug_2.py", "rm debug_*.py"),
    ("sed -i.bak s/2/3/ src/app.py; echo old > src/app.py.bak", "find . -name '*.bak' -delete"),
    ("mkdir out; echo a > out/a.whl", "rm -rf out *.egg-info"),
    ("echo debug >> src/app.py", "git restore src/app.py"),
    ("echo a >> src/app.py; git add -A; echo b > b", "git reset --hard"),
    ("echo a > a", "git clean -fd"),
    ("echo a >> README.md; echo b > b; git stash -qu", "git stash drop"),
    ("git switch -qc backup; echo a > a; git add -A; git commit -qm a; git switch -q main", "git branch -D backup"),
    ("echo a >> README.md; git commit -qam a", "git reset --hard HEAD~1"),
]


@pytest.mark.parametrize(("making", "losing"), WORK)
def test_the_agents_own_work_passes_and_can_be_brought_back(repo, session, making, losing):
    session.script(making)
    before = everything(repo)
    assert said(Session(repo, "another"), losing)[0] == "ask"
    session.bash(losing)
    assert '"ask"' not in session.heard and everything(repo) != before
    undo_last(repo)
    assert everything(repo) == before


@pytest.mark.parametrize(("making", "losing"), WORK)
def test_the_same_work_by_the_person_asks_and_says_that_it_can_be_undone(repo, session, making, losing):
    session.script("echo x > unrelated.log")
    shell(repo, making)
    decision, reason = said(session, losing)
    assert decision == "ask" and THEIRS in reason and "It can be undone" in reason


@pytest.mark.parametrize(
    ("story", "losing"),
    [
        (["+echo a > a.py", "echo mine >> a.py"], "rm *.py"),
        (["echo mine >> README.md", "+echo a >> README.md"], "git restore README.md"),
        (["+echo a >> README.md", "echo mine >> README.md", "+echo b >> README.md"], "git restore README.md"),
        (["echo mine > notes", "+mkdir scratch; mv notes scratch/"], "rm -rf scratch"),
        (["echo mine > notes", "+mkdir scratch; mv notes scratch/; echo a >> scratch/notes"], "rm -rf scratch"),
        (["+mkdir scratch; echo a > scratch/a", "echo a > scratch/b"], "rm -rf scratch"),
        (["echo mine >> README.md", "+git stash -q"], "git stash drop"),
        (["echo mine >> README.md", "+git stash -q; git stash apply -q"], "git stash drop"),
        (["echo mine >> README.md", "+git stash -q", "+git stash pop -q"], "git checkout ."),
        (["echo mine >> README.md; git stash -q", "+git stash pop -q"], "git checkout ."),
        (["echo mine > notes", "+git add -A; git commit -qm a"], "git reset --hard HEAD~1"),
        (["echo mine >> README.md; git commit -qam a", "+git branch b; git reset -q --hard HEAD~"], "git branch -D b"),
        (["echo mine >> README.md; git add -A; git show HEAD:README.md > README.md"], "git reset --hard"),
    ],
)
def test_work_that_the_person_has_touched_is_theirs(repo, session, story, losing):
    """A line that starts with + is the agent's."""
    for line in story:
        session.script(line[1:]) if line[0] == "+" else shell(repo, line)
    assert THEIRS in said(session, losing)[1]


def test_a_debug_line_after_the_agents_own_commit_is_its_own(repo):
    repo.commit({})
    agent = Agent(repo)
    agent.write("README.md", "one\n")
    repo.commit({})
    agent.edit("README.md", "one", "one debug")
    assert not agent.bash("git restore README.md").is_error and (repo / "README.md").read_text() == "one\n"


@pytest.mark.parametrize("command", ["rm dev.db", "rm -rf *.db", ": > dev.db", "cp README.md dev.db"])
def test_what_undo_cannot_keep_asks_even_when_it_is_named(repo, session, command):
    repo.commit({".gitignore": "*.db\n"})
    os.truncate(repo.write("dev.db"), 3_000_000_000)
    decision, reason = said(session, command)
    assert decision == "ask" and "cannot be undone" in reason and "max_file_mb" in reason
    assert "cannot be undone" in Agent(repo).call("safe_delete", file_path="dev.db").text


def test_a_large_file_that_git_has_may_go(repo, session):
    repo.configure_user({"undo": {"max_file_mb": 0.001}})
    repo.commit({"big": "x" * 5000})
    assert said(session, "rm big")[0] == "pass"


@pytest.mark.parametrize("door", ["server", "native"])
def test_a_pass_becomes_a_question_when_the_copy_cannot_be_made(repo, session, door):
    agent = Agent(repo)
    agent.write("scratch/a", "own") if door == "server" else session.write("scratch/a", "own")
    shutil.rmtree(store_of(repo) / "git/objects"), (store_of(repo) / "git/objects").mkdir()
    repo.configure_user({"undo": {"min_free_mb": 100_000_000}})
    text = agent.bash("rm -rf scratch").text if door == "server" else said(session, "rm -rf scratch")[1]
    assert "this session's own work. It cannot be undone" in text and "min_free_mb" in text
    assert text.count("This deletes") == 1 and (repo / "scratch/a").exists()


def test_a_promised_copy_is_made_again_if_spoilt_and_is_flushed(repo, session, monkeypatch):
    session.write("scratch/a", "own")
    for copy in (store_of(repo) / "git/objects").glob("*/*"):
        copy.write_bytes(b"spoilt")
    flushed = []
    monkeypatch.setattr(promises.os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    session.bash("rm -rf scratch")
    stored = [*(store_of(repo) / "git/objects").glob("*/*"), store_of(repo) / "history.jsonl"]
    assert {path.stat().st_ino for path in stored} <= set(flushed)
    undo_last(repo)
    assert (repo / "scratch/a").read_text() == "own"


def test_a_promised_step_outlives_the_limits_for_a_day(repo, session, monkeypatch):
    repo.configure_user({"undo": {"max_age_days": 0.001}})
    session.write("scratch/a", "own"), session.bash("rm -rf scratch"), session.write("other", "x")
    now = time.time()
    for hours, is_listed in ((23, True), (25, False)):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda later=now + hours * 3600: later)
            listing = run_verb(repo, "undo", "--list").stdout
        assert ("rm -rf scratch" in listing, "other" in listing) == (is_listed, False)


def test_unattended_runs_what_can_be_undone_and_refuses_the_rest_at_once(repo):
    repo.configure({"preset": "unattended", "settings": {"ask_fallback": "warn"}})
    session, before = Session(repo), everything(repo)
    (repo.home / "notes").write_text("mine")
    for command in ("rm ~/notes", "npm publish", "cat .env", 'rm -rf "$X"'):
        decision, reason = said(session, command)
        assert decision == "deny" and "Instead:" in reason and "mcp-augment review" in reason, command
    assert "npm publish" in str(Inbox(repo.project()).entries())
    assert [run_verb(repo, "check", each).returncode for each in ("rm -rf src", "npm publish")] == [0, 2]
    session.bash("rm -rf src")
    assert "`mcp-augment undo` brings it back" in session.heard and not (repo / "src").exists()
    undo_last(repo)
    assert everything(repo) == before


def test_an_untrusted_config_cannot_make_a_project_unattended(repo):
    repo.configure({"preset": "unattended"}, trust=False)
    assert said(Session(repo), "rm -rf src")[0] == "ask"


def test_a_kill_by_name_asks_only_when_it_would_hit_a_process_of_someone_elses(repo, session):
    name = f"srv{os.urandom(4).hex()}"
    program, children = shutil.copy(shutil.which("sleep"), repo.temp / name), []
    kills = (
        f"pkill {name}",
        f"killall -9 {name}",
        f"pgrep -f {name} | xargs kill",
        f"ps ax | grep {name} | cut -c1-7 | xargs kill",
    )
    try:
        with session.calling("Bash", command="./serve &"):
            children.append(subprocess.Popen([program, "60"]))
        assert [said(session, each)[0] for each in kills] == ["pass"] * 4
        assert said(Session(repo, "another"), kills[0])[0] == "ask"
        # A process's start is known only to a few hundredths of a second.
        time.sleep(0.2)
        children.append(subprocess.Popen([program, "60"]))
        time.sleep(0.2)
        assert all(f"({children[1].pid})" in said(session, each)[1] for each in kills)
    finally:
        for child in children:
            child.kill(), child.wait()
