"""Plans the undoing of steps that made or deleted a whole repository. Its files then go back together, as files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcp_augment.undo import files, git_state
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.states import ABSENT, NotCovered, child_of, is_folder, is_objects, is_under
from mcp_augment.undo.store import UndoStore, names_in


def _made_or_deleted(step: UndoStep) -> Iterator[str]:
    """The names of the git folders. One that only lost its objects is not among them."""
    for name, (old, new) in step.changes.items():
        if is_objects(old) != is_objects(new) and ABSENT in step.changes.get(os.path.dirname(name), ()):
            yield os.path.dirname(name)


def as_wholes(store: UndoStore, steps: Sequence[UndoStep], conflicts: dict[str, str]) -> list[UndoStep]:
    """The steps, as if the first to make or delete each repository had left it as it is now. Raises OSError.

    Git keeps rewriting its files, so they cannot be compared one by one. The conflict is a branch that is not as
    one of the steps left it.
    """
    steps, done = list(steps), set[str]()
    for at in range(len(steps)):
        for folder in [each for each in _made_or_deleted(steps[at]) if not is_under(each, done)]:
            done.add(folder)
            present = dict(_states_under(store, folder))
            if strange := next(_unknown_branches(store, folder, present, steps[at:]), ""):
                conflicts[folder] = (
                    f"has {git_state.describe_item(git_state.key_for('.git', strange))}, which was changed since"
                )
            were = {name: pair[0] for name, pair in steps[at].changes.items() if is_under(name, [folder])}
            steps[at:] = [_without(step, folder) for step in steps[at:]]
            whole = {name: [were.get(name, ABSENT), present.get(name, ABSENT)] for name in were | present}
            steps[at] = steps[at]._replace(changes=steps[at].changes | whole)
    return steps


def _without(step: UndoStep, folder: str) -> UndoStep:
    changes = {name: pair for name, pair in step.changes.items() if not is_under(name, [folder])}
    git = {key: pair for key, pair in step.git.items() if not is_under(git_state.parts_of(key)[0], [folder])}
    return step._replace(changes=changes, git=git)


def _states_under(store: UndoStore, name: str) -> Iterator[tuple[str, str]]:
    with suppress(NotCovered):
        if state := files.state_of(store, name, keeps=False):
            yield name, state
        for last in names_in(store.path_of(name)) if is_folder(state) else ():
            yield from _states_under(store, child_of(name, last))


def _unknown_branches(
    store: UndoStore, folder: str, present: dict[str, str], steps: Sequence[UndoStep]
) -> Iterator[str]:
    """A commit always leaves its branch in a file of its own, so the packed ones need no look."""
    facts = git_state.GitFacts(store, store.path_of(folder), git_state.on_disk(store))
    for name, state in present.items():
        item = name[len(folder) + 1 :]
        if item.startswith((*git_state.OWN_REFS, "refs/stash")) and not is_folder(state):
            value, key = facts.value(item), git_state.key_for(folder, item.replace("refs/stash", git_state.STASH))
            if not any(
                state in step.changes.get(name, ()) or value in step.git.get(key, ["", ""])[1] for step in steps
            ):
                yield item.replace("refs/stash", git_state.STASH)
