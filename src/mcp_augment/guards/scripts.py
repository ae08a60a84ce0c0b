"""Decides which objections count for the steps that a command runs from files.

A script that the agent could have written is judged as if it were typed. One that is committed and unchanged is the
team's own, and there only a certain, serious loss counts.
"""

import os
import re
from contextlib import suppress

from mcp_augment.core import GitError, is_within, real
from mcp_augment.git.queries import find_top
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.path_kinds import is_temporary
from mcp_augment.shell.scripts.files import text_of
from mcp_augment.shell.scripts.packages import scripts_in
from mcp_augment.shell.step import Step

_ABOUT_TESTS = re.compile(r"(?i)(?<![a-z])(tests?|testing|e2e|ci|spec|integration|bench\w*|tmp|temp)(?![a-z])")


def is_teams(step: Step | None, parsed: ParsedCall) -> bool:
    """Whether a step is in a script that is committed and unchanged, that a build has made, or that is installed."""
    if step is None or step.place is None or step.place.is_alias:
        return False
    path = real(step.place.path)
    if path not in parsed.teams_scripts:
        parsed.teams_scripts[path] = _is_teams_file(path, parsed)
    return parsed.teams_scripts[path]


def _is_teams_file(path: str, parsed: ParsedCall) -> bool:
    if is_temporary(path, parsed.project):
        return False
    if not (top := find_top(os.path.dirname(path))):
        return not is_within(path, parsed.project.root)
    with suppress(GitError):
        if parsed.git.is_committed(path):
            return True
        if os.path.basename(path) == "package.json":
            return scripts_in(parsed.git.committed_text(path)) == scripts_in(text_of(path))
        is_generated = os.path.basename(path) in ("Makefile", "configure", "libtool", "config.status")
        return is_generated and parsed.git.ignores(top, path)
    return False


def counts(guard: Guard, objection: Objection, parsed: ParsedCall) -> bool:
    step = objection.step
    if step is None or step.place is None:
        return True
    if not objection.is_certain and any(each.place.has_gaps for each in (step, *step.wrappers()) if each.place):
        return False
    if objection.is_certain and guard.in_teams_scripts == "always":
        return True
    if not is_teams(step, parsed):
        return True
    if not objection.is_certain or guard.in_teams_scripts == "never" or step.conditions.branch:
        return False
    words = " ".join(each.source for each in (step, *step.wrappers()))
    return guard.in_teams_scripts != "outside tests" or not _ABOUT_TESTS.search(
        f"{words} {os.path.basename(step.place.path)}"
    )
