"""Kills, full disks, damage and limits."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.in_process import run_verb
from tests.scratch import REPOSITORY
from tests.undo.playing import shell
from tests.undo.trees import disk_bytes, everything, opaque, run, steps, store_of, tree, undo

# Makes one call in a child for each line it reads. The child gets SIGKILL just before its Nth change to the disk.
CALLER = """
import json, os, resource, sys
from tests.agent import Agent
from tests.scratch import Scratch
from tests.undo.playing import rewind

def count(event, arguments):
    global left
    changes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.chmod", "os.symlink")
    if changes or event == "subprocess.Popen" or (event == "open" and arguments[2] & os.O_CREAT):
        left -= 1
        if not left:
            os.kill(os.getpid(), 9)

for line in sys.stdin:
    base, tool, arguments, left, max_file_bytes = json.loads(line)
    if not (pid := os.fork()):
        agent = Agent(Scratch(base))
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
        sys.addaudithook(count)
        text = rewind(Scratch(base)) if tool == "rewind" else agent.call(tool, **arguments).text
        print(json.dumps(text), flush=True)
        os._exit(0)
    if os.waitpid(pid, 0)[1]:
        print("null", flush=True)
"""
WRECK = "rm -r d link file; mkdir -p file/in; echo 1 > file/in/x; echo 2 > d; echo 3 > edited"


@pytest.fixture
def call_elsewhere(scratch):
    """Gives the result's text, or None if the process was killed."""
    pipe = subprocess.PIPE
    argv = [sys.executable, "-B", "-c", CALLER]
    with subprocess.Popen(
        argv, cwd=REPOSITORY, env=scratch.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as child:

        def call(tool, *, dies_at=-1, max_file_bytes=1 << 40, **arguments):
            print(
                json.dumps([str(scratch.base), tool, arguments, dies_at, max_file_bytes]), file=child.stdin, flush=True
            )
            return json.loads(child.stdout.readline())

        yield call


def furnish(scratch):
    for name in ("d/e/one", "file", "edited"):
        scratch.write(name, name)
    (scratch / "d/e").chmod(0o750)
    (scratch / "link").symlink_to("file")
    return tree(scratch.root)


def undo_all(scratch):
    agent = Agent(scratch, person=lambda _: Answer("accept"))
    while not (response := agent.call("safe_undo")).is_error:
        pass
    assert "nothing to undo" in response.text


def test_a_kill_at_any_point_of_a_checkpointed_command_loses_nothing(scratch, call_elsewhere):
    before = furnish(scratch)
    for point in itertools.count(1):
        shutil.rmtree(store_of(scratch), ignore_errors=True)
        survived = call_elsewhere("safe_bash", dies_at=point, command=opaque(scratch, WRECK))
        if tree(scratch.root) == before:
            assert "warnings" not in run(Agent(scratch), scratch, WRECK).data
        undo_all(scratch)
        assert tree(scratch.root) == before, point
        if survived:
            break
    assert point > 30


def test_a_kill_at_any_point_of_an_undo_loses_nothing(scratch, agent, call_elsewhere):
    before = furnish(scratch)
    for point in itertools.count(1):
        run(agent, scratch, WRECK)
        survived = call_elsewhere("safe_undo", dies_at=point)
        assert (scratch / "edited").read_text() in ("edited", "3\n")
        undo_all(scratch)
        assert tree(scratch.root) == before, point
        if survived:
            break
    assert point > 20


def test_a_kill_at_any_point_of_a_rewind_loses_nothing(scratch, agent, call_elsewhere):
    scratch.commit({"a": "1", "shared": "1\n2\n3\n4\n5\n"}), scratch.commit({"b": "2"}), scratch.git("branch", "side")
    scratch.write("a", "stashed"), scratch.git("stash"), scratch.write("staged", "s"), scratch.git("add", "staged")
    before = everything(scratch)
    for point in itertools.count(1, 3):
        shutil.rmtree(store_of(scratch), ignore_errors=True)
        run(agent, scratch, "git stash clear; git branch -D side; git reset -q --hard HEAD~; sed -i s/1/x/ shared")
        shell(scratch, "sed -i s/5/mine/ shared")
        survived = call_elsewhere("rewind", dies_at=point)
        assert (scratch / "shared").read_text().endswith("mine\n")
        run_verb(scratch, "rewind", "--yes")
        shell(scratch, "grep -q mine shared; sed -i s/mine/5/ shared")
        assert everything(scratch) == before, point
        if survived:
            break
    assert point > 30


def test_a_kill_at_any_point_of_a_write_loses_nothing(scratch, call_elsewhere):
    path = scratch.write("a", "old")
    for point in itertools.count(1):
        survived = call_elsewhere("safe_write", dies_at=point, file_path="a", content=str(point))
        undo_all(scratch)
        assert path.read_text() == "old"
        if survived:
            break
    assert point > 5


def test_a_server_killed_while_the_command_runs_leaves_a_usable_checkpoint(scratch, agent, call_elsewhere):
    before = furnish(scratch)
    assert call_elsewhere("safe_bash", command=f"{opaque(scratch, WRECK)}; kill -9 $PPID") is None
    assert [step["state"] for step in steps(agent)] == ["unfinished"]
    assert agent.call("safe_undo").data["blocked"]
    done = scratch.cli("undo", "--yes")
    assert "end of this call was not seen" in done.stdout and tree(scratch.root) == before


def test_a_store_that_cannot_be_written_is_reported_and_stops_only_an_undo(scratch, agent, call_elsewhere):
    path = scratch.write("a", random.Random(0).randbytes(50_000))
    text = call_elsewhere("safe_bash", max_file_bytes=40_000, command="sh -c 'touch made' < /dev/null; sync a")
    assert "could not be written (File too large)" in text and (scratch / "made").exists()
    text = call_elsewhere("safe_write", max_file_bytes=20_000, file_path="a", content="x")
    assert "cannot be undone: File too large" in text and path.read_text() == "x"
    agent.write("a", "y")
    assert "nothing was changed" in call_elsewhere("safe_undo", max_file_bytes=10) and path.read_text() == "y"
    undo(agent)
    assert path.read_text() == "x"


@pytest.mark.parametrize("rubbish", [b"", b"{\0 rubbish", b'{"version": 1, "folders": 3}'])
def test_a_damaged_store_is_said_and_mends_itself(scratch, agent, rubbish):
    before = furnish(scratch)
    run(agent, scratch, "touch first")
    (scratch / "first").unlink()
    for path in store_of(scratch).rglob("*"):
        if path.is_file() and "objects" not in path.parts:
            path.write_bytes(rubbish)
    assert ("damaged" in scratch.cli("undo", "--list").stderr) == bool(rubbish)
    assert "warnings" not in run(agent, scratch, WRECK).data
    undo(agent)
    assert tree(scratch.root) == before


def test_a_damaged_copy_is_never_restored(scratch, agent):
    scratch.write("a", "precious"), scratch.write("b", "other")
    run(agent, scratch, "rm a b")
    (damaged,) = [p for p in store_of(scratch).glob("git/objects/*/*") if b"precious" in p.read_bytes()]
    damaged.write_bytes(damaged.read_bytes().replace(b"precious", b"previous"))
    assert "damaged or missing" in scratch.cli("undo", "--yes").stderr and not os.listdir(scratch.root)
    assert scratch.cli("undo", "--yes", "--force").returncode == 0
    assert os.listdir(scratch.root) == ["b"]


def test_git_can_read_the_store(scratch, agent):
    scratch.write("a", "precious")
    run(agent, scratch, "rm a")
    blob = json.loads((store_of(scratch) / "history.jsonl").read_text())["changes"]["a"][0].split()[2]
    assert scratch.git("--git-dir", store_of(scratch) / "git", "cat-file", "-p", blob) == "precious"


def test_the_size_limit_frees_the_disk_and_keeps_the_newest(scratch):
    scratch.configure({"undo": {"max_store_mb": 0.5}})
    agent, chance = Agent(scratch), random.Random(0)
    texts = [chance.randbytes(30_000).hex() for _ in range(60)]
    for text in texts:
        agent.write("a", text)
        assert disk_bytes(store_of(scratch)) < 550_000
    assert 3 < len(steps(agent)) < 20
    undo(agent), undo(agent)
    assert (scratch / "a").read_text() == texts[-3]
    scratch.write("b", chance.randbytes(300_000))
    assert "b (no room" in run(agent, scratch, "rm b").text


def test_the_age_limit_frees_the_disk(scratch, agent, monkeypatch):
    scratch.write("old", random.Random(0).randbytes(200_000)), scratch.write("stays", "s")
    run(agent, scratch, "rm old")
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    agent.write("new", "n")
    assert [step["subject"] for step in steps(agent)] == ["new"] and disk_bytes(store_of(scratch)) < 20_000
    run(agent, scratch, "rm stays")
    undo(agent)
    assert (scratch / "stays").read_text() == "s"
