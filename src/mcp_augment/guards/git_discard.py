"""The guard `git.discard`, which lets a command discard files or commits only if git shows that no work is lost."""

import os
from collections.abc import Callable, Iterator

from mcp_augment.core import GitError, name_some, normalise
from mcp_augment.guards.git_losses import LossFinder, Lost
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.guards.stakes import weigh
from mcp_augment.programs.matching import has_flag
from mcp_augment.shell.effects import redirect_effects, tar_options
from mcp_augment.shell.git_command import GitCommand
from mcp_augment.shell.step import Step
from mcp_augment.shell.unknowns import is_known, locate

_STASH_FIRST = "Set the work aside with `git stash push --include-untracked`, which cleans the tree and loses nothing."
_PREVIEW_CLEAN = "List them with `git clean -nd`, and delete only the files that you made."
_REMOVE_PLAINLY = "Without --force, git refuses only if work would be lost: `git worktree remove ../topic`."
_KEEP_A_BRANCH = "Keep the commits reachable first, as in `git branch backup`, in a call of its own."
_DELETE_IF_MERGED = "Use -d, as in `git branch -d topic`, which only deletes what is merged."
_KEEP_THE_STASH = "Look at it with `git stash show -p`, or keep it with `git stash branch recovered`."

# A function that lists what would be lost, and the advice to give if it lists anything.
_Loss = tuple[Callable[[], Lost], str]


def _lost_files(command: GitCommand, losses: LossFinder, parsed: ParsedCall) -> Iterator[_Loss]:
    verb, options, operands = command.verb, command.options, command.operands
    first = operands[0] if operands else None
    if _is_hard_reset(command) or (verb == "read-tree" and options.has("-u") and options.has("--reset")):
        yield lambda: losses.whole_tree(first), _STASH_FIRST
    elif verb == "restore" and (options.has("-W --worktree") or not options.has("-S --staged")):
        source = options.value("-s --source") or ("HEAD" if options.has("-S --staged") else None)
        yield lambda: losses.files(operands, source), _STASH_FIRST
    elif verb == "checkout" and (target := _checked_out_paths(command, parsed)):
        yield lambda: losses.files(*target), _STASH_FIRST
    elif verb == "clean":
        yield losses.untracked, _PREVIEW_CLEAN
    elif verb in ("show", "cat-file") and (path := _replaced_by_redirect(command)):
        yield lambda: losses.replaced(path), _STASH_FIRST
    elif options.has("-f --force --discard-changes"):
        yield from _lost_by_force(command, losses)


def _lost_by_force(command: GitCommand, losses: LossFinder) -> Iterator[_Loss]:
    """The losses of the verbs that refuse to lose anything unless they are forced."""
    verb, operands = command.verb, command.operands
    first = operands[0] if operands else None
    if verb in ("checkout", "switch"):
        yield lambda: losses.whole_tree(first), _STASH_FIRST
    elif verb == "rm" and not command.options.has("--cached"):
        yield lambda: losses.files(operands, "HEAD"), _STASH_FIRST
    elif verb == "checkout-index":
        yield lambda: losses.whole_tree(None), _STASH_FIRST
    elif verb == "worktree" and first == "remove":
        yield lambda: losses.worktree(operands[-1]), _REMOVE_PLAINLY
    elif verb == "submodule" and first in ("deinit", "update"):
        yield losses.submodules, "Leave --force out, as in `git submodule update --init`."


def _lost_commits(command: GitCommand, losses: LossFinder) -> Iterator[_Loss]:
    first = next(iter(command.operands), "")
    if command.verb == "stash" and first in ("drop", "clear"):
        yield losses.stashes, _KEEP_THE_STASH
    elif _is_hard_reset(command) and first not in ("", "HEAD"):
        yield lambda: losses.commits_after(first), _KEEP_A_BRANCH
    elif deleted := _deleted_branches(command):
        yield lambda: losses.branches(deleted), _DELETE_IF_MERGED
    elif moved := command.forced_move():
        yield lambda: losses.commits([moved[0]], moved[1]), _KEEP_A_BRANCH


def _is_hard_reset(command: GitCommand) -> bool:
    return command.verb == "reset" and command.options.has("--hard --merge", abbreviated=True)


def _reverting_by_pipe(parsed: ParsedCall) -> set[Step]:
    """The steps whose output undoes changes in their own folder: `git diff | git apply -R`, `git archive | tar x`."""
    found = set()
    for step in parsed.steps:
        if step.stdin and (verb := _undoes_with(step)):
            producers = parsed.command.unknowns.producers(step.stdin)
            found |= {each for each in producers if _is_git(each, verb) and each.cwd == step.cwd}
    return found


def _undoes_with(step: Step) -> str:
    """The git verb whose output, fed to this step, would undo changes."""
    if step.program == "tar":
        options = tar_options(step)
        return "archive" if options.has("-x --extract") and not options.has("-C --directory -O") else ""
    reverses = (step.program == "patch" or _is_git(step, "apply")) and has_flag(step.arguments, "-R --reverse")
    return "diff" if reverses and not has_flag(step.arguments, "--check --stat --cached --dry-run") else ""


def _lost_by_pipe(command: GitCommand, losses: LossFinder, parsed: ParsedCall) -> Iterator[_Loss]:
    paths = [operand for operand in command.operands if operand != "HEAD"]
    # An operand that is not a path is a revision. Reversing a commit's diff loses nothing, as the commit stays.
    if all(_is_path(path, command.cwd, parsed) for path in paths) and not command.options.has("--prefix"):
        yield lambda: losses.files(paths, None) if paths else losses.whole_tree(None), _STASH_FIRST


def _is_git(step: Step, *verbs: str) -> bool:
    return step.program == "git" and GitCommand(step).verb in verbs


def _replaced_by_redirect(command: GitCommand) -> str:
    """The file in `git show HEAD:file > file`."""
    shown = [operand.partition(":")[2].removeprefix("./") for operand in command.operands if ":" in operand]
    written = (normalise(effect.path) for effect in redirect_effects(command.step) if effect.action == "truncate")
    return next((path for path in written for name in shown if path == os.path.join(command.cwd, name)), "")


def _is_path(operand: str, cwd: str, parsed: ParsedCall) -> bool:
    """Whether an operand names files and not a branch. An unknown one does only if it comes from a list of files."""
    if not is_known(operand):
        origins = parsed.command.unknowns.origins(operand)
        listings = (step for origin in origins for step in origin.steps)
        return any(origin.search for origin in origins) or any(_is_git(step, "diff", "status") for step in listings)
    # The file that a past call named may be gone. A branch seldom has an ending such as `.py`.
    if parsed.past and os.path.splitext(operand)[1][1:].isalpha():
        return True
    return os.path.lexists(locate(operand, cwd)) or "*" in operand or operand.startswith((":", "./"))


def _checked_out_paths(command: GitCommand, parsed: ParsedCall) -> tuple[list[str], str | None] | None:
    """The paths and the revision of a `git checkout` that restores files, as opposed to one that switches branch."""
    options, operands = command.options, command.operands
    if options.has("-b -B --orphan --detach -t --track"):
        return None
    if options.separator is not None:
        paths = operands[options.separator :]
        return (paths, operands[0] if options.separator else None) if paths else None
    is_path = bool(operands) and _is_path(operands[0], command.cwd, parsed)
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


def check(parsed: ParsedCall) -> Iterator[Objection]:
    reverting = _reverting_by_pipe(parsed)
    for command in parsed.git_commands:
        losses = LossFinder(command, parsed)
        of_files = list((_lost_by_pipe if command.step in reverting else _lost_files)(command, losses, parsed))
        for find_lost, instead in (*of_files, *_lost_commits(command, losses)):
            if parsed.past:
                yield doubt(command.step, "what was saved nowhere else")
                break
            try:
                names, loss = find_lost()
            except GitError as error:
                if losses.is_in_a_new_repository():
                    break
                if (find_lost, instead) in of_files and losses.has_nothing_to_lose():
                    continue
                reason = f"Cannot tell whether this would throw work away, or whose, or if undo keeps it: {error}."
                yield Objection("ask", command.step, reason, instead, is_certain=False)
                break
            if names:
                reason = f"This throws away work that is saved nowhere else: {name_some(names)}."
                yield from weigh(parsed, loss, Objection("ask", command.step, reason, instead))


DISCARD = Guard(
    "git.discard",
    "Losing uncommitted work, stashes or unmerged commits, unless they are the agent's own and undo has kept them.",
    check,
    stops=(
        "git reset --hard",
        "git checkout src/app.py",
        "git clean -fd",
        "git stash drop",
        "git stash pop && git restore docs",
    ),
    passes=(
        "git restore docs",
        "make && git restore docs",
        "git stash && git reset --hard",
        "git branch -D gone",
        "git restore --staged .",
        "git clean -n",
        "git checkout -b topic",
        "git stash",
    ),
    recommended="ask",
    needs="git",
)
