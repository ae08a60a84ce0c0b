import os
import subprocess

import pytest

from mcp_augment.core import GitError
from mcp_augment.git.queries import Git

QUESTIONS = "rm -rf src docs vendor; git reset --hard main; git clean -fdx; git restore src; git branch -D review"


def ask_everything(repo):
    return [repo.verdict(command) for command in QUESTIONS.split("; ")]


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (folder, *folder.rglob("*"))
    }


def make_stale(*paths):
    """Change only the timestamps, so that git has to read the files and would like to refresh its index."""
    for path in paths:
        os.utime(path, (1, 1))


def test_status_sorts_files_by_state(repo):
    repo.write("staged \u00e9\n.txt", "x")
    repo.git("add", "staged*")
    (repo / "README.md").unlink()
    status = Git(repo.env).status(str(repo / "docs"))
    names = [sorted(os.path.relpath(path, repo.root) for path in paths) for paths in status[:6]]
    assert names == [["staged \u00e9\n.txt"], ["src/app.py"], [], ["src/new.py"], [".env", "build", "node_modules"], []]


def test_questions_write_nothing_under_dot_git(repo):
    make_stale(repo / "README.md", repo / "docs/guide.md")
    before = snapshot(repo / ".git")
    assert ask_everything(repo) == ["ask"] * 4 + ["allow"]
    assert snapshot(repo / ".git") == before


def test_questions_are_answered_while_the_index_is_locked(repo):
    repo.write(".git/index.lock")
    assert repo.verdict("git restore docs") == "allow"


@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.spy.clean", "filter.spy.process", "hook"])
@pytest.mark.parametrize("where", [".", "vendor/lib"])
def test_questions_run_none_of_the_repositorys_programs(repo, key, where):
    repo.commit({".gitattributes": "* filter=spy\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo.root), "vendor/lib")
    repo.commit({})
    marker, folder = repo.temp / "ran", repo / where
    spy = repo.script("build/hooks/post-index-change", f"touch {marker}; exit 1")
    setting = ("core.hooksPath", spy.parent) if key == "hook" else (key, spy)
    repo.git("config", *map(str, setting), cwd=folder)
    make_stale(folder / "README.md", folder / "docs/guide.md")
    assert "deny" not in ask_everything(repo)
    assert not marker.exists()
    # Plain git does run it, so the test would notice.
    subprocess.run(["git", "status"], cwd=folder, env=repo.env, capture_output=True, check=False)
    assert marker.exists()


def test_variables_that_point_git_elsewhere_are_dropped(repo):
    git = Git(repo.env | {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere"})
    assert git.status(str(repo.root)).modified == [str(repo / "src/app.py")]


def test_a_name_is_never_taken_for_an_option(shared_repo):
    assert Git(shared_repo.env).commit(str(shared_repo.root), "--all") is None


def test_a_missing_git_is_an_error(shared_repo):
    with pytest.raises(GitError, match="could not be run"):
        Git({"PATH": str(shared_repo.temp)}).status(str(shared_repo.root))
