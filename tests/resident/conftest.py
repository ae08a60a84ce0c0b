import pytest

from tests.hooked import Hooked


@pytest.fixture
def hooked(scratch, with_resident):
    """Claude Code's hook in a project whose rule refuses `ls secret`. No resident has been started yet."""
    scratch.configure_user({"rules": [{"deny": "Bash(ls secret)"}]})
    return Hooked(scratch, "claude")
