"""Lists the hooks that come with the package, and copies them into a project."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from mcp_augment.core import Project, UsageError, suggest
from mcp_augment.install.hook_changes import HookEdit
from mcp_augment.install.launcher import shipped_folder, write_launcher
from mcp_augment.system.storage import replace_file

_INSTALLED_IN = ".mcp-augment/hooks"


class BundledHook(NamedTuple):
    event: str
    matcher: str
    summary: str
    is_guard: bool = False


_TABLE = tomllib.loads(Path(__file__).with_name("bundled.toml").read_text(encoding="utf-8"))
BUNDLED = TypeAdapter(dict[str, BundledHook]).validate_python(_TABLE)


def bundled_folder() -> str:
    return shipped_folder("bundled_hooks", "hooks")


def edit_for(action: str, name: str) -> HookEdit:
    """The config edit that registers a bundled hook, or takes it out. Raises UsageError."""
    name = name.removesuffix(".sh")
    if name not in BUNDLED:
        raise UsageError(f"there is no bundled hook '{name}'; {suggest(name, BUNDLED)}")
    hook, command = BUNDLED[name], f'"$CLAUDE_PROJECT_DIR"/{_INSTALLED_IN}/{name}.sh'
    matcher = hook.matcher if action == "add" else None
    return HookEdit(action, hook.event, command, matcher, extra={"onFailure": "block"} if hook.is_guard else {})


def copy_script(name: str, project: Project) -> None:
    """Copy a bundled script into the project. A copy that differs is never overwritten."""
    file_name = name.removesuffix(".sh") + ".sh"
    target = os.path.join(project.root, _INSTALLED_IN, file_name)
    script = Path(bundled_folder(), file_name).read_bytes()
    if os.path.lexists(target) and Path(target).read_bytes() != script:
        raise UsageError(f"{project.show(target)} exists and is not the bundled script; move it away first")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    replace_file(target, script, 0o755)
    write_launcher(project)
