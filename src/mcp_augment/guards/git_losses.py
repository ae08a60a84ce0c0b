"""Works out what a git command would lose, from the state of the repository."""

import os
from collections.abc import Callable, Sequence

from mcp_augment.core import GitError, name_some
from mcp_augment.git.queries import Git, Status
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.unsaved import is_disposable
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.system import globs


def find_first_change(steps: Sequence[Step], *, about_refs: bool) -> Step | None:
    """The first step of a command that may change files, or refs. What git reports now may be untrue after it."""
    return next((step for step in steps if not _keeps_state(step, about_refs)), None)


class LossFinder:
    """Works out what one git command would lose. Each method raises GitError when it cannot be sure."""

    def __init__(self, command: GitCommand, parsed: ParsedCall, first_change: Callable[..., Step | None]) -> None:
        self._first_change = first_change
        self._command = command
        self._parsed = parsed
        self._cwd = command.cwd

    def _git(self, *, about_refs: bool = False) -> Git:
        """Git, to ask about files or refs. Raises GitError if its answers may not hold when the command runs."""
        command, step = self._command, self._command.step
        if step.remote or command.names_its_repository or not is_known(self._cwd + "".join(step.arguments)):
            raise GitError("what it acts on is only known when it runs")
        if step.parent and step.parent.program == "git":
            raise GitError("it runs in other repositories or on other commits")
        earlier = self._first_change(about_refs=about_refs)
        if earlier and self._parsed.position[earlier] < self._parsed.position[step]:
            raise GitError(f"an earlier step ({self._parsed.command.describe(earlier)}) may change that")
        self._cwd = os.path.realpath(self._cwd)
        return self._parsed.git

    def _commit(self, git: Git, name: str) -> str:
        if commit := git.commit(self._cwd, name):
            return commit
        raise GitError(f"{name} names no commit")

    def _current_branch(self, git: Git) -> str:
        return git.ask(self._cwd, "symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True).strip()

    def _show(self, paths: Sequence[str]) -> list[str]:
        return [self._parsed.show(path) for path in paths]

    def _overwritten(self, git: Git, status: Status, revision: str | None) -> list[str]:
        """The untracked files that checking a revision out would replace."""
        if not revision or not status.untracked:
            return []
        top = git.ask(self._cwd, "rev-parse", "--show-toplevel").removesuffix("\n")
        tracked = set(git.items(top, "ls-tree", "-r", "-z", "--name-only", self._commit(git, revision)))
        return [path for path in status.untracked if os.path.relpath(path, top) in tracked]

    def whole_tree(self, revision: str | None) -> list[str]:
        """What resetting every file to a revision, or to HEAD, would lose."""
        git = self._git()
        if revision:
            self._commit(git, revision)
        status = git.status(self._cwd)
        if self._command.options.has("--recurse-submodules") and status.repositories:
            raise GitError("it reaches into submodules")
        return self._show(status.uncommitted() + self._overwritten(git, status, revision))

    def files(self, pathspecs: Sequence[str], revision: str | None) -> list[str]:
        """What restoring these paths from a revision, or from the index, would lose."""
        git = self._git()
        if not pathspecs:
            raise GitError("its paths are only known when it runs")
        tree = [f"--with-tree={self._commit(git, revision)}"] if revision else []
        git.ask(self._cwd, "ls-files", "--error-unmatch", *tree, "--", *pathspecs)
        status = git.status(self._cwd, pathspecs)
        # Taking one side of a conflict loses nothing that is not committed.
        conflicted = [] if self._command.options.has("--ours --theirs -2 -3") else status.conflicted
        staged = status.staged if revision else []
        return self._show(status.modified + conflicted + staged + self._overwritten(git, status, revision))

    def untracked(self) -> list[str]:
        """What `git clean` would lose."""
        git, options, pathspecs = self._git(), self._command.options, self._command.operands
        if not all(globs.expand(locate(pathspec, self._cwd)) for pathspec in pathspecs):
            raise GitError("a path matches nothing")
        status = git.status(self._cwd, pathspecs or ["."])
        lost = [] if options.has("-X") else [path for path in status.untracked if not is_disposable(path, self._cwd)]
        if lost:
            excludes = [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
            shallow = [] if options.has("-d") or pathspecs else ["--directory"]
            query = ("ls-files", "-z", "--others", "--exclude-standard", *excludes, *shallow, "--", *pathspecs)
            taken = git.items(self._cwd, *query)
            lost = sorted({os.path.normpath(os.path.join(self._cwd, name)) for name in taken}.intersection(lost))
        if options.has("-x -X"):
            # -X deletes only ignored files and -e adds to those, so with -X a file that -e matches is not kept.
            kept = [] if options.has("-X") else list(filter(None, options.values("-e --exclude")))
            for secret in filter(self._parsed.is_secret, status.ignored):
                if not any(globs.name_matches(os.path.basename(secret), pattern) for pattern in kept):
                    lost.append(secret)
        is_twice_forced = sum(flag in ("-f", "--force") for flag, _ in options.flags) > 1
        return self._show(lost + status.repositories if is_twice_forced else lost)

    def commits(self, branches: Sequence[str], new_tip: str | None, *, must_exist: bool) -> list[str]:
        """The commits that only these branches hold."""
        if not must_exist and is_known(self._cwd + "".join(branches)) and not self._command.step.remote:
            branches = [name for name in branches if self._parsed.git.commit(self._cwd, f"refs/heads/{name}")]
            if not branches:
                return []
        git = self._git(about_refs=True)
        tips = [self._commit(git, f"refs/heads/{name}") for name in branches]
        others = [*(f"--exclude={name}" for name in branches), "--branches", "--remotes", "--tags"]
        kept = [self._commit(git, new_tip)] if new_tip else []
        count = int(git.ask(self._cwd, "rev-list", "--count", *tips, "--not", *kept, *others, "--"))
        return [f"{count} {'commits' if count > 1 else 'commit'} only on {name_some(branches)}"] if count else []

    def branches(self, names: Sequence[str]) -> list[str]:
        """What deleting branches would lose. Unlike `git branch`, `git update-ref` deletes the current one too."""
        if self._command.verb == "update-ref" and self._current_branch(self._git(about_refs=True)) in names:
            return ["the branch that is checked out"]
        return self.commits(names, None, must_exist=True)

    def commits_after(self, revision: str) -> list[str]:
        """The commits that moving the current branch to a revision would leave behind."""
        branch = self._current_branch(self._git())
        return self.commits([branch], revision, must_exist=True) if branch else []

    def replaced(self, path: str) -> list[str]:
        """The changes in a file that is about to be replaced by a committed version of itself."""
        return self._show(self._git().status(self._cwd, [f":(literal){path}"]).modified)

    def worktree(self, path: str) -> list[str]:
        """What removing a linked worktree would lose."""
        folder = os.path.realpath(locate(path, self._cwd))
        git = self._git()
        if not os.path.lexists(os.path.join(folder, ".git")):
            raise GitError(f"{path} is not a worktree")
        status = git.status(folder)
        return self._show(status.uncommitted() + [p for p in status.untracked if not is_disposable(p, folder)])


def _keeps_state(step: Step, about_refs: bool) -> bool:
    """Whether what is true of the repository now is still true after this step."""
    if step.only_wraps or step.program != "git":
        return is_read_only(step) or (step.only_wraps and not step.redirects)
    command = GitCommand(step)
    if command.verb in ("fetch", "pull"):
        return not command.options.has("-p --prune") and (command.verb == "fetch" or about_refs)
    resets_in_place = command.verb == "reset" and command.options.has("--hard") and command.operands in ([], ["HEAD"])
    only_discards = command.verb == "clean" or resets_in_place
    only_switches = about_refs and command.verb in ("checkout", "switch") and not command.options.flags
    return only_discards or only_switches or is_read_only(step)
