"""The server's peak memory on a very large file and on a flood of output.

python -m benchmarks.memory
"""

import os
import sys
import tempfile
import time

from tests.scratch import Scratch
from tests.wire import Wire

LIMIT_MB = 150


def measure(scratch, label, tool, **arguments):
    with Wire(scratch) as wire:
        started = time.monotonic()
        result = wire.call(tool, **arguments)
        seconds = time.monotonic() - started
        wire.process.stdin.close()
        # The peak of a process that has ended, in kB on Linux and in bytes on macOS.
        peak = os.wait4(wire.process.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{label:<44}{peak:6.0f} MB{seconds:7.2f} s   {result.text.splitlines()[-1][-60:]}")
    return peak


def main():
    with tempfile.TemporaryDirectory() as base:
        scratch = Scratch(base)
        for name, line in (("lines.txt", b"x" * 99 + b"\n"), ("one-line.txt", b"x" * 100)):
            with (scratch / name).open("wb") as file:
                file.writelines(line * 10_000 for _ in range(200))
        peaks = [
            measure(scratch, "safe_bash of echo", "safe_bash", command="echo hi"),
            measure(scratch, "safe_read of 200 MB, first page", "safe_read", file_path="lines.txt"),
            measure(scratch, "safe_read of 200 MB, last page", "safe_read", file_path="lines.txt", offset=1_999_990),
            measure(scratch, "safe_read of 200 MB on one line", "safe_read", file_path="one-line.txt"),
            measure(scratch, "safe_bash with 500 MB of output", "safe_bash", command="yes | head -c 500000000"),
        ]
    return max(peaks) > LIMIT_MB


if __name__ == "__main__":
    sys.exit(main())
