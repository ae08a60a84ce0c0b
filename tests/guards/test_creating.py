"""Creating a file or a folder loses nothing, so only `self.protect` looks at it."""

import pytest

from mcp_augment.shell.steps import find_steps
from mcp_augment.undo.commands import destroys

CREATORS = ["touch", "mkdir -p", "mkfifo", "mknod", "mktemp -p", "install -d", "git init", "tar xf a.tar -C", "tar cf"]


@pytest.mark.parametrize("creator", CREATORS)
def test_creating_anything_in_the_state_directory_is_refused(shared_repo, creator):
    assert shared_repo.guards(f"{creator} ~/.local/state/mcp-augment/off") == ["self.protect"]


@pytest.mark.parametrize("creator", CREATORS)
def test_no_other_guard_and_no_rule_objects_to_creating(scratch, creator):
    scratch.configure({"preset": "strict", "rules": [{"deny": f"{tool}(**)"} for tool in ("Read", "Edit", "Write")]})
    for path in (".env", "~/x", "/etc/passwd", ".git/x"):
        assert scratch.findings(f"{creator} {path}") == []


def test_touching_a_file_needs_no_checkpoint(scratch):
    scratch.write("notes.txt", "text")
    command = find_steps("touch notes.txt; mkdir -p *", str(scratch.root), scratch.env)
    assert not destroys(command)
