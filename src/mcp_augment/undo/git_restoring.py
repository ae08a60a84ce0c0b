"""Plans and makes the changes to HEAD, branches, tags, the stash and the index. No remote branch is ever moved.

A new worktree stays, and so does a branch that is checked out in a worktree which the call did not touch. A reftable
is restored as plain files. Reflogs are not restored into a `.git` that was made anew.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from mcp_augment.core import AugmentError, GitError, counted
from mcp_augment.git.repository import pointed_at
from mcp_augment.system.storage import replace_file
from mcp_augment.undo import git_state
from mcp_augment.undo.git_state import HEAD, INDEX, OWN_REFS, STASH, describe_item, key_for, parts_of
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.merging import merged_stash
from mcp_augment.undo.mirror import Mirror
from mcp_augment.undo.private_git import PrivateGit, lines_for
from mcp_augment.undo.states import Changes
from mcp_augment.undo.store import UndoStore

_REFLOG_MESSAGE = "mcp-augment: undo"
_GITLINK = "160000"


def plan_git(
    store: UndoStore, steps: Sequence[UndoStep], planned: Mapping[str, str], conflicts: dict[str, str], notes: list[str]
) -> Changes:
    """Each fact's present value and the one to give it. `planned` are the states that files are given first."""
    on_disk, moves = git_state.on_disk(store), Changes()

    def state_at(path: str) -> str:
        return planned[name] if (name := store.name_of(path)) in planned else on_disk(path)

    for folder in dict.fromkeys(parts_of(key)[0] for step in steps for key in step.git):
        try:
            facts = git_state.GitFacts(store, store.path_of(folder), state_at)
            if not facts.is_usable:
                raise GitError("it is no longer a repository")
            own = _moves_in(folder, facts, steps, conflicts)
            if own and folder not in planned:
                _check(store, folder, own, conflicts)
                notes.extend(_pushed(store, folder, own))
        except AugmentError as error:
            conflicts[folder] = f"cannot be restored, and force leaves it: {error}"
        else:
            moves |= {key_for(folder, item): pair for item, pair in own.items()}
    return moves


def _moves_in(folder: str, facts: git_state.GitFacts, steps: Sequence[UndoStep], conflicts: dict[str, str]) -> Changes:
    """By item. A branch is moved only from where the steps left it, so that it never drops someone else's commit."""
    chains: dict[str, list[list[str]]] = {}
    for step in reversed(steps):
        for key, pair in step.git.items():
            if (parts := parts_of(key))[0] == folder:
                chains.setdefault(parts[1], []).append(pair)
    moves: Changes = {}
    for item, chain in chains.items():
        now = wanted = facts.value(item)
        for old, new in chain if now != chain[-1][0] else ():
            if wanted not in (old, new) and item != STASH:
                what = f"{item.removeprefix(INDEX)} in " * item.startswith(INDEX) + describe_item(key_for(folder, item))
                conflicts[what] = "was changed since" + " (force takes the later commits off it)" * item.startswith(
                    "refs/heads/"
                )
            wanted = merged_stash(wanted, old, new) if item == STASH and wanted != new else old
        moves |= {item: [now, wanted]} if now != wanted else {}
    branch = facts.value(HEAD).removeprefix("ref: ")
    # To take back a repository's first commit is to delete its only branch.
    if HEAD not in moves and branch in moves and not moves[branch][1] and facts.has_several_branches():
        conflicts[describe_item(key_for(folder, branch))] = "would be deleted, and has been checked out since"
    return moves


def _common_folder(store: UndoStore, folder: str) -> str:
    return pointed_at(f"{store.path_of(folder)}/commondir") or store.path_of(folder)


def _needed_objects(moves: Changes) -> set[str]:
    needed: set[str] = set()
    for item, (_, wanted) in moves.items():
        if item.startswith(INDEX):
            needed.update(stage.split()[2] for stage in wanted.split(",") if stage and _GITLINK not in stage.split())
        elif not wanted.startswith("ref: "):
            needed.update(line.partition(" ")[0] for line in wanted.split("\n") if line)
    return needed


def _missing_objects(store: UndoStore, folder: str, moves: Changes) -> set[str]:
    needed = _needed_objects(moves)
    return needed - PrivateGit(store).sizes_of(needed, {"GIT_DIR": store.path_of(folder)}).keys() if needed else needed


def _check(store: UndoStore, folder: str, moves: Changes, conflicts: dict[str, str]) -> None:
    """Find now what would stop the undo half way. Raises GitError."""
    path = store.path_of(folder)
    for name in ("index", HEAD, "packed-refs", *(item for item in moves if item.startswith(OWN_REFS))):
        if os.path.lexists(f"{path}/{name}.lock"):
            raise GitError(f"{folder}/{name}.lock is there; delete it if no git is running")
    if missing := _missing_objects(store, folder, moves):
        mirror = Mirror(store, f"{_common_folder(store, folder)}/objects")
        env = {"GIT_DIR": path, "GIT_OBJECT_DIRECTORY": mirror.objects}
        if not os.path.isdir(mirror.objects) or missing - PrivateGit(store).sizes_of(missing, env).keys():
            raise GitError("git has pruned what it would go back to")


def _pushed(store: UndoStore, folder: str, moves: Changes) -> Iterator[str]:
    git, env = PrivateGit(store), {"GIT_DIR": store.path_of(folder)}
    # A commit that stays on some branch is not taken back, as when a fast-forward or a new branch is undone.
    staying = [wanted for item, (_, wanted) in moves.items() if item.startswith(OWN_REFS[0]) and wanted]
    moved = [f"--exclude={item.removeprefix(OWN_REFS[0])}" for item in moves if item.startswith(OWN_REFS[0])]
    for item, (now, _) in moves.items():
        with suppress(GitError):
            if item.startswith(OWN_REFS[0]) and now:
                query = ("rev-list", "--count", "--ignore-missing", now, "--not", *staying, *moved, "--branches")
                taken_back, unpushed = (int(git.run(*query, *more, env=env)) for more in ((), ("--remotes",)))
                if count := taken_back - unpushed:
                    commits = f"{counted(count, 'commit')} of {describe_item(key_for(folder, item))}"
                    verb = "was" if count == 1 else "were"
                    yield f"{commits} {verb} already pushed, or came from a remote. The remote is left as it is."


def apply_git(store: UndoStore, moves: Changes) -> None:
    """Raises GitError and OSError."""
    git = PrivateGit(store)
    for folder in dict.fromkeys(parts_of(key)[0] for key in moves):
        own = {parts_of(key)[1]: pair for key, pair in moves.items() if parts_of(key)[0] == folder}
        env = {"GIT_DIR": store.path_of(folder), "GIT_WORK_TREE": store.staging_folder}
        if _missing_objects(store, folder, own):
            Mirror(store, f"{_common_folder(store, folder)}/objects").put_back()
        _move_refs(git, env, own)
        if STASH in own:
            _set_stash(git, env, own[STASH][1])
        _set_index(git, env, {item.removeprefix(INDEX): pair for item, pair in own.items() if item.startswith(INDEX)})


def _move_refs(git: PrivateGit, env: Mapping[str, str], moves: Changes) -> None:
    """Git moves each only from the value that was shown. Deletes come first, since `a` and `a/b` cannot both exist."""
    refs = {item: pair for item, pair in moves.items() if item.startswith(OWN_REFS)}
    deletes = [f"delete {item} {now}" for item, (now, wanted) in refs.items() if not wanted]
    updates = [
        f"update {item} {new} {now}" if now else f"create {item} {new}" for item, (now, new) in refs.items() if new
    ]
    for lines in filter(None, (deletes, updates)):
        git.run("update-ref", "--no-deref", "-m", _REFLOG_MESSAGE, "--stdin", env=env, stdin=lines_for(lines, "\n"))
    if (head := moves.get(HEAD, ["", ""])[1]).startswith("ref: "):
        git.run("symbolic-ref", "-m", _REFLOG_MESSAGE, "--", HEAD, head.removeprefix("ref: "), env=env)
    elif head:
        git.run("update-ref", "--no-deref", "-m", _REFLOG_MESSAGE, "--", HEAD, head, env=env)


def _set_stash(git: PrivateGit, env: Mapping[str, str], wanted: str) -> None:
    """The stash is the reflog of one ref. That is written whole, so that each entry keeps its date and its message."""
    if not wanted:
        git.run("update-ref", "-d", "refs/stash", env=env)
        return
    lines = wanted.split("\n")
    commits = [line.partition(" ")[0] for line in lines]
    git.run("update-ref", "--create-reflog", "--", "refs/stash", commits[-1], env=env)
    pairs = zip(["0" * len(commits[0]), *commits], lines, strict=False)
    log = (f"{previous} {line}" for previous, line in pairs if " " in line)
    os.makedirs(f"{env['GIT_DIR']}/logs/refs", exist_ok=True)
    replace_file(f"{env['GIT_DIR']}/logs/refs/stash", lines_for(log, "\n"), 0o644)


def _set_index(git: PrivateGit, env: Mapping[str, str], moves: Changes) -> None:
    cwd = env["GIT_WORK_TREE"]
    # Mode 0 removes all stages of a path.
    lines = [f"0 {now.split(',')[0].split()[2]}\t{path}" for path, (now, _) in moves.items() if now]
    lines += [f"{stage[2:]}\t{path}" for path, (_, wanted) in moves.items() for stage in wanted.split(",") if stage]
    if lines:
        git.run("update-index", "-z", "--index-info", env=env, stdin=lines_for(lines), cwd=cwd)
    for flag, tags in (("--skip-worktree", "Ss"), ("--assume-unchanged", "hs")):
        if paths := [path for path, (_, wanted) in moves.items() if wanted and wanted[0] in tags]:
            git.run("update-index", flag, "-z", "--stdin", env=env, stdin=lines_for(paths), cwd=cwd)
