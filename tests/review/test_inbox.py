import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_augment.core import Answer
from mcp_augment.review.inbox import Inbox
from tests.agent import Agent
from tests.scratch import Scratch, wait_until
from tests.wire import Wire


@pytest.fixture
def inbox(asking):
    return Inbox(asking.project())


def test_a_yes_lets_only_the_identical_call_in_the_same_project_through(asking, inbox):
    other = Scratch(asking.base, "other")
    other.configure((asking / ".mcp-augment/config.yaml").read_text())
    asking.write("sub/file")
    agent = Agent(asking)
    agent.bash("touch ran")
    agent.bash("touch ran")
    (entry,) = inbox.entries()
    assert inbox.answer(entry.id, Answer("accept")).startswith("Allowed once")
    assert not (asking / "ran").exists()
    for refused in (agent.bash("touch  ran"), agent.bash("touch ran", cwd="sub"), Agent(other).bash("touch ran")):
        assert refused.data["blocked"]
    assert not agent.bash("touch ran", timeout=9, description="Touch it").data["blocked"]
    assert asking.audit()[-1]["answers"] == [{"phase": "input", "action": "accept", "by": "allow once"}]
    assert stat.S_IMODE((asking.state / "inbox.sqlite3").stat().st_mode) == 0o600


def test_of_many_retries_at_once_one_passes(asking, inbox):
    Agent(asking).bash("echo >> ran")
    inbox.answer(inbox.entries()[0].id, Answer("accept"))
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: Agent(asking).bash("echo >> ran"), range(10)))
    assert (asking / "ran").read_text() == "\n"


def test_a_yes_and_a_question_both_expire(asking, inbox, monkeypatch):
    agent = Agent(asking)
    agent.bash("touch ran")
    agent.bash("touch other")
    inbox.answer(inbox.entries()[0].id, Answer("accept"))
    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    assert inbox.entries() == []
    assert agent.bash("touch ran").data["blocked"]


def test_a_block_and_a_declined_call_are_not_kept(asking, inbox):
    Agent(asking).call("safe_write", file_path=".env", content="")
    Agent(asking, person=lambda _: Answer("decline")).bash("true")
    assert inbox.entries() == []


def test_a_call_waits_only_while_someone_watches(asking, inbox):
    with ThreadPoolExecutor() as pool:
        with inbox.watching():
            call = pool.submit(Agent(asking).bash, "touch ran")
            assert wait_until(inbox.entries)[0].is_waiting
        assert "nobody to ask" in call.result(20).data["reason"]
    assert [entry.is_waiting for entry in inbox.entries()] == [False]


def test_once_the_client_cancels_a_late_yes_runs_nothing_until_it_retries(asking, inbox):
    with inbox.watching(), Wire(asking) as wire:
        call = wire.begin_call("safe_bash", command="touch ran")
        wait_until(inbox.entries)
        wire.take(lambda message: message.get("method") == "notifications/progress")
        wire.cancel(call)
        wait_until(asking.audit)
        assert inbox.answer(inbox.entries()[0].id, Answer("accept")).startswith("Allowed once")
        assert wire.call("safe_read", file_path="ran").is_error
        wire.call("safe_bash", command="touch ran")
    assert (asking / "ran").exists()


def test_a_damaged_inbox_refuses_and_says_what_to_do(asking, inbox):
    asking.write(asking.state / "inbox.sqlite3", "not a database" * 100)
    with inbox.watching():
        result = Agent(asking).bash("touch ran")
    assert result.data["blocked"]
    assert "it can be deleted" in result.data["warnings"][0]


def test_the_config_chooses_the_channels(scratch):
    scratch.configure({"settings": {"mode": "manual"}, "review": {"channels": ["inbox"], "allow_once_minutes": 0}})
    agent = Agent(scratch, person=lambda _: Answer("accept"))
    assert agent.bash("true").data["reason"].endswith("there is nobody to ask.")
    assert agent.questions == Inbox(scratch.project()).entries() == []
