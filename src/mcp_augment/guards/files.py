"""The guards `files.protected` and `files.outside_project`, which judge a change by the file that it is made to."""

import os
from collections.abc import Iterator

from mcp_augment.core import normalise
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.path_kinds import is_future_repository, is_ours_to_change, is_temporary
from mcp_augment.secrets.files import is_template
from mcp_augment.shell.effects import CHANGES, Effect
from mcp_augment.system.globs import has_wildcard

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
            if parsed.is_secret(path) and not _is_harmless_to_secret(path, effect):
                reason = f"Protected file: {parsed.show(path)} is for secrets, and only the user may {verb} it."
                takes_settings = verb == "change" and ".env" in os.path.basename(path)
                instead = _USE_A_TEMPLATE if takes_settings else f"Ask the user to {verb} it."
                yield Objection("deny", effect.step, reason, instead)
                break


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
                yield Objection("ask", None, reason, "Keep the file in the project or in a temp folder.")


PROTECTED = Guard(
    "files.protected",
    "Overwriting or deleting a secret file or `.git` internals, or writing a new secret file, by tool or by shell. "
    "Copying a template to a missing file, removing a stale lock and editing `.git/info/exclude` pass.",
    check_protected,
    stops=("echo KEY=1 > .env", "rm .env", "cp .env.example .env", "rm -rf .git/objects", "tee deploy.pem < /dev/null"),
    passes=("cp -n .env.example .env", "cp .env.example .env.test", "rm .git/index.lock", "echo x > password_reset.py"),
    recommended="deny",
    needs="change",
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
