"""What the tests of the resident process share. The hook only judges: no command in an event is ever run."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp_augment.system.resident_control import resident_stem


def is_guarding(hooked, **options):
    """Whether the hook refuses what the rule denies, and passes the rest."""
    refusal = hooked.refusal(hooked.shell("ls secret", **options)) or ""
    return "ls secret" in refusal and "not checked" not in refusal and hooked.shell("ls", **options).stdout == ""


def record_parent(scratch, then="true"):
    """Trust a hook that notes which process ran it."""
    scratch.hook("PreToolUse", f'echo $PPID >> "$CLAUDE_PROJECT_DIR/parents"; {then}')


def parents(scratch):
    path = scratch / "parents"
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def file_of(scratch, ending):
    return Path(resident_stem(scratch.env) + ending)


def residents_of(scratch):
    """The ids of all live processes that are residents of this scratch home."""
    listing = subprocess.run(["ps", "-ww", "-eo", "pid=,args="], capture_output=True, text=True, check=True).stdout
    return [int(line.split()[0]) for line in listing.splitlines() if resident_stem(scratch.env) in line]


def in_background(function, *arguments):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future
