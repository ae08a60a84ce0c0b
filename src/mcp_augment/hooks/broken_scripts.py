"""What becomes of a call when a hook or a custom guard cannot answer, because its script is not as it was trusted.

A refusal would lock everyone out, even of the `git switch` that brings the script back. So a call that only looks, or
that changes to another commit, runs with a warning. Any other needs a person.
"""

import json
import os

from mcp_augment.config.layers import Pins
from mcp_augment.config.scripts import changed_scripts
from mcp_augment.core import Json, Project
from mcp_augment.hooks.reply import NO_SUCH_FILE
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.read_only import is_read_only, runs_as_named, writes_by_redirect
from mcp_augment.shell.step import Step
from mcp_augment.shell.steps import find_steps

REMEDY = "Its script is not as it was trusted. The user can put that right, or run `mcp-augment trust`."
_READING_TOOLS = ("Read", "Grep", "Glob")
_GIT_WAYS_BACK = ("switch", "checkout", "fetch", "pull")


def is_broken(pins: Pins, label: str) -> bool:
    """Whether a command's scripts differ from the trusted ones, or one that it names was never there."""
    never_there = (path for path, trusted in pins.items() if trusted is None and "*" not in path)
    return bool(changed_scripts(pins)) or any(os.path.basename(path) in label for path in never_there)


def says_a_file_is_missing(reason: str, fields: Json) -> bool:
    """Not if the words could be the call's own, which a hook may quote in its refusal."""
    return bool(NO_SUCH_FILE.search(reason[:1000])) and not NO_SUCH_FILE.search(json.dumps(fields))


def may_run_unchecked(tool: str, command: str, cwd: str, project: Project) -> bool:
    """The rules and the built-in guards still judge such a call."""
    if tool != "Bash":
        return tool in _READING_TOOLS
    found = find_steps(command, cwd, {"HOME": project.home})
    return not found.problem and all(is_read_only(step) or _is_a_way_back(step) for step in found.all)


def _is_a_way_back(step: Step) -> bool:
    if step.program != "git" or writes_by_redirect(step) or not runs_as_named(step):
        return False
    git = GitCommand(step)
    runs_a_program = git.settings or git.options.has("--upload-pack", abbreviated=True)
    return git.verb in _GIT_WAYS_BACK and not runs_a_program
