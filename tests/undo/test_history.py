"""Steps, conflicts, redo, and who may undo."""

import os
import random
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.scratch import prints, specific, wait_until
from tests.undo.trees import opaque, run, steps, store_of, tree, undo

NAMES = ["a", "b.txt", "d", "d/a", "d/e", "d/e/f", "g/h", "sp ace", "é"]
SCRIPTS = [
    "rm -rf {0}",
    "mkdir -p {0}",
    "mv {0} {1}",
    "cp -RP {0} {1}",
    "ln -sfn {last} {0}",
    "chmod {mode} {0}",
    "printf '{text}\\r\\n\\0' >> {0}",
    ": > {0}",
    "rm -rf {0}; mkdir -p {0}; echo {text} > {0}/a",
    "rm -rf {0}; echo {text} > {0}",
]


@pytest.mark.parametrize("seed", range(12))
def test_random_calls_are_undone_back_to_the_start_and_redone_to_the_end(scratch, seed):
    chance = random.Random(seed)
    files = {"a": "one\n", "b.txt": "two\r\n", "d/e/f": "three"}
    scratch.commit(files) if seed % 2 else [scratch.write(name, text) for name, text in files.items()]
    agent, trees = Agent(scratch), [tree(scratch.root)]
    for _ in range(25):
        name, other, text, kind = *chance.sample(NAMES, 2), f"o{chance.randrange(4)}", chance.randrange(7)
        if kind == 0:
            agent.write(name, text)
        elif kind == 1:
            agent.edit(name, "o", text, replace_all=True)
        elif kind == 2:
            agent.call("safe_delete", file_path=name)
        elif kind == 3 and len(trees) > 1:
            undo(agent)
            trees.pop()
            assert tree(scratch.root) == trees[-1]
        else:
            mode, last = chance.choice((700, 755, 751)), shlex.quote(os.path.basename(other))
            script = chance.choice(SCRIPTS).format(*map(shlex.quote, (name, other)), text=text, mode=mode, last=last)
            agent.bash(opaque(scratch, script))
        trees += [tree(scratch.root)] * (tree(scratch.root) != trees[-1])
    assert len(trees) > 2
    undos = []
    for expected in reversed(trees[:-1]):
        undos.append(undo(agent).data["undo_id"])
        assert tree(scratch.root) == expected
    assert "nothing to undo" in agent.call("safe_undo").text
    for undo_id, expected in zip(reversed(undos), trees[1:], strict=True):
        undo(agent, id=undo_id)
        assert tree(scratch.root) == expected


def test_file_tools_keep_ignored_files_link_targets_and_new_folders(repo):
    (repo / "link").symlink_to("src/app.py")
    agent, before = Agent(repo), tree(repo.root)
    agent.write("build/out.o", "x"), agent.write("link", "y"), agent.write("new/deep/file", "z")
    agent.call("safe_delete", file_path="link")
    assert [step["summary"] for step in steps(agent)] == ["1 deleted", "1 created", "1 changed", "1 changed"]
    for _ in range(4):
        undo(agent)
    assert tree(repo.root) == before and not (store_of(repo) / "checkpoints").exists()


def test_a_formatter_belongs_to_the_same_step(scratch):
    scratch.hook("PostToolUse", "echo formatted >> a.txt")
    path, agent = scratch.write("a.txt", "old"), Agent(scratch)
    agent.write("a.txt", "new")
    assert path.read_text() == "newformatted\n"
    undo(agent)
    assert path.read_text() == "old"


def test_a_file_changed_since_stops_all_of_it_and_force_can_be_undone(scratch, agent):
    scratch.write("a", "old"), scratch.write("b", "old")
    run(agent, scratch, "echo new > a; rm b")
    scratch.write("a", "by hand")
    changed = tree(scratch.root)
    done = scratch.cli("undo", "--yes")
    assert done.returncode == 1 and "a was changed since" in done.stderr
    assert "a was changed since" in agent.call("safe_undo").text and agent.call("safe_undo", force=True).is_error
    assert tree(scratch.root) == changed
    done = scratch.cli("undo", "--yes", "--force")
    assert (scratch / "a").read_text() == (scratch / "b").read_text() == "old"
    assert scratch.cli("undo", done.stdout.split()[-1], "--yes").returncode == 0
    assert tree(scratch.root) == changed


def test_the_command_line(scratch, agent):
    assert "nothing to undo" in scratch.cli("undo").stderr
    agent.write("a", "\x1b[2Jtext\n")
    done = scratch.cli("undo")
    assert done.returncode == 1 and "-\\x1b[2Jtext" in done.stdout and "--yes" in done.stderr
    done = scratch.cli("undo", "--yes", env={"MCP_AUGMENT_AGENT": "1"})
    assert done.returncode == 1 and "safe_undo" in done.stderr
    assert "no step 'nope'" in scratch.cli("undo", "nope", "--yes").stderr
    assert (scratch / "a").exists()
    assert re.fullmatch(r"\w{8}  \S+ \S+  Write +a  \[1 created\]\n", scratch.cli("undo", "--list").stdout)


def test_an_undo_never_follows_a_symlink_out_of_the_project(scratch, agent):
    scratch.write("d/gone", "x")
    run(agent, scratch, "rm d/gone; echo mine > d/made")
    (scratch / "d").rename(scratch.temp / "d")
    (scratch / "d").symlink_to(scratch.temp / "d")
    done = scratch.cli("undo", "--yes", "--force")
    assert "d is no longer a folder" in done.stdout
    assert os.listdir(scratch.temp / "d") == ["made"]


def test_safe_undo_is_judged_like_a_write_with_one_question(scratch):
    for name in ("a", "b", "locked"):
        scratch.write(name, name)
    run(Agent(scratch), scratch, "rm a b locked")
    scratch.configure({"rules": [{"deny": "Edit(locked)"}]})
    assert Agent(scratch).call("safe_undo").data["blocked"]
    scratch.hook("PreToolUse", prints(specific("PreToolUse", updatedInput={"file_path": "c", "content": ""})))
    assert "exact bytes" in Agent(scratch).call("safe_undo").text
    scratch.configure({"rules": [{"ask": "Edit(a)"}, {"ask": "Edit(b)"}]})
    assert Agent(scratch, person=lambda _: Answer("decline")).call("safe_undo").data["blocked"]
    assert Agent(scratch, person=lambda _: Answer("edit", {"changes": ""})).call("safe_undo").data["blocked"]
    assert os.listdir(scratch.root) == [".mcp-augment"]
    agent = Agent(scratch, person=lambda _: Answer("accept"))
    assert undo(agent).data["restored"] == ["a", "b", "locked"]
    (question,) = agent.questions
    assert len(question.findings) == 2 and "+locked" in str(question.card)
    assert scratch.audit()[-1]["tool"] == "safe_undo"


def test_a_change_while_the_person_decides_stops_the_undo(scratch, agent):
    agent.write("a", "one")
    scratch.configure({"settings": {"mode": "manual"}})
    asked = Agent(scratch, person=lambda _: (scratch.write("a", "mine"), Answer("accept"))[1])
    assert "nothing was changed" in asked.call("safe_undo").text
    assert (scratch / "a").read_text() == "mine"


def test_a_long_command_claims_nothing_of_the_calls_beside_it(scratch, agent):
    for name in ("long", "short", "written", "both"):
        scratch.write(name, "old")
    before, began, go = tree(scratch.root), scratch.temp / "began", scratch.temp / "go"
    script = f"echo long > both; touch {began}; until [ -e {go} ]; do sleep 0.02; done; rm long"
    with ThreadPoolExecutor() as pool:
        long = pool.submit(Agent(scratch).bash, opaque(scratch, script, "long.sh"))
        wait_until(began.exists)
        agent.write("written", "new"), agent.write("both", "new")
        short = run(agent, scratch, "rm short")
        go.touch()
        assert long.result().data["deleted_files"] == ["long"]
    assert "same time as" in undo(agent, id=short.data["undo_id"]).text
    undo(agent), undo(agent)
    assert (scratch / "written").read_text() == "new" and (scratch / "long").exists()
    undo(agent)
    assert tree(scratch.root) == before


def test_switched_off_it_keeps_nothing(scratch):
    scratch.configure("undo: off")
    agent = Agent(scratch)
    agent.write("a", "x"), run(agent, scratch, "rm a")
    assert not store_of(scratch).exists() and "switched off" in agent.call("safe_undo").text
