"""Renders the service files of launchd and systemd, and runs their commands."""

import html
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from mcp_augment.core import AugmentError, Project, UsageError, describe, one_line
from mcp_augment.install.launcher import shipped_folder
from mcp_augment.system import process

_COMMAND_SECONDS = 30


class ServiceUnit(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    log: str


def _fill(template: str, **values: str) -> str:
    with open(os.path.join(shipped_folder("service_templates", "launchd"), template), encoding="utf-8") as file:
        # One pass, so that a placeholder inside a value stays text.
        return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], file.read())


def _name(project: Project) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", os.path.basename(project.own_state_folder))


class ServiceManager(Protocol):
    """Each action raises AugmentError."""

    title: str
    name: str
    path: str
    _project: Project
    _program: Sequence[str]

    def render(self, unit: ServiceUnit) -> str: ...
    def enable(self) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...

    def disable(self) -> None:
        """Keep the service from starting at login, if removing its file is not enough for that."""
        return

    def forget(self) -> None:
        """Tell the manager that the service's file has been removed, if `stop` has not unloaded it."""
        return

    def _call(self, *arguments: str, may_fail: bool = False) -> bool:
        argv = [*self._program, *arguments]
        shown = " ".join(argv)
        try:
            done = process.run(argv, cwd="/", env=self._project.env, timeout_seconds=_COMMAND_SECONDS)
        except OSError as error:
            raise AugmentError(f"`{shown}` could not be run: {describe(error)}") from error
        if done.exit_code and not may_fail:
            said = one_line(done.stderr.text() or done.stdout.text()) if done.ending == "exited" else "it did not end"
            raise AugmentError(f"`{shown}` failed ({said or f'exit {done.exit_code}'}); run this in a login session")
        return not done.exit_code


class Launchd(ServiceManager):
    title = "launchd"
    _program = ("launchctl",)

    def __init__(self, project: Project) -> None:
        self._project = project
        self.name = f"mcp-augment.{_name(project)}"
        self.path = os.path.join(project.home, "Library/LaunchAgents", f"{self.name}.plist")
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self, unit: ServiceUnit) -> str:
        def element(tag: str, text: str) -> str:
            return f"\n\t\t<{tag}>{html.escape(text, quote=False)}</{tag}>"

        return _fill(
            "mcp-augment.plist",
            NAME=self.name,
            COMMAND="".join(element("string", word) for word in unit.command),
            ENVIRONMENT="".join(element("key", k) + element("string", v) for k, v in unit.environment.items()),
            LOG=html.escape(unit.log, quote=False),
        )

    def _is_loaded(self) -> bool:
        return self._call("print", self._target, may_fail=True)

    def enable(self) -> None:
        self._call("enable", self._target)

    def start(self) -> None:
        if self._is_loaded():
            self._call("kickstart", self._target)
        else:
            self._call("bootstrap", self._domain, self.path)

    def stop(self) -> None:
        # `bootout` may return before the job has gone, and `bootstrap` fails until it has.
        self._call("bootout", self._target, may_fail=True)
        if not process.wait_until(lambda: not self._is_loaded(), _COMMAND_SECONDS, pause_seconds=0.1):
            raise AugmentError(f"launchd did not let go of the job; try `launchctl bootout {self._target}`")


class Systemd(ServiceManager):
    title = "systemd"
    _program = ("systemctl", "--user")

    def __init__(self, project: Project) -> None:
        self._project = project
        self.name = f"mcp-augment-{_name(project)}.service"
        self.path = os.path.join(os.path.dirname(os.path.dirname(project.user_config)), "systemd/user", self.name)

    def render(self, unit: ServiceUnit) -> str:
        def quoted(text: str) -> str:
            return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))

        return _fill(
            "mcp-augment.service",
            NAME=self.name,
            # systemd expands `$` only in the command.
            COMMAND=" ".join(quoted(word).replace("$", "$$") for word in unit.command),
            ENVIRONMENT=" ".join(quoted(f"{name}={value}") for name, value in unit.environment.items()),
        )

    def enable(self) -> None:
        self._call("daemon-reload")
        # By its path, since systemd's own XDG_CONFIG_HOME may not be the shell's.
        self._call("enable", self.path)

    def start(self) -> None:
        # After too many crashes it refuses to start until it is reset.
        self._call("reset-failed", self.name, may_fail=True)
        self._call("start", self.name)

    def stop(self) -> None:
        self._call("stop", self.name)

    def disable(self) -> None:
        self._call("disable", self.name)

    def forget(self) -> None:
        self._call("daemon-reload")


def find_manager(project: Project) -> ServiceManager:
    """Raises UsageError."""
    for program, manager in (("launchctl", Launchd), ("systemctl", Systemd)):
        if project.find_program(program):
            return manager(project)
    raise UsageError("neither launchctl nor systemctl is on PATH; run `mcp-augment service start` at login instead")
