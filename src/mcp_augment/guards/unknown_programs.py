"""The guard `shell.skipped_confirmation`, for programs that have no entry."""

import os
import re
from collections.abc import Iterator

from mcp_augment.core import is_within, normalise
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.programs.matching import UNKNOWN_PROGRAM, entry_for, has_flag, is_help_or_dry_run
from mcp_augment.shell.options import names
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known, locate

_VERBS = names("delete del destroy drop purge wipe erase truncate nuke terminate teardown remove rm reset flush prune")
_SKIPS_CONFIRMATION = """--yes -y --force --no-confirm --noconfirm --confirm --auto-approve -auto-approve --assume-yes
    --non-interactive --no-interaction --no-input --noinput --no-prompt --skip-confirmation --skip-confirm --skip-prompt
    --yes-i-really-mean-it --yes-i-really-really-mean-it"""
# What follows one of these is a name, and what comes with one of those can be installed or built again.
_OTHER_VERBS = names("install add create new init get show list run exec test build search describe logs help generate")
_REPLACEABLE = names("cache caches plugin plugins extension extensions package packages toolchain completion")
_MAX_WORDS = 4


def check(parsed: ParsedCall) -> Iterator[Objection]:
    for step in parsed.steps:
        is_unknown = step.program and is_known(step.program) and entry_for(step.program) is UNKNOWN_PROGRAM
        if not is_unknown or step.only_wraps or not _skips_confirmation(step):
            continue
        is_idle = is_help_or_dry_run(step.program, step.arguments)
        if (verb := _destructive_verb(step)) and not is_idle and not _is_the_projects(step, parsed):
            reason = f"This tells {step.program} to {verb}, and skips the confirmation that it would ask for."
            yield Objection("ask", step, reason, "List what it would remove, and let the user confirm.")


def _skips_confirmation(step: Step) -> bool:
    # Before a word, -f is as likely to name a file.
    return has_flag(step.arguments, _SKIPS_CONFIRMATION) or step.arguments[-1:] == ("-f",)


def _destructive_verb(step: Step) -> str:
    words = [word.lower() for word in step.arguments if not word.startswith("-")][:_MAX_WORDS]
    if not _REPLACEABLE.isdisjoint(part for word in words for part in re.split("[:_-]", word)):
        return ""
    for word in words:
        if word in _OTHER_VERBS:
            break
        parts = re.split("[:_-]", word)
        if re.fullmatch(r"[a-z:_-]+", word) and not _VERBS.isdisjoint((parts[0], parts[-1])):
            return word
    return ""


def _is_the_projects(step: Step, parsed: ParsedCall) -> bool:
    """The program that the agent is working on is run with every verb that it has."""
    name = step.parent.script if step.parent and step.parent.script else step.argv[0]
    path = normalise(locate(name, step.cwd))
    is_installed = "/node_modules/" in path or "venv/" in path
    is_by_path = "/" in name or bool(step.parent and step.parent.script)
    return is_by_path and not is_installed and is_within(path, parsed.project.root) and os.path.exists(path)


SKIPPED_CONFIRMATION = Guard(
    "shell.skipped_confirmation",
    "A program that we do not know, given a destructive verb and a flag that skips its own confirmation.",
    check,
    stops=("acmectl projects delete shop --yes", "widgets db:drop --force"),
    passes=(
        "acmectl projects delete shop",
        "acmectl cache purge --yes",
        "apt-get remove -y jq",
        "acmectl add delete -y",
    ),
    recommended="ask",
    at_stake="Nothing shows whose that is, and undo covers only files on this machine.",
    in_teams_scripts="never",
)
