"""git.discard. A discard passes only on proof that nothing is lost."""

import os
from collections.abc import Callable, Iterator, Sequence

from mcp_augment import globs
from mcp_augment.errors import GitError
from mcp_augment.git import Git, Status
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.scene import Scene
from mcp_augment.guards.unsaved import is_disposable
from mcp_augment.model import Json
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.read_only import is_read_only
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known, locate
from mcp_augment.text import name_some

_STASH_FIRST = "Set the work aside with `git stash push --include-untracked`, which cleans the tree and loses nothing."
_KEEP_A_BRANCH = (
    "Keep the commits reachable first, as in `git branch backup`; `git branch -d topic` only deletes what is merged."
)
_KEEP_THE_STASH = "Look at it with `git stash show -p`, or keep it with `git stash branch recovered`."


class _Proof:
    """Works out what one git command would lose. Each method raises GitError when it cannot be sure."""

    def __init__(self, command: GitCommand, scene: Scene) -> None:
        self._command = command
        self._scene = scene
        self._cwd = command.cwd

    def _git(self, *, about_refs: bool = False) -> Git:
        command, step = self._command, self._command.step
        if step.remote or command.names_its_repository or not is_known(self._cwd + "".join(step.arguments)):
            raise GitError("what it acts on is only known when it runs")
        if step.parent and step.parent.program == "git":
            raise GitError("it runs in other repositories or on other commits")
        for earlier in self._scene.steps_before(step):
            if not _keeps_proof(earlier, about_refs):
                raise GitError(f"an earlier step ({self._scene.command.describe(earlier)}) may change that")
        self._cwd = os.path.realpath(self._cwd)
        return self._scene.git

    def _commit(self, git: Git, name: str) -> str:
        if commit := git.commit(self._cwd, name):
            return commit
        raise GitError(f"{name} names no commit")

    def _show(self, paths: Sequence[str]) -> list[str]:
        return [self._scene.show(path) for path in paths]

    def _overwritten(self, git: Git, status: Status, revision: str | None) -> list[str]:
        """The untracked files that checking a revision out would replace."""
        if not revision or not status.untracked:
            return []
        top = git.ask(self._cwd, "rev-parse", "--show-toplevel").removesuffix("\n")
        tracked = set(git.items(top, "ls-tree", "-r", "-z", "--name-only", self._commit(git, revision)))
        return [path for path in status.untracked if os.path.relpath(path, top) in tracked]

    def whole_tree(self, revision: str | None) -> list[str]:
        git = self._git()
        if revision:
            self._commit(git, revision)
        status = git.status(self._cwd)
        if self._command.options.has("--recurse-submodules") and status.repositories:
            raise GitError("it reaches into submodules")
        return self._show(status.uncommitted() + self._overwritten(git, status, revision))

    def files(self, pathspecs: Sequence[str], revision: str | None) -> list[str]:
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
        git, options, pathspecs = self._git(), self._command.options, self._command.operands
        if not all(globs.expand(locate(pathspec, self._cwd)) for pathspec in pathspecs):
            raise GitError("a path matches nothing")
        status = git.status(self._cwd, pathspecs or ["."])
        lost = [] if options.has("-X") else [path for path in status.untracked if not is_disposable(path, self._cwd)]
        if lost:
            excludes = [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
            shallow = [] if options.has("-d") or pathspecs else ["--directory"]
            taken = git.items(
                self._cwd, "ls-files", "-z", "--others", "--exclude-standard", *excludes, *shallow, "--", *pathspecs
            )
            lost = sorted({os.path.normpath(os.path.join(self._cwd, name)) for name in taken}.intersection(lost))
        if options.has("-x -X"):
            kept = options.values("-e --exclude")
            secrets = filter(self._scene.is_secret, status.ignored)
            lost += [
                p
                for p in secrets
                if options.has("-X") or not any(globs.name_matches(os.path.basename(p), k) for k in kept if k)
            ]
        is_twice_forced = sum(flag in ("-f", "--force") for flag, _ in options.flags) > 1
        return self._show(lost + [path for path in status.repositories if is_twice_forced])

    def commits(self, branches: Sequence[str], new_tip: str | None, *, must_exist: bool) -> list[str]:
        """The commits that only these branches hold."""
        if not must_exist and is_known(self._cwd + "".join(branches)) and not self._command.step.remote:
            branches = [name for name in branches if self._scene.git.commit(self._cwd, f"refs/heads/{name}")]
            if not branches:
                return []
        git = self._git(about_refs=True)
        tips = [self._commit(git, f"refs/heads/{name}") for name in branches]
        others = [*(f"--exclude={name}" for name in branches), "--branches", "--remotes", "--tags"]
        kept = [self._commit(git, new_tip)] if new_tip else []
        count = int(git.ask(self._cwd, "rev-list", "--count", *tips, "--not", *kept, *others, "--"))
        return [f"{count} commit{'s' * (count > 1)} only on {name_some(branches)}"] if count else []

    def reset(self, revision: str | None) -> list[str]:
        lost = self.whole_tree(revision)
        branch = self._scene.git.ask(self._cwd, "symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True).strip()
        return lost + (self.commits([branch], revision, must_exist=True) if revision and branch else [])

    def worktree(self, path: str) -> list[str]:
        folder = os.path.realpath(locate(path, self._cwd))
        git = self._git()
        if not os.path.lexists(os.path.join(folder, ".git")):
            raise GitError(f"{path} is not a worktree")
        status = git.status(folder)
        return self._show(status.uncommitted() + [p for p in status.untracked if not is_disposable(p, folder)])


def _keeps_proof(step: Step, about_refs: bool) -> bool:
    """Whether what is true of the repository now is still true after this step."""
    if step.only_wraps or step.program != "git":
        return is_read_only(step) or (step.only_wraps and not step.redirects)
    command = GitCommand(step)
    if command.verb in ("fetch", "pull"):
        return not command.options.has("-p --prune") and (command.verb == "fetch" or about_refs)
    only_discards = command.verb == "clean" or (
        command.verb == "reset" and command.options.has("--hard") and command.operands in ([], ["HEAD"])
    )
    only_switches = about_refs and command.verb in ("checkout", "switch") and not command.options.flags
    return only_discards or only_switches or is_read_only(step)


def _losses(command: GitCommand, proof: _Proof) -> Iterator[tuple[Callable[[], list[str]], str]]:
    """Each way in which the command discards something: how to find what, and what to do instead."""
    verb, options, operands = command.verb, command.options, command.operands
    first = operands[0] if operands else None
    is_forced = options.has("-f --force --discard-changes")
    if verb == "reset" and options.has("--hard --merge", abbreviated=True):
        yield lambda: proof.reset(first), _STASH_FIRST
    elif verb == "restore" and (options.has("-W --worktree") or not options.has("-S --staged")):
        source = options.value("-s --source") or ("HEAD" if options.has("-S --staged") else None)
        yield lambda: proof.files(operands, source), _STASH_FIRST
    elif verb == "checkout" and (target := _checked_out_paths(command)):
        yield lambda: proof.files(*target), _STASH_FIRST
    elif verb in ("checkout", "switch") and is_forced:
        yield lambda: proof.whole_tree(first), _STASH_FIRST
    elif verb == "rm" and is_forced and not options.has("--cached"):
        yield lambda: proof.files(operands, "HEAD"), _STASH_FIRST
    elif verb == "clean":
        yield proof.untracked, _STASH_FIRST
    elif (verb == "checkout-index" and is_forced) or (
        verb == "read-tree" and options.has("-u") and options.has("--reset")
    ):
        yield lambda: proof.whole_tree(first if verb == "read-tree" else None), _STASH_FIRST
    elif verb == "worktree" and first == "remove" and is_forced:
        yield (
            lambda: proof.worktree(operands[-1]),
            "Without --force, git refuses only if work would be lost: `git worktree remove ../topic`.",
        )
    elif verb == "submodule" and first in ("deinit", "update") and is_forced:
        yield lambda: ["any changes in the submodules"], "Leave --force out, as in `git submodule update --init`."
    elif verb == "stash" and first in ("drop", "clear"):
        yield lambda: ["a stash" if first == "drop" else "every stash"], _KEEP_THE_STASH
    elif deleted := _deleted_branches(command):
        yield lambda: proof.commits(deleted, None, must_exist=True), _KEEP_A_BRANCH
    if moved := command.forced_move():
        yield lambda: proof.commits([moved[0]], moved[1], must_exist=False), _KEEP_A_BRANCH


def _checked_out_paths(command: GitCommand) -> tuple[list[str], str | None] | None:
    """The paths and the revision of a `git checkout` that restores files, as opposed to one that switches branch."""
    options, operands = command.options, command.operands
    if options.has("-b -B --orphan --detach -t --track"):
        return None
    if options.separator is not None:
        paths = operands[options.separator :]
        return (paths, operands[0] if options.separator else None) if paths else None
    first = locate(operands[0], command.cwd) if operands else ""
    is_path = bool(operands) and (os.path.lexists(first) or "*" in operands[0] or operands[0].startswith((":/", "./")))
    if is_path or options.has("--ours --theirs --pathspec-from-file"):
        return operands, None
    if len(operands) > 1:
        return operands[1:], operands[0]
    return (["."], operands[0] if operands else None) if options.has("-p --patch") else None


def _deleted_branches(command: GitCommand) -> list[str]:
    options = command.options
    if command.verb == "update-ref" and options.has("-d") and command.operands:
        name = command.operands[0]
        return [name.removeprefix("refs/heads/")] if name.startswith(("refs/heads/", "refs/stash", "HEAD")) else []
    is_forced_delete = options.has("-D") or (options.has("-d --delete") and options.has("-f --force"))
    return command.operands if command.verb == "branch" and is_forced_delete and not options.has("-r --remotes") else []


def _check(scene: Scene, options: Json) -> Iterator[Objection]:
    for command in scene.git_commands():
        for find_lost, instead in _losses(command, _Proof(command, scene)):
            try:
                if lost := find_lost():
                    yield Objection("ask", command.step, f"This throws away {name_some(lost)}.", instead)
            except GitError as error:
                reason = f"This may throw work away, and nothing proves that it will not: {error}."
                yield Objection("ask", command.step, reason, instead)


DISCARD = Guard(
    "git.discard",
    "Losing uncommitted work, stashes or unmerged commits. It passes when git proves that nothing would be lost.",
    _check,
    "ask",
    stops=(
        "git reset --hard",
        "git checkout src/app.py",
        "git clean -fd",
        "git stash drop",
        "make && git restore docs",
    ),
    passes=("git restore docs", "git restore --staged .", "git clean -n", "git checkout -b topic", "git stash"),
)
