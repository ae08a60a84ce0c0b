"""Turns a loss into a verdict, by whose work it is and whether undo can bring it back."""

from collections.abc import Iterator

from mcp_augment.core.loss import Loss
from mcp_augment.guards.guard import Objection
from mcp_augment.guards.parsed_call import ParsedCall

_THE_USERS = "That is the user's work, or another agent's."


def weigh(parsed: ParsedCall, loss: Loss, objection: Objection, *, is_outside: bool = False) -> Iterator[Objection]:
    """The objection with what is at stake added to its reason. Nothing, for the agent's own work that undo keeps."""
    session, objection = parsed.session, objection._replace(loss=loss)
    if session is None:
        yield objection
        return
    objection = objection._replace(is_weighed=True)
    is_own, why_not = not is_outside and session.is_own(loss), session.why_not_kept(loss)
    if why_not:
        whose = "That is this session's own work." if is_own else _THE_USERS
        reason = f"{objection.reason} {whose} It cannot be undone, since {why_not}."
        yield objection._replace(reason=reason, is_for_good=True)
        return
    parsed.promised.append(loss)
    if not is_own:
        reason = f"{objection.reason} {_THE_USERS} It can be undone: `mcp-augment undo` brings it back."
        yield objection._replace(reason=reason, can_be_undone=not is_outside)
