"""Finds our own files, and makes us findable at a fixed place, so that a repository needs no machine's path."""

import json
import os
import shlex
import sys
from pathlib import Path

import mcp_augment
from mcp_augment.core import Project
from mcp_augment.system.resident_address import resident_name
from mcp_augment.system.storage import make_private_folder, replace_file

PLUGIN_LINE = "# For plugins: "
"""Starts the comment from which `clients/plugin.js` learns how to reach the resident."""


def launcher_text(project: Project) -> str:
    """The script, which starts this installation or else its successor. Python ignores its folder and PYTHONPATH."""
    folders = [os.path.dirname(os.path.dirname(mcp_augment.__file__))]
    # The hook starts twice for each tool call, so it skips `site`. The relay runs that if it must judge by itself.
    start = f"import sys; sys.path += {folders!a}; from mcp_augment.native import main; main(sys.argv[2:])"
    lines = ["#!/bin/sh", "# Written by mcp-augment, so that clients can find this installation."]
    variables = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
    exported = {name: project.env[name] for name in variables if os.path.isabs(project.env.get(name, ""))}
    lines.append(PLUGIN_LINE + json.dumps({"resident": resident_name(), "env": exported}))
    lines += [f'[ -n "${name}" ] || export {name}={shlex.quote(value)}' for name, value in exported.items()]
    python = shlex.quote(sys.executable)
    lines += [
        f"if [ -x {python} ] && [ -f {shlex.quote(mcp_augment.__file__)} ]; then",
        f'  [ "$1" != hook ] || exec {python} -E -P -S -c {shlex.quote(start)} "$@"',
        f'  exec {python} -E -P -m mcp_augment "$@"',
        "fi",
        f"python={python}",
    ]
    return "\n".join(lines) + "\n" + Path(__file__).with_name("find_installation.sh").read_text(encoding="utf-8")


def launcher_fault(project: Project) -> str:
    """Why the registered commands would not run the launcher, or nothing."""
    if not (os.path.isfile(project.launcher) and os.access(project.launcher, os.R_OK | os.X_OK)):
        return "missing"
    with open(project.launcher, "rb") as file:
        return "" if file.readline().endswith(b"\n") else "empty or damaged"


def write_launcher(project: Project) -> None:
    """Raises OSError."""
    script = os.fsencode(launcher_text(project))
    if os.access(project.launcher, os.X_OK) and Path(project.launcher).read_bytes() == script:
        return
    make_private_folder(os.path.dirname(project.launcher))
    replace_file(project.launcher, script, 0o700)


def shipped_folder(in_wheel: str, in_checkout: str) -> str:
    """Inside the package when it was installed from a wheel, and otherwise at the top of the checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    folder = os.path.join(package, in_wheel)
    return folder if os.path.isdir(folder) else os.path.join(os.path.dirname(os.path.dirname(package)), in_checkout)
