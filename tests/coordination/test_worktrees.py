import json
import subprocess

import pytest

from mcp_augment.coordination import fast_forward
from mcp_augment.coordination.store import SharedStore
from tests.agent import Agent
from tests.coordination.remote import with_remotes
from tests.hooked import Hooked
from tests.scratch import Scratch, is_alive, wait_until

SYNC = {"git": {"worktrees": {"sync": {}}}}


@pytest.fixture
def main(tmp_path):
    return with_remotes(tmp_path)


@pytest.fixture
def linked(main):
    """A worktree that is one commit behind the remote, and has not fetched it."""
    main.git("worktree", "add", "-qb", "work", "../linked")
    old = head(main)
    for name in ("new.txt", "docs/new.txt", "build/kept.txt", "kept.log"):
        main.write(name, "theirs\n")
    main.git("rm", "-qr", "lib")
    main.write("lib", "now a file\n")
    main.git("add", "-fA")
    main.commit({})
    main.git("push", "-q")
    main.git("update-ref", "refs/remotes/origin/main", old)
    scratch = Scratch(main.base, "linked")
    scratch.configure(SYNC)
    return scratch


def head(scratch):
    return scratch.git("rev-parse", "HEAD").strip()


def start(scratch, **env):
    """What an agent that starts here is told."""
    return "\n".join(text for _, text in Agent(scratch, **env).caller.held)


def shell(scratch, command):
    subprocess.run(["bash", "-ec", command], cwd=scratch.root, env=scratch.env, capture_output=True, check=True)


def files(scratch):
    return {path: path.read_bytes() for path in scratch.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("first", ["true", "git switch --detach", "git config branch.work.mergeOptions --squash"])
def test_a_clean_worktree_is_moved_and_no_hook_runs(main, linked, first):
    shell(linked, first)
    for name in ("notes.txt", "build/out.o", "docs/mine.txt"):
        linked.write(name, "mine")
    for name in ("post-merge", "post-checkout", "reference-transaction", "post-index-change"):
        main.script(f".git/hooks/{name}", f"touch {main.temp}/hooked")
    agent = Agent(linked)
    assert not (main.temp / "hooked").exists()
    assert f"moved forward by 1 commit to origin/main ({head(main)[:10]})." in agent.read("new.txt").text
    assert head(linked) == head(main)
    assert {(linked / name).read_text() for name in ("notes.txt", "build/out.o", "docs/mine.txt")} == {"mine"}
    assert start(linked) == ""


@pytest.mark.parametrize(
    ("first", "why"),
    [
        ("git commit --allow-empty -m mine", "1 commit of its own"),
        ("echo mine > b.txt", "uncommitted changes to b.txt"),
        ("echo mine > c.txt; git add c.txt", "uncommitted changes to c.txt"),
        ("rm b.txt", "uncommitted changes to b.txt"),
        ("git rm b.txt", "uncommitted changes to b.txt"),
        ("git update-index --assume-unchanged b.txt; echo mine > b.txt", "uncommitted changes to b.txt"),
        ("git update-index --skip-worktree b.txt; echo mine > b.txt", "uncommitted changes to b.txt"),
        ("echo mine > new.txt", "overwrite new.txt,"),
        ("echo mine > kept.log", "overwrite kept.log,"),
        ("mkdir build; echo mine > build/kept.txt", "overwrite build/kept.txt,"),
        ("echo mine > docs", "overwrite docs,"),
        ("ln -s lib docs", "overwrite docs,"),
        ("echo mine > lib/debug.log", "overwrite lib,"),
        ("git bisect start", "a bisect is in progress"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -i HEAD", "a rebase is in progress"),
        ("git merge --no-ff --no-commit $(git commit-tree -p HEAD -m x HEAD^{tree})", "a merge is in progress"),
        ("git worktree add -f ../twin work", "the same branch"),
    ],
)
def test_a_worktree_with_something_to_lose_is_left_alone(linked, first, why):
    shell(linked, first)
    before = head(linked), files(linked)
    (told,) = start(linked).splitlines()
    assert told.startswith("This worktree is 1 commit behind origin/main, and was not moved")
    assert why in told
    assert (head(linked), files(linked)) == before


def test_the_main_checkout_is_never_moved(main, linked):
    main.git("reset", "-q", "--hard", "HEAD~")
    main.configure(SYNC)
    assert start(main) == ""
    assert head(main) == head(linked)


def test_a_pause_a_lease_and_a_live_agent_each_hold_it_back(main, linked):
    config = {
        "git": {"worktrees": {"sync": {"fetch": False}}},
        "sessions": {"pause": {}, "leases": {"tests": {"commands": ["make"]}}},
    }
    for scratch in (main, linked):
        scratch.configure(config)
    before = head(linked)
    assert start(linked) == ""
    main.git("fetch", "-q")
    assert "is at work in it" in start(linked)
    with SharedStore(linked.project(), linked.policy()).transaction() as database:
        database.execute("UPDATE agents SET seen = seen - 86400")
    assert main.cli("sessions", "pause").returncode == 0
    assert "paused" in start(linked)
    assert main.cli("sessions", "resume").returncode == 0
    hooked = Hooked(main, "claude")
    assert hooked.refusal(hooked.shell("make")) is None
    assert "holds the lease 'tests'" in start(linked)
    assert head(linked) == before
    with SharedStore(linked.project(), linked.policy()).transaction() as database:
        database.execute("DELETE FROM leases")
        database.execute("UPDATE agents SET seen = seen - 86400 WHERE checkout = ?", (str(linked.root),))
    assert "was moved" in start(linked)


def test_a_failed_fetch_goes_on_with_what_is_known(main, linked):
    main.git("fetch", "-q")
    main.git("remote", "set-url", "origin", str(main.base / "gone.git"))
    (told,) = start(linked).splitlines()
    assert "was moved forward" in told
    assert "Fetching origin/main failed (fatal:" in told
    assert head(linked) == head(main)


def test_a_fetch_that_hangs_is_ended(main, linked, monkeypatch):
    monkeypatch.setattr(fast_forward, "FETCH_SECONDS", 1)
    main.git("config", "remote.origin.uploadpack", f"echo $$ > {main.temp}/pid; exec sleep 60 #")
    assert start(linked) == "Fetching origin/main failed (not done within 1 s), so it may have newer commits."
    wait_until(lambda: not is_alive(int((main.temp / "pid").read_text())))


def test_with_no_remote_the_local_mainline_is_followed(main, linked):
    shell(main, "git remote remove origin; git remote remove fork")
    assert "moved forward by 1 commit to main" in start(linked)
    assert head(linked) == head(main)


def test_a_mainline_that_is_not_there_is_said(linked):
    linked.configure({"git": {"mainline": "trunk", "worktrees": {"sync": {"fetch": False}}}})
    assert "there is no branch origin/trunk" in start(linked)


def test_the_native_hook_moves_it_only_at_a_fresh_start(main, linked):
    hooked, before = Hooked(linked, "claude"), head(linked)
    event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(linked.root)}
    for source in ("resume", "compact", "clear"):
        assert hooked.send(event | {"source": source}, "SessionStart").returncode == 0
        assert head(linked) == before
    answer = json.loads(hooked.send(event | {"source": "startup"}, "SessionStart").stdout)
    assert "was moved forward" in answer["hookSpecificOutput"]["additionalContext"]
    assert head(linked) == head(main)
