"""Faults that users of similar servers have reported, over real stdio."""

import stat

import pytest

from tests.scratch import is_alive, wait_until
from tests.wire import read_pid


def test_replacement_text_is_written_byte_for_byte(served):
    wire, scratch = served
    path = scratch.write("cost.txt", "cost: X\n")
    wire.call("safe_edit", file_path="cost.txt", old_string="X", new_string=r"$$5 $& \1 \g<0>")
    assert path.read_bytes() == rb"cost: $$5 $& \1 \g<0>" + b"\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\n", "a", "z", b"z\r\nb\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"x=1\n# caf\xe9\n", "1", "2", b"x=2\n# caf\xe9\n"),
        (b"\xef\xbb\xbfx=1\n", "1", "2", b"\xef\xbb\xbfx=2\n"),
    ],
)
def test_line_endings_and_other_bytes_survive_an_edit(served, before, old, new, after):
    wire, scratch = served
    path = scratch.write("bytes.txt", before)
    assert not wire.call("safe_edit", file_path="bytes.txt", old_string=old, new_string=new).is_error
    assert path.read_bytes() == after


@pytest.mark.parametrize("mode", [0o755, 0o600])
@pytest.mark.parametrize("hard_linked", [True, False])
def test_mode_and_links_survive_an_edit(served, mode, hard_linked):
    wire, scratch = served
    script = scratch.write(f"run-{mode}-{hard_linked}.sh", "echo old\n")
    script.chmod(mode)
    other, link = script.with_suffix(".other"), script.with_suffix(".link")
    link.symlink_to(script.name)
    if hard_linked:
        other.hardlink_to(script)
    wire.call("safe_edit", file_path=link.name, old_string="old", new_string="newer")
    assert stat.S_IMODE(script.stat().st_mode) == mode
    assert link.is_symlink()
    assert (other if hard_linked else script).read_text() == "echo newer\n"


def test_simultaneous_edits_all_land(served):
    wire, scratch = served
    path = scratch.write("race.txt", "".join(f"<{n}>\n" for n in range(10)))
    calls = [
        wire.begin_call("safe_edit", file_path="race.txt", old_string=f"<{n}>", new_string=f"[{n}]") for n in range(10)
    ]
    assert not any(wire.result_of(call).is_error for call in calls)
    assert path.read_text() == "".join(f"[{n}]\n" for n in range(10))


def test_a_symlink_does_not_get_round_a_path_check(served):
    wire, scratch = served
    protected = scratch.home / ".ssh"
    protected.mkdir()
    (scratch / "docs").symlink_to(protected)
    secret = scratch.write(".env", "KEY=1\n")
    (scratch / "notes.txt").symlink_to(".env")
    assert wire.call("safe_write", file_path="docs/a.txt", content="x").data["blocked"]
    assert wire.call("safe_write", file_path="notes.txt", content="x").data["blocked"]
    assert "KEY=1" not in str(wire.call("safe_read", file_path="notes.txt").raw)
    assert list(protected.iterdir()) == []
    assert secret.read_text() == "KEY=1\n"


def test_a_command_does_not_get_the_protocols_stdin(served):
    wire, _ = served
    assert wire.call("safe_bash", command="cat").data == {"blocked": False, "exit_code": 0, "stdout": "", "stderr": ""}
    assert wire.request("tools/list")["result"]["tools"]


def test_a_timeout_ends_the_whole_group_and_keeps_the_output(served):
    wire, scratch = served
    result = wire.call("safe_bash", command="echo hi; sleep 60 & echo $! > timeout.pid; wait", timeout=1)
    assert result.is_error
    assert result.data["error"].startswith("Command timed out after 1s")
    assert result.data["stdout"] == "hi\n"
    assert result.text.startswith("hi\n")
    wait_until(lambda: not is_alive(read_pid(scratch / "timeout.pid")), 5)


def test_a_slow_call_reports_progress_holds_up_no_other_and_ends_when_cancelled(served):
    wire, scratch = served
    slow = wire.begin_call("safe_bash", command="sleep 70 & echo $! > slow.pid; wait; touch late", timeout=90)
    sleeper = read_pid(scratch / "slow.pid")
    assert wire.call("safe_bash", command="echo quick").text == "quick\n"
    wire.take(lambda m: m.get("method") == "notifications/progress" and m["params"]["progressToken"] == slow)
    assert is_alive(sleeper)
    wire.cancel(slow)
    wait_until(lambda: not is_alive(sleeper), 5)
    wait_until(lambda: scratch.audit()[-1]["outcome"] == "cancelled")
    assert not (scratch / "late").exists()
