"""Finds the work that deleting something would lose for good."""

import os
from collections.abc import Iterator, Sequence

from mcp_augment.core import GitError, is_within
from mcp_augment.git.queries import find_top
from mcp_augment.guards.parsed_call import ParsedCall

_CACHE_NAMES = frozenset(
    """node_modules __pycache__ .venv venv .tox .nox .pytest_cache .mypy_cache .ruff_cache .hypothesis .eggs htmlcov
    .next .nuxt .svelte-kit .turbo .parcel-cache .vite .angular .gradle .dart_tool .cache .nyc_output .coverage
    .eslintcache .DS_Store Thumbs.db CMakeFiles""".split()
)
_CACHE_ENDINGS = tuple(".pyc .pyo .o .class .egg-info .tsbuildinfo .swp .swo .tmp .log .orig .rej ~".split())
# Folders that are taken for build output by their names, where no .gitignore can be consulted.
_OUTPUT_NAMES = frozenset("build dist target out coverage obj tmp temp".split())
_FIRST_UNPUSHED_COMMIT = ("rev-list", "--max-count=1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes")
_MAX_FILES_WALKED = 20_000
_MAX_PATHSPECS = 200


def is_disposable(path: str, root: str, *, by_name_alone: bool = False) -> bool:
    """Whether a path under `root` is a cache or a temporary file, or lies in one."""
    parts = path[len(root) :].split("/")
    if by_name_alone and not _OUTPUT_NAMES.isdisjoint(parts):
        return True
    return any(part in _CACHE_NAMES or part.endswith(".egg-info") for part in parts) or path.endswith(_CACHE_ENDINGS)


def unsaved_under(targets: Sequence[str], parsed: ParsedCall, root: str = "") -> list[str]:
    """The files at or under resolved paths in the project that exist nowhere else. Raises GitError if unsure.

    Ignored files do not count, except for secrets, which nothing can build again.
    """
    root = root or parsed.project.root
    by_top: dict[str | None, list[str]] = {}
    for target in targets:
        if os.path.lexists(target) and not os.path.islink(target) and not is_disposable(target, root):
            by_top.setdefault(find_top(target if target == root else os.path.dirname(target)), []).append(target)
    lost: list[str] = []
    for top, paths in by_top.items():
        # An enclosing repository that ignores the project, as one for dotfiles does, has saved none of its files.
        if top is None or (not is_within(top, root) and parsed.git.ignores(top, root)):
            lost += _walk(paths, root)
        else:
            lost += _unsaved_in_repository(top, paths, parsed)
    return list(dict.fromkeys(lost))


def _unsaved_in_repository(top: str, paths: list[str], parsed: ParsedCall) -> Iterator[str]:
    asked = paths if len(paths) <= _MAX_PATHSPECS else [os.path.commonpath(paths)]
    # On a disk that ignores case, `rm -r SRC` deletes `src`, so git must ignore case too.
    pathspecs = [] if top in asked else [f":(literal,icase){os.path.relpath(path, top)}" for path in asked]
    status = parsed.git.status(top, pathspecs)
    folded = {path.lower() for path in paths}
    untracked = (path for path in status.untracked if not is_disposable(path, top) and not os.path.islink(path))
    ignored = _ignored_nearby(status.ignored, paths, top)
    # A secret in an output folder is a copy that the build made.
    secrets = [path for path in ignored if parsed.is_secret(path) and not is_disposable(path, top, by_name_alone=True)]
    yield from (path for path in (*status.uncommitted(), *untracked, *secrets) if _is_under_any(path.lower(), folded))
    # Worktrees and clones are often kept in an ignored folder.
    for inner in dict.fromkeys((*status.repositories, *ignored)):
        if _is_under_any(inner.lower(), folded) and os.path.lexists(os.path.join(inner, ".git")):
            yield from _unsaved_in_repository(inner, [inner], parsed)
            if os.path.isdir(os.path.join(inner, ".git")) and parsed.git.ask(inner, *_FIRST_UNPUSHED_COMMIT):
                yield os.path.join(inner, ".git")


def _ignored_nearby(ignored: list[str], paths: list[str], top: str) -> list[str]:
    """The ignored paths, the targets inside them, and the children of both. Git does not list an ignored folder."""
    folders = set(ignored)
    starts = dict.fromkeys((*ignored, *(path for path in paths if _is_under_any(path, folders))))
    return [each for path in starts if not is_disposable(path, top) for each in _self_and_children(path)]


def _is_under_any(path: str, folders: set[str]) -> bool:
    while path not in folders and path != "/":
        path = os.path.dirname(path)
    return path in folders


def _self_and_children(folder: str) -> list[str]:
    try:
        return [folder, *(os.path.join(folder, name) for name in os.listdir(folder)[:_MAX_PATHSPECS])]
    except OSError:
        return [folder]


def _walk(targets: list[str], root: str) -> Iterator[str]:
    pending, count = list(targets), 0
    while pending:
        path = pending.pop()
        count += 1
        if count > _MAX_FILES_WALKED:
            raise GitError(f"there is no git repository, and more than {_MAX_FILES_WALKED:,} files to look at")
        if os.path.islink(path) or is_disposable(path, root, by_name_alone=True):
            continue
        if os.path.isdir(path) and os.access(path, os.R_OK):
            pending += (os.path.join(path, name) for name in os.listdir(path))
        else:
            yield path
