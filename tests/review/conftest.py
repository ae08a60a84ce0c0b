import pytest

from tests.scratch import prints, specific


@pytest.fixture
def asking(scratch):
    """A project in which every shell command needs a person."""
    scratch.hook(
        "PreToolUse",
        prints(specific("PreToolUse", permissionDecision="ask", permissionDecisionReason="Sure?")),
        matcher="Bash",
    )
    return scratch
