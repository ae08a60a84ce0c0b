import base64
import os
import signal

import pytest

from tests.scratch import is_alive, wait_until
from tests.wire import LEGACY, MODERN, Wire, read_pid


@pytest.mark.parametrize("protocol", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_older_protocols_are_served(scratch, protocol):
    with Wire(scratch, protocol) as wire:
        assert wire.greeting["protocolVersion"] == protocol
        assert (
            wire.call("safe_write", file_path="src/app.py", content="print('hello')").text
            == "wrote src/app.py (14 bytes)"
        )
    assert (scratch / "src/app.py").read_text() == "print('hello')"


def test_the_model_is_told_to_use_these_tools(served):
    wire, _ = served
    assert "in place of your own" in wire.greeting["instructions"]
    tools = {tool["name"]: tool for tool in wire.request("tools/list")["result"]["tools"]}
    for name in ("safe_read", "safe_write", "safe_edit", "safe_delete", "safe_bash"):
        assert "in place of your own" in tools[name]["description"]
        assert tools[name]["annotations"]["readOnlyHint"] is (name == "safe_read")
        assert tools[name]["annotations"]["destructiveHint"] is (name != "safe_read")


def test_a_refusal_is_an_error_with_text_and_keys(served):
    wire, scratch = served
    result = wire.call("safe_write", file_path=".env", content="KEY=1")
    assert result.is_error
    assert result.text.startswith("BLOCKED: Protected file")
    assert result.data["blocked"] is True
    assert result.data["reason"].startswith("Protected file")
    assert (result.data["guard"], result.data["file_path"]) == ("files.protected", str(scratch / ".env"))
    assert not (scratch / ".env").exists()


def test_a_misspelt_argument_is_refused_and_not_dropped(served):
    wire, scratch = served
    result = wire.call("safe_bash", command="touch ran", timeot=5)
    assert result.is_error
    assert "did you mean 'timeout'?" in result.text
    assert not (scratch / "ran").exists()


def test_an_image_comes_back_as_an_image(served):
    wire, scratch = served
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    scratch.write("picture.png", picture)
    block = wire.call("safe_read", file_path="picture.png").raw["content"][-1]
    assert (block["type"], block["mimeType"], base64.b64decode(block["data"])) == ("image", "image/png", picture)


def test_no_file_name_or_output_ends_the_server(served):
    wire, scratch = served
    assert wire.call("safe_bash", command=r"printf 'a\xff\xed\xa0\x80\0b'").data["stdout"].endswith("\0b")
    scratch.write("stray.txt", "é".encode() + b" \xff x\n")
    assert "\ufffd y" in wire.call("safe_edit", file_path="stray.txt", old_string="x", new_string="y").data["diff"]
    try:
        os.symlink(os.fsencode(scratch.root) + b"/\xff/.env", scratch / "odd-link")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert "\ufffd" in wire.call("safe_write", file_path="odd-link", content="x").text
    assert wire.call("safe_read", file_path="nul\0name").is_error
    assert wire.call("safe_read", file_path="n" * 300).is_error
    assert wire.call("safe_bash", command="echo alive").text == "alive\n"


def test_sixty_slow_calls_hold_up_no_other(served):
    wire, scratch = served
    calls = [
        wire.begin_call("safe_bash", command=f"echo $$ > wait-{n}.pid; exec sleep 60", timeout=90) for n in range(60)
    ]
    pids = [read_pid(scratch / f"wait-{n}.pid") for n in range(60)]
    assert wire.call("safe_bash", command="echo quick").text == "quick\n"
    for pid in pids:
        os.kill(pid, signal.SIGTERM)
    assert {wire.result_of(call).data["exit_code"] for call in calls} == {143}


def test_text_only_leaves_the_keys_out(scratch):
    scratch.write("a.txt", 'say "hi"\n')
    with Wire(scratch, MODERN, "--text-only") as wire:
        result = wire.call("safe_read", file_path="a.txt")
    assert (result.text, result.data) == ('say "hi"\n', None)


@pytest.mark.parametrize("how", ["stdin closes", "SIGTERM"])
def test_leaving_ends_running_commands_and_fires_session_end(scratch, how):
    scratch.hook("SessionEnd", "cat > ended.json")
    with Wire(scratch, LEGACY) as wire:
        wire.begin_call("safe_bash", command="sleep 60 & echo $! > pid; wait", timeout=90)
        sleeper = read_pid(scratch / "pid")
        wire.process.terminate() if how == "SIGTERM" else wire.process.stdin.close()
        assert wire.process.wait(timeout=20) == 0
    wait_until(lambda: not is_alive(sleeper), 5)
    assert '"hook_event_name":"SessionEnd","reason":"other"' in (scratch / "ended.json").read_text()


def test_fifty_edits_from_two_servers_all_land(scratch):
    path = scratch.write("race.txt", "".join(f"<{n}>\n" for n in range(50)))
    elsewhere = {"XDG_STATE_HOME": str(scratch.base / "other-state")}
    with Wire(scratch, LEGACY) as first, Wire(scratch, MODERN, env=elsewhere) as second:
        wires = [first, second] * 25
        calls = [
            w.begin_call("safe_edit", file_path="race.txt", old_string=f"<{n}>", new_string=f"[{n}]")
            for n, w in enumerate(wires)
        ]
        assert not any(wire.result_of(call).is_error for wire, call in zip(wires, calls, strict=True))
    assert path.read_text() == "".join(f"[{n}]\n" for n in range(50))
    assert os.listdir(scratch.root) == ["race.txt"]


def test_an_untrusted_config_is_announced_and_trust_reaches_a_running_server(scratch):
    scratch.configure({"hooks": {"PreToolUse": [{"hooks": [{"command": "echo no >&2; exit 2"}]}]}}, trust=False)
    with Wire(scratch) as wire:
        first, second = wire.call("safe_bash", command="echo 1"), wire.call("safe_bash", command="echo 2")
        assert "not trusted" in first.text
        assert "mcp-augment trust" in first.data["warnings"][0]
        assert "not trusted" in wire.stderr()
        assert second.text == "2\n"
        assert scratch.cli("trust", "--yes").returncode == 0
        assert wire.call("safe_bash", command="echo 3").data["reason"] == "no"


def test_a_slow_call_runs_once_and_can_be_cancelled(scratch):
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


def test_a_line_that_is_too_long_is_rejected_and_the_server_goes_on(served):
    wire, _ = served
    for _ in range(131):
        wire.process.stdin.write(b"x" * 1_000_000)
    wire.process.stdin.write(b"\n")
    assert wire.call("safe_bash", command="echo alive").text == "alive\n"


def test_the_tool_list_is_declared_to_change_and_the_other_lists_are_empty(served):
    wire, _ = served
    assert wire.greeting["capabilities"]["tools"] == {"listChanged": True}
    assert wire.request("prompts/list")["result"]["prompts"] == []
    assert wire.request("resources/list")["result"]["resources"] == []
    assert wire.request("resources/templates/list")["result"]["resourceTemplates"] == []
