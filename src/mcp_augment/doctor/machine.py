"""Checks the state directory, the background server, the launcher and the resident, and looks for faster programs."""

import ast
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from mcp_augment import __version__
from mcp_augment.audit import writing
from mcp_augment.core import decode_text, describe, is_within, one_line
from mcp_augment.doctor.context import SYNC, Check, DoctorContext
from mcp_augment.install.launcher import PLUGIN_LINE, launcher_fault, launcher_text
from mcp_augment.install.service import Service
from mcp_augment.system import process, resident_control
from mcp_augment.system.resident_address import SWITCH_VARIABLE
from mcp_augment.system.storage import make_private_folder

_FASTER = (("grep", "ripgrep", ("rg",)), ("find", "fd", ("fd", "fdfind")))


def check_state(context: DoctorContext) -> Iterator[Check]:
    project = context.project
    folder, log = project.state_folder, writing.log_path(project)
    try:
        make_private_folder(folder)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\n")
        if os.path.lexists(log):
            os.close(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK))
    except OSError as error:
        text = f"{project.show(log)} cannot be written ({describe(error)}), so calls are not logged."
        yield Check("state", "fail", text, "Make it writable, or set XDG_STATE_HOME and run `mcp-augment init`.")
        return
    yield Check("state", "ok", f"The audit log is {project.show(log)}.")
    if os.stat(folder).st_mode & 0o077:
        text = f"{project.show(folder)} holds tokens and the log, and other users can enter it."
        yield Check("state", "warn", text, f"Run `chmod 700 {shlex.quote(folder)}`.")


def check_service(context: DoctorContext) -> Iterator[Check]:
    service = Service(context.project)
    log = context.project.show(service.log)
    if running := service.running():
        yield Check("service", "note", f"The background server is at {running.url}, and its log is {log}.")
    elif service.installed():
        text = f"The background server is installed and not running; its log is {log}."
        yield Check("service", "warn", text, "Run `mcp-augment service start`.")


def check_resident(context: DoctorContext) -> Iterator[Check]:
    stem = resident_control.resident_stem(context.project.env)
    if context.project.env.get(SWITCH_VARIABLE) == "0":
        yield Check("resident", "note", f"It is switched off by {SWITCH_VARIABLE}=0, so each hook judges by itself.")
    elif running := resident_control.status(stem):
        yield Check("resident", "ok", f"It is running, as process {running.pid}.")
    elif failure := resident_control.failure_to_start(stem):
        text = f"It failed to start ({failure}). Each hook judges by itself, which is as safe, and slower."
        yield Check("resident", "warn", text, f"See {context.project.show(stem)}.log, or set {SWITCH_VARIABLE}=0.")
    else:
        yield Check("resident", "note", "It is not running. A hook starts it.")


def check_launcher(context: DoctorContext) -> Iterator[Check]:
    project = context.project
    name = project.show(project.launcher)
    if fault := launcher_fault(project):
        if any(not hook.is_in_plugin for wiring in context.wirings for hook in wiring.hooks):
            text = f"{name} is {fault}, so a client cannot run the guards unless mcp-augment is on its PATH."
            yield Check("launcher", "fail", text, SYNC)
        return
    try:
        with open(project.launcher, "rb") as file:
            script = decode_text(file.read(), "surrogateescape")
        done = process.run([project.launcher, "--version"], cwd="/", env=project.env, timeout_seconds=30)
        fault = done.stderr.text().strip().rpartition("\n")[2] or f"exit {done.exit_code}"
    except OSError as error:
        done, fault = None, describe(error)
    if not done or done.exit_code or not done.stdout.text().startswith("mcp-augment "):
        yield Check("launcher", "fail", f"{name} does not start mcp-augment ({one_line(fault)}).", SYNC)
        return
    version = done.stdout.text().split()[-1]
    if script == launcher_text(project):
        yield Check("launcher", "ok", f"{name} starts this installation ({__version__}).")
    elif PLUGIN_LINE not in script:
        yield Check("launcher", "warn", f"{name} starts version {version}, and is in the old, slower form.", SYNC)
    else:
        text = f"{name} starts version {version}, but was written for another installation, host or XDG variables."
        yield Check("launcher", "warn", text, "To have clients use this one, run `mcp-augment sync`.")
    in_project = (path for path in _installed_at(script) if is_within(os.path.normpath(path), project.root))
    if inside := next(in_project, None):
        text = f"The installation is inside the project ({project.show(inside)}), so the agent can edit or delete it."
        yield Check("launcher", "warn", text, "Install mcp-augment outside the project, and run its `sync`.")


def _installed_at(script: str) -> Iterator[str]:
    """The Python and the package folders that a launcher names."""
    with suppress(ValueError, SyntaxError):
        words = shlex.split(script.partition("\nfi\n")[0], comments=True)
        yield from (python for word, python in pairwise(words) if word == "exec")
        for folders in re.findall(r"sys\.path \+= (\[.*\]);", "\n".join(words)):
            yield from ast.literal_eval(folders)


def check_faster_tools(context: DoctorContext) -> Iterator[Check]:
    for slow, title, programs in _FASTER:
        if program := next(filter(context.project.find_program, programs), None):
            text = f"{title} is installed. Tell your agent to use `{program}` in place of `{slow}`."
            yield Check("speed", "note", text)
