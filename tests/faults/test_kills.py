"""kill -9 at seeded moments. KILL_ROUNDS=100 makes a longer run."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import wait_until
from tests.wire import Wire

ROUNDS = int(os.environ.get("KILL_ROUNDS", 1))
FILES = [f"file-{number}" for number in range(12)]


def test_a_server_that_is_killed_amid_calls_leaves_whole_files_and_usable_state(stored):
    moments = random.Random(0)
    for number in range(ROUNDS):
        old, new = f"old {number}\n" * 9000, f"new {number}\n" * 9000
        for name in FILES:
            stored.write(name, old)
        with Wire(stored) as wire:
            writes = {}
            for name in FILES:
                writes[wire.begin_call("safe_write", file_path=name, content=new)] = name
                wire.begin_call("safe_bash", command="echo doubtful x > ran")
            wait_until(lambda: wire.messages)
            time.sleep(moments.uniform(0, 0.05))
            wire.process.kill()
        answered = {writes[message["id"]] for message in wire.messages if message.get("id") in writes}
        written = {name for name in FILES if (stored / name).read_text() == new}
        assert answered <= written and all((stored / name).read_text() == old for name in set(FILES) - written)
        logged = {json.loads(line)["input"].get("file_path") for line in stored.ok("log --json").splitlines()}
        assert {str(stored / name) for name in answered} <= logged
        (stored.state / "audit.jsonl").write_text("")
        for _ in written:
            stored.ok("undo --yes")
        assert all((stored / name).read_text() == old for name in FILES)
        result = Agent(stored).bash("echo doubtful x > ran")
        assert "allow it once" in result.text and "warnings" not in result.data
        assert not (stored / "ran").exists()


def descendants(pid):
    table = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    pairs, found = [tuple(map(int, line.split())) for line in table.splitlines()], [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found[1:]


def test_a_native_hook_that_is_killed_never_passes_a_refused_call(stored):
    hooked, moments = Hooked(stored, "claude"), random.Random(0)
    event = stored.write("event.json", json.dumps(hooked.shell_event("echo forbidden x")))
    started = time.monotonic()
    assert "The stored rule." in hooked.refusal(hooked.send(event.read_text()))
    seconds = time.monotonic() - started
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    for _ in range(3 * ROUNDS):
        argv = ["sh", "-c", hooked.command()]
        with event.open() as stdin, subprocess.Popen(argv, cwd=stored.root, env=stored.env, stdin=stdin, **pipes) as sh:
            time.sleep(moments.uniform(0, seconds / 3))
            # The shell is the client's own, and what its death means is the client's to say.
            with suppress(IndexError, ProcessLookupError):
                os.kill(moments.choice(descendants(sh.pid)[:2]), signal.SIGKILL)
            said = sh.communicate(timeout=60)
        assert hooked.refusal(subprocess.CompletedProcess(argv, sh.returncode, *said))
    refusal = hooked.refusal(hooked.send(event.read_text()))
    assert "The stored rule." in refusal and "Warning" not in refusal
