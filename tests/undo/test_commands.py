"""What a command did is put back exactly."""

import os
import shutil
import zlib

import pytest

from mcp_augment.undo import scan
from tests.agent import Agent
from tests.scratch import wait_until
from tests.undo.trees import opaque, run, steps, store_of, tree, undo

SECRET = "hunter2-Zq81xLp0vv73"


def kept(scratch):
    """All that the store holds, unpacked."""
    files = [path for path in store_of(scratch).rglob("*") if path.is_file()]
    return b"".join(zlib.decompress(p.read_bytes()) if "objects" in p.parts else p.read_bytes() for p in files)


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


def test_secret_files_are_never_copied_removed_or_overwritten(scratch):
    scratch.configure({"guards": {"shell.secret_exfiltration": {"extra_secret_paths": [r"\.tfvars$"]}}})
    for name in (".env", "prod.tfvars", "keys/id_rsa", "plain"):
        scratch.write(name, f"KEY={SECRET}" if name != "plain" else "text")
    agent = Agent(scratch)
    response = run(agent, scratch, "mv .env renamed; echo x >> prod.tfvars; mkdir d; cp keys/id_rsa d/; rm plain")
    assert ".env (a secret file)" in response.text and "prod.tfvars (a secret file)" in response.data["not_undoable"]
    assert "d/id_rsa" in undo(agent).text
    run(agent, scratch, "chmod 600 renamed; echo x > .gitignore"), run(agent, scratch, "true")
    assert (scratch / "plain").exists() and (scratch / "renamed").exists() and (scratch / "d/id_rsa").exists()
    assert (scratch / "prod.tfvars").read_text().endswith("x\n")
    assert SECRET.encode() not in kept(scratch)


def test_a_secret_is_masked_in_the_history_and_in_the_diff(scratch):
    scratch.write(".env", f"KEY={SECRET}\n")
    scratch.write("notes", f"it is {SECRET}\n")
    agent = Agent(scratch)
    agent.bash(f"echo {SECRET} twice > notes")
    assert SECRET not in (store_of(scratch) / "history.jsonl").read_text()
    assert SECRET not in str(undo(agent))
    assert (scratch / "notes").read_text() == f"it is {SECRET}\n"


def test_what_is_not_covered_is_said(repo):
    repo.configure({"undo": {"max_file_mb": 0.01}})
    repo.write("big.bin", b"x" * 20_000)
    outside = repo.temp / "outside"
    outside.write_text("x")
    repo.write(".git/info/exclude", "data/\n*.log\n"), repo.write("data/rows.db"), repo.write("run.log")
    said = Agent(repo).bash(f"{opaque(repo, 'rm -r big.bin run.log')}; rm {outside} data/rows.db").text
    for part in ("big.bin (larger", "run.log (ignored", "outside (outside the project)", "rows.db (ignored"):
        assert part in said


def test_every_kind_of_ignore_counts_and_tracked_files_are_covered_all_the_same(repo):
    repo.write("build/tracked", "t")
    repo.git("add", "-f", "build/tracked")
    (repo / ".git/info/exclude").write_text("*.local\n")
    (repo.home / "ignores").write_text("*.swp\n")
    (repo.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignores\n")
    repo.write("a.local"), repo.write("a.swp"), repo.write("later.swp", "l")
    agent = Agent(repo)
    assert run(agent, repo, "rm -r build a.local a.swp").data["deleted_files"] == ["build/tracked"]
    undo(agent)
    assert os.listdir(repo / "build") == ["tracked"]
    (repo.home / "ignores").write_text("")
    assert run(agent, repo, "rm later.swp").data["deleted_files"] == ["later.swp"]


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


def test_nested_repositories_are_covered_less_their_own_data(repo):
    for name in ("fresh", "used"):
        repo.write(f"{name}/file", name)
        repo.git("init", "-q", name)
    repo.git("add", "file", cwd=repo / "used")
    repo.git("commit", "-qm", "Save", cwd=repo / "used")
    repo.git("add", "used")
    agent, before = Agent(repo), tree(repo.root)
    assert "fresh/.git (git's own data)" in run(agent, repo, "rm -rf fresh used/file").text
    undo(agent)
    assert tree(repo.root) == before


def test_a_repository_that_ignores_the_whole_project_has_no_say(scratch, agent):
    scratch.git("init", "-q", cwd=scratch.root.parent)
    (scratch.root.parent / ".gitignore").write_text("*\n")
    scratch.write("a")
    assert run(agent, scratch, "rm a").data["deleted_files"] == ["a"]


def test_without_git_it_says_so_and_file_tools_are_still_covered(scratch):
    (scratch.temp / "bash").symlink_to(shutil.which("bash"))
    agent = Agent(scratch, PATH=str(scratch.temp))
    assert "cannot be undone: git is not on PATH" in agent.bash("echo x > a").text
    agent.write("a", "y")
    undo(agent)
    assert (scratch / "a").read_text() == "x\n"


def test_a_checkpoint_that_overruns_says_so_and_keeps_its_progress(scratch):
    scratch.configure({"undo": {"budget_seconds": 0.001}})
    for number in range(12):
        scratch.write(f"d{number % 3}/{number}", str(number))
    agent, before = Agent(scratch), tree(scratch.root)
    assert "undo.budget_seconds" in run(agent, scratch, "true").data["warnings"][0]
    wait_until(lambda: "warnings" not in run(agent, scratch, "true").data)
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
    monkeypatch.setattr(scan, "STILL_NANOSECONDS", 10**9)
    wait_until(lambda: scan.time.time_ns() > newest + 1.05e9)
    before = tree(scratch.root)
    run(agent, scratch, "true")
    path = store_of(scratch) / "git/index"
    assert path.stat().st_size > 250 * 60
    if index != "whole":
        path.write_bytes(b"rubbish") if index == "damaged" else path.unlink()
    same_size_and_time = f"cp -p d1/1.txt {scratch.temp}/t; printf abc > d1/1.txt; touch -r {scratch.temp}/t d1/1.txt"
    run(agent, scratch, f"chmod 600 d0/0.txt; {same_size_and_time}; rm -r d2 d3/3.txt; mkdir d3/3.txt; ln -s d4 d2")
    undo(agent)
    assert tree(scratch.root) == before
