"""Finds this system's sandbox program, and proves that it works."""

import os
import sys

from mcp_augment.config.policy import Policy
from mcp_augment.core import Project, describe, one_line
from mcp_augment.sandbox import bubblewrap, seatbelt
from mcp_augment.sandbox.backend import CannotRun, Profile
from mcp_augment.sandbox.layout import Layout
from mcp_augment.sandbox.writable_paths import find_unwritable_program
from mcp_augment.system import process

_PROBE_SECONDS = 10
_INSTALL = (
    "The user can install bubblewrap: `apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`."
)
_PERMIT = (
    "The user can allow unprivileged user namespaces for bwrap: see the sysctls user.max_user_namespaces and "
    "kernel.apparmor_restrict_unprivileged_userns, or the container's seccomp profile."
)


def _unavailable(why: str, instead: str) -> CannotRun:
    return CannotRun("sandbox", f"The sandbox is asked for and unavailable: {why}.", instead)


def program_of(project: Project, policy: Policy, platform: str = sys.platform) -> str:
    """The path of `bwrap` or `sandbox-exec`. Raises CannotRun."""
    if platform == "darwin":
        if os.access(seatbelt.PROGRAM, os.X_OK):
            return seatbelt.PROGRAM
        raise _unavailable(f"{seatbelt.PROGRAM} is missing", "The user can send commands to a container with `routes`.")
    if platform != "linux":
        raise _unavailable(f"there is none for {platform}", "The user can work on Linux, on WSL 2 or on macOS.")
    if path := find_unwritable_program("bwrap", project, policy):
        return path
    raise _unavailable("bwrap is not on PATH, outside the folders that the sandbox can write", _INSTALL)


def probe(program: str, profile: Profile) -> None:
    """Start an empty sandbox, since only that shows whether the kernel allows one. Raises CannotRun."""
    if program == seatbelt.PROGRAM:
        words, instead = (
            seatbelt.arguments(Layout(profile, {}, [], [])),
            "The user can start the client outside any other sandbox.",
        )
    else:
        words, instead = [*bubblewrap.isolation(network=profile.network), *bubblewrap.DEVICES], _PERMIT
    try:
        done = process.run([program, *words, "/bin/sh", "-c", ":"], cwd="/", env={}, timeout_seconds=_PROBE_SECONDS)
    except OSError as error:
        raise _unavailable(f"{program}: {describe(error)}", _INSTALL) from error
    if done.ending != "exited" or done.exit_code:
        raise _unavailable(one_line(done.stderr.text()).rstrip(".") or f"{program} failed without a word", instead)
