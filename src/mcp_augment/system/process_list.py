"""Lists the processes that run on this machine. Nothing here sends a signal."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mcp_augment.system.process import run

_TIMEOUT_SECONDS = 3


class RunningProcess(NamedTuple):
    pid: int
    parent: int
    started: float
    """By `time.time()`. Without `/proc`, it is right only to the second."""
    command: str


def all_processes() -> list[RunningProcess]:
    """Raises OSError."""
    argv = ["/bin/ps", "-Aww", "-o", "pid=,ppid=,etime=,stat=,args="]
    listing = run(argv, cwd="/", env={}, timeout_seconds=_TIMEOUT_SECONDS, keep_bytes=16 << 20).stdout.text()
    rows = (row for line in listing.splitlines() if len(row := line.split(None, 4)) == 5 and row[3][0] != "Z")
    return [RunningProcess(int(pid), int(parent), _started(pid, age), command) for pid, parent, age, _, command in rows]


def _started(pid: str, age: str) -> float:
    with suppress(OSError, AttributeError), open(f"/proc/{pid}/stat", encoding="utf-8", errors="replace") as file:
        since_boot = int(file.read().rpartition(") ")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + since_boot
    parts = map(int, reversed(re.split("[-:]", age)))
    return time.time() - sum(part * seconds for part, seconds in zip(parts, (1, 60, 3600, 86400), strict=False))


def matching(arguments: Sequence[str], env: Mapping[str, str]) -> list[int]:
    """The ids that `pgrep` lists, of those that this user may signal. Raises OSError."""
    own = ["-U", str(os.geteuid())] if os.geteuid() else []
    argv = ["pgrep", *own, *arguments]
    done = run(argv, cwd="/", env={"PATH": f"/usr/bin:/bin:{env.get('PATH', '')}"}, timeout_seconds=_TIMEOUT_SECONDS)
    return [int(word) for word in done.stdout.text().split() if word.isdigit()]
