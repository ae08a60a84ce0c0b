"""The guards `files.protected` and `files.outside_project`, which judge a change by the file that it is made to."""

import os
from collections.abc import Iterator
from typing import Literal

from mcp_augment.core import Verdict, normalise
from mcp_augment.core.loss import Loss
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.guards.path_kinds import is_future_repository, is_ours_to_change, is_temporary
from mcp_augment.guards.scripts import is_teams
from mcp_augment.guards.secret_contents import (
    is_at_the_root,
    is_committed,
    is_fixture,
    is_in_project,
    is_made_from_template,
    is_own,
)
from mcp_augment.guards.stakes import weigh
from mcp_augment.secrets.files import is_template, start_of
from mcp_augment.shell.effects import CHANGES, Effect
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system.globs import has_wildcard

_MOSTLY_SETTINGS = (".npmrc", ".envrc")
_LET_GIT = "Let git make the change, as in `git config user.name Ada`."
_USE_A_TEMPLATE = "Name the setting in a template, as in `echo 'NAME=' >> .env.example`, and let the user fill it in."


def check_protected(parsed: ParsedCall) -> Iterator[Objection]:
    for effect in parsed.effects:
        if effect.action not in CHANGES:
            continue
        for path in parsed.paths(effect):
            verb = effect.action if effect.action in ("delete", "move") else "change"
            if _is_git_internal(path, effect, parsed):
                reason = f"Protected file: {parsed.show(path)} is part of git's own data, and this would {verb} it."
                yield Objection("deny", effect.step, reason, _LET_GIT)
                break
            if parsed.is_secret(path) and (verdict := _verdict_on_secret(path, effect, parsed)) != "allow":
                if verdict == "unknown":
                    yield doubt(effect.step, f"what {parsed.show(path)} held")
                    break
                needs = "only the user may" if verdict == "deny" else "it takes the user's consent to"
                reason = f"Protected file: {parsed.show(path)} is for secrets, and {needs} {verb} it."
                takes_settings = verb == "change" and ".env" in os.path.basename(path)
                instead = _USE_A_TEMPLATE if takes_settings else f"Ask the user to {verb} it."
                is_loss = verdict == "deny" and os.path.lexists(path)
                yield Objection(
                    verdict, effect.step, reason, instead, is_certain=is_loss or not is_teams(effect.step, parsed)
                )
                break


def _verdict_on_secret(path: str, effect: Effect, parsed: ParsedCall) -> Verdict | Literal["unknown"]:
    """For a change to a path that has the name of a secret file."""
    if _is_harmless_to_secret(path, effect):
        return "allow"
    if (effect.step and effect.step.remote) or not is_known(path) or effect.search or os.path.isdir(path):
        return "deny"
    if parsed.past and _rests_on_being_there(path, effect, parsed):
        return "unknown"
    if is_made_from_template(path, effect.step, parsed):
        return "allow"
    if not os.path.lexists(path):
        return "allow" if effect.action in ("delete", "move") else _verdict_on_new_secret(path, parsed)
    is_main_dotenv = is_at_the_root(path, parsed) and os.path.basename(path).lower() == ".env"
    if is_own(path, parsed) or (not is_main_dotenv and is_committed(path, parsed)):
        return "allow"
    return "ask" if _only_adds(path, effect, parsed) else "deny"


def _rests_on_being_there(path: str, effect: Effect, parsed: ParsedCall) -> bool:
    """Whether a past call may itself have made the file that is there today, or removed the one that is not."""
    if effect.action in ("delete", "move"):
        return not os.path.lexists(path)
    return is_template(effect.source) or _verdict_on_new_secret(path, parsed) == "allow"


def _verdict_on_new_secret(path: str, parsed: ParsedCall) -> Verdict:
    name, is_inside = os.path.basename(path).lower(), is_in_project(path, parsed)
    if is_fixture(path, parsed) or (
        is_inside and name.endswith(".env") and name != ".env" and not is_at_the_root(path, parsed)
    ):
        return "allow"
    return "ask" if is_inside and (name in _MOSTLY_SETTINGS or not is_at_the_root(path, parsed)) else "deny"


def _only_adds(path: str, effect: Effect, parsed: ParsedCall) -> bool:
    if effect.step:
        is_appending_tee = effect.step.program == "tee" and not effect.by_redirect
        return effect.action == "write" and (effect.by_redirect or is_appending_tee)
    given = parsed.call.input
    if parsed.call.tool == "Write":
        return not parsed.past and bool(old := start_of(path)) and str(given.get("content", "")).startswith(old)
    edits = given.get("edits") or [given]
    return parsed.call.tool != "delete_file" and all(
        isinstance(each, dict)
        and "old_string" in each
        and _keeps_lines(str(each["old_string"]), str(each.get("new_string")))
        for each in edits
    )


def _keeps_lines(old: str, new: str) -> bool:
    return bool(old.strip()) and f"\n{old.strip()}\n" in f"\n{new}\n".replace("\r\n", "\n")


def _is_git_internal(path: str, effect: Effect, parsed: ParsedCall) -> bool:
    _, git, inside = (path.lower() + "/").partition("/.git/")
    if not git or inside == "info/exclude/":
        return False
    if effect.action in ("delete", "move"):
        patterns = effect.search.name_patterns() if effect.search else [inside.rstrip("/")]
        is_lock = bool(patterns) and all(pattern.endswith(".lock") for pattern in patterns)
        is_new_clone = is_future_repository(path, parsed.project) and not has_wildcard(path)
        is_scratch = is_new_clone or is_temporary(path, parsed.project)
        return not is_lock and not (effect.step and is_scratch)
    return True


def _is_harmless_to_secret(path: str, effect: Effect) -> bool:
    """Whether this only makes a missing secret file from its template, or the path is only a delete's wildcard.

    Each file that a wildcard such as `*.pem` matches is judged as a path of its own.
    """
    if effect.action in ("delete", "move"):
        name = os.path.basename(path)
        return "*" in name and not name.startswith((".env", "id_")) and "/.ssh/" not in path
    was_found_missing = effect.step is not None and normalise(effect.path) in effect.step.absent
    is_new = effect.keeps_existing or was_found_missing or not os.path.lexists(path)
    return is_new and is_template(effect.source)


def check_outside(parsed: ParsedCall) -> Iterator[Objection]:
    for effect in parsed.effects:
        if effect.step is None and effect.action in CHANGES:
            # The last name has its symlinks followed, so it is the file that really changes.
            path = parsed.paths(effect)[-1]
            if not is_ours_to_change(path, parsed.project) and not parsed.worktree_of(path):
                reason = f"{parsed.show(path)} is outside the project ({parsed.project.root})."
                objection = Objection("ask", None, reason, "Keep the file in the project or in a temp folder.")
                yield from (
                    weigh(parsed, Loss([path]), objection, is_outside=True) if os.path.isfile(path) else [objection]
                )


PROTECTED = Guard(
    "files.protected",
    "Refuses overwriting or deleting a secret file or git's internals, and creating a secret file at the project's "
    "root. Asks before adding to one, or creating one in a subfolder.",
    check_protected,
    stops=(
        "echo KEY=1 > .env",
        "echo KEY=1 >> .env",
        "rm .env",
        "cp .env.example .env",
        "rm -rf .git/objects",
        "tee deploy.pem < /dev/null",
    ),
    passes=(
        "cp -n .env.example .env",
        "cp .env.example .env.test",
        "rm .git/index.lock",
        "echo x > password_reset.py",
        "echo A=1 > tests/app/.env",
        "rm -f .env.test",
    ),
    recommended="graded",
    strict="deny",
    needs="change",
    at_stake="It is the user's file. Nothing in it is lost.",
)


OUTSIDE_PROJECT = Guard(
    "files.outside_project",
    "A file tool writing or deleting outside the project, its linked worktrees, temp folders and the client's own "
    "working folders.",
    check_outside,
    stops=("--write ~/notes.txt", "--delete ../other/main.py"),
    passes=(
        "--write /tmp/scratch/notes.txt",
        "--write ~/.claude/plans/plan.md",
        "--write ../review/new.py",
        "--read ~/notes.txt",
    ),
    recommended="ask",
    needs="change",
)
