"""Read-only questions about commits: which would be left unreachable, and whether their changes live on elsewhere."""

from collections.abc import Sequence

from mcp_augment.core import GitError
from mcp_augment.core.loss import Loss
from mcp_augment.git.queries import Git, paths_on_disk
from mcp_augment.git.repository import git_folders_of

_MAX_COMMITS = 200
_MAX_PATHSPECS = 200
_MAX_BASES = 3
_NO_FILTERS = ("--no-ext-diff", "--no-textconv", "--no-renames", "--no-color")
# Without context lines, a change has the same patch id wherever it was applied.
_PATCH = ("-p", "-U0", "--full-index", *_NO_FILTERS)


def loss_of(git: Git, top: str, tips: Sequence[str], keeping: Sequence[str]) -> Loss:
    """The commits that `tips` reach and `keeping` does not, with the contents that they bring in. Raises GitError."""
    query = ("log", "-z", "--raw", "--no-abbrev", "--root", "--diff-merges=first-parent", "--format=%H", *_NO_FILTERS)
    items = iter(git.items(top, *query, f"--max-count={_MAX_COMMITS + 1}", *tips, "--not", *keeping, "--"))
    objects, commits, versions, replaced = f"{git_folders_of(top)[1]}/objects", [], [], set()
    path_of = paths_on_disk(top)
    for item in (each.strip() for each in items):
        if not item.startswith(":"):
            commits.append((objects, item))
            continue
        (_, mode, old, new, _), name = item.split(), next(items)
        replaced.add(old)
        versions += [(path_of(name), new)] * (mode not in ("000000", "160000"))
    if len(commits) > _MAX_COMMITS:
        raise GitError(f"it leaves more than {_MAX_COMMITS} commits behind")
    return Loss((), versions, commits, replaced - {blob for _, blob in versions})


def is_applied_elsewhere(git: Git, top: str, tip: str, keeping: Sequence[str]) -> bool:
    """Whether the commits of `keeping` make the same changes as those that only `tip` has, squashed or rebased."""
    listed = git.ask(top, "rev-list", "--boundary", tip, "--not", *keeping, "--").split()
    bases = [each[1:] for each in listed if each[0] == "-"][:_MAX_BASES]
    if not bases:
        return False
    names = git.items(top, "diff", "--name-only", "-z", *_NO_FILTERS, bases[0], tip, "--")
    paths = [f":(literal){name}" for name in names] if len(names) <= _MAX_PATHSPECS else []
    log = ("log", "--no-merges", "--format=commit %H", *_PATCH, f"--max-count={_MAX_COMMITS}")

    def patch_ids(*query: str) -> set[str]:
        patches = git.ask(top, *query)
        return {line.split()[0] for line in git.ask(top, "patch-id", "--stable", stdin=patches).splitlines()}

    theirs = patch_ids(*log, *keeping, "--not", tip, "--", *paths)
    wholes = (patch_ids("diff", *_PATCH, base, tip, "--") for base in bases)
    if any(whole and whole <= theirs for whole in wholes):
        return True
    has_merges = git.ask(top, "rev-list", "--merges", "--max-count=1", tip, "--not", *keeping, "--")
    return not has_merges and bool(own := patch_ids(*log, tip, "--not", *keeping, "--")) and own <= theirs
