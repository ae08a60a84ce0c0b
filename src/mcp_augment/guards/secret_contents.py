"""Tells a file that may hold a secret from one that only has the name of a secret file."""

import os
import re
from contextlib import suppress

from mcp_augment.core import GitError, is_within, normalise
from mcp_augment.core.loss import Loss
from mcp_augment.git.queries import find_top, pathspecs_for
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.path_kinds import is_temporary
from mcp_augment.secrets.files import is_template, start_of
from mcp_augment.secrets.masking import is_secret_name
from mcp_augment.secrets.settings import settings_in
from mcp_augment.secrets.values import credentials_in
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.options import options_of
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known
from mcp_augment.system.globs import has_wildcard

_FIXTURE_FOLDERS = frozenset(
    """test tests testing __tests__ spec specs e2e fixture fixtures __fixtures__ testdata example examples
    samples""".split()
)
_SETTING_NAME = re.compile(r"(\^?)(?:\(export \)\?)?(\w+=?)")
# In a search, these show that a credential is what is looked for.
_SEEKS_A_SECRET = re.compile(r"(?i)secret|token|pass|key|auth|cred|private|url|uri|dsn|api|aws|stripe|database")
_PLAIN_SEARCH_OPTIONS = frozenset("-E -F -G -e --regexp -i --ignore-case -n -h -H -s -w -m --color -N".split())
_READ_BYTES = 1 << 16


def is_fixture(path: str, parsed: ParsedCall) -> bool:
    """Whether a path is in a temp folder, or among the project's tests or examples."""
    root = parsed.worktree_of(path) or parsed.project.root
    is_among_tests = is_within(path, root) and not _FIXTURE_FOLDERS.isdisjoint(path[len(root) :].split("/")[:-1])
    return is_among_tests or is_temporary(path, parsed.project)


def is_in_project(path: str, parsed: ParsedCall) -> bool:
    return is_within(path, parsed.project.root) or bool(parsed.worktree_of(path))


def is_at_the_root(path: str, parsed: ParsedCall) -> bool:
    return os.path.dirname(path) == (parsed.worktree_of(path) or parsed.project.root)


def is_own(path: str, parsed: ParsedCall) -> bool:
    """Whether the session made this file, and nobody has put anything into it since."""
    return parsed.session is not None and os.path.isfile(path) and parsed.session.is_own(Loss([path]))


def is_committed(path: str, parsed: ParsedCall) -> bool:
    """Whether git has these contents, or had them before the session's own edits. They are then no secret."""
    if not is_in_project(path, parsed) or not os.path.isfile(path) or os.path.islink(path):
        return False
    with suppress(GitError):
        if parsed.git.committed_text(path) is None:
            return False
        if parsed.past:
            return True
        top = find_top(os.path.dirname(path)) or "/"
        status = parsed.git.status(top, pathspecs_for(os.path.relpath(path, top)))
        loss = Loss([path], saved_blobs=status.saved_blobs)
        return path not in status.uncommitted() or (parsed.session is not None and parsed.session.is_own(loss))
    return False


def is_made_from_template(path: str, step: Step | None, parsed: ParsedCall) -> bool:
    """Whether the file is a copy of its template, or does not exist yet and an earlier step makes it one."""
    if os.path.lexists(path):
        return bool(text := start_of(path)) and len(text) < _READ_BYTES and text in _templates_beside(path)
    earlier = (
        each for each in parsed.all_effects if step and each.step and parsed.position[each.step] < parsed.position[step]
    )
    return any(is_template(each.source) and normalise(each.path) == path for each in earlier)


def _templates_beside(path: str) -> list[str]:
    folder, name = os.path.split(path)
    with suppress(OSError):
        stem = "env" if "env" in name else name.split(".")[0]
        return [start_of(f"{folder}/{each}") for each in os.listdir(folder) if stem in each and is_template(each)]
    return []


def _credentials(text: str, path: str) -> set[str]:
    """Its values that look like credentials, or have the name of one, however short they are."""
    settings = list(settings_in(text, os.path.basename(path)))
    named = {value for name, value in settings if value and is_secret_name(name)}
    return named | {found for name, value in settings for found in credentials_in(name, value)}


def can_show_a_secret(path: str, effect: Effect, parsed: ParsedCall) -> bool:
    """For a read of a file with a secret name. In doubt, it can."""
    step = effect.step
    if (step and step.remote) or not is_known(path) or has_wildcard(os.path.basename(path)) or os.path.isdir(path):
        return True
    if is_made_from_template(path, step, parsed) or (step and _finds_only_plain_settings(step, path)):
        return False
    if not os.path.lexists(path):
        return not is_fixture(path, parsed)
    templates = "".join(_templates_beside(path))
    has_none = _is_dotenv(path) and all(each in templates for each in _credentials(start_of(path), path))
    # A project may well have committed its real `.env` by mistake, and a command of the agent's may have fetched one.
    if is_committed(path, parsed):
        return is_at_the_root(path, parsed) and not has_none
    return not ((has_none or is_fixture(path, parsed)) and is_own(path, parsed))


def _is_dotenv(path: str) -> bool:
    return ".env" in os.path.basename(path)


def _names_sought(step: Step) -> list[str]:
    """The settings that a plain search looks for by name, in lower case. Empty if it does anything else."""
    options = options_of(step.program, step.arguments)
    if step.program not in ("grep", "rg") or not {flag for flag, _ in options.flags} <= _PLAIN_SEARCH_OPTIONS:
        return []
    patterns = options.values("-e --regexp") or options.operands[:1]
    grouped = (re.sub(r"^\^?\\?\(([\w|\\]+?)\\?\)=?$", r"\1", pattern) for pattern in patterns)
    wanted = [_SETTING_NAME.fullmatch(each) for pattern in grouped for each in re.split(r"\\?\|", pattern)]
    return [match[2].lower() for match in wanted if match] if all(wanted) else []


def _finds_only_plain_settings(step: Step, path: str) -> bool:
    """Whether this is a search for settings by name, as in `grep ^PORT .env`, and no line that it finds is secret."""
    words = _names_sought(step)
    if not words or any(map(_SEEKS_A_SECRET.search, words)) or not _is_dotenv(path):
        return False
    if not (text := start_of(path)) or len(text) >= _READ_BYTES or "\0" in text:
        return False
    found = [line for line in text.splitlines() if any(word in line.lower() for word in words)]
    is_setting = all(re.match(r"\W*(export )?\w+=", line) or line.startswith("#") for line in found)
    return is_setting and not _credentials("\n".join(found), path)
