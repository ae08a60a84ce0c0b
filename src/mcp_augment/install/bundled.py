"""Lists the hooks that come with the package, and copies them into a project."""

import os
from typing import NamedTuple

from mcp_augment.core import Project, UsageError, suggest
from mcp_augment.install.hook_edits import HookEdit
from mcp_augment.install.launcher import write_launcher
from mcp_augment.install.shipped import shipped_folder
from mcp_augment.system.storage import replace_file

_INSTALLED_IN = ".mcp-augment/hooks"


class BundledHook(NamedTuple):
    event: str
    matcher: str
    summary: str
    is_guard: bool = False


BUNDLED = {
    "block-sensitive-files": BundledHook(
        "PreToolUse", "Read|Edit|Write|MultiEdit|delete_file", "the file guards, as a hook", True
    ),
    "validate-bash-command": BundledHook("PreToolUse", "Bash", "the shell guards, as a hook", True),
    "mode-enforcement": BundledHook(
        "PreToolUse", "Edit|Write|MultiEdit|delete_file", "freezes folders by research mode", True
    ),
    "auto-approve-safe": BundledHook("PermissionRequest", "Bash", "approves commands that only read"),
    "auto-format": BundledHook("PostToolUse", "Edit|Write|MultiEdit", "runs an installed formatter on the edited file"),
    "inject-git-context": BundledHook("SessionStart", "", "tells the agent the branch, status and recent commits"),
}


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
    with open(os.path.join(bundled_folder(), file_name), "rb") as file:
        script = file.read()
    if os.path.lexists(target):
        with open(target, "rb") as file:
            if file.read() != script:
                raise UsageError(f"{project.show(target)} exists and is not the bundled script; move it away first")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    replace_file(target, script, 0o755)
    write_launcher(project)
