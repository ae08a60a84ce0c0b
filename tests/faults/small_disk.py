"""Run in a mount namespace of its own, on a scratch folder: the project and the state share one small real disk."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.hooked import Hooked
from tests.stored.restore import restore
from tests.wire import Wire


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def fill(path):
    with suppress(OSError), open(path, "wb", buffering=0) as file:
        while True:
            file.write(b"x" * 4096)
    assert shutil.disk_usage(path).free == 0


def refusals_hold(machine, wire, hooked, cause):
    # The long comment makes each record need a new block of the disk.
    for command in ("echo forbidden x", "echo doubtful x", "echo objectionable"):
        result = wire.call("safe_bash", command=f"{command} # {'é' * 1500}")
        assert result.data["blocked"] and "The stored" in result.text, result.text
    assert "This call was not logged" in result.text and cause in result.text, result.text
    refusal = hooked.refusal(hooked.shell(f"echo forbidden x # {'é' * 1500}"))
    assert "The stored rule." in refusal and cause in refusal, refusal
    for verb in ("undo --yes", "sessions broadcast " + "x" * 4000):
        said = machine.refuses(verb).splitlines()[-1]
        assert said.startswith("mcp-augment: ") and any(word in said for word in (cause, "is full", "readonly")), said


def main(base):
    mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", base)
    machine = restore(base)
    machine.ok("sessions resume")
    machine.configure(
        (machine / ".mcp-augment/config.yaml").read_text().partition("sessions:")[0] + "sessions: {broadcast: {}}\n"
    )
    machine.env["TMPDIR"] = os.environ["TMPDIR"]
    hooked, notes = Hooked(machine, "claude"), (machine / "notes.txt").read_bytes()
    with Wire(machine) as wire:
        fill(base / "filler")
        refusals_hold(machine, wire, hooked, "No space left on device")
        before = machine.files()
        for tool, arguments in (
            ("safe_write", {"content": "x" * 20_000}),
            ("safe_edit", {"old_string": "second", "new_string": "x" * 20_000}),
        ):
            result = wire.call(tool, file_path="notes.txt", **arguments)
            assert result.is_error and "No space left on device" in result.text, result.text
        assert machine.files() == before
        assert "second" in wire.call("safe_read", file_path="notes.txt").text
        (base / "filler").unlink()

        mount("--bind", machine.state, machine.state)
        mount("-o", "remount,bind,ro", machine.state)
        refusals_hold(machine, wire, hooked, "Read-only file system")
        result = wire.call("safe_write", file_path="new.txt", content="new")
        assert "cannot be undone" in result.text and (machine / "new.txt").read_text() == "new", result.text
        mount("-o", "remount,bind,rw", machine.state)

        assert "warnings" not in wire.call("safe_delete", file_path="notes.txt").data
    machine.ok("undo --yes")
    assert (machine / "notes.txt").read_bytes() == notes
    machine.ok("undo --yes")
    assert (machine / "data.bin").read_bytes() == bytes(range(256))
    assert "safe_delete" in machine.ok("log")
    print("survived")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
