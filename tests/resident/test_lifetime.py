"""How the resident starts and ends."""

import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mcp_augment
from mcp_augment.system import resident_control
from tests.hooked import Hooked
from tests.resident.residents import file_of, is_guarding, parents, record_parent, residents_of
from tests.scratch import Scratch, is_alive, wait_until


def test_the_first_hook_starts_it_and_the_next_is_answered_by_it(scratch, hooked):
    record_parent(scratch)
    assert scratch.cli("resident", "status").returncode == 1
    hooked.shell("ls")
    status = scratch.cli("resident", "status", "--json", cwd=scratch.home)
    pid = json.loads(status.stdout)["pid"]
    assert status.returncode == 0 and is_guarding(hooked)
    assert parents(scratch)[0] != pid and parents(scratch)[1:] == [pid, pid]

    assert scratch.cli("resident", "stop").returncode == 0
    assert not is_alive(pid) and scratch.cli("resident", "status").returncode == 1
    assert scratch.cli("resident", "stop").returncode == 0


def test_it_can_be_done_without(scratch, hooked):
    record_parent(scratch)
    assert is_guarding(hooked, env={"MCP_AUGMENT_RESIDENT": "0"}) and not scratch.resident()
    pid = hooked.start_resident()
    assert is_guarding(hooked, env={"MCP_AUGMENT_RESIDENT": "0"}) and pid not in parents(scratch)


def test_thirty_first_hooks_start_one(scratch, hooked):
    with ThreadPoolExecutor(30) as pool:
        refusals = list(pool.map(lambda _: hooked.refusal(hooked.shell("ls secret")), range(30)))
    assert all("Guard: rule" in refusal for refusal in refusals)
    assert [scratch.resident()] == residents_of(scratch)


def test_only_its_user_can_reach_it(scratch, hooked):
    hooked.start_resident()
    socket = file_of(scratch, ".sock")
    assert socket.parent.parent == Path(scratch.project().state_folder)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket, socket.parent)] == [0o600, 0o700]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_holds_nothing_of_the_clients(scratch, hooked):
    with open(scratch.write("inherited")) as inherited:
        command = f"exec 7<{inherited.name}; {hooked.command()}"
        hooked.shell("ls", command=command, env={"CLIENT_TOKEN": "of-the-first-client"})
    pid = scratch.resident()
    held = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir() if int(path.name) in (0, 1, 2, 7)]
    assert not any(str(scratch.root) in name for name in held) and not any("pipe:" in name for name in held[:3])
    assert os.readlink(f"/proc/{pid}/cwd") == "/" and os.getsid(pid) == pid
    assert b"of-the-first-client" not in Path(f"/proc/{pid}/environ").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_hook_inherits_neither_its_socket_nor_its_lock(scratch, hooked):
    scratch.hook("PreToolUse", "ls -l /proc/$$/fd/ > descriptors")
    hooked.start_resident()
    hooked.shell("ls")
    listing = (scratch / "descriptors").read_text()
    assert "pipe:" in listing and "socket:" not in listing and ".lock" not in listing


def test_it_works_under_a_long_home_path(tmp_path):
    scratch = Scratch(tmp_path / ("long-" * 30))
    del scratch.env["MCP_AUGMENT_RESIDENT"]
    record_parent(scratch)
    hooked = Hooked(scratch, "claude")
    try:
        pid = hooked.start_resident()
        assert hooked.shell("ls").stdout == "" and parents(scratch) == [pid]
    finally:
        resident_control.stop_all(scratch.env)
    assert not is_alive(pid)


def test_it_ends_when_the_state_directory_is_gone(scratch, hooked):
    pid = hooked.start_resident()
    shutil.rmtree(scratch.state)
    wait_until(lambda: not is_alive(pid))
    assert not scratch.state.exists()


@pytest.fixture
def installed(scratch, hooked):
    """A copy of the package that the launcher starts, and that a test may change."""
    source, copy = Path(mcp_augment.__file__).parent, scratch.base / "installed/mcp_augment"
    shutil.copytree(source, copy)
    launcher = Path(scratch.project().launcher)
    launcher.write_text(launcher.read_text().replace(str(source.parent), str(copy.parent)))
    return copy


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def running_in(scratch):
    locks = scratch.state.glob("resident/*.lock")
    return [each.pid for lock in locks if (each := resident_control.status(str(lock).removesuffix(".lock")))]


def test_it_ends_when_any_installed_file_changes(scratch, hooked, installed):
    hooked.shell("ls")
    (pid,) = running_in(scratch)
    change(installed / "programs/agents.toml", "# ", "#  ")
    wait_until(lambda: not is_alive(pid))


def test_an_upgrade_counts_from_the_very_next_call(scratch, hooked, installed):
    hooked.shell("ls")
    (old,) = running_in(scratch)
    shutil.copytree(Path(mcp_augment.__file__).parent, installed, dirs_exist_ok=True, copy_function=shutil.copy)
    change(installed / "core/finding.py", '"BLOCKED: {first', '"UPGRADED: {first')
    assert hooked.refusal(hooked.shell("ls secret")).startswith("UPGRADED")
    wait_until(lambda: not is_alive(old))
    assert hooked.refusal(hooked.shell("ls secret")).startswith("UPGRADED")
    assert len(running_in(scratch)) == 1


def test_it_ends_when_idle(scratch, hooked, installed):
    change(installed / "resident/process.py", "IDLE_SECONDS = 15 * 60", "IDLE_SECONDS = 1")
    hooked.shell("ls")
    (pid,) = running_in(scratch)
    wait_until(lambda: not is_alive(pid))
    assert list(scratch.state.glob("resident/*.sock")) == []


def test_one_that_cannot_start_is_not_tried_at_every_call(scratch, hooked, installed):
    tries = scratch.base / "tries"
    failing = f"open({str(tries)!r}, 'a').write('.'); raise SystemExit('broken')\nimport gc\n"
    change(installed / "resident/process.py", "import gc\n", failing)
    assert is_guarding(hooked) and running_in(scratch) == []
    assert tries.read_text() == "."
    (lock,) = scratch.state.glob("resident/*.lock")
    assert resident_control.failure_to_start(str(lock).removesuffix(".lock")) == "broken"


@pytest.mark.parametrize("uses_resident", ["0", "1"])
def test_a_checkpoint_may_outlast_the_limit_on_our_own_work(scratch, hooked, installed, uses_resident):
    change(installed / "resident/line.py", "OWN_WORK_SECONDS = 20", "OWN_WORK_SECONDS = 4")
    opening = "    recorder.begin("
    change(installed / "pipeline/undo_steps.py", opening, "    time.sleep(4.5)\n" + opening)
    scratch.write("a.txt")
    hooked.shell("ls")
    assert running_in(scratch) and hooked.shell("rm a.txt", env={"MCP_AUGMENT_RESIDENT": uses_resident}).stdout == ""


def test_a_broken_installation_blocks_and_says_so(scratch, hooked, installed):
    (installed / "pipeline/context.py").write_text("raise ImportError('half an upgrade')")
    assert "half an upgrade" in hooked.refusal(hooked.shell("ls"))
