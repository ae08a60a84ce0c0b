"""Checks that a back end works, builds the argv that starts a command on it, and explains the result."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.config.policy import Policy
from mcp_augment.core import Json, Project, describe, one_line
from mcp_augment.sandbox import bubblewrap, failure_hints, protected, routing, seatbelt
from mcp_augment.sandbox.backend import Backend, CannotRun, Profile, default_backend
from mcp_augment.sandbox.layout import Layout, lay_out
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


class Launch(NamedTuple):
    argv: list[str]
    start_in: str
    layout: Layout | None = None
    watched_before: Json | None = None

    def clean_up(self, project: Project) -> list[str]:
        """To be called when the program has ended, however it did. Gives what the agent should be told."""
        if self.layout and self.watched_before:
            return protected.set_aside(self.layout.watched, self.watched_before, project)
        return []


def check(backend: Backend, cwd: str, project: Project, policy: Policy) -> None:
    """Raises CannotRun unless the back end can take a command."""
    if backend.profile:
        _probe(sandbox_program(project, policy), backend.profile)
    elif backend.via:
        routing.argv_for(backend, "", cwd, project, policy)


def prepare(
    backend: Backend, command: str, cwd: str, project: Project, policy: Policy, revealed: Sequence[str] = ()
) -> Launch:
    """How to start a command. `revealed` are secret files that a person has let it read. Raises CannotRun."""
    if backend.via:
        return Launch(routing.argv_for(backend, command, cwd, project, policy), project.root)
    if not backend.profile:
        return Launch(["bash", "-c", "--", command], cwd)
    program = sandbox_program(project, policy)
    shell = ["bash", "-c", "--"] if program == seatbelt.PROGRAM else ["bash", "-c", bubblewrap.SUPERVISOR, "bash"]
    return _in_sandbox(program, lay_out(backend.profile, project, policy, revealed), [*shell, command], cwd)


def under_default(argv: Sequence[str], cwd: str, project: Project, policy: Policy) -> Launch:
    """How to run any program, such as a terminal's shell, where unrouted commands run. Raises CannotRun.

    Start it in a session of its own, with no terminal or with one that is made for it.
    """
    if (profile := default_backend(policy).profile) is None:
        return Launch(list(argv), cwd)
    program = sandbox_program(project, policy)
    _probe(program, profile)
    return _in_sandbox(program, lay_out(profile, project, policy), argv, cwd)


def _in_sandbox(program: str, layout: Layout, argv: Sequence[str], cwd: str) -> Launch:
    words = seatbelt.arguments(layout) if program == seatbelt.PROGRAM else bubblewrap.arguments(layout, cwd)
    return Launch([program, *words, *argv], cwd, layout, protected.state_of(layout.watched))


def remarks(launch: Launch, command: str, data: Json, project: Project) -> list[str]:
    """Notes on how the sandbox affected a command. This also takes the supervisor's line out of `data["stderr"]`."""
    if launch.layout is None:
        return []
    program, said = launch.argv[0], []
    if data["stderr"].endswith(bubblewrap.LEFT_RUNNING):
        data["stderr"] = data["stderr"].removesuffix(bubblewrap.LEFT_RUNNING)
        said.append(
            "The sandbox ended what this command left in the background. Start a server and use it in one call."
        )
    if data["exit_code"] and not data["stdout"] and data["stderr"].startswith(("bwrap: ", "sandbox-exec: ")):
        _probe(program, launch.layout.profile)
        return ["The sandbox may have failed to start. The user can check it with `mcp-augment doctor`."]
    # The stdout of a command that succeeded may only quote an error, as a search does, so it counts only with `2>&1`.
    errors = data["stderr"] + "\n" + data["stdout"] * (bool(data["exit_code"]) or "2>&1" in command)
    is_seatbelt, has_failed = program == seatbelt.PROGRAM, bool(data["exit_code"])
    if not is_seatbelt:
        said += failure_hints.git_copies_shown(command, launch.layout, project, has_failed=has_failed)
    causes = failure_hints.explain(errors, launch.layout, project, is_seatbelt=is_seatbelt)
    return said + (causes or (failure_hints.network_hint(command, launch.layout) if has_failed else []))


def _unavailable(why: str, instead: str) -> CannotRun:
    return CannotRun("sandbox", f"The sandbox is asked for and unavailable: {why}.", instead)


def sandbox_program(project: Project, policy: Policy, platform: str = sys.platform) -> str:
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


def _probe(program: str, profile: Profile) -> None:
    """Start an empty sandbox, since only that shows whether the kernel allows one. Raises CannotRun."""
    if program == seatbelt.PROGRAM:
        words = seatbelt.arguments(Layout(profile, {}, [], []))
        instead = "The user can start the client outside any other sandbox."
    else:
        words, instead = [*bubblewrap.isolation(network=profile.network), *bubblewrap.DEVICES], _PERMIT
    try:
        done = process.run([program, *words, "/bin/sh", "-c", ":"], cwd="/", env={}, timeout_seconds=_PROBE_SECONDS)
    except OSError as error:
        raise _unavailable(f"{program}: {describe(error)}", _INSTALL) from error
    if done.ending != "exited" or done.exit_code:
        raise _unavailable(one_line(done.stderr.text()).rstrip(".") or f"{program} failed without a word", instead)
