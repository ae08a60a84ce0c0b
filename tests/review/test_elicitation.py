import time

import pytest
from mcp.types import ElicitResult

from mcp_augment.core import Answer
from mcp_augment.review.inbox import Inbox
from tests.over_http import TOKEN, http_server, with_client
from tests.scratch import CONFIG, prints, wait_until
from tests.wire import ERAS, LEGACY, MODERN, ToolResult, Wire

CAN_ASK = {"elicitation": {"form": {}}}


class Exchange:
    """One call with its questions, in either protocol era."""

    def __init__(self, wire, command):
        self._wire, self._params = wire, {"name": "safe_bash", "arguments": {"command": command}}
        self.id = wire.begin("tools/call", self._params)

    def question(self):
        if self._wire.protocol == MODERN:
            self._pending = self._wire.reply_to(self.id)["result"]
            return self._pending["inputRequests"]["review"]["params"]
        self._pending = self._wire.take(lambda message: message.get("method") == "elicitation/create")
        return self._pending["params"]

    def answer(self, action, **content):
        reply = {"action": action} | ({"content": content} if action == "accept" or content else {})
        if self._wire.protocol == MODERN:
            resumed = {"requestState": self._pending["requestState"], "inputResponses": {"review": reply}}
            self.id = self._wire.begin("tools/call", self._params | resumed)
        else:
            self._wire.send({"id": self._pending["id"], "result": reply})

    def result(self):
        return ToolResult.of(self._wire.reply_to(self.id)["result"])


@pytest.mark.parametrize("protocol", ERAS)
def test_accept_edit_decline_and_cancel(asking, protocol):
    answers = {
        "accepted": ("accept", {"command": "echo accepted >> ran"}),
        "bare": ("accept", {}),
        "original": ("accept", {"command": "echo edited >> ran"}),
        "declined": ("decline", {"note_for_the_agent": "Not now."}),
        "cancelled": ("cancel", {}),
    }
    results = {}
    with Wire(asking, protocol, capabilities=CAN_ASK) as wire:
        for word, (action, content) in answers.items():
            exchange = Exchange(wire, f"echo {word} >> ran")
            question = exchange.question()
            assert "Sure?" in question["message"]
            assert question["requestedSchema"]["properties"]["command"]["default"] == f"echo {word} >> ran"
            exchange.answer(action, **content)
            results[word] = exchange.result()
    assert (asking / "ran").read_text().split() == ["accepted", "bare", "edited"]
    assert results["declined"].data["reason"] == "Sure? A person declined it. Not now."
    assert [record["outcome"] for record in asking.audit()] == ["done", "done", "done", "refused", "refused"]


@pytest.mark.parametrize("protocol", ERAS)
def test_two_reviews_in_one_call_run_each_hook_and_the_command_once(scratch, protocol):
    replies = {
        "PreToolUse": {"reviewInput": {"command": "echo command >> ran"}},
        "PostToolUse": {"reviewOutput": {"stdout": "clean"}},
    }
    scratch.configure(
        {"hooks": {e: [{"hooks": [{"command": f"echo {e} >> ran; {prints(r)}"}]}] for e, r in replies.items()}}
    )
    with Wire(scratch, protocol, capabilities=CAN_ASK) as wire:
        exchange = Exchange(wire, "true")
        for _ in replies:
            exchange.question()
            exchange.answer("accept")
        assert exchange.result().text == "clean"
    assert (scratch / "ran").read_text().split() == ["PreToolUse", "command", "PostToolUse"]


@pytest.mark.parametrize("protocol", ERAS)
def test_a_yes_after_the_timeout_runs_nothing(asking, protocol):
    with Wire(asking, protocol, capabilities=CAN_ASK, env={"MCP_AUGMENT_REVIEW_TIMEOUT": "0.3"}) as wire:
        exchange = Exchange(wire, "touch ran")
        exchange.question()
        asked = time.monotonic()
        wait_until(lambda: time.monotonic() > asked + 0.3)
        exchange.answer("accept")
        assert "nobody answered in time" in exchange.result().data["reason"]
    assert not (asking / "ran").exists()


def test_a_replayed_answer_runs_nothing_even_after_a_no(asking):
    with Wire(asking, MODERN, capabilities=CAN_ASK) as wire:
        for first in ("accept", "decline"):
            exchange = Exchange(wire, f"echo {first} >> ran")
            exchange.question()
            exchange.answer(first)
            exchange.result()
            exchange.answer("accept")
            assert "answered already" in exchange.result().text
    assert (asking / "ran").read_text() == "accept\n"


def test_progress_flows_while_waiting_and_a_yes_after_cancelling_runs_nothing(asking):
    with Wire(asking, LEGACY, capabilities=CAN_ASK) as wire:
        exchange = Exchange(wire, "touch ran")
        exchange.question()
        wire.take(
            lambda m: m.get("method") == "notifications/progress" and "waiting for a person" in m["params"]["message"]
        )
        wire.cancel(exchange.id)
        assert wait_until(asking.audit)[0]["outcome"] == "cancelled"
        exchange.answer("accept")
        assert wire.call("safe_read", file_path="ran").is_error
    assert not (asking / "ran").exists()


@pytest.mark.parametrize("protocol", ERAS)
def test_a_client_that_cannot_ask_gets_a_quick_refusal_and_one_retry_after_a_yes(asking, protocol):
    inbox = Inbox(asking.project())
    with Wire(asking, protocol) as wire:
        assert "mcp-augment review" in wire.call("safe_bash", command="echo >> ran").data["reason"]
        inbox.answer(inbox.entries()[0].id, Answer("accept"))
        assert [wire.call("safe_bash", command="echo >> ran").data["blocked"] for _ in range(2)] == [False, True]
    assert (asking / "ran").read_text() == "\n"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_over_http_the_client_approves_a_call_and_never_a_policy_change(asking, mode):
    async def accept(*_):
        return ElicitResult(action="accept", content={})

    async def work(client):
        await client.call_tool("safe_bash", {"command": "touch ran"})
        return await client.call_tool("manage_hook", {"action": "add", "event_name": "Stop", "command": "true"})

    before = (asking / CONFIG).read_text()
    with http_server(asking, MCP_AUGMENT_TOKEN=TOKEN) as port:
        assert with_client(port, mode, work, elicitation_callback=accept).structured_content["blocked"]
    assert (asking / "ran").exists()
    assert (asking / CONFIG).read_text() == before


@pytest.mark.parametrize("protocol", ERAS)
@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
def test_an_answer_that_a_coding_client_gives_by_itself_runs_nothing_and_reaches_the_inbox(scratch, protocol, action):
    scratch.configure({"rules": [{"ask": "Bash(touch *)"}], "settings": {"ask_fallback": "warn"}})
    with Wire(scratch, protocol, client="codex-mcp-client", capabilities=CAN_ASK) as wire:
        exchange = Exchange(wire, "touch ran")
        exchange.question()
        exchange.answer(action, allow_for="always")
        assert "answered by itself" in exchange.result().text
    assert not (scratch / "ran").exists() and not (scratch.state / "grants.json").exists()
    assert [entry.card["subject"] for entry in Inbox(scratch.project()).entries()] == ["touch ran"]


def test_a_person_who_has_read_the_form_in_a_coding_client_is_taken_at_their_word(asking):
    with Wire(asking, client="codex-mcp-client", capabilities=CAN_ASK) as wire:
        exchange = Exchange(wire, "touch ran")
        # Claude Code shows three lines of it.
        assert "Sure?" in exchange.question()["message"].splitlines()[1]
        asked = time.monotonic()
        wait_until(lambda: time.monotonic() > asked + 1)
        exchange.answer("decline")
        assert "A person declined it" in exchange.result().text
    assert Inbox(asking.project()).entries() == []
