"""The secret files that git tracks.

Git fails unless it can read them, and `git show` prints its own copy anyway, so the sandbox shows that copy.

Git then sees no change to the file, and commits none. A changed file stays hidden under Seatbelt, as does one that is
filtered, in conflict or added with `-N`. For those, `git diff` and `git add -A` fail until the file is `visible`.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from mcp_augment.config.policy import Policy
from mcp_augment.core import GitError, Project, StateError, is_within, real
from mcp_augment.git.queries import Git, find_top
from mcp_augment.sandbox.writable_paths import find_unwritable_program
from mcp_augment.system.storage import make_private_folder, replace_file

_MODES = {"100644": 0o600, "100755": 0o700}
_MAX_BYTES = 16 << 20


def readable_versions(
    secrets: Sequence[str], project: Project, policy: Policy, is_hidden: Callable[[str], bool]
) -> dict[str, str]:
    """For each tracked file at or under these real paths, a file with the bytes that git's index has for it.

    That is the file itself if it is unchanged. One about which git gives no sure answer is left out, and stays hidden.
    """
    by_top: dict[str, list[str]] = {}
    for path in secrets:
        if is_within(path, project.root) and (top := find_top(os.path.dirname(path))):
            by_top.setdefault(top, []).append(path)
    if not by_top or not (program := find_unwritable_program("git", project, policy)):
        return {}
    git = Git({**project.env, "PATH": os.path.dirname(program)})
    found: dict[str, str] = {}
    for top, paths in by_top.items():
        with suppress(GitError):
            entries = git.items(top, "--literal-pathspecs", "ls-files", "-z", "--stage", "--", *paths)
            objects = git.ask(top, "rev-parse", "--git-path", "objects").removesuffix("\n") if entries else ""
            if entries and not is_hidden(real(os.path.join(top, objects))):
                found.update(_versions(git, top, entries, project))
    return found


def _versions(git: Git, top: str, entries: Sequence[str], project: Project) -> Iterator[tuple[str, str]]:
    for entry in entries:
        details, _, name = entry.partition("\t")
        (mode, blob, stage), path = details.split(), os.path.join(top, name)
        if mode not in _MODES or stage != "0" or real(path) != path or not os.path.isfile(path):
            continue
        with suppress(GitError, StateError, OSError):
            if _matches_blob(path, blob):
                yield path, path
            elif copy := _copy(git, top, name, blob, project):
                os.chmod(copy, _MODES[mode])
                yield path, copy


def _matches_blob(path: str, blob: str) -> bool:
    """Hashes the file and does not ask git, since a sandboxed command can forge the index's timestamps and flags."""
    with open(path, "rb") as file:
        data = file.read(_MAX_BYTES)
        digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0%b" % (len(data), data))
        return digest.hexdigest() == blob and not file.read(1)


def _copy(git: Git, top: str, name: str, blob: str, project: Project) -> str | None:
    # `git add` would put git's copy through a filter such as git-crypt a second time.
    attributes = git.items(top, "check-attr", "-z", "filter", "working-tree-encoding", "--", name)
    if not set(attributes[2::3]) <= {"unspecified", "unset"}:
        return None
    folder = f"{project.own_state_folder}/sandbox-tracked.cache"
    copy = f"{folder}/{hashlib.sha256(os.fsencode(f'{top}/{name}')).hexdigest()[:32]}"
    if not os.path.exists(copy) or not _matches_blob(copy, blob):
        data = os.fsencode(git.ask(top, "cat-file", "blob", blob))
        # After `git add -N` the index has an empty file, which must not be committed for the real one.
        if not data and not git.ask(top, "rev-parse", "--quiet", "--verify", f"HEAD:{name}", may_fail=True):
            return None
        make_private_folder(folder)
        replace_file(copy, data, is_durable=False)
    return copy
