"""Makes this installation findable at a fixed place, so that files in a repository need no machine's path."""

import importlib.util
import os
import shlex
import sys

import mcp_augment
from mcp_augment.core import Project
from mcp_augment.system.storage import make_private_folder, replace_file


def launcher_text(project: Project) -> str:
    """The script. Neither of its two ways to start Python imports from the working folder or from PYTHONPATH."""
    yaml = importlib.util.find_spec("yaml")
    files = [mcp_augment.__file__, *([yaml.origin] if yaml and yaml.origin else [])]
    folders = list(dict.fromkeys(os.path.dirname(os.path.dirname(file)) for file in files))
    # The hook starts once for each tool call, and `site` would add a fifth to its time.
    start = f"import sys; sys.path += {folders!a}; from mcp_augment.native import main; main(sys.argv[2:])"
    lines = ["#!/bin/sh", "# Written by mcp-augment, so that clients can find this installation."]
    for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        if os.path.isabs(value := project.env.get(variable, "")):
            lines.append(f'[ -n "${variable}" ] || export {variable}={shlex.quote(value)}')
    python = shlex.quote(sys.executable)
    lines.append(f'[ "$1" != hook ] || exec {python} -I -S -c {shlex.quote(start)} "$@"')
    lines.append(f'exec {python} -E -P -m mcp_augment "$@"')
    return "\n".join(lines) + "\n"


def write_launcher(project: Project) -> None:
    """Raises OSError."""
    script = os.fsencode(launcher_text(project))
    if os.access(project.launcher, os.X_OK):
        with open(project.launcher, "rb") as file:
            if file.read() == script:
                return
    make_private_folder(os.path.dirname(project.launcher))
    replace_file(project.launcher, script, 0o700)
