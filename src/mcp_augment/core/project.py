"""The project being guarded, and where the user's files lie around it."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from mcp_augment.core.paths import is_program, is_within
from mcp_augment.core.text import checksum

CONFIG_NAMES = (".mcp-augment/config.yaml", ".kilo/hooks/config.yaml")
AGENT_VARIABLE = "MCP_AUGMENT_AGENT"
TOKEN_VARIABLE = "MCP_AUGMENT_TOKEN"
FROM_PLUGIN_VARIABLE = "MCP_AUGMENT_FROM_PLUGIN"
"""Holds the client's name in what our plugin starts. An older installation would refuse an option, and ignores this."""
HOOK_COMMAND = "mcp-augment hook --client"
"""How a registration of the native hook is written, and so how one is recognised."""
LAUNCHER = ".local/state/mcp-augment/bin/mcp-augment"
"""From the home folder. No XDG variable moves it, since a client that is started from the desktop lacks those."""


class Project(NamedTuple):
    root: str
    home: str
    env: Mapping[str, str]

    def _xdg_folder(self, variable: str, default: str) -> str:
        # The XDG specification says to ignore a relative path.
        value = self.env.get(variable, "")
        folder = value.rstrip("/") if value[:1] == "/" else f"{self.home.rstrip('/')}/{default}"
        return f"{folder}/mcp-augment"

    @property
    def user_config(self) -> str:
        return self._xdg_folder("XDG_CONFIG_HOME", ".config") + "/config.yaml"

    @property
    def state_folder(self) -> str:
        """What all of the user's projects share."""
        return self._xdg_folder("XDG_STATE_HOME", ".local/state")

    @property
    def own_state_folder(self) -> str:
        """What belongs to this project alone."""
        return f"{self.state_folder}/projects/{folder_name(self.root)}"

    @property
    def launcher(self) -> str:
        return os.path.join(self.home, LAUNCHER)

    @property
    def no_project_root(self) -> str:
        return f"{self.state_folder}/no-project"

    @property
    def is_none(self) -> bool:
        """Whether this stands in for a project where there is none, so that every path is outside it."""
        return self.root == self.no_project_root

    def config_file(self) -> str:
        """The project's config file, or where a new one belongs."""
        candidates = [os.path.join(self.root, name) for name in CONFIG_NAMES]
        return next((path for path in candidates if os.path.lexists(path)), candidates[0])

    def show(self, path: str) -> str:
        """A path as short as it can be said: from the project root, else from home."""
        if is_within(path, self.root):
            return os.path.normpath(path[len(self.root) :].lstrip("/"))
        return "~" + path[len(self.home) :] if self.home != "/" and is_within(path, self.home) else path

    def programs_named(self, name: str) -> list[str]:
        """Each one on PATH, in order. A relative entry would lead into the project, so it does not count."""
        paths = (os.path.join(folder, name) for folder in os.get_exec_path(self.env) if os.path.isabs(folder))
        return list(filter(is_program, paths))

    def find_program(self, name: str) -> str | None:
        return next(iter(self.programs_named(name)), None)

    def child_env(self) -> dict[str, str]:
        """The environment for hooks and commands: ours, without the token, and with the project root."""
        env = {name: value for name, value in self.env.items() if name != TOKEN_VARIABLE}
        return env | {"PROJECT_DIR": self.root, "CLAUDE_PROJECT_DIR": self.root}

    def shell_env(self, exports: Mapping[str, str]) -> dict[str, str]:
        """The variables with which an agent's command is read, given what its session has exported."""
        return {"HOME": self.home, **self.child_env(), **exports}


def folder_name(path: str) -> str:
    """The name under which state is kept for a path."""
    return f"{os.path.basename(path)[:40]}-{checksum(os.fsencode(path))}"
