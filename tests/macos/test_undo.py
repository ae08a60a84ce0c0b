"""Undo on a disk that takes several spellings for one name."""

import os

import pytest

from tests.agent import Agent
from tests.in_process import run_verb
from tests.undo.playing import Session, rewind
from tests.undo.trees import everything, run, steps, tree, undo


@pytest.mark.parametrize("is_seen", [True, False], ids=["named", "in a script"])
@pytest.mark.parametrize(
    "command",
    [
        "mv notes.md moved && mv moved Notes.md",
        "mv src moved && mv moved Src && rm SRC/b.py",
        "rm notes.md && echo new > NOTES.md",
        "echo more >> SRC/A.py && rm Src/B.PY",
        "mkdir New && touch new/a",
    ],
)
def test_an_undo_brings_back_the_contents_and_the_spelling(mac, command, is_seen):
    mac.write("notes.md", "notes"), mac.write("src/a.py", "a"), mac.write("src/b.py", "b")
    before, agent = tree(mac.root), Agent(mac)
    assert (agent.bash(command) if is_seen else run(agent, mac, command)).data["exit_code"] == 0
    after = tree(mac.root)
    undo(agent)
    assert tree(mac.root) == before != after
    undo(agent, id=steps(agent)[0]["id"])
    assert tree(mac.root) == after


def test_a_file_tool_is_recorded_under_the_name_that_the_disk_lists(any_mac):
    agent = Agent(any_mac)
    assert not agent.write("r\u00e9sum\u00e9/caf\u00e9.md", "1").is_error
    written = tree(any_mac.root)
    assert not agent.write("re\u0301sume\u0301/cafe\u0301.md", "2").is_error
    undo(agent)
    assert tree(any_mac.root) == written
    undo(agent)
    assert tree(any_mac.root) == {}


def test_an_undo_does_not_overwrite_a_later_file_that_has_the_name_in_another_case(mac):
    mac.write("notes.md", "old")
    agent = Agent(mac)
    agent.bash("rm notes.md")
    mac.write("Notes.md", "the person's")
    assert "Notes.md was changed since" in agent.call("safe_undo").text
    assert (mac / "Notes.md").read_text() == "the person's"


def test_an_edit_is_undone_after_the_person_has_respelled_its_folder(mac):
    mac.write("src/a.py", "old")
    agent = Agent(mac)
    agent.write("src/a.py", "new")
    os.rename(mac / "src", mac / "Src")
    undo(agent)
    assert os.listdir(mac.root) == ["Src"] and (mac / "Src/a.py").read_text() == "old"


def test_a_respelled_folder_that_holds_other_files_is_left_whole(mac):
    mac.write("src/a.py", "a")
    agent = Agent(mac)
    run(agent, mac, "mv src moved && mv moved Src")
    mac.write("Src/later.py", "the person's")
    before = tree(mac.root)
    assert "this disk takes it for Src" in agent.call("safe_undo").text
    mac.cli("undo", "--yes", "--force")
    assert tree(mac.root) == before


def test_what_undo_must_not_copy_is_left_out_in_any_case(mac):
    mac.configure_user({"undo": {"exclude": ["Private"]}})
    mac.write("private/a.txt", "old")
    assert "undo.exclude" in Agent(mac).write("private/a.txt", "new").text


def test_a_rewind_takes_back_an_edit_and_a_git_mv_that_changes_only_the_case(mac):
    mac.commit({"button.tsx": "old"})
    assert run_verb(mac, "init", "--yes", "--client", "claude").returncode == 0
    before, session = everything(mac), Session(mac)
    session.prompt("Rename it")
    session.write("BUTTON.tsx", "new"), session.bash("git mv button.tsx Button.tsx")
    assert "Button.tsx" in os.listdir(mac.root)
    rewind(mac)
    assert everything(mac) == before
