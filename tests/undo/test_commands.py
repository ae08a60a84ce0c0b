"""What a command did is put back exactly."""

import os
import shutil

import pytest

from mcp_augment.undo import git_watch
from tests.agent import Agent
from tests.scratch import wait_until
from tests.undo.trees import opaque, run, steps, store_of, tree, undo

SECRET = "hunter2-Zq81xLp0vv73"


def test_an_opaque_script_that_deletes_unsaved_and_untracked_work_is_undone_byte_for_byte(repo):
    repo.commit({".gitattributes": "*.txt text eol=lf\n*.dat filter=spoil\n", "hidden.py": "1\n"})
    repo.git("config", "filter.spoil.clean", f"touch {repo.temp}/filtered; tr a-z A-Z")
    repo.git("update-index", "--assume-unchanged", "hidden.py")
    for name, data in {
        "src/app.py": b"unsaved\n",
        "hidden.py": b"2\n",
        "crlf.txt": b"a\r\nb\n",
        "x.dat": b"\0a\xff",
    }.items():
        repo.write(name, data)
    for name in ("-rf", ":(top)x", "new\nline", "[a]*", os.fsdecode(b"caf\xe9"), "deep/er/file", "becomes"):
        repo.write(name, "untracked")
    repo.write("private", "mine").chmod(0o600)
    repo.script("tool.sh", "true")
    (repo / "empty/inner").mkdir(parents=True)
    (repo / "empty").chmod(0o750)
    (repo / "link").symlink_to("src")
    (repo / "dangling").symlink_to("/nowhere")
    before, git_before = tree(repo.root), tree(repo / ".git")
    script = """rm -r src deep empty link dangling private tool.sh hidden.py crlf.txt x.dat becomes
        rm ./-rf ./:* new* caf* ./?a]*
        mkdir -p becomes/a made/b; echo 1 > becomes/a/f; echo 2 > deep; ln -s docs src; chmod 600 README.md"""
    response = run(Agent(repo, GIT_INDEX_FILE=str(repo / ".git/index"), GIT_DIR="/nowhere"), repo, script)
    assert "src/new.py" in response.data["deleted_files"] and "src/new.py" in response.text
    done = repo.cli("undo", "--yes")
    assert done.returncode == 0, done.stderr
    assert "+unsaved" in done.stdout
    assert tree(repo.root) == before
    assert tree(repo / ".git") == git_before and not (repo.temp / "filtered").exists()


@pytest.mark.parametrize("command", ["echo hi", "git status | head -1 2>/dev/null", "ls && cat README.md"])
def test_a_read_only_command_leaves_no_trace(repo, command):
    assert Agent(repo).bash(command).data["exit_code"] == 0
    assert not store_of(repo).exists()


def test_a_reader_with_a_redirection_is_covered_without_a_repository(scratch, agent):
    path = scratch.write("a.txt", "old")
    agent.bash("echo new > a.txt")
    undo(agent)
    assert path.read_text() == "old" and not (scratch / ".git").exists()


def test_a_command_that_timed_out_is_covered(scratch, agent):
    path = scratch.write("a.txt", "old")
    assert agent.bash(opaque(scratch, "rm a.txt; sleep 60"), timeout=1).data["deleted_files"] == ["a.txt"]
    undo(agent)
    assert path.read_text() == "old"


def test_a_secret_is_masked_in_the_history_and_in_the_diff(scratch):
    scratch.write(".env", f"KEY={SECRET}\n")
    scratch.write("notes", f"it is {SECRET}\n")
    agent = Agent(scratch)
    agent.bash(f"echo {SECRET} twice > notes")
    assert SECRET not in (store_of(scratch) / "history.jsonl").read_text()
    assert SECRET not in str(undo(agent))
    assert (scratch / "notes").read_text() == f"it is {SECRET}\n"


def test_a_change_to_the_rules_loses_nothing(repo):
    agent, before = Agent(repo), tree(repo.root)
    run(agent, repo, "echo src > .gitignore; echo more >> src/new.py")
    run(agent, repo, "true")
    undo(agent)
    assert tree(repo.root) == before
    assert run(agent, repo, "rm src/new.py").data["deleted_files"] == ["src/new.py"]


def test_an_ignored_folder_that_was_moved_is_not_removed(repo):
    agent = Agent(repo)
    assert "kept (moved from" in run(agent, repo, "mv node_modules kept; touch made").text
    undo(agent)
    assert (repo / "kept/a/index.js").exists() and not (repo / "made").exists()


def test_what_gave_way_to_something_uncovered_comes_back_only_by_force(scratch):
    scratch.configure({"undo": {"max_file_mb": 0.001}})
    scratch.write("d/a", "a"), scratch.write("b", "b")
    before = tree(scratch.root)
    run(Agent(scratch), scratch, "rm -r d; seq 1000 > d; seq 1000 > b")
    assert "b cannot be kept as it is now (larger" in scratch.cli("undo", "--yes").stderr
    assert scratch.cli("undo", "--yes", "--force").returncode == 0
    assert tree(scratch.root) == before


def test_read_only_files_and_folders_come_back_so(scratch, agent):
    scratch.write("d/e/a", "a").chmod(0o444), scratch.write("kept/b", "b")
    for name in ("d/e", "d", "kept"):
        (scratch / name).chmod(0o555)
    before = tree(scratch.root)
    run(agent, scratch, "chmod -R u+w d; rm -r d; echo x > kept/b; mkdir made; touch made/c; chmod 500 made")
    undo(agent)
    assert tree(scratch.root) == before


def test_a_repository_that_ignores_the_whole_project_has_no_say(scratch, agent):
    scratch.git("init", "-q", cwd=scratch.root.parent)
    (scratch.root.parent / ".gitignore").write_text("*\n")
    scratch.write("a")
    assert run(agent, scratch, "rm a").data["deleted_files"] == ["a"]


def test_a_checkpoint_that_overruns_says_so_and_keeps_its_progress(scratch):
    scratch.configure({"undo": {"budget_seconds": 0.001}})
    for number in range(12):
        scratch.write(f"d{number % 3}/{number}", str(number))
    agent, before = Agent(scratch), tree(scratch.root)
    assert "undo.budget_seconds" in run(agent, scratch, "true").data["warnings"][0]
    assert "warnings" not in run(agent, scratch, "true").data, "it is said once a session"
    wait_until(lambda: "warnings" not in run(Agent(scratch), scratch, "true").data)
    assert steps(agent) == []
    assert run(agent, scratch, "rm -r d?").data["deleted_count"] == 12
    undo(agent)
    assert tree(scratch.root) == before


@pytest.mark.parametrize("index", ["whole", "damaged", "lost"])
def test_files_that_git_watches_are_as_exact(scratch, agent, monkeypatch, index):
    for number in range(250):
        scratch.write(f"d{number % 5}/{number}.txt", f"{number}\r\n")
    newest = (scratch / "d4/249.txt").stat().st_ctime_ns
    # Git may count whole seconds, so the files must be from an earlier one.
    monkeypatch.setattr(git_watch, "STILL_NANOSECONDS", 10**9)
    wait_until(lambda: git_watch.time.time_ns() > newest + 1.05e9)
    before = tree(scratch.root)
    run(agent, scratch, "true")
    (path,) = store_of(scratch).glob("checkpoints/*.index")
    assert path.stat().st_size > 250 * 60
    if index != "whole":
        path.write_bytes(b"rubbish") if index == "damaged" else path.unlink()
    same_size_and_time = f"cp -p d1/1.txt {scratch.temp}/t; printf abc > d1/1.txt; touch -r {scratch.temp}/t d1/1.txt"
    run(agent, scratch, f"chmod 600 d0/0.txt; {same_size_and_time}; rm -r d2 d3/3.txt; mkdir d3/3.txt; ln -s d4 d2")
    undo(agent)
    assert tree(scratch.root) == before


def test_without_git_a_script_is_still_covered(scratch):
    (scratch.temp / "bash").symlink_to(shutil.which("bash"))
    path, agent = scratch.write("a", "old"), Agent(scratch, PATH=str(scratch.temp))
    run(agent, scratch, "echo x > a")
    undo(agent)
    assert path.read_text() == "old"
