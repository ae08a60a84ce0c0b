"""The scripts that a config's commands name, and whether they are still what the user trusted."""

import hashlib
import os
import shlex
from collections.abc import Iterator

from mcp_augment import globs
from mcp_augment.config.policy import Pins
from mcp_augment.model import Json
from mcp_augment.paths import is_within, normalise
from mcp_augment.project import Project
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import is_known, locate

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr", "/opt/homebrew", "/nix", "/snap", "/dev")
_INSTALLED = ("/node_modules/", "/.venv/", "/venv/")


def with_project_root(word: str, project: Project) -> str:
    """A word of a command that runs without a shell, with the one placeholder that Claude Code fills in."""
    return word.replace("${CLAUDE_PROJECT_DIR}", project.root)


def pin_scripts(spec: Json, project: Project) -> dict[str, str | None]:
    """The hash of each script that an entry's command runs. What those scripts go on to run is not followed."""
    command = spec["command"]
    if isinstance(command, list) or "args" in spec:
        argv = command if isinstance(command, list) else [command, *spec["args"]]
        command = shlex.join(with_project_root(word, project) for word in argv)
    pins = {path: digest(path) for path in _scripts_in(command, project)}
    validators = globs.expand(os.path.join(project.root, spec["validator_glob"])) if "validator_glob" in spec else []
    return pins | {path: digest(path) for path in validators if os.path.isfile(path)}


def _scripts_in(command: str, project: Project) -> Iterator[str]:
    for step in find_steps(command, project.root, project.child_env() | {"HOME": project.home}).all:
        is_module = step.program == "python" and "-m" in step.arguments
        modules = [step.script.removesuffix(".py") + "/__main__.py"] if is_module else []
        fed = [redirect.target for redirect in step.redirects if redirect.operator == "<" and step.code]
        for word in filter(None, (step.script, *modules, *fed, *(word for word in step.argv[:1] if "/" in word))):
            path = normalise(locate(word, step.cwd))
            if is_known(path) and "{" not in word and _is_script(path, project):
                yield path


def _is_script(path: str, project: Project) -> bool:
    """Installed programs are left out, or every upgrade would lock the user out."""
    if any(folder in path.removeprefix(project.root) for folder in _INSTALLED) or os.path.isdir(path):
        return False
    if is_within(path, project.root):
        return True
    if any(is_within(path, folder) for folder in _SYSTEM_FOLDERS):
        return False
    try:
        with open(path, "rb") as file:
            return b"\0" not in file.read(1024)
    except OSError:
        return True


def digest(path: str) -> str | None:
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def changed_scripts(pins: Pins) -> list[str]:
    return [path for path, trusted in pins.items() if digest(path) != trusted]
