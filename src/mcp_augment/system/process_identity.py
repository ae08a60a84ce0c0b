"""Identifies a process, so that a later one with the same id, or one in another container, is not mistaken for it."""

import os
from contextlib import suppress
from functools import cache

from mcp_augment.core import link_target
from mcp_augment.system.process import run

_SHELLS = frozenset(("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "uv", "uvx", "timeout"))


def process_facts(pid: int) -> tuple[int, str, str] | None:
    """A live process's parent, program and start time."""
    if os.path.isdir("/proc/self"):
        with suppress(OSError), open(f"/proc/{pid}/stat", encoding="utf-8", errors="replace") as file:
            head, _, tail = file.read().rpartition(") ")
            fields = tail.split()
            return None if fields[0] in "ZX" else (int(fields[1]), head.partition("(")[2], fields[19])
        return None
    argv = ["/bin/ps", "-o", "stat=,ppid=,lstart=,comm=", "-p", str(pid)]
    fields = run(argv, cwd="/", env={"LC_ALL": "C", "TZ": "UTC"}, timeout_seconds=5).stdout.text().split(None, 7)
    if len(fields) < 8 or fields[0].startswith("Z"):
        return None
    return int(fields[1]), os.path.basename(fields[7].strip()).lstrip("-"), "-".join(fields[2:7])


def commands_under(process: str) -> list[str]:
    """The command lines of all that an identified process has started, directly or not. Raises OSError."""
    listing = run(["/bin/ps", "-Aww", "-o", "pid=,ppid=,args="], cwd="/", env={}, timeout_seconds=5).stdout.text()
    rows = [row for line in listing.splitlines() if len(row := line.split(None, 2)) == 3]
    family, commands = process.split()[:1], []
    for parent in family:
        family += [pid for pid, parent_pid, _ in rows if parent_pid == parent and pid not in family]
        commands += [command for _, parent_pid, command in rows if parent_pid == parent]
    return commands


def _space() -> str:
    return link_target("/proc/self/ns/pid") or "-"


@cache
def boot_id() -> str:
    """Changes when the machine restarts."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
        return file.read().strip()
    return (process_facts(1) or (0, "", ""))[2]


def identify(pid: int) -> str:
    facts = process_facts(pid)
    return f"{pid} {facts[2] if facts else '-'} {_space()}"


def client_of(parent_pid: int) -> str:
    """The program that started a hook or a stdio server, given its parent, which may be a shell in between."""
    pid, facts = parent_pid, process_facts(parent_pid)
    # A script's process has the script's name, and Cline's are named after its events.
    while facts and facts[0] > 1 and {facts[1], os.path.basename(link_target(f"/proc/{pid}/exe"))} & _SHELLS:
        pid, facts = facts[0], process_facts(facts[0])
    return identify(pid)


def is_alive(process: str) -> bool | None:
    """None for a process that cannot be seen from here."""
    pid, started, space = process.split()
    if space != _space():
        return None
    facts = process_facts(int(pid))
    return facts is not None and facts[2] == started
