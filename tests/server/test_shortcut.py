"""A quick call is answered without the SDK's dispatch, and nobody can tell."""

import pytest

from tests.scratch import is_alive, wait_until
from tests.wire import MODERN, Wire


@pytest.mark.parametrize("options", [[], ["--text-only"]])
@pytest.mark.parametrize("protocol", ["2024-11-05", "2025-03-26", "2025-11-25", MODERN])
def test_a_reply_is_the_same_either_way(scratch, protocol, options):
    scratch.write("a.txt", "caf\xe9 \u2028 \U0001f600\n".encode() + b"\xff")
    calls = [("safe_read", {"file_path": "a.txt"}), ("safe_write", {"file_path": ".env", "content": ""}), ("nope", {})]
    with Wire(scratch, protocol, *options) as wire:
        for name, arguments in calls * 2:
            params = {"name": name, "arguments": arguments}
            # A key that the shortcut does not know sends a request to the SDK.
            through_sdk = wire.request("tools/call", params | {"other": 1})["result"]
            assert wire.request("tools/call", params)["result"] == through_sdk


def test_a_slow_call_is_handed_over_and_runs_once_and_can_be_cancelled(scratch):
    with Wire(scratch) as wire:
        wire.call("safe_bash", command="true")
        assert wire.call("safe_bash", command="echo >>ran; sleep 0.1; echo done").text == "done\n"
        assert (scratch / "ran").read_text() == "\n"
        request_id = wire.begin("tools/call", {"name": "safe_bash", "arguments": {"command": "echo $$ >pid; sleep 60"}})
        pid = wait_until(lambda: (scratch / "pid").exists() and (scratch / "pid").read_text().strip())
        assert wire.call("safe_read", file_path="ran").text == "\n"
        wire.send({"method": "notifications/cancelled", "params": {"requestId": request_id}})
        wait_until(lambda: not is_alive(pid))
    assert sorted(record["outcome"] for record in scratch.audit()) == ["cancelled", "done", "done", "done"]


def test_each_of_a_burst_of_calls_gets_one_reply(scratch):
    with Wire(scratch) as wire:
        wire.call("safe_bash", command="true")
        commands = [f"sleep 0.0{n % 4}; echo {n}" for n in range(60)]
        ids = [wire.begin("tools/call", {"name": "safe_bash", "arguments": {"command": each}}) for each in commands]
        assert [wire.reply_to(each)["result"]["content"][0]["text"].split()[0] for each in ids] == list(
            map(str, range(60))
        )
        wire.close()
        assert [message for message in wire.messages if "id" in message] == []
    assert len(scratch.audit()) == 61


def test_a_request_that_is_not_valid_runs_nothing(scratch):
    params = {"name": "safe_write", "arguments": {"file_path": "a", "content": ""}}
    with Wire(scratch, "2025-11-25") as wire:
        wire.call("safe_bash", command="true")
        for number, fault in enumerate([{"name": 1}, {"_meta": {"progressToken": []}}, {"_meta": 1}]):
            wire.send({"id": number, "method": "tools/call", "params": params | fault})
            assert "error" in wire.reply_to(number)
    assert not (scratch / "a").exists()
