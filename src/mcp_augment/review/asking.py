"""Asks a person, through the first configured channel that can reach one."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from mcp_augment.clients.caller import CallScope
from mcp_augment.core import AGENT_VARIABLE, Answer, Asking, Json, Project, Question, StateError, shorten
from mcp_augment.review import dialog
from mcp_augment.review.card import make_card
from mcp_augment.review.grants import grant_for
from mcp_augment.review.inbox import Inbox

TIMEOUT_VARIABLE = "MCP_AUGMENT_REVIEW_TIMEOUT"
_POLL_SECONDS = 0.1
_UNANSWERED = ("nobody", "timeout", "cancel", "abandon")
ALLOW_ONCE = "The user can allow it once with `mcp-augment review`; after that, send the identical call again."
_ALLOW_ALWAYS = "`mcp-augment allow --last` allows it for good."
_READING_SECONDS = 1
# It is not "nobody", which `ask_fallback` may let through: a person's very quick no must stay a no.
_NOT_SHOWN = Answer("cancel", note="The client answered by itself, sooner than a person could have read it.")


@dataclass(eq=False)
class Reviewer(CallScope):
    def __post_init__(self) -> None:
        self._inbox = Inbox(self.project)
        self._kept_seconds = self.policy.review.allow_once_minutes * 60

    @contextmanager
    def _warning_if_state_fails(self) -> Iterator[None]:
        try:
            yield
        except StateError as error:
            self.trace.note("warnings", f"{error}.")

    def channels(self, *, changes_policy: bool = False) -> list[str]:
        """The configured channels that have a person at this moment."""
        if self.policy.is_unattended:
            return []
        # Over HTTP, an agent that has read the token could pose as the client and approve its own change of policy.
        can_elicit = self.caller.can_elicit and not (changes_policy and self.caller.is_over_http)
        tests: dict[str, Callable[[], bool]] = {
            "elicitation": lambda: can_elicit,
            "inbox": self._inbox.is_watched,
            "dialog": lambda: dialog.is_available(self.project),
        }
        names = [name for name in self.policy.review.channels if tests[name]()]
        return sorted(names, key=lambda name: name == "elicitation" and self.caller.is_headless)

    def ask(self, question: Question, session: str, *, refuses_unanswered: Callable[[Answer], bool]) -> Asking[Answer]:
        """Get an answer. The question is yielded only when the channel is the client itself."""
        key = _call_key(question, self.project) if question.phase == "input" and self._kept_seconds else None
        answer, channel = self._approval(key), "allow once"
        if answer is None:
            card = make_card(question, self, session)
            try:
                answer, channel = yield from self._first_answer(question._replace(card=card), key)
            except GeneratorExit:
                self._keep(card, key)
                raise
            if self.cancelled():
                answer = Answer("cancel") if answer.action != "decline" else answer
            if answer.action == "deferred" and self.caller.is_headless:
                # The client will most likely refuse the call, and never tell us.
                self._keep(card, key)
                return answer
            if answer.action == "deferred":
                # The client now asks the person itself, so remove any copy that an earlier refusal left in the inbox.
                self._withdraw(key)
                return answer
            if answer.action in _UNANSWERED and not refuses_unanswered(answer):
                self._withdraw(key)
            elif answer.action in _UNANSWERED and self._keep(card, key):
                answer = answer._replace(note=f"{answer.note} {ALLOW_ONCE} {_ALLOW_ALWAYS * bool(question.offer)}")
        source = {} if answer.action == "nobody" else {"by": channel}
        self.trace.answers.append({"phase": question.phase, "action": answer.action, **source})
        return answer._replace(note=shorten(answer.note.strip(), 2000))

    def _first_answer(self, question: Question, key: str | None) -> Asking[tuple[Answer, str]]:
        """Try each channel until a person has had the question. Gives the answer and its channel."""
        question, unanswered = question._replace(deadline=self._deadline()), (Answer("nobody"), "")
        for channel in self.channels(changes_policy=question.changes_policy):
            answer = yield from self._through(channel, question, key)
            if answer.action != "nobody" and answer is not _NOT_SHOWN:
                return answer, channel
            if unanswered[0] is not _NOT_SHOWN:
                unanswered = answer, channel
        return unanswered

    def _through(self, channel: str, question: Question, key: str | None) -> Asking[Answer]:
        answer, card = Answer("nobody"), question.card
        if channel == "inbox":
            # Whoever answers there makes the grant, since the call may be gone by then.
            with self._warning_if_state_fails():
                return self._wait_on_inbox(question, key)
        elif channel == "dialog":
            answer = dialog.Dialog(card, self.project, question.deadline, self.cancelled).ask()
        else:
            # An agent can pose as the client: over HTTP with the token, or to a server that it has started itself.
            may_be_agent = self.caller.is_over_http or self.project.env.get(AGENT_VARIABLE)
            card = card | {"offer": []} if may_be_agent else card
            asked = time.monotonic()
            answer = yield question._replace(card=card)
            # Codex with full access declines every form unseen, and headless clients cancel it. A program of the
            # user's own may well answer at once, so this is only for the coding clients.
            is_instant = self.caller.is_recognised and time.monotonic() - asked < _READING_SECONDS
            if is_instant and answer.action in ("accept", "edit", "decline", "cancel"):
                return _NOT_SHOWN
        with self._warning_if_state_fails():
            grant_for(card, answer, self.project, channel)
        return answer

    def _wait_on_inbox(self, question: Question, key: str | None) -> Answer:
        question_id = self._inbox.post(question.card, key, self._kept_seconds, waits=True)
        while True:
            is_late = time.monotonic() > question.deadline
            keeps_waiting = not is_late and not self.cancelled() and self._inbox.is_watched()
            if answer := self._inbox.collect(question_id, keeps_waiting=keeps_waiting):
                return answer
            if not keeps_waiting:
                return Answer("timeout" if is_late else "cancel" if self.cancelled() else "nobody")
            time.sleep(_POLL_SECONDS)

    def _deadline(self) -> float:
        given = self.project.env.get(TIMEOUT_VARIABLE, "").strip()
        try:
            seconds = float(given or 0)
        except ValueError:
            self.trace.note("warnings", f"{TIMEOUT_VARIABLE}={given} is not a number of seconds, and is ignored.")
            seconds = 0
        return min(time.monotonic() + seconds if seconds > 0 else math.inf, self.caller.deadline)

    def _approval(self, key: str | None) -> Answer | None:
        with self._warning_if_state_fails():
            return self._inbox.take_approval(key) if key else None
        return None

    def _withdraw(self, key: str | None) -> None:
        """Take a question out of the inbox, because its call is no longer refused."""
        with suppress(StateError):
            if key:
                self._inbox.withdraw(key)

    def _keep(self, card: Json, key: str | None) -> bool:
        """Leave a refused question in the inbox, where a person can still allow it once."""
        with self._warning_if_state_fails():
            return bool(key and self._inbox.post(card, key, self._kept_seconds, waits=False))
        return False


def _call_key(question: Question, project: Project) -> str:
    """A hash that a retry must match. It includes the objections and their losses, so a yes covers no new one."""
    call = question.call
    objections = sorted({(finding.guard, finding.verdict, finding.loss_digest) for finding in question.findings})
    # A model chooses these anew each time, and they do not change what the call does.
    given = {name: value for name, value in call.input.items() if name not in ("description", "timeout")}
    details = question.instructions if question.changes_policy else ""
    identity = [project.root, call.tool, call.cwd, given, objections, details]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
