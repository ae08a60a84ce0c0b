"""Whatever happens to the resident, the call gets its true verdict: no pass in silence, and no refusal for nothing."""

import json
import os
import resource
import signal
import socket
import sys
import threading

import pytest

from mcp_augment.system import resident_address as address
from tests.resident.residents import file_of, in_background, is_guarding, parents, record_parent
from tests.scratch import is_alive, wait_until


def with_timeout(hooked, seconds):
    return hooked.command().replace("--event", f"--timeout {seconds} --event")


def test_a_stale_socket_is_replaced(scratch, hooked):
    os.kill(pid := hooked.start_resident(), signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))
    assert file_of(scratch, ".sock").exists() and scratch.resident() is None
    assert is_guarding(hooked) and scratch.resident() not in (None, pid)


@pytest.mark.parametrize("command", ["ls", "ls secret"])
def test_one_that_is_killed_mid_request_says_that_hooks_ran_twice(scratch, hooked, command):
    record_parent(scratch, "[ -e killed ] || { touch killed; kill -9 $PPID; }")
    pid = hooked.start_resident()
    done = hooked.shell(command)
    assert bool(hooked.refusal(done)) == (command == "ls secret") and "may have run twice" in done.stdout
    assert len(parents(scratch)) == 2 and parents(scratch)[0] == pid


@pytest.mark.parametrize("is_mid_request", [False, True])
def test_one_that_is_stopped_is_replaced(scratch, hooked, is_mid_request):
    record_parent(scratch, "[ ! -e stops ] || { rm stops; kill -STOP $PPID; }")
    pid = hooked.start_resident()
    scratch.write("stops") if is_mid_request else os.kill(pid, signal.SIGSTOP)
    refusal = hooked.refusal(hooked.shell("ls secret"))
    assert "Guard: rule" in refusal and ("may have run twice" in refusal) == is_mid_request
    assert len(parents(scratch)) == 1 + is_mid_request and not is_alive(pid)
    assert is_guarding(hooked) and scratch.resident() not in (None, pid)


def test_one_that_is_stopped_can_still_be_told_to_stop(scratch, hooked):
    os.kill(pid := hooked.start_resident(), signal.SIGSTOP)
    assert scratch.cli("resident", "stop").returncode == 0 and not is_alive(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lower another process's limit")
@pytest.mark.parametrize("limit", [3, 12])
def test_one_that_is_out_of_descriptors_makes_way(scratch, hooked, limit):
    pid = hooked.start_resident()
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    assert is_guarding(hooked)
    wait_until(lambda: not is_alive(pid))


def test_where_none_can_start_the_hook_works_alone(scratch, hooked):
    # A file in the folder's place stops root too, as a read-only home would.
    (scratch.state / "resident").write_text("")
    assert is_guarding(hooked) and scratch.resident() is None
    assert "cannot be written" in scratch.cli("resident", "status").stdout


def test_a_hook_that_overruns_blocks_before_the_client_gives_up(scratch, hooked):
    scratch.hook("PreToolUse", "echo $$ > pid; exec sleep 60")
    pid = hooked.start_resident()
    assert "BLOCKED" in hooked.refusal(hooked.shell("ls", command=with_timeout(hooked, 3)))
    wait_until(lambda: not is_alive(int((scratch / "pid").read_text())))
    assert scratch.resident() == pid


def test_an_event_that_hangs_is_refused_and_the_resident_makes_way(scratch, hooked):
    scratch.configure({"hooks": {"PreToolUse": [{"hooks": [{"command": "true"}]}]}, "settings": {"log_file": "fifo"}})
    os.mkfifo(scratch / "fifo")
    pid = hooked.start_resident()
    assert "did not finish" in hooked.refusal(hooked.shell("ls", command=with_timeout(hooked, 3)))
    wait_until(lambda: not is_alive(pid))


def test_a_hook_is_ended_when_its_client_gives_up(scratch, hooked):
    scratch.hook("PreToolUse", "echo $$ > pid; exec sleep 60")
    hooked.start_resident()
    relay = "echo $$ > relay; exec ~/.local/state/mcp-augment/bin/mcp-augment hook --client claude"
    call = in_background(lambda: hooked.shell("ls", command=relay))
    hook = int(wait_until(lambda: (scratch / "pid").exists() and (scratch / "pid").read_text()))
    os.kill(int((scratch / "relay").read_text()), signal.SIGKILL)
    call.result()
    wait_until(lambda: not is_alive(hook))


@pytest.fixture
def impostor(scratch, monkeypatch):
    """Listens in the resident's place, and sends `reply` to each relay. Gives the requests that it got."""
    listener, requests = socket.socket(socket.AF_UNIX), []

    def serve(reply):
        connection, _ = listener.accept()
        with connection:
            requests.append(connection.recv(1 << 20))
            if requests[-1]:
                connection.sendall(reply)

    def start(reply, pid):
        path = file_of(scratch, ".sock")
        path.parent.mkdir(mode=0o700)
        file_of(scratch, ".lock").write_text(f"{pid} 0.1.0\n")
        monkeypatch.chdir(path.parent)
        listener.bind(path.name)
        listener.listen()
        threading.Thread(target=serve, args=(reply,), daemon=True).start()
        return requests

    yield start
    listener.close()


def test_another_process_on_the_socket_is_told_nothing(scratch, hooked, impostor):
    requests = impostor(b"=0 0\n" + address.END, pid=1)
    assert "Guard: rule" in hooked.refusal(hooked.shell("ls secret")) and requests == [b""]


@pytest.mark.parametrize("reply", [b"", b"...", b"=", b"=0 0\n", b"=0 50\n{", b"=yes\n" + address.END])
def test_a_reply_that_is_not_whole_is_no_yes(scratch, hooked, impostor, reply):
    requests = impostor(reply, pid=os.getpid())
    assert "Guard: rule" in hooked.refusal(hooked.shell("ls secret")) and b"ls secret" in requests[0]


@pytest.mark.parametrize("request_", [b"", b"trust --yes\n", b"9 9\nshort", b"-1 -1\n", b"2 0\n\0\0"])
def test_it_outlives_a_request_that_makes_no_sense(scratch, hooked, monkeypatch, request_):
    pid = hooked.start_resident()
    monkeypatch.chdir(file_of(scratch, ".sock").parent)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(file_of(scratch, ".sock").name)
        connection.sendall(request_)
        connection.shutdown(socket.SHUT_WR)
        assert address.REPLY not in connection.recv(100)
    assert is_guarding(hooked) and scratch.resident() == pid


def test_a_large_output_passes_whole(scratch, hooked):
    scratch.write(".env", "API_KEY=q8Zr41LmXw7Tb2Kd\n")
    pid = hooked.start_resident()
    payload = hooked.recorded("after_shell")
    payload["tool_response"]["stdout"] = "é line\n" * 500_000 + "q8Zr41LmXw7Tb2Kd"
    reply = hooked.send(payload, "PostToolUse").stdout
    assert reply.count("line") == 500_000 and "[masked: API_KEY]" in reply and scratch.resident() == pid


def test_a_plugin_that_lost_its_resident_has_the_next_one_say_so(scratch, hooked):
    record_parent(scratch)
    pid = hooked.start_resident()
    assert "may have run twice" in hooked.shell("ls", env={address.HOOKS_RAN_VARIABLE: "1"}).stdout
    assert parents(scratch) == [pid]


@pytest.mark.parametrize("uses_resident", ["0", "1"])
def test_a_deleted_working_folder_locks_nobody_out(scratch, hooked, uses_resident):
    hooked.start_resident()
    scratch.configure({"rules": [{"deny": "Bash(pwd)"}]})
    options = {"command": f"mkdir gone && cd gone && rmdir ../gone; {hooked.command()}"}
    options["env"] = {"MCP_AUGMENT_RESIDENT": uses_resident}
    assert hooked.shell("ls", **options).stdout == "" and "Guard: rule" in hooked.refusal(
        hooked.shell("pwd", **options)
    )


@pytest.mark.parametrize("home", ["", "relative/missing"])
def test_a_home_that_is_no_path_starts_no_resident(scratch, hooked, home):
    payload = hooked.recorded("before_shell", Bash="TodoWrite")
    assert (
        scratch.cli(
            "hook",
            "--client",
            "claude",
            stdin=json.dumps(payload),
            env={"HOME": home, "XDG_STATE_HOME": str(scratch.state.parent)},
        ).returncode
        == 0
    )
    assert scratch.resident() is None
