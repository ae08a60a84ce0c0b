"""Finds the work that deleting something would lose, if undo did not keep it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from mcp_augment.core import GitError, is_within
from mcp_augment.core.loss import Loss
from mcp_augment.core.rebuilt import is_marked_as_rebuilt, is_output_name, is_rebuilt_name
from mcp_augment.git.queries import Status, find_top, pathspecs_for
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.past import doubt
from mcp_augment.guards.scripts import is_teams
from mcp_augment.shell.step import Step

_CACHE_NAMES = frozenset("venv htmlcov .cache .coverage Thumbs.db".split())
_CACHE_ENDINGS = tuple(".o .class .swp .swo .tmp .log .orig .rej ~".split())
# Folders that are taken for build output by their names, where no .gitignore says so.
_OUTPUT_NAMES = frozenset("build _build dist target out coverage obj tmp temp".split())
_OUTPUT_ENDINGS = tuple(".so .a .d .lo .la .dll .dylib .exe .pyd .whl .gcda .gcno .gcov .prof .map .egg .mo".split())
# These are output too if git ignores them. Undo keeps them all the same.
_IGNORED_OUTPUT_NAMES = frozenset(
    """bin lib libs esm cjs gen generated log logs site _site public static output .output reports test-results
    playwright-report storybook-static .terraform .serverless .vercel .netlify .wrangler .expo .docusaurus .astro
    .stack-work zig-out .zig-cache elm-stuff debug release Debug Release pkg cache .tmp .temp .bundle .yarn
    package-lock.json""".split()
)
_FIRST_UNPUSHED_COMMIT = ("rev-list", "--max-count=1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes")
_MAX_FILES_WALKED = 20_000
_MAX_PATHSPECS = 200


def is_disposable(path: str, root: str, *, by_name_alone: bool = False) -> bool:
    """Whether a path under `root` is a cache or a temporary file, or lies in one."""
    parts = path[len(root) :].split("/")
    if by_name_alone and (not _OUTPUT_NAMES.isdisjoint(parts) or path.endswith(_OUTPUT_ENDINGS)):
        return True
    return any(part in _CACHE_NAMES or is_rebuilt_name(part) for part in parts) or path.endswith(_CACHE_ENDINGS)


def _is_ignored_output(path: str, root: str) -> bool:
    parts = path[len(root) :].split("/")
    if any(is_output_name(part) or part in _IGNORED_OUTPUT_NAMES or part.startswith("cmake-build") for part in parts):
        return True
    return is_disposable(path, root, by_name_alone=True)


def lost_that_day(paths: Iterable[str], step: Step | None, parsed: ParsedCall) -> Iterator[Objection]:
    """For a past call that deletes folders or patterns: a doubt for each that is not a cache or a build's output."""
    for path in paths:
        root = parsed.worktree_of(path) or parsed.project.root
        if not is_within(path, root) or is_disposable(path, root) or os.path.isfile(path):
            continue
        if not _is_output_today(path, root, step, parsed):
            yield doubt(step, f"what {parsed.show(path)} held")


def _is_output_today(path: str, root: str, step: Step | None, parsed: ParsedCall) -> bool:
    """Whether a path has the name of a build's output, and git ignores it or the team's own script deletes it."""
    if not is_disposable(path, root, by_name_alone=True):
        return False
    if is_teams(step, parsed) or not find_top(root):
        return True
    # Git's answer about a top folder serves for all that is in it. With the slash, `build/` matches one that has gone.
    top_folder = os.path.join(root, os.path.relpath(path, root).partition("/")[0])
    return parsed.git.ignores(root, top_folder + "/") or parsed.git.ignores(root, path + "/")


class UnsavedWork:
    """Gathers what exists nowhere else. Its methods raise GitError if they cannot be sure."""

    def __init__(self, parsed: ParsedCall, step: Step | None) -> None:
        self._parsed, self._step = parsed, step
        self._files: dict[str, None] = {}
        self._statuses: list[Status] = []
        self._walked_count = 0
        self.repositories: list[str] = []
        """The git folders of nested repositories that have commits which no remote has."""

    @property
    def paths(self) -> list[str]:
        return [*self._files, *self.repositories]

    def only(self, paths: Iterable[str]) -> None:
        wanted = set(paths)
        self._files = {path: None for path in self._files if path in wanted}
        self.repositories = [path for path in self.repositories if path in wanted]

    def loss(self) -> Loss:
        """For a delete, which leaves git's index as it is."""
        files = [*self._files, *self.all_files_in(self.repositories)]
        return Loss(files, saved_blobs={blob for status in self._statuses for blob in status.saved_blobs})

    def add(self, targets: Sequence[str], root: str) -> None:
        """The files at or under resolved paths in the checkout at `root`."""
        by_top: dict[str | None, list[str]] = {}
        for target in targets:
            is_rebuilt = is_disposable(target, root) or (target != root and is_marked_as_rebuilt(target))
            if os.path.lexists(target) and not os.path.islink(target) and not is_rebuilt:
                by_top.setdefault(find_top(target if target == root else os.path.dirname(target)), []).append(target)
        for top, paths in by_top.items():
            # An enclosing repository that ignores the project, as one for dotfiles does, has saved none of its files.
            if top is None or (not is_within(top, root) and self._parsed.git.ignores(top, root)):
                self._take(self.files_in(paths, root))
            else:
                self.add_from_repository(top, paths)

    def _take(self, paths: Iterable[str]) -> None:
        self._files.update(dict.fromkeys(paths))

    def add_from_repository(self, top: str, paths: list[str], *, is_nested: bool = False) -> None:
        asked = paths if len(paths) <= _MAX_PATHSPECS else [os.path.commonpath(paths)]
        pathspecs = (
            [] if top in asked else [each for path in asked for each in pathspecs_for(os.path.relpath(path, top))]
        )
        status, targets = self._parsed.git.status(top, pathspecs), set(paths)
        self._statuses.append(status)
        found = (*status.uncommitted(), *self.worth_keeping(status.untracked, top))
        self._take(path for path in found if _is_under_any(path, targets))
        # Git lists an ignored folder, and nothing inside it.
        ignored = [path for path in status.ignored if _is_under_any(path, targets)]
        self.add_ignored([*ignored, *(path for path in paths if _is_under_any(path, set(status.ignored)))], top)
        for inner in status.repositories:
            if _is_under_any(inner, targets) and os.path.lexists(f"{inner}/.git"):
                self.add_from_repository(inner, [inner], is_nested=True)
        if is_nested and os.path.isdir(f"{top}/.git") and self._parsed.git.ask(top, *_FIRST_UNPUSHED_COMMIT):
            self.repositories.append(f"{top}/.git")

    def worth_keeping(self, untracked: Iterable[str], top: str) -> Iterator[str]:
        """What the team's own script deletes is output if it has the name of that, whether git ignores it or not."""
        for path in untracked:
            is_output = is_disposable(path, top, by_name_alone=True) and is_teams(self._step, self._parsed)
            if not is_output and not is_disposable(path, top) and not os.path.islink(path):
                yield path

    def add_ignored(self, paths: Iterable[str], top: str, *, enters_repositories: bool = True) -> None:
        """What git ignores is work too, unless a build makes it again. Worktrees and clones are often kept there."""
        for path in dict.fromkeys(paths):
            if is_disposable(path, top):
                continue
            is_output = _is_ignored_output(path, top) or is_teams(self._step, self._parsed)
            for found in self._walk(path, top, is_output=is_output):
                if os.path.lexists(f"{found}/.git"):
                    if enters_repositories:
                        self.add_from_repository(found, [found], is_nested=True)
                elif self._is_ignored_work(found, top, is_output):
                    self._files[found] = None

    def _is_ignored_work(self, path: str, top: str, is_in_output: bool) -> bool:
        if self._parsed.is_secret(path):
            # A secret in an output folder is a copy that the build made.
            return not is_disposable(path, top, by_name_alone=True)
        return not is_in_output and not _is_ignored_output(path, top)

    def files_in(self, paths: Iterable[str], root: str) -> Iterator[str]:
        """Without git, all but caches and what is named like output."""
        for found in (each for path in paths for each in self._walk(path, root)):
            if os.path.isdir(f"{found}/.git"):
                self.add_from_repository(found, [found], is_nested=True)
            elif not is_disposable(found, root, by_name_alone=True):
                yield from self.all_files_in([found])

    def all_files_in(self, paths: Sequence[str]) -> list[str]:
        found = [path for path in paths if os.path.isfile(path)]
        for folder, _, names in (each for path in paths if not os.path.islink(path) for each in os.walk(path)):
            self._count(len(names))
            found += [f"{folder}/{name}" for name in names]
        return found

    def _count(self, more: int) -> None:
        self._walked_count += more
        if self._walked_count > _MAX_FILES_WALKED:
            raise GitError(f"there are more than {_MAX_FILES_WALKED:,} files that git does not track")

    def _walk(self, start: str, root: str, *, is_output: bool = False) -> Iterator[str]:
        """The files and the repositories from a path down, without caches. Output is looked at only near its top."""
        pending = [(start, 0)]
        for path, depth in pending:
            if os.path.islink(path) or is_disposable(path, root, by_name_alone=not is_output):
                continue
            if not os.path.isdir(path) or os.path.lexists(f"{path}/.git"):
                yield path
            elif not (is_output and depth) and not is_marked_as_rebuilt(path):
                with suppress(OSError):
                    names = os.listdir(path)[: _MAX_PATHSPECS if is_output else None]
                    self._count(len(names))
                    pending += [(f"{path}/{name}", depth + 1) for name in sorted(names)]


def _is_under_any(path: str, folders: set[str]) -> bool:
    while path not in folders and path != "/":
        path = os.path.dirname(path)
    return path in folders
