"""Decides which of the changes that were found after a call are that call's own.

Files do not say who changed them. So a step gives up what other calls account for, and marks as unsure what it cannot
tell. An unsure change is left alone by an undo, which deletes and overwrites nothing on a guess. A deletion is never
unsure, since bringing a file back loses nothing.
"""

from collections.abc import Collection, Sequence

from mcp_augment.undo.git_state import INDEX, OWN_REFS, parts_of
from mcp_augment.undo.history import UndoStep
from mcp_augment.undo.open_steps import OpenStep
from mcp_augment.undo.reach import DELETE, claim_on
from mcp_augment.undo.states import ABSENT, UNKNOWN, Changes, is_folder, parents_of


def own_part(
    step: UndoStep, opened: OpenStep, ended: Sequence[UndoStep], running: Sequence[OpenStep], doubtful: Collection[str]
) -> UndoStep:
    """`ended` are the steps that ended while this one was open, and `running` those that are still open.

    `doubtful` are the names, and the keys of git's facts, that changed when someone else may have changed them.
    """
    if step.reverts:
        return step
    # An unfinished step is a guess, so a finished one does not give up any of its changes to it.
    ended = [each for each in ended if step.is_unfinished or not each.is_unfinished]
    changes = _within_claims(step.changes, opened) if opened.is_confined else step.changes
    sure = [(each.id, _sure_changes(each)) for each in ended]
    changes, under = _without(changes, sure, is_exact=opened.is_confined and not step.is_unfinished)
    git = {} if opened.is_confined else _without(step.git, [(each.id, each.git) for each in ended], is_exact=False)[0]
    step = step._replace(changes=changes, git=git, under=under)
    if not opened.is_confined:
        step = _beside_others(step, opened, ended, running, doubtful)
    # HEAD, the branches and the index make sense only together, so a doubt about one is a doubt about all.
    if any(key in doubtful for key in step.git):
        step = step._replace(unsure=[*step.unsure, *_moves_in_git(step)])
    return _unconfirmed(step, opened) if step.is_unfinished and opened.reports_its_end else step


def _moves_in_git(step: UndoStep) -> list[str]:
    """The facts that it set. Those that it only removed can be brought back at no loss."""
    return [key for key, (_, new) in step.git.items() if new or parts_of(key)[1].startswith(INDEX)]


def _sure_changes(step: UndoStep) -> Changes:
    return (
        {name: step.changes[name] for name in step.changes.keys() - set(step.unsure)} if step.unsure else step.changes
    )


def _within_claims(changes: Changes, opened: OpenStep) -> Changes:
    above = {parent for name in opened.claims for parent in parents_of(name)}
    made = {name for name in above if changes.get(name, [None])[0] == ABSENT}
    return {name: pair for name, pair in changes.items() if name in made or claim_on(name, opened.claims)}


def _without(changes: Changes, others: Sequence[tuple[str, Changes]], *, is_exact: bool) -> tuple[Changes, list[str]]:
    """Take out what other steps have recorded as theirs. Also gives the ids of those that changed a file after us."""
    if not others:
        return changes, []
    own = {}
    under: list[str] = []
    for name, (old, new) in changes.items():
        theirs = [(step_id, *each[name]) for step_id, each in others if name in each]
        start, end, above = old, new, []
        while theirs and theirs[0][1] == start and theirs[0][2] != UNKNOWN:
            start = theirs.pop(0)[2]
        while theirs and theirs[-1][2] == end != start:
            other_id, end, _ = theirs.pop()
            above.append(other_id)
        if start != end:
            own[name] = [start, end]
            under += reversed(above)
        elif is_exact:
            own[name] = [old, new]
    return own, list(dict.fromkeys(under))


def _beside_others(
    step: UndoStep, opened: OpenStep, ended: Sequence[UndoStep], running: Sequence[OpenStep], doubtful: Collection[str]
) -> UndoStep:
    """Leave to a running call what it has said that it would do, and note the commands that cannot be told from us."""
    unclaimed = {name: pair for name, pair in step.changes.items() if not claim_on(name, opened.claims)}
    theirs = {name for name, pair in unclaimed.items() if any(_accounts_for(each, name, pair) for each in running)}
    doubts = {*doubtful, *(name for each in ended if each.session != step.session for name in each.unsure)}
    changes = {name: pair for name, pair in step.changes.items() if name not in theirs}
    overlaps = [each.id for each in ended if each.tool == "Bash"]
    overlaps += [each.step.id for each in running if not each.is_confined]
    unsure = [name for name, (_, new) in changes.items() if new != ABSENT and name in doubts and name in unclaimed]
    return step._replace(changes=changes, unsure=unsure, overlaps=overlaps if changes else [])


def _accounts_for(other: OpenStep, name: str, pair: Sequence[str]) -> bool:
    claim = claim_on(name, other.claims)
    if other.before.get(name, pair[0]) != pair[0]:
        return False
    if claim == DELETE:
        return pair[1] == ABSENT
    # A call that writes a file makes the folders above it too.
    return bool(claim) or (other.before.get(name) == ABSENT and is_folder(pair[1]))


def _unconfirmed(step: UndoStep, opened: OpenStep) -> UndoStep:
    """The client never said that this call ran. The person may have declined it, and made these changes by hand."""
    claims = {name: claim_on(name, opened.claims) for name in step.changes}
    changes = {name: pair for name, pair in step.changes.items() if claims[name] != DELETE or pair[1] == ABSENT}
    has_run = _looks_like_a_wreck(step, changes)
    unsure = [name for name, (old, new) in changes.items() if new != ABSENT and (old == ABSENT or not has_run)]
    unsure += [] if has_run else _moves_in_git(step)
    if not has_run and not step.git and all(old == ABSENT and not claims[name] for name, (old, _) in changes.items()):
        return step._replace(changes={}, unsure=[], uncovered={})
    return step._replace(changes=changes, unsure=sorted({*unsure, *step.unsure} & {*changes, *step.git}))


def _looks_like_a_wreck(step: UndoStep, changes: Changes) -> bool:
    """Whether something was deleted or a branch was moved back, and nothing in git may be the person's new work."""
    if any(key in step.unsure for key in step.git):
        return False
    moves_a_ref = any(old and parts_of(key)[1].startswith(OWN_REFS) for key, (old, _) in step.git.items())
    return moves_a_ref or any(new == ABSENT for _, new in changes.values())
