"""Which hooks an event reaches."""

import os

from mcp_augment.clients.caller import Caller
from mcp_augment.config.events import MATCHED_FIELD, TOOL_EVENTS
from mcp_augment.config.policy import Hook
from mcp_augment.config.rules import Pattern, matcher_fits
from mcp_augment.core import Json, Project
from mcp_augment.shell.steps import find_steps
from mcp_augment.shell.unknowns import is_known

_OUR_TOOL = {"Bash": "bash", "Read": "read", "Write": "write", "Edit": "edit", "delete_file": "delete"}


def reaches(handler: Hook, fields: Json, project: Project) -> bool:
    """Whether a handler is to run on an event with these fields."""
    if name := MATCHED_FIELD[handler.event]:
        value = str(fields.get(name, ""))
        if not matcher_fits(handler.matcher, os.path.basename(value) if handler.event == "FileChanged" else value):
            return False
    if handler.spec.condition is None:
        return True
    return handler.event in TOOL_EVENTS and _condition_holds(handler.spec.condition, fields, project)


def client_runs_it(handler: Hook, fields: Json, caller: Caller) -> bool:
    """Whether the client runs an imported hook itself: at session events, or if it matches our tool's MCP name."""
    if not handler.is_imported or not caller.runs_imported_hooks:
        return False
    if handler.event not in TOOL_EVENTS:
        return True
    verb = _OUR_TOOL.get(fields.get("tool_name", ""))
    name = "mcp__mcp-augment__" + (f"safe_{verb}" if verb else "")
    return handler.spec.condition is None and matcher_fits(handler.matcher, name)


def _condition_holds(pattern: Pattern, fields: Json, project: Project) -> bool:
    tool_input = fields.get("tool_input", {})
    if pattern.tool != fields.get("tool_name"):
        return False
    if pattern.tool != "Bash":
        return pattern.matches_path(str(tool_input.get("file_path", "")), project)
    command = find_steps(str(tool_input.get("command", "")), fields.get("cwd", project.root), {"HOME": project.home})
    if command.problem or not pattern.specifier:
        return True
    program = Pattern("", "Bash", pattern.specifier.replace(":*", " *").split()[0] + " *")
    for step in command.all:
        # A word that is known only at run time may be the one that the condition names, so the hook runs.
        has_unknown = not is_known("".join(step.argv))
        is_in_doubt = has_unknown and (program.matches_command(step.argv) or not is_known(step.argv[0]))
        if is_in_doubt or pattern.matches_command(step.argv) or pattern.matches_command(step.source.split()):
            return True
    return False
