"""The part of `shell.destructive_delete` about single files: one that is deleted by name, emptied or replaced."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import suppress

from mcp_augment.core import is_within, is_within_on_disk, resolve_parent
from mcp_augment.core.loss import Loss
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.guards.path_kinds import is_ours_to_change
from mcp_augment.guards.stakes import weigh
from mcp_augment.guards.unsaved import UnsavedWork, is_disposable
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.unknowns import is_known

_STARTUP_FILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".zshenv", ".gitconfig", "config.fish")
_KEEP_IT = "Move it aside, as in `mv data.db data.db.old`, and let the user delete it."


def named_file(effect: Effect, path: str, parsed: ParsedCall) -> Iterator[Objection]:
    """A file in the project that a call names may go, whoever made it, unless undo cannot keep it. Raises GitError."""
    session, root = parsed.session, parsed.worktree_of(path) or parsed.project.root
    if not session or not session.keeps_copies or not is_within(path, root) or is_disposable(path, root):
        return
    if not os.path.isfile(path) or os.path.islink(path) or parsed.is_secret(path):
        return
    if not session.why_not_kept(Loss([path])):
        parsed.promised.extend([Loss([path])] * (effect.action == "delete"))
        return
    work = UnsavedWork(parsed, effect.step)
    work.add([path], root)
    if work.paths:
        verb = "deletes" if effect.action == "delete" else "replaces"
        reason = f"This {verb} {parsed.show(path)}, which is saved nowhere else."
        yield from weigh(parsed, work.loss(), Objection("ask", effect.step, reason, _KEEP_IT))


def replacement(effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    """For a shell step that empties a file, or copies or moves another onto it. Raises GitError."""
    is_copied_over = bool(effect.source) and not effect.by_redirect and not effect.keeps_existing
    if not is_known(effect.path) or not (effect.action == "truncate" or is_copied_over):
        return
    path = parsed.paths(effect)[-1]
    # On a disk that ignores case, `mv notes.md Notes.md` finds the file itself at its destination.
    if is_copied_over and resolve_parent(effect.source) == path:
        return
    if is_ours_to_change(path, parsed.project) or parsed.worktree_of(path):
        yield from named_file(effect, path, parsed)
    else:
        yield from _replacement_outside(effect, path, is_copied_over, parsed)


def _replacement_outside(effect: Effect, path: str, is_copied_over: bool, parsed: ParsedCall) -> Iterator[Objection]:
    folder = os.path.dirname(effect.path)
    is_startup_file = any(is_within_on_disk(effect.path, f"{folder}/{name}") for name in _STARTUP_FILES)
    is_cache = is_disposable(path.removeprefix(parsed.project.home), "")
    if parsed.past and not is_startup_file:
        is_device = is_within(effect.path, "/dev") or is_within(effect.path, "/proc")
        yield from [] if is_cache or is_device else [doubt(effect.step, f"what {parsed.show(path)} held")]
        return
    has_content = os.path.isfile(path) and os.path.getsize(path) > 0 and not is_cache
    if is_startup_file or (has_content and not _is_harmless_copy(effect, path)):
        reason = f"This replaces all of {parsed.show(path)}, which is outside the project."
        instead = (
            "Give it another name, or let the user replace it."
            if is_copied_over
            else "To add to the file, append with >> in place of >."
        )
        # A project's own script that copies over a file is installing it.
        objection = Objection("ask", effect.step, reason, instead, is_certain=has_content and not is_copied_over)
        yield from weigh(parsed, Loss([path] * has_content), objection, is_outside=True)


def _is_harmless_copy(effect: Effect, path: str) -> bool:
    """Whether a copy puts the same contents there, or keeps a backup."""
    if effect.action == "truncate" or not effect.step:
        return False
    with suppress(OSError):
        is_backed_up = any(word == "-b" or word.startswith("--backup") for word in effect.step.arguments)
        return is_backed_up or filecmp.cmp(effect.source, path, shallow=False)
    return False
