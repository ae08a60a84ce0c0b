"""Works out what a git command would lose, from the state of the repository."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from mcp_augment.core import GitError, cached_property, counted, folded, name_some, real, spelled
from mcp_augment.core.loss import Loss
from mcp_augment.git import history
from mcp_augment.git.queries import Git, Status, find_top
from mcp_augment.guards.git_order import EarlierSteps
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.unsaved import UnsavedWork
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.system import globs

_MAX_GIT_STEPS = 200


class Lost(NamedTuple):
    names: Sequence[str] = ()
    """In words. There are none if nothing is lost."""
    loss: Loss = Loss()


class LossFinder:
    """Works out what one git command would lose. Each method raises GitError when it cannot be sure."""

    def __init__(self, command: GitCommand, parsed: ParsedCall) -> None:
        self._command, self._parsed = command, parsed
        self._cwd = command.cwd

    @cached_property
    def _earlier(self) -> EarlierSteps:
        step = self._command.step
        if len(self._parsed.git_commands) > _MAX_GIT_STEPS:
            raise GitError(f"the command runs git more than {_MAX_GIT_STEPS} times")
        return EarlierSteps(self._parsed.command.all[: self._parsed.position[step]], step)

    def _git(self, *, about_refs: bool = False, needs_arguments: bool = True) -> Git:
        """Git, to ask about files or refs. Raises GitError if its answers may not hold when the command runs."""
        command, step = self._command, self._command.step
        known = self._cwd + "".join(step.arguments) * needs_arguments
        if step.remote or command.names_its_repository or not is_known(known):
            raise GitError("what it acts on is only known when it runs")
        if step.parent and step.parent.program == "git" and not step.parent.code:
            raise GitError("it runs in other repositories or on other commits")
        if earlier := self._earlier.changing_refs if about_refs else self._earlier.bringing_work:
            raise GitError(f"an earlier step ({self._parsed.command.describe(earlier)}) may change that")
        self._cwd = real(self._cwd)
        return self._parsed.git

    @property
    def _top(self) -> str:
        if top := find_top(self._cwd):
            return top
        raise GitError(f"{self._cwd} is not in a git repository")

    def _commit(self, git: Git, name: str) -> str:
        if commit := git.commit(self._cwd, name):
            return commit
        raise GitError(f"{name} names no commit")

    def _current_branch(self, git: Git) -> str:
        return git.ask(self._cwd, "symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True).strip()

    def _status(self, git: Git, pathspecs: Sequence[str] = ()) -> Status:
        return self._earlier.applied_to(git.status(self._cwd, pathspecs))

    def _lost(self, paths: Sequence[str], status: Status, *, with_index: bool = False) -> Lost:
        paths = list(dict.fromkeys(paths))
        staged = [(path, status.staged_blobs[path]) for path in paths if with_index and path in status.staged_blobs]
        loss = Loss([path for path in paths if os.path.lexists(path)], staged, (), status.saved_blobs)
        return Lost([self._parsed.show(path) for path in paths], loss)

    def _lost_in(self, work: UnsavedWork, more: Lost = Lost()) -> Lost:  # noqa: B008
        loss = work.loss()
        both = Loss(
            [*more.loss.files, *loss.files], more.loss.versions, (), {*more.loss.saved_blobs, *loss.saved_blobs}
        )
        return Lost([*more.names, *map(self._parsed.show, work.paths)], both)

    def _overwritten(self, git: Git, status: Status, revision: str | None) -> list[str]:
        """The untracked files that checking a revision out would replace."""
        if not revision or revision == "HEAD" or not status.untracked:
            return []
        top = self._top
        alike = {folded(os.path.relpath(path, top)) for path in status.untracked}
        names = git.items(top, "ls-tree", "-r", "-z", "--name-only", self._commit(git, revision))
        written = {spelled(os.path.join(top, name)) for name in names if folded(name) in alike}
        return [path for path in status.untracked if path in written]

    def is_in_a_new_repository(self) -> bool:
        """Whether the command runs in a folder that does not exist yet, after a step that makes a repository."""
        is_missing = is_known(self._cwd) and not self._command.step.remote and not os.path.lexists(self._cwd)
        return is_missing and any(each.verb in ("clone", "init") for each in self._parsed.git_commands)

    def has_nothing_to_lose(self) -> bool:
        """Whether no file is unsaved, so that it does not matter which files the command means."""
        try:
            status = self._status(self._git(needs_arguments=False))
        except GitError:
            return False
        reaches_ignored = self._command.verb == "clean" and self._command.options.has("-x -X")
        untracked = status.untracked if self._command.verb == "clean" else []
        is_own_tree = self._command.verb not in ("worktree", "submodule")
        return is_own_tree and not (status.uncommitted() or untracked or status.repositories or reaches_ignored)

    def whole_tree(self, revision: str | None) -> Lost:
        """What resetting every file to a revision, or to HEAD, would lose."""
        git = self._git()
        status = self._status(git)
        lost = self._lost(status.uncommitted() + self._overwritten(git, status, revision), status, with_index=True)
        reaches_inside = self._command.options.has("--recurse-submodules")
        return self._lost_in(self._in_repositories(status.repositories if reaches_inside else ()), lost)

    def _in_repositories(self, tops: Sequence[str]) -> UnsavedWork:
        work = UnsavedWork(self._parsed, self._command.step)
        for top in tops:
            if os.path.lexists(f"{top}/.git"):
                work.add_from_repository(top, [top], is_nested=True)
        return work

    def files(self, pathspecs: Sequence[str], revision: str | None) -> Lost:
        """What restoring these paths from a revision, or from the index, would lose."""
        git = self._git()
        if not pathspecs:
            raise GitError("its paths are only known when it runs")
        status = self._status(git, pathspecs)
        # Taking one side of a conflict loses nothing that is not committed.
        conflicted = [] if self._command.options.has("--ours --theirs -2 -3") else status.conflicted
        paths = status.modified + conflicted + (status.staged if revision else [])
        lost = self._lost(paths + self._overwritten(git, status, revision), status, with_index=bool(revision))
        if not lost.names:
            tree = [f"--with-tree={self._commit(git, revision)}"] if revision else []
            git.ask(self._cwd, "ls-files", "--error-unmatch", *tree, "--", *pathspecs)
        return self._lost_in(self._in_repositories(status.repositories), lost) if self._command.verb == "rm" else lost

    def submodules(self) -> Lost:
        """What `git submodule deinit --force` would lose. `update --force` leaves the files that are not tracked."""
        git, (verb, *pathspecs) = self._git(), self._command.operands
        tops = [top for top in git.status(self._cwd, pathspecs).repositories if os.path.isfile(f"{top}/.git")]
        work = self._in_repositories(tops)
        if verb == "update":
            work.only(path for top in tops for path in git.status(top).uncommitted())
        return self._lost_in(work)

    def untracked(self) -> Lost:
        """What `git clean` would lose."""
        git, options, pathspecs = self._git(), self._command.options, self._command.operands
        if pathspecs and not any(globs.expand(locate(pathspec, self._cwd)) for pathspec in pathspecs):
            raise GitError("a path matches nothing")
        status, top = self._status(git, pathspecs or ["."]), self._top
        enters_folders = options.has("-d") or bool(pathspecs)
        # With a second -f, git deletes other repositories too.
        takes_repositories = enters_folders and sum(flag in ("-f", "--force") for flag, _ in options.flags) > 1
        nested = [each for each in status.repositories if each not in status.submodules]
        work = self._in_repositories(nested if takes_repositories and not options.has("-X") else ())
        lost = [] if options.has("-X") else list(work.worth_keeping(status.untracked, top))
        if lost and (options.has("-e --exclude") or not enters_folders):
            lost = sorted(self._taken_by_clean(git, enters_folders).intersection(lost))
        if options.has("-x -X"):
            work.add_ignored(
                self._ignored_and_cleaned(status, enters_folders), top, enters_repositories=takes_repositories
            )
        return self._lost_in(work, self._lost(lost, status))

    def _ignored_and_cleaned(self, status: Status, enters_folders: bool) -> list[str]:
        options = self._command.options
        # -X deletes only ignored files and -e adds to those, so with -X a file that -e matches is not kept.
        kept = (
            []
            if options.has("-X")
            else list(filter(None, (each.strip("/") for each in options.values("-e --exclude"))))
        )
        ignored = (path for path in status.ignored if enters_folders or not os.path.isdir(path))
        return [path for path in ignored if not any(globs.name_matches(os.path.basename(path), each) for each in kept)]

    def _taken_by_clean(self, git: Git, enters_folders: bool) -> set[str]:
        flags = [f"--exclude={pattern}" for pattern in self._command.options.values("-e --exclude")]
        flags += ["--directory"] * (not enters_folders)
        query = ("ls-files", "-z", "--others", "--exclude-standard", *flags, "--", *self._command.operands)
        return {spelled(os.path.normpath(os.path.join(self._cwd, name))) for name in git.items(self._cwd, *query)}

    def commits(self, branches: Sequence[str], new_tip: str | None) -> Lost:
        """The commits that only these branches hold. One that does not exist holds none."""
        git = self._git(about_refs=True)
        tips = {name: tip for name in branches if (tip := git.commit(self._cwd, f"refs/heads/{name}"))}
        tips = {name: tip for name, tip in tips.items() if name not in self._earlier.merged_branches}
        if not tips:
            return Lost()
        keeping = [*(f"--exclude={name}" for name in branches), "--branches", "--remotes", "--tags"]
        keeping += [self._commit(git, new_tip)] if new_tip else []
        loss = history.loss_of(git, self._top, list(tips.values()), keeping)
        if not loss.commits or all(history.is_applied_elsewhere(git, self._top, tip, keeping) for tip in tips.values()):
            return Lost()
        return Lost([f"{counted(len(loss.commits), 'commit')} only on {name_some(tips)}"], loss)

    def branches(self, names: Sequence[str]) -> Lost:
        """What deleting branches would lose. Unlike `git branch`, `git update-ref` deletes the current one too."""
        is_raw = self._command.verb == "update-ref"
        if is_raw and {"HEAD", "refs/stash", self._current_branch(self._git(about_refs=True))} & set(names):
            raise GitError("it deletes the branch that is checked out, or the stash")
        return self.commits(names, None)

    def commits_after(self, revision: str) -> Lost:
        """The commits that moving the current branch to a revision would leave behind."""
        git = self._git(about_refs=True)
        branch = self._earlier.switched_to or self._current_branch(git)
        if self._earlier.switched_to and "HEAD" in revision:
            revision = revision.replace("HEAD", branch, 1)
        return self.commits([branch], revision) if branch else Lost()

    def stashes(self) -> Lost:
        """What `git stash drop` or `git stash clear` would lose."""
        git, (verb, *named) = self._git(about_refs=True), self._command.operands
        if earlier := self._earlier.changing_stash:
            raise GitError(f"an earlier step ({self._parsed.command.describe(earlier)}) may change that")
        entry = named[0] if named else "0"
        tips = [self._commit(git, f"stash@{{{entry}}}" if entry.isdigit() else entry)]
        tips += git.ask(self._cwd, "rev-list", "--walk-reflogs", "refs/stash").split() if verb == "clear" else []
        loss = history.loss_of(git, self._top, tips, [f"{tip}^1" for tip in tips])
        names = name_some(map(self._parsed.show, (path for path, _ in loss.versions)))
        return Lost([f"{'every stash' if verb == 'clear' else 'a stash'} ({names})"], loss)

    def replaced(self, path: str) -> Lost:
        """The changes in a file that is about to be replaced by a committed version of itself."""
        status = self._status(self._git(), [f":(literal){path}"])
        return self._lost(status.modified, status)

    def worktree(self, path: str) -> Lost:
        """What removing a linked worktree would lose."""
        self._git()
        folder = real(locate(path, self._cwd))
        if os.path.lexists(f"{folder}/.git"):
            return self._lost_in(self._in_repositories([folder]))
        if "/" in path and not os.path.lexists(folder):
            return Lost()
        raise GitError(f"{path} is not a worktree")
