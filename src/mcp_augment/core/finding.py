"""Objections to a call, the verdict that they add up to, and the question that a person may then be asked."""

from collections.abc import Generator, Iterable
from typing import Literal, NamedTuple, TypeVar

from mcp_augment.core.call import Call, Json
from mcp_augment.core.grant import Scope, Target

Verdict = Literal["allow", "warn", "ask", "deny"]
VERDICTS: tuple[Verdict, ...] = ("allow", "warn", "ask", "deny")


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
    target: Target | None = None
    """What a lasting yes to this question would cover. None if only a yes for once can be given."""
    loss_digest: str = ""
    """Stands for every file and commit at stake, of which `reason` may name only a few."""
    granted: str = ""
    """The id of the grant that has answered it. It is then logged, and nothing else."""

    def as_json(self) -> Json:
        hidden = ("target", "loss_digest", *["granted"] * (not self.granted))
        return {key: value for key, value in self._asdict().items() if key not in hidden}

    def explain(self) -> str:
        """The finding as the agent or a person reads it."""
        lines = [self.reason, f"  Guard: {self.guard} ({self.verdict})"]
        lines += [f"  Step: {self.step}"] if self.step else []
        lines += [f"  Instead: {self.instead}"] if self.instead else []
        return "\n".join(lines)


def in_force(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that count, strictest first and otherwise in their given order."""
    counted = (finding for finding in findings if not finding.observed and not finding.granted)
    return sorted(counted, key=lambda f: -VERDICTS.index(f.verdict))


def strictest(findings: Iterable[Finding]) -> Verdict:
    """The verdict that a set of findings adds up to."""
    return next((f.verdict for f in in_force(findings)), "allow")


class Decision(NamedTuple):
    """The end of judging: the final call, and whether it may run."""

    call: Call
    findings: tuple[Finding, ...] = ()
    refusal: str = ""
    """Why the call must not run, as the agent reads it. Empty when it may run."""
    awaits_answer: bool = False
    """The client is to ask a person, and runs the call itself if they say yes."""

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
    offer: tuple[Target, ...] = ()
    """What "this session" and "always" would cover. Empty if only "once" is offered."""
    card: Json = {}  # noqa: RUF012
    """All of the above, as a person is shown it."""
    deadline: float = float("inf")
    """By `time.monotonic()`."""


class Answer(NamedTuple):
    """A person's reply, or the lack of one."""

    action: Literal["accept", "edit", "decline", "abandon", "cancel", "timeout", "nobody", "deferred"]
    """`abandon` is an edit that was begun and not finished. `cancel` is the client or the window closing it.
    `deferred` is from the native hook: the client will ask once the hook has returned."""
    fields: Json | None = None
    """With `edit`: the fields that the person changed."""
    note: str = ""
    scope: Scope = "once"
    """With `accept`: how long the yes lasts."""


_T = TypeVar("_T")
Asking = Generator[Question, Answer, _T]
"""Work that may stop to ask a person, and resumes when it is sent the answer."""
