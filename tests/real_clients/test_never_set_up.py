"""A teammate without the program runs each real client in a clone with our committed wiring."""

import pytest

from mcp_augment.clients.absence import NOTICE
from tests.hooked import RECORDED
from tests.install.conftest import Machine

# With these a headless client prints what its screen would show.
SHOWING = {"claude": ("--arg=--output-format=stream-json", "--arg=--verbose")}


@pytest.mark.parametrize("client", RECORDED)
def test_the_calls_run_and_the_notice_arrives_once(tmp_path, drive, client):
    machine = Machine(tmp_path)
    machine.init(client)
    mate = machine.clone()
    seen = drive(client, mate, [{"shell": "touch one"}, {"shell": "touch two"}], *SHOWING.get(client, ()))
    assert (mate / "one").exists() and (mate / "two").exists() and not mate.state.exists()
    assert seen.everything.count(NOTICE) == 1
    assert client not in ("claude", "gemini") or NOTICE in seen.printed
