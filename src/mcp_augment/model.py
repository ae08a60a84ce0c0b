"""The records that every layer shares.

They are named tuples because `dataclasses` takes longer to import than a verdict takes to reach.
"""

import os
from collections.abc import Generator, Iterable
from typing import Any, Literal, NamedTuple, TypeVar

Json = dict[str, Any]
Verdict = Literal["allow", "warn", "ask", "deny"]
VERDICTS: tuple[Verdict, ...] = ("allow", "warn", "ask", "deny")


class Call(NamedTuple):
    """What the agent asked for, in Claude Code's vocabulary and with absolute paths."""

    tool: str
    input: Json
    cwd: str


class Finding(NamedTuple):
    """One objection to a call."""

    guard: str
    verdict: Verdict
    reason: str
    step: str = ""
    """The part of a shell command that it is about."""
    instead: str = ""
    """What to do in its place. A command in backticks here passes the guards."""
    observed: bool = False
    """From a guard in `observe` mode: logged, and nothing else."""
    final: bool = False
    """A refusal that no person is offered the chance to overrule."""

    def explain(self) -> str:
        """The finding as the agent or a person reads it."""
        lines = [self.reason, f"  Guard: {self.guard} ({self.verdict})"]
        lines += [f"  Step: {self.step}"] if self.step else []
        lines += [f"  Instead: {self.instead}"] if self.instead else []
        return "\n".join(lines)


def in_force(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that count, strictest first and otherwise in their given order."""
    return sorted((f for f in findings if not f.observed), key=lambda f: -VERDICTS.index(f.verdict))


def strictest(findings: Iterable[Finding]) -> Verdict:
    """The verdict that a set of findings adds up to."""
    return next((f.verdict for f in in_force(findings)), "allow")


class Decision(NamedTuple):
    """The end of judging: the final call, and whether it may run."""

    call: Call
    findings: tuple[Finding, ...] = ()
    refusal: str = ""
    """Why the call must not run, as the agent reads it. Empty when it may run."""

    def explain(self) -> str:
        """A refusal with all its findings."""
        findings = in_force(self.findings)
        first = findings[0]._replace(reason=self.refusal).explain() if findings else self.refusal
        lines = [f"BLOCKED: {first.removeprefix('BLOCKED:').lstrip()}"]
        for index, finding in enumerate(findings[1:], 1):
            # A bundled hook repeats what a guard has said already.
            if not any(earlier.explain() in finding.reason for earlier in findings[:index]):
                lines.append(f"Also: {finding.explain()}")
        return "\n".join(lines)


class Result(NamedTuple):
    """What an operation produced. The text that the agent reads is made from `data` after hooks have shaped it."""

    data: Json
    image: tuple[str, bytes] | None = None
    """A media type and its bytes."""
    previous: str | None = None
    """The file's text before a write or an edit, for hooks."""


class Question(NamedTuple):
    """What a person is asked: to let a call run, or to let its output through."""

    phase: Literal["input", "output"]
    call: Call
    findings: tuple[Finding, ...]
    original: Json
    proposal: Json
    title: str = ""
    instructions: str = ""
    changes_policy: bool = False
    card: Json = {}  # noqa: RUF012
    """All of the above, as a person is shown it."""
    deadline: float = float("inf")
    """By `time.monotonic()`."""


class Answer(NamedTuple):
    """A person's reply, or the lack of one."""

    action: Literal["accept", "edit", "decline", "abandon", "cancel", "timeout", "nobody"]
    """`abandon` is an edit that was begun and not finished. `cancel` is the client or the window closing it."""
    fields: Json | None = None
    """With `edit`: the fields that the person changed."""
    note: str = ""


_T = TypeVar("_T")
Asking = Generator[Question, Answer, _T]
"""Work that may stop to ask a person, and resumes when it is sent the answer."""


def worded(kind: str, text: str) -> str:
    """One of a trace's notes, as the agent reads it."""
    prefix = {"context": "", "messages": "Message for the user: ", "warnings": "Warning: "}[kind]
    return f"[mcp-augment] {prefix}{text}"


def stop_request(reason: str) -> str:
    return f"A hook asks you to stop now and hand back to the user. {reason}".strip()


class Trace:
    """What one call gathers on its way, for the result and the audit log."""

    def __init__(self) -> None:
        self.call_id = os.urandom(8).hex()
        self.context: list[str] = []
        """For the model."""
        self.messages: list[str] = []
        """For the user."""
        self.warnings: list[str] = []
        """Anything that went wrong without stopping the call."""
        self.guard_ms: dict[str, float] = {}
        self.hooks: list[Json] = []
        self.rewrites: list[Json] = []
        self.answers: list[Json] = []
        self.stop_reason: str | None = None

    def note(self, kind: str, text: str) -> None:
        """Add to `context`, `messages` or `warnings`, once."""
        texts = {"context": self.context, "messages": self.messages, "warnings": self.warnings}[kind]
        if text not in texts:
            texts.append(text)

    def notes(self) -> list[tuple[str, str]]:
        """All that was noted, each under its kind."""
        lists = (("context", self.context), ("messages", self.messages), ("warnings", self.warnings))
        return [(kind, text) for kind, texts in lists for text in texts]
