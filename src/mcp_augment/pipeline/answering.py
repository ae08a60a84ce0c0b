"""A person's answer to a question in the inbox, and a true account of what comes of it."""

from contextlib import suppress

from mcp_augment.clients.caller import Caller
from mcp_augment.config.loading import Loader
from mcp_augment.coordination.restrictions import Pause
from mcp_augment.core import Answer, AugmentError, Call, Json, Project
from mcp_augment.core.arguments import PARAMETERS, described_call
from mcp_augment.guards.registry import GUARDS
from mcp_augment.pipeline.context import CallContext
from mcp_augment.review.inbox import Inbox, InboxEntry

_HELD = "But the pause holds it: the call does not run. Resume, and tell the agent to try again."


def answer_question(project: Project, entry: InboxEntry, answer: Answer, by: str) -> str:
    """Gives what came of it, in a sentence or two for the person. Raises StateError."""
    inbox = Inbox(project)
    is_open = entry.id in dict(inbox.states())
    is_held = is_open and answer.action != "decline" and _is_held_by_a_pause(entry.card, answer, project)
    message = inbox.answer(entry.id, answer, by)
    return f"{message} {_HELD}" if is_held else message


def _is_held_by_a_pause(card: Json, answer: Answer, project: Project) -> bool:
    """A pause lets reads go on, so the call is judged to find out."""
    project = project._replace(root=card["project"])
    given = {field["name"]: field["value"] for field in card["fields"]} | (answer.fields or {})
    with suppress(AugmentError):
        context = CallContext(project, Loader(project, GUARDS).enforced(), Caller("review"))
        if card["phase"] == "input" and context.controls:
            tool, cwd = card["tool"], card["cwd"]
            call = described_call(tool, given, cwd, project) if tool in PARAMETERS else Call(tool, given, cwd)
            return any(finding.guard == Pause.name for finding in context.judge(call).findings)
    return False
