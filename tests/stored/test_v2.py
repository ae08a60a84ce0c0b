"""An undo store of format 2. If one of these fails, write a migration and leave `v2/` alone.

Its session wrote a draft; then a script deleted files, a branch, the stash and a commit, and had git prune them; then
it wrote one more file, which the person rewound.
"""

import pytest

from tests.stored.restore import restore
from tests.undo.playing import Session, points, rewind, undo_last


@pytest.fixture
def stored(tmp_path):
    return restore(tmp_path, "v2")


def test_the_prompts_are_listed(stored):
    assert [point["prompt"] for point in points(stored)] == ["try something", "tidy up", "write a draft"]


def test_a_rewind_brings_back_files_secrets_and_the_commits_that_git_has_pruned(stored):
    rewind(stored)
    wanted = {"notes.txt": "second\n", "draft.txt": "draft\n", "local.txt": "ignored\n", ".env": "NAME=stored\n"}
    assert {name: (stored / name).read_text() for name in wanted} == wanted
    assert stored.git("log", "--format=%s", "main") == stored.git("log", "--format=%s", "side") == "Second\nFirst\n"
    assert stored.git("show", "stash:notes.txt") == "stashed\n"
    assert stored.git("status", "--short") == "?? draft.txt\n"


def test_the_stored_rewind_can_be_undone(stored):
    undo_last(stored)
    assert (stored / "tried.txt").read_text() == "tried\n"


def test_the_session_is_still_told_of_the_rewind(stored):
    assert "tried.txt" in Session(stored, "stored").send("UserPromptSubmit", prompt="go on")
