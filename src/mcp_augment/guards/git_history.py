"""The guards `git.history` and `git.forced_branch_move`, which stop commits and branches from being overwritten."""

import os
import re
from collections.abc import Iterator

from mcp_augment.core import GitError, real
from mcp_augment.git.queries import find_top
from mcp_augment.guards.guard import Guard, Objection, entry_objections
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.unknowns import is_known

_SHARED_BRANCH = re.compile(r"main|master|trunk|dev|develop\w*|next|stable|staging|prod\w*|release.*|refs/.*|.*\*.*")
_WITH_LEASE = "Use `git push --force-with-lease`, which stops if someone else has pushed."
_PLAIN_GC = "A plain `git gc` frees space, and keeps what was lost recently."
_REVERT = "Undo with a new commit, as in `git revert HEAD`, or let the user do the rewrite."


def check_history(parsed: ParsedCall) -> Iterator[Objection]:
    for command in parsed.git_commands:
        if command.verb == "push":
            yield from _push(command, parsed)
        elif what := _rewrite(command):
            is_pruning = command.verb in ("reflog", "prune", "gc")
            yield Objection("ask", command.step, f"This {what}.", _PLAIN_GC if is_pruning else _REVERT)
    yield from entry_objections("git.history", parsed.steps, _REVERT)


def _push(command: GitCommand, parsed: ParsedCall) -> Iterator[Objection]:
    options, refspecs = command.options, command.operands[1:]
    if options.has("-f --force --mirror") or any(refspec.startswith("+") for refspec in refspecs):
        reason = "A force push overwrites commits on the remote, other people's too."
        yield Objection("ask" if _pushes_only_topics(command, parsed) else "deny", command.step, reason, _WITH_LEASE)
    elif options.has("-d --delete --prune") or any(len(refspec) > 1 and refspec[0] == ":" for refspec in refspecs):
        reason = "This deletes a branch or a tag on the remote."
        yield Objection("ask", command.step, reason, "Leave it for the user to delete.")


def _pushes_only_topics(command: GitCommand, parsed: ParsedCall) -> bool:
    """Whether a push is known to reach no shared branch. People do force-push a branch of their own."""
    if command.options.has("--mirror --all --branches --tags") or command.step.remote or command.names_its_repository:
        return False
    targets = [each.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for each in command.operands[1:]] or [
        "HEAD"
    ]
    if "HEAD" in targets:
        try:
            # An earlier step may switch branches.
            is_first = command is parsed.git_commands[0] or not any(
                each.verb in ("checkout", "switch") for each in parsed.git_commands
            )
            current = (
                parsed.git.ask(command.cwd, "symbolic-ref", "--quiet", "--short", "HEAD").strip() if is_first else ""
            )
        except GitError:
            return False
        targets = [current if each == "HEAD" else each for each in targets]
    return all(each and is_known(each) and not _SHARED_BRANCH.fullmatch(each) for each in targets)


def _rewrite(command: GitCommand) -> str:
    verb, options, first = command.verb, command.options, next(iter(command.operands), "")
    is_filter = verb in ("filter-branch", "filter-repo")
    is_migration = verb == "lfs" and command.operands[:2] in (["migrate", "import"], ["migrate", "export"])
    if (is_filter or is_migration) and not options.has("--analyze --no-rewrite"):
        return "rewrites the repository's history"
    if verb == "reflog" and first in ("expire", "delete", "drop"):
        return "erases the reflog, which is how lost commits are found again"
    is_set_to_expire = any(setting.lower().endswith(("expire=now", "expire=all")) for setting in command.settings)
    if verb == "prune" or (verb == "gc" and (is_set_to_expire or options.value("--prune") in ("now", "all"))):
        return "deletes unreachable commits at once, so that they cannot be recovered"
    return ""


def check_branch_move(parsed: ParsedCall) -> Iterator[Objection]:
    for command in parsed.git_commands:
        moved = command.forced_move()
        if not moved or command.step.remote or not is_known(command.cwd) or not os.path.isdir(command.cwd):
            continue
        top = find_top(real(command.cwd))
        try:
            lines = parsed.git.ask(command.cwd, "worktree", "list", "--porcelain").splitlines() if top else []
        except GitError as error:
            reason = f"Cannot tell whether another worktree has {moved[0]} checked out: {error}."
            yield Objection("ask", command.step, reason, "Check with `git worktree list`.")
            continue
        worktree = ""
        for key, _, value in (line.partition(" ") for line in lines):
            worktree = value if key == "worktree" else worktree
            if (key, value) == ("branch", f"refs/heads/{moved[0]}") and real(worktree) != top:
                reason = f"This moves {moved[0]} from under the worktree at {parsed.show(worktree)}."
                yield Objection("deny", command.step, reason, "Work on a branch of your own: `git switch -c topic`.")


HISTORY = Guard(
    "git.history",
    "Refuses a force push to a shared branch such as `main`. Asks before other force pushes, rewriting history, "
    "deleting a remote branch, or discarding work in another version control system.",
    check_history,
    stops=("git push --force", "git push origin +main", "git push origin :old", "git reflog expire --expire=now --all"),
    passes=("git push --force-with-lease", "git push -f --dry-run", "git rebase main", "git commit --amend", "git gc"),
    recommended="graded",
    at_stake="That may be other people's work, and undo may not bring it back.",
)


FORCED_BRANCH_MOVE = Guard(
    "git.forced_branch_move",
    "Force-moving a branch that another worktree has checked out, as `review` is in the example.",
    check_branch_move,
    stops=("git checkout -B review", "git update-ref refs/heads/review HEAD", "git branch -f review"),
    passes=("git checkout -B topic", "git branch -M main"),
    recommended="deny",
    needs="git",
)
