"""What a plan would take back, as a patch that `git apply` takes."""

import os
import stat
import tempfile
import zlib
from collections.abc import Iterable

from mcp_augment.core import name_some
from mcp_augment.git.queries import find_top
from mcp_augment.undo import copies, files
from mcp_augment.undo.plan import PathRestore, UndoPlan
from mcp_augment.undo.private_git import PrivateGit, lines_for
from mcp_augment.undo.states import UNKNOWN, NotCovered, blob_of, in_git_folder, is_link, mode_of, size_of
from mcp_augment.undo.store import UndoStore

_MAX_FILE_BYTES = 10_000_000


def patch_of(store: UndoStore, plan: UndoPlan) -> tuple[bytes, list[str]]:
    """The patch from the files as they would be to the files as they are, and notes on what it leaves out.

    Raises AugmentError and OSError.
    """
    shown, left_out = [], []
    for move in plan.moves:
        if (blob_of(move.now) or blob_of(move.wanted)) and not in_git_folder(move.name):
            if reason := _why_not_shown(store, move):
                left_out.append(f"{move.name} ({reason})")
            else:
                shown.append(move)
    git, root = PrivateGit(store), store.project.root
    # `git apply` reads the paths of a patch from the repository's top.
    prefix = f"{root}/".removeprefix(f"{find_top(root) or root}/")
    with tempfile.TemporaryDirectory(dir=store.staging_folder) as folder:
        env = git.own_folder(GIT_OBJECT_DIRECTORY=folder)
        sides = (
            [(prefix + move.name, move.wanted) for move in shown],
            [(prefix + move.name, move.now) for move in shown],
        )
        trees = [
            _tree_of(store, git, env | {"GIT_INDEX_FILE": f"{folder}/index{at}"}, side) for at, side in enumerate(sides)
        ]
        patch = git.run("diff-tree", "-p", "--binary", "--no-renames", *trees, env=env)
    return patch, [f"The patch leaves out {name_some(left_out, 20)}."] * bool(left_out)


def _why_not_shown(store: UndoStore, move: PathRestore) -> str:
    if files.is_secret_file(store, move.name, move.now, move.wanted):
        return "a secret file"
    if move.name.startswith("/"):
        return "outside the project"
    if move.now == UNKNOWN or max(size_of(move.now), size_of(move.wanted)) > _MAX_FILE_BYTES:
        return "too large"
    try:
        return "" if files.state_of(store, move.name, keeps=True) == move.now else "changing just now"
    except NotCovered:
        return "it cannot be read"


def _tree_of(store: UndoStore, git: PrivateGit, env: dict[str, str], side: Iterable[tuple[str, str]]) -> str:
    lines = []
    for name, state in side:
        if blob := blob_of(state):
            data, folder = copies.load(store, blob), f"{env['GIT_OBJECT_DIRECTORY']}/{blob[:2]}"
            os.makedirs(folder, exist_ok=True)
            with open(f"{folder}/{blob[2:]}", "wb") as file:
                file.write(zlib.compress(b"blob %d\0%b" % (len(data), data), 0))
            mode = "120000" if is_link(state) else "100755" if mode_of(state) & stat.S_IXUSR else "100644"
            lines.append(f"{mode} {blob}\t{name}")
    if lines:
        git.run("update-index", "-z", "--index-info", env=env, stdin=lines_for(lines))
    return git.run("write-tree", env=env).decode().strip()
