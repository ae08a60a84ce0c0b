"""HEAD, branches, tags, the stash and the index go back too, and so does a repository that was deleted."""

import shutil

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.in_process import run_verb
from tests.undo.playing import Session, refused_rewind, rewind, shell, undo_last
from tests.undo.trees import everything, git_state, kept, run, store_of, tree, undo

HISTORY = """git init -qb main; git add -A
for n in 1 2 3 4; do echo $n > file$n; echo $n > same; git add -A; git commit -qm "commit $n"; done
git checkout -qb side HEAD~2; echo side > same; git commit -qam side; git checkout -q main; git tag -a v1 -m v1
for n in 1 2; do echo stashed $n > file1; git stash -q; done
echo staged > file2; git add file2; echo unstaged > file2; echo loose > loose"""
FORGET = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.fixture
def session(scratch, session):
    shell(scratch, HISTORY)
    session.prompt("work")
    return session


@pytest.mark.parametrize(
    "script",
    [
        "git reset -q --hard HEAD~3",
        f"git stash clear; git tag -d v1; git branch -D side; git reset -q --hard HEAD~3; {FORGET}",
        "git stash drop -q stash@{1}",
        f"git stash -q; {FORGET}",
        "git add -A; git commit -qm all; git checkout -q --detach; git branch -m main a/b",
        "git reset -q --hard; git merge side || true",
        "git reset -q --hard; git rebase side || true",
        "git update-index --skip-worktree file1; git update-index --assume-unchanged file3",
        "git remote add other ../nowhere; echo 'exit 1' > .git/hooks/pre-commit",
        "rm -rf .git",
        "rm -rf .git/objects/*",
        "rm -rf .git/refs .git/HEAD",
        "echo rubbish > .git/index",
        "rm -rf .git; git init -qb fresh; git add -A; git commit -qm fresh",
        "find . -mindepth 1 -delete",
    ],
)
def test_a_script_is_taken_back_and_the_rewind_is_undone(scratch, session, script):
    before, config = everything(scratch), (scratch / ".git/config").read_text()
    session.script(script)
    after = tree(scratch.root)
    rewind(scratch)
    assert everything(scratch) == before and (scratch / ".git/config").read_text() == config
    assert not any((scratch / ".git" / name).exists() for name in ("MERGE_HEAD", "rebase-merge", "hooks/pre-commit"))
    scratch.git("fsck", "--no-dangling", "--no-reflogs")
    undo_last(scratch)
    assert tree(scratch.root) == after
    rewind(scratch)
    assert everything(scratch) == before and "Warning" not in session.heard


def test_a_repository_that_was_deleted_and_made_again_over_several_calls_comes_back(scratch, session):
    before = everything(scratch)
    for script in ("git reset -q --hard HEAD~", "rm -rf .git", "git init -qb fresh", "git add -A; git commit -qm x"):
        session.script(script)
    after = everything(scratch)
    rewind(scratch)
    assert everything(scratch) == before
    undo_last(scratch)
    assert everything(scratch) == after


def test_a_new_repository_goes_unless_the_person_has_committed_to_it(scratch, session):
    before = tree(scratch.root, skip=())
    session.script("git init -qb main inner; cd inner; git commit -qm agent --allow-empty")
    shell(scratch, "git commit -qm person --allow-empty", scratch / "inner")
    assert "inner/.git has branch main, which was changed since" in refused_rewind(scratch)
    shell(scratch, "git reset -q HEAD~", scratch / "inner")
    rewind(scratch)
    assert tree(scratch.root, skip=()) == before


@pytest.mark.parametrize("place", ["the deleted folder", "--project", "a new folder"])
def test_the_whole_project_comes_back(scratch, session, place):
    before = everything(scratch)
    assert "deleted" in session.script("cd ..; rm -rf project")
    if place == "the deleted folder":
        shell(scratch, "mkdir project; cd project; rmdir ../project; mcp-augment rewind --yes", scratch.root.parent)
    elif place == "--project":
        rewind(scratch)
    else:
        shell(scratch, "mkdir project; cd project; mcp-augment rewind --yes", scratch.root.parent)
    assert everything(scratch) == before


def test_a_branch_is_moved_only_from_where_the_agent_left_it(scratch, session):
    session.script("git commit -qm agent")
    shell(scratch, "git commit -qm person --allow-empty")
    state = everything(scratch)
    assert "branch main was changed since" in refused_rewind(scratch) and everything(scratch) == state


def test_the_persons_branches_stashes_and_staged_files_stay(scratch, session):
    session.script("git stash drop -q; git branch agent; git add loose")
    shell(scratch, "git branch mine; git stash store -m mine $(git stash create); echo 1 > own; git add own; git gc -q")
    rewind(scratch)
    assert scratch.git("branch", "--format=%(refname:short)").split() == ["main", "mine", "side"]
    assert (
        scratch.git("stash", "list", "--format=%gs").splitlines()[0] == "mine"
        and git_state(scratch)["stash list"].count("\n") == 3
    )
    assert scratch.git("diff", "--cached", "--name-only").split() == ["file2", "own"]


def test_a_branch_that_the_person_has_checked_out_is_not_deleted(scratch, session):
    session.script("git branch topic")
    scratch.git("checkout", "-q", "topic")
    assert "has been checked out since" in refused_rewind(scratch)


def test_a_pushed_commit_is_named_and_no_remote_branch_moves(scratch, session):
    remote = scratch.base / "remote.git"
    shell(scratch, f"git init -q --bare {remote}; git remote add origin {remote}; git push -qu origin main")
    old = scratch.git("rev-parse", "main")
    session.script("git commit -qm pushed; git push -q; git commit -qam local")
    pushed = scratch.git("rev-parse", "origin/main")
    assert "1 commit of branch main was already pushed" in rewind(scratch)
    assert scratch.git("rev-parse", "main") == old
    assert scratch.git("rev-parse", "origin/main") == pushed == scratch.git("rev-parse", "main", cwd=remote)


def test_looking_at_git_leaves_no_step_and_a_lock_stops_the_rewind_before_it_starts(scratch, session):
    session.script("touch file1; git status; git gc -q; git log")
    assert "nothing to rewind" in refused_rewind(scratch)
    session.script("git reset -q --hard HEAD~")
    state, lock = everything(scratch), scratch.write(".git/index.lock")
    assert "index.lock is there" in refused_rewind(scratch)
    lock.unlink()
    assert everything(scratch) == state


def test_no_program_of_the_repositorys_runs(scratch, session):
    mark = scratch.temp / "ran"
    for name in ("reference-transaction", "post-index-change"):
        scratch.script(f".git/hooks/{name}", f"touch {mark}")
    session.script("git reset -q --hard HEAD~")
    mark.unlink()
    rewind(scratch)
    assert not mark.exists()


@pytest.mark.parametrize("folder", ["project/.claude/worktrees/x", "sibling"])
@pytest.mark.parametrize("how", ["cwd", "cd"])
def test_the_checkout_in_which_the_command_runs_is_covered(scratch, session, folder, how):
    top = scratch.root.parent / folder
    scratch.git("worktree", "add", "-qb", "work", top)
    (top / "draft.py").write_text("draft")
    before = tree(top), git_state(scratch, top)
    script = scratch.temp / "wreck.sh"
    script.write_text("git reset -q --hard HEAD~2; git clean -qfd; touch made")
    session.bash("rm draft.py; echo x > same", top)
    session.bash(f"bash {script}", top) if how == "cwd" else session.bash(f"cd {top} && bash {script}")
    assert scratch.cli("rewind", "--yes", cwd=top if how == "cwd" else None).returncode == 0
    assert (tree(top), git_state(scratch, top)) == before


def test_a_removed_worktree_comes_back_with_its_unsaved_work(scratch, session):
    top = scratch.root.parent / "sibling"
    scratch.git("worktree", "add", "-qb", "work", top)
    (top / "draft.py").write_text("draft")
    before = tree(top), git_state(scratch, top)
    session.bash(f"git worktree remove --force {top} && git branch -D work")
    rewind(scratch)
    assert (tree(top), git_state(scratch, top)) == before


def test_a_commit_in_another_worktree_is_not_this_calls(scratch, session):
    top = scratch / ".claude/worktrees/x"
    scratch.git("worktree", "add", "-qb", "work", top)
    with session.calling("Bash", command="npm test"):
        shell(scratch, "echo theirs > same; git commit -qam theirs", top), scratch.write("made")
    theirs = tree(top), git_state(scratch, top)
    rewind(scratch)
    assert (tree(top), git_state(scratch, top)) == theirs and not (scratch / "made").exists()


def test_a_session_in_a_worktree_has_its_branch_restored_and_leaves_the_main_one(scratch, session):
    inner = type(scratch)(scratch.base, "linked")
    scratch.git("worktree", "add", "-qb", "work", inner.root)
    work, agent = scratch.git("rev-parse", "work"), Session(inner)
    with agent.calling("Bash", command="./tidy"):
        shell(inner, "git reset -q --hard HEAD~2"), shell(scratch, "git commit -qm person")
    main = scratch.git("rev-parse", "main")
    rewind(inner)
    assert scratch.git("rev-parse", "work", "main") == work + main and inner.git("status", "--porcelain") == ""


def test_a_submodule_is_covered_with_its_own_branches(scratch, session):
    shell(
        scratch, f"git init -qb main {scratch.base}/lib; cd {scratch.base}/lib; echo 1 > f; git add f; git commit -qm 1"
    )
    shell(
        scratch,
        f"git -c protocol.file.allow=always submodule add -q {scratch.base}/lib; git -C lib commit -qm 2 --allow-empty",
    )
    before = everything(scratch), git_state(scratch, scratch / "lib")
    session.script("(cd lib; git reset -q --hard HEAD~; rm f)"), session.script("rm -rf lib .git/modules")
    rewind(scratch)
    assert (everything(scratch), git_state(scratch, scratch / "lib")) == before


def test_committed_files_are_not_copied_and_outlive_the_repository(scratch):
    files = {f"d/{number}": f"committed {number}\n" for number in range(60)}
    scratch.commit(files | {".gitattributes": "*.crlf text eol=crlf\n*.up filter=up\n", "a.crlf": "1\r\n"})
    scratch.git("config", "filter.up.clean", "tr a-z A-Z")
    scratch.commit({"a.up": "lower\n", "hidden": "old\n"})
    scratch.git("update-index", "--assume-unchanged", "hidden")
    scratch.write("hidden", "new\n"), scratch.write("d/0", "unsaved\n"), scratch.git("status"), scratch.git("gc", "-q")
    before, agent = everything(scratch), Agent(scratch)
    run(agent, scratch, "true")
    assert b"committed 1" not in kept(scratch) and b"unsaved" in kept(scratch)
    assert "undo_id" in run(agent, scratch, "find . -mindepth 1 -delete").data
    undo_last(scratch)
    assert everything(scratch) == before


def test_a_blob_that_git_drops_is_copied_before_the_mirror_lets_it_go(scratch):
    scratch.commit({f"d/{number}": f"committed {number}\n" for number in range(60)})
    agent, before = Agent(scratch), tree(scratch.root)
    run(agent, scratch, "true")
    shutil.rmtree(scratch / ".git")
    run(agent, scratch, "true"), run_verb(scratch, "undo", "--list")
    assert not list(store_of(scratch).glob("mirrors/*"))
    run(agent, scratch, "rm -r d")
    undo(agent)
    assert tree(scratch.root) == before


def test_safe_undo_restores_a_branch_and_asks_before_it_writes_gits_own_files(scratch, session):
    agent, before = Agent(scratch), everything(scratch)
    run(agent, scratch, "git reset -q --hard HEAD~3")
    assert "move branch main from" in undo(agent).text and everything(scratch) == before
    run(agent, scratch, "rm -rf .git")
    assert agent.call("safe_undo").data["blocked"]
    undo(Agent(scratch, person=lambda _: Answer("accept")))
    assert everything(scratch) == before
