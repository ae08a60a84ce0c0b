"""Trust follows a checkout that is moved, and passes to no other."""

import os
import shutil

import pytest

from tests.agent import Agent
from tests.in_process import run_verb
from tests.scratch import Scratch


@pytest.fixture
def trusted(scratch):
    scratch.script("hook.sh", "! grep -q forbidden || { echo no >&2; exit 2; }")
    scratch.hook("PreToolUse", "./hook.sh")
    scratch.commit({"notes.txt": "first\n"})
    scratch.trust()
    return scratch


def moved(scratch, name="renamed"):
    scratch.root.rename(scratch.root.with_name(name))
    return Scratch(scratch.base, name)


def is_guarded(scratch):
    result = Agent(scratch).bash("echo forbidden").data
    return result.get("reason") == "no" and "warnings" not in result


@pytest.mark.parametrize("how", ["renamed", "without git", "to another disk", "there and back"])
def test_a_moved_checkout_keeps_its_trust_and_its_copies(trusted, how):
    if how == "without git":
        shutil.rmtree(trusted / ".git")
    if how == "to another disk":
        shutil.copytree(trusted.root, trusted.root.with_name("renamed"))
        shutil.rmtree(trusted.root)
    new = Scratch(trusted.base, "renamed") if how == "to another disk" else moved(trusted)
    if how == "there and back":
        assert is_guarded(new)
        new = moved(new, "project")
    assert is_guarded(new)
    new.script("hook.sh", "true")
    assert Agent(new).bash("echo forbidden").data["reason"] == "no"


def test_a_command_that_spells_out_the_old_path_runs_the_copy(trusted):
    trusted.hook("PreToolUse", str(trusted / "hook.sh"))
    assert Agent(moved(trusted)).bash("echo forbidden").data["reason"] == "no"


@pytest.mark.parametrize("first", ["the moved one", "the clone", "the clone, which is trusted"])
def test_a_clone_at_the_old_path_does_not_get_the_trust(trusted, first):
    new = moved(trusted)
    if first == "the moved one":
        assert is_guarded(new)
    new.git("clone", "-q", ".", str(trusted.root))
    assert trusted.policy().trust == "untrusted"
    if "trusted" in first:
        trusted.configure("preset: none")
    assert is_guarded(new)
    assert trusted.policy().trust == ("trusted" if "trusted" in first else "untrusted")


def test_neither_a_copy_nor_a_clone_of_a_deleted_checkout_gets_the_trust(trusted):
    shutil.copytree(trusted.root, trusted.root.with_name("copy"))
    copy = Scratch(trusted.base, "copy")
    assert (copy.policy().trust, trusted.policy().trust) == ("untrusted", "trusted")
    shutil.rmtree(trusted.root)
    for name in ("project", "clone"):
        copy.git("clone", "-q", ".", f"../{name}")
        assert Scratch(trusted.base, name).policy().trust == "untrusted"


def test_nothing_that_is_done_inside_the_checkout_ends_its_trust(trusted):
    os.utime(trusted / ".git/description")
    assert is_guarded(trusted)
    shutil.rmtree(trusted / ".git")
    trusted.commit({})
    assert is_guarded(trusted)


def test_a_record_of_the_first_release_follows_a_move_once_it_has_been_used(trusted):
    next(trusted.state.glob("projects/*/checkout.json")).unlink()
    shutil.rmtree(trusted.state / "checkouts")
    assert is_guarded(trusted)
    assert is_guarded(moved(trusted))


def test_the_undo_history_moves_too_with_the_commits_that_only_it_holds(trusted):
    trusted.git("switch", "-qc", "side")
    trusted.commit({"side.txt": "only here\n"})
    trusted.git("switch", "-q", "main")
    drop = "git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now; echo second > notes.txt"
    trusted.script("tidy.sh", drop)
    trusted.configure("preset: none")
    assert Agent(trusted).bash("./tidy.sh").data["exit_code"] == 0
    new = moved(trusted)
    assert Agent(new).bash("echo later > later.txt").data["exit_code"] == 0
    for _ in range(2):
        assert (done := run_verb(new, "undo", "--yes")).returncode == 0, done.stderr
    assert (new / "notes.txt").read_text() == "first\n" and not (new / "later.txt").exists()
    assert new.git("show", "side:side.txt") == "only here\n"
    assert not trusted.root.exists()
