"""What each real client's own tools changed is undone."""

import pytest

from tests.hooked import RECORDED
from tests.undo.trees import steps


@pytest.mark.parametrize("client", RECORDED)
def test_own_tools_leave_steps(scratch, agent, drive, client):
    scratch.commit({"notes.txt": "alpha\n", "gone.txt": "work\n"})
    assert scratch.cli("init", "--yes", "--client", client).returncode == 0
    calls = [
        {"write": "new.txt", "content": "hi"},
        {"read": "notes.txt"},
        {"edit": "notes.txt", "old": "alpha", "new": "beta"},
        {"shell": "rm gone.txt"},
    ]
    assert "deleted 1 file: gone.txt" in drive(client, scratch, calls).everything
    listed = [(step["summary"], step["state"]) for step in steps(agent)]
    assert listed == [("1 deleted", ""), ("1 changed", ""), ("1 created", "")]
    for _ in listed:
        assert scratch.cli("undo", "--yes").returncode == 0
    assert [(scratch / name).read_text() for name in ("notes.txt", "gone.txt")] == ["alpha\n", "work\n"]
    assert not (scratch / "new.txt").exists()
