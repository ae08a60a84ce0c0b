"""The guard `shell.destructive_delete`, which judges a delete by where it is and by the unsaved work that it loses."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from mcp_augment.core import GitError, is_within, name_some, normalise, real, resolve_parent
from mcp_augment.core.loss import Loss
from mcp_augment.git.queries import find_top
from mcp_augment.guards.guard import Guard, Objection
from mcp_augment.guards.overwrites import named_file, replacement
from mcp_augment.guards.parsed_call import ParsedCall
from mcp_augment.guards.path_kinds import is_ours_to_change, is_temporary, vital_name
from mcp_augment.guards.stakes import weigh
from mcp_augment.guards.unsaved import UnsavedWork, is_disposable, lost_that_day
from mcp_augment.shell.effects import Effect
from mcp_augment.shell.search import Search
from mcp_augment.shell.unknowns import blank_out, could_be_anywhere, is_known
from mcp_augment.system import globs

# Wildcards that stand for the whole contents of a folder.
_EVERYTHING = ("*", "**", ".*", "*.*", ".[!.]*", ".[^.]*", "..?*")
# A search that would select any of these typical files is deleting from the repository itself.
_GIT_SAMPLES = ".git/HEAD .git/index .git/objects/pack/pack-1.pack .git/objects/1a/2b .git/refs/heads/main".split()
_MAX_MOVES = 200
_NAME_THE_TARGET = "Name just the folder that should go, as in `rm -rf build`."
_SAVE_FIRST = "Commit the work, or set it aside with `git stash push --include-untracked`, in a call of its own."
_MOVE_ASIDE = "Move it aside, as in `mv docs docs.old`, and let the user delete it."
_LOOK_FIRST = "Look with `ls -la` first, then spell the path out, as in `rm -rf build`."


def check(parsed: ParsedCall) -> Iterator[Objection]:
    for effect in parsed.effects:
        try:
            if effect.step is None:
                yield from named_file(effect, parsed.paths(effect)[-1], parsed) if effect.action == "delete" else ()
            elif effect.action == "truncate" and not effect.by_redirect and _is_of_many_files(effect):
                yield from _removal(effect._replace(action="delete"), parsed)
            elif effect.action in ("truncate", "write") and not effect.step.remote:
                yield from replacement(effect, parsed)
            elif effect.action in ("delete", "move"):
                yield from _removal(effect, parsed)
        except GitError as error:
            reason = f"Cannot tell whether deleting {parsed.show(effect.path)} would lose unsaved work: {error}."
            instead = "Check with `git status`, and delete the files by name."
            yield Objection("ask", effect.step, reason, instead, is_certain=False)


def _is_of_many_files(effect: Effect) -> bool:
    return bool(effect.search) or (
        is_known(effect.path) and "*" in effect.path and not (effect.step and effect.step.remote)
    )


def _removal(effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    assert effect.step is not None
    if effect.search:
        roots = zip(effect.search.roots, effect.search.folders(), strict=True) if effect.action == "delete" else ()
        for root, folder in roots:
            if effect.step.remote:
                yield from _remote(effect, normalise(folder))
            elif could_be_anywhere(folder):
                yield _unknown(effect, parsed)
            else:
                yield from _searched(effect, effect.search, root, folder, parsed)
    elif effect.step.remote:
        yield from _remote(effect, normalise(effect.path))
    elif could_be_anywhere(effect.path):
        name = os.path.basename(effect.path)
        is_named_file = not effect.recursive and blank_out(name, "") and not globs.has_wildcard(name)
        is_cache = is_known(name) and is_disposable(name, "")
        if effect.action == "delete" and not is_named_file and not is_cache:
            yield _unknown(effect, parsed)
    else:
        yield from _local(effect, parsed)


def _local(effect: Effect, parsed: ParsedCall) -> Iterator[Objection]:
    project, pattern = parsed.project, blank_out(effect.path, "*")
    # Brackets in the project's own path are not wildcards.
    is_pattern = globs.has_wildcard(pattern.removeprefix(project.root)) and not os.path.lexists(pattern)
    targets = [resolve_parent(match) for match in (globs.expand(pattern) if is_pattern else []) or [pattern]]
    if effect.recursive and not effect.replaces and (vital := _vital_target(effect, pattern, targets, parsed)):
        if is_known(effect.path):
            yield _refusal(effect, vital)
        elif effect.action == "delete":
            yield _unknown(effect, parsed)
    elif effect.action == "delete":
        outside = [path for path in targets if not (is_ours_to_change(path, project) or parsed.worktree_of(path))]
        if outside:
            is_new_folder = effect.replaces and not any(map(os.path.lexists, outside))
            yield from () if is_new_folder else _outside(effect, name_some(map(parsed.show, outside)), outside, parsed)
            return
        if effect.recursive or is_pattern:
            yield from _in_bulk(effect, pattern, targets, is_pattern, parsed)
        yield from named_file(effect, targets[0], parsed) if not is_pattern else ()


def _in_bulk(
    effect: Effect, pattern: str, targets: list[str], is_pattern: bool, parsed: ParsedCall
) -> Iterator[Objection]:
    moved = _moved_into(targets, effect, parsed)
    if parsed.past:
        return lost_that_day([resolve_parent(pattern), *moved], effect.step, parsed)
    deleted = _deleted_in_bulk(targets, effect, is_pattern) + moved
    return _losing(effect, _unsaved_in_any_worktree(deleted, effect, parsed), parsed)


def _vital_target(effect: Effect, pattern: str, targets: list[str], parsed: ParsedCall) -> str:
    """The name of the first vital folder that is removed, or that is emptied as by `rm -r ~/*`."""
    folder, name = os.path.split(normalise(pattern))
    is_emptied = name in _EVERYTHING and effect.action == "delete"
    if is_emptied and (vital := vital_name(real(folder), parsed.project)):
        return f"everything in {vital}"
    return next(filter(None, (vital_name(target, parsed.project) for target in targets)), "")


def _unsaved_in_any_worktree(paths: list[str], effect: Effect, parsed: ParsedCall) -> UnsavedWork:
    work = UnsavedWork(parsed, effect.step)
    for top in {parsed.project.root, *map(parsed.worktree_of, paths)} - {""}:
        work.add([path for path in paths if is_within(path, top)], top)
    return work


def _deleted_in_bulk(targets: list[str], effect: Effect, is_pattern: bool) -> list[str]:
    """The folders and wildcard matches among the targets. A file that is named may be deleted, even by `rm -rf`."""
    if not is_pattern:
        return [path for path in targets if os.path.isdir(path)]
    return targets if effect.recursive else [path for path in targets if not os.path.isdir(path)]


def _moved_into(targets: list[str], effect: Effect, parsed: ParsedCall) -> list[str]:
    """The files that earlier steps of the command move into the targets. On disk they are still in their old places."""
    assert effect.step is not None
    if len(parsed.moves) > _MAX_MOVES:
        raise GitError(f"the command also moves more than {_MAX_MOVES} files")
    moved: list[str] = []
    for move in reversed(parsed.moves):
        if move.step and parsed.position[move.step] < parsed.position[effect.step]:
            arrival = parsed.paths(move)[-1]
            if any(is_within(arrival, target) or is_within(target, arrival) for target in (*targets, *moved)):
                moved.append(resolve_parent(move.source))
    return moved


def _searched(effect: Effect, search: Search, root: str, folder: str, parsed: ParsedCall) -> Iterator[Objection]:
    """Objections to deleting what `find` or `fd` selects under one root. `folder` is that root as an absolute path."""
    selects = partial(search.selects, root, or_a_folder_above=effect.recursive)
    pattern = blank_out(folder, "*")
    for start in map(real, globs.expand(pattern) or [pattern]):
        vital = vital_name(start, parsed.project)
        # A search that selects two arbitrary names is taken to select every file.
        selects_anything = selects("a") and selects("b/c.d") and not search.narrowed and is_known(folder)
        holds_temporary_files = is_temporary(os.path.join(start, "a"), parsed.project)
        if vital and selects_anything and not holds_temporary_files:
            yield _refusal(effect, f"files throughout {vital}")
        elif os.path.isdir(os.path.join(start, ".git")) and not search.narrowed and any(map(selects, _GIT_SAMPLES)):
            yield _refusal(effect, "part of the repository's history (.git)")
        elif is_within(start, parsed.project.root):
            yield from () if _finds_only_caches(search) else _selected_in_project(effect, start, selects, parsed)
        elif not is_ours_to_change(start, parsed.project) and (selects_anything or not holds_temporary_files):
            yield from _outside(effect, f"files under {parsed.show(start)}", [], parsed)


def _selected_in_project(
    effect: Effect, start: str, selects: Callable[[str], bool], parsed: ParsedCall
) -> Iterator[Objection]:
    if parsed.past:
        return lost_that_day([start], effect.step, parsed)
    work = _unsaved_in_any_worktree([start], effect, parsed)
    work.only(path for path in work.paths if selects(path[len(start) + 1 :]))
    return _losing(effect, work, parsed)


def _finds_only_caches(search: Search) -> bool:
    """Whether a search picks by name alone, and only names such as `*.pyc`. Git need not then be asked."""
    tests = [
        each
        for each in search.expression.leaves()
        if each is not search.action and each.name not in ("-prune", "-true")
    ]
    named = [each.arguments[0] for each in tests if each.name == "-name" and each.arguments]
    is_by_name = all(each.name in ("-name", "-type") for each in tests) and len(named) == len(search.name_patterns())
    finds_others = any(search.selects(".", name, or_a_folder_above=True) for name in ("a", "b/c.d"))
    return is_by_name and not finds_others and all(is_disposable(name, "") for name in named or ["*"])


def _remote(effect: Effect, path: str) -> Iterator[Objection]:
    """Judge a delete in a container or on another machine by the path alone, since we cannot look at that disk."""
    assert effect.step is not None
    if effect.action == "move" or not (effect.recursive or effect.search or globs.has_wildcard(path)):
        return
    if is_within(os.path.dirname(path), "/tmp") or is_disposable(path, "", by_name_alone=True) or "/cache" in path:
        return
    emptied = os.path.dirname(path) if os.path.basename(path) in _EVERYTHING else path
    if is_known(path) and not effect.search and (vital := vital_name(emptied, None)):
        yield _refusal(effect, f"{vital} (through {effect.step.remote})")
    else:
        reason = f"This deletes {path} through {effect.step.remote}, where nothing shows what would be lost."
        yield Objection(
            "ask", effect.step, reason, "List it there first, and let the user delete it.", is_certain=False
        )


def _refusal(effect: Effect, what: str) -> Objection:
    verb = "delete" if effect.action == "delete" else "move away"
    instead = _NAME_THE_TARGET if effect.action == "delete" else "Move only the files that you mean, or work on a copy."
    return Objection("deny", effect.step, f"Destructive command: it would {verb} {what}.", instead)


def _unknown(effect: Effect, parsed: ParsedCall) -> Objection:
    reason = f"This deletes {parsed.show(effect.path)}, and what that names is only known when it runs."
    return Objection("ask", effect.step, reason, _LOOK_FIRST, is_certain=False)


def _outside(effect: Effect, what: str, paths: list[str], parsed: ParsedCall) -> Iterator[Objection]:
    reason = f"This deletes {what}, outside the project."
    # A project's own script may clear its caches, and what is not there is not lost.
    is_certain = any(os.path.lexists(path) and "cache" not in parsed.show(path).lower() for path in paths)
    instead = "Leave it, and tell the user what should be removed and why."
    objection = Objection("ask", effect.step, reason, instead, is_certain=is_certain)
    try:
        loss = Loss(UnsavedWork(parsed, effect.step).all_files_in(paths))
    except GitError as error:
        yield objection._replace(reason=f"{reason} It cannot be undone, since {error}.", is_weighed=True)
    else:
        yield from weigh(parsed, loss, objection, is_outside=True) if loss.files else [objection]


def _losing(effect: Effect, work: UnsavedWork, parsed: ParsedCall) -> Iterator[Objection]:
    if lost := work.paths:
        verb = "may overwrite" if effect.replaces else "deletes"
        reason = f"This {verb} work that is saved nowhere else: {name_some(map(parsed.show, lost))}."
        can_be_committed = find_top(parsed.project.root) and not any(map(parsed.is_secret, lost))
        objection = Objection("ask", effect.step, reason, _SAVE_FIRST if can_be_committed else _MOVE_ASIDE)
        # An unknown in the path was matched as a wildcard.
        names = effect.search.name_patterns() + effect.search.folders() if effect.search else [effect.path]
        objection = objection._replace(is_certain=is_known("".join(names)))
        yield from weigh(parsed, work.loss(), objection)


DESTRUCTIVE_DELETE = Guard(
    "shell.destructive_delete",
    "Refuses deleting the root, home, a system folder, the project or `.git`. Asks before deleting your unsaved work, "
    "what undo cannot keep, or an unknown target, and before deleting or replacing files outside the project.",
    check,
    stops=("rm -rf /", "rm -rf src", "cd build; cd ..; rm -rf ./*", 'rm -rf "$OUT"/', "find . -name '*.py' -delete"),
    passes=(
        "rm -rf build",
        "rm -rf docs",
        "rm src/new.py",
        'd=$(mktemp -d); rm -rf "$d"',
        "find . -name '*.pyc' -delete",
    ),
    recommended="graded",
    needs="change",
    at_stake="It may be the user's work, and undo may not cover it.",
    in_teams_scripts="always",
)
