"""The sandbox on Linux.

Only what exists when a command starts can be hidden, so a secret file or a socket that appears later is not. Nor is a
socket outside /run on which another network namespace listens.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.sandbox.backend import CannotRun
from mcp_augment.sandbox.layout import Layout, PathRule

LEFT_RUNNING = "mcp-augment: processes were left running\n"
# Runs the command, then reports any process that it left behind, which dies with the sandbox. `kill -0 -1` asks whether
# there is one. Git's background maintenance and `>(...)` get half a second to finish.
SUPERVISOR = (
    'exec 9>&2 2>/dev/null; (exec bash -c -- "$1" 2>&9 9>&-); code=$?; '
    'for _ in {1..25}; do kill -0 -1 || exit "$code"; sleep 0.02; done; '
    f'echo {LEFT_RUNNING.strip()} >&9; exit "$code"'
)
# bwrap takes 9,000 arguments, and a mount takes three.
_MAX_ARGUMENTS = 8900


def isolation(*, network: bool) -> list[str]:
    """`--new-session` would cost a terminal its job control, so the caller must start bwrap in a new session."""
    flags = ["--unshare-all", *["--share-net"] * network, "--die-with-parent", "--cap-drop", "ALL"]
    return [*flags, "--ro-bind", "/", "/"]


DEVICES = ("--dev", "/dev", "--proc", "/proc")


def arguments(layout: Layout, cwd: str) -> list[str]:
    """What goes between the program and the command. Raises CannotRun."""
    anchors = dict.fromkeys(layout.anchors(), PathRule("write"))
    rules = anchors | layout.rules
    words = isolation(network=layout.profile.network)
    if layout.rule_at("/").access == "write":
        words += ["--bind", "/", "/"]
    words += DEVICES
    emptied = []
    for path in sorted(filter(os.path.exists, rules.keys() - {"/"}), key=lambda each: each.split("/")):
        access, above = rules[path].access, layout.rule_at(os.path.dirname(path)).access
        # A path with its parent's access needs no mount, unless it is an anchor: a mount point cannot be renamed.
        if access == above and path not in anchors and not rules[path].git_copy:
            continue
        if rules[path].git_copy:
            words += ["--ro-bind", rules[path].git_copy, path]
        elif access == "write":
            words += ["--bind", path, path]
        elif access == "read":
            words += ["--ro-bind", path, path]
        elif os.path.isdir(path):
            words += ["--tmpfs", path, *(_links_in(path) if path == "/run" else ())]
            emptied.append(path)
        else:
            # The mount allows no devices, so reading /dev/null here fails. An empty file would pass for the real one.
            words += ["--ro-bind", os.devnull, path]
    words += [word for path in emptied for word in ("--remount-ro", path)]
    if len(words) > _MAX_ARGUMENTS:
        reason = f"The sandbox cannot be set up: {len(rules):,} paths are too many to hide one by one."
        raise CannotRun("sandbox", reason, "The user can list their folder under `sandbox.hidden`.")
    return [*words, "--chdir", cwd, "--"]


def _links_in(folder: str) -> Iterator[str]:
    """Arguments that make a hidden folder's symlinks again. NixOS reaches all its programs through links in /run."""
    for name in os.listdir(folder):
        with suppress(OSError):
            yield from ("--symlink", os.readlink(path := os.path.join(folder, name)), path)
