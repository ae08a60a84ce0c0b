"""Which git steps could push, told with no process."""

from mcp_augment.shell.options import LEADING_VALUES, Options, read_options
from mcp_augment.shell.step import Step

PUSHING = ("push", "subtree", "send-pack")
# Git's own verbs, which no alias can replace. Any other word may be an alias.
NEVER_PUSHING = frozenset(
    """add am annotate apply archive bisect blame branch bugreport bundle cat-file check-attr check-ignore
    check-ref-format checkout checkout-index cherry cherry-pick clean clone commit commit-graph commit-tree config
    count-objects credential describe diff diff-files diff-index diff-tree difftool fast-export fast-import fetch
    filter-branch for-each-ref format-patch fsck gc grep hash-object help init interpret-trailers log ls-files ls-remote
    ls-tree maintenance merge merge-base merge-file merge-tree mergetool mktree mv name-rev notes pack-refs patch-id
    prune pull range-diff read-tree rebase reflog remote repack replace rerere reset restore rev-list rev-parse revert
    rm shortlog show show-branch show-ref sparse-checkout stash status submodule switch symbolic-ref tag update-index
    update-ref var verify-commit verify-tag version whatchanged worktree write-tree""".split()
)


def read_git(step: Step) -> Options | None:
    """Git's own flags. The operands are the verb and all that follows it."""
    if step.program not in ("git", "git-push"):
        return None
    arguments = step.arguments if step.program == "git" else ("push", *step.arguments)
    options = read_options(arguments, LEADING_VALUES["git"], operands_before_rest=0)
    return options if options.operands and not options.has("-h --help -v --version") else None


def could_push(step: Step) -> bool:
    options = read_git(step)
    return options is not None and options.operands[0] not in NEVER_PUSHING
