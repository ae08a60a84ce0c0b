import pytest

from tests.in_process import run_verb
from tests.undo.playing import Session


@pytest.fixture
def session(scratch):
    """A session of Claude Code, in a project where `init` has wired it."""
    assert run_verb(scratch, "init", "--yes", "--client", "claude").returncode == 0
    return Session(scratch)
